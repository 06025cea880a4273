#include "bridge.h"

#include <R_ext/Utils.h>
#include <float.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_THREADS = 1024 };

static int64_t loading_process;

void nrg_remember_process(void) { loading_process = getpid(); }

// OpenMP hangs in a forked child once the parent has used it.
static int32_t usable_threads(int32_t wanted) {
  const int32_t available =
      getpid() == loading_process ? nrg_available_threads() : 1;
  return wanted < available ? wanted : available;
}

// R raises the error, so that it has a class like any other of the package.
static void fail(nrg_fault fault, const char *message) {
  SEXP package = PROTECT(Rf_mkString("nrgboost"));
  SEXP lookup = PROTECT(Rf_lang2(Rf_install("getNamespace"), package));
  SEXP home = PROTECT(Rf_eval(lookup, R_BaseEnv));
  SEXP text = PROTECT(Rf_mkString(message));
  const char *raiser = fault == NRG_NO_MEMORY ? "fail_memory" : "fail_model";
  Rf_eval(PROTECT(Rf_lang2(Rf_install(raiser), text)), home);
  UNPROTECT(5);
}

static void expect(bool sound, const char *name) {
  if (!sound) {
    char message[128];
    (void)snprintf(message, sizeof message,
                   "The model or the request is damaged: `%s` is not valid.",
                   name);
    fail(NRG_DAMAGED_MODEL, message);
  }
}

typedef struct {
  nrg_entry_point body;
  SEXP args;
  nrg_context context;
} call;

static SEXP run_body(void *data) {
  call *c = data;
  return c->body(&c->context, c->args);
}

static void clean_up(void *data, Rboolean jumped) {
  (void)jumped;
  nrg_release(&((call *)data)->context);
}

SEXP nrg_enter(nrg_entry_point body, SEXP args) {
  call c = {.body = body,
            .args = args,
            .context = {.num_threads = usable_threads(
                            nrg_read_int(args, "num_threads", 1, MAX_THREADS)),
                        .force_portable = nrg_read_int(args, "portable", 0, 1),
                        .fail = fail,
                        .poll = R_CheckUserInterrupt}};
  SEXP token = PROTECT(R_MakeUnwindCont());
  SEXP result = R_UnwindProtect(run_body, &c, clean_up, &c, token);
  UNPROTECT(1);
  return result;
}

static SEXP find_field(SEXP list, const char *name) {
  expect(TYPEOF(list) == VECSXP, name);
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
    if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) {
      return VECTOR_ELT(list, i);
    }
  }
  return R_NilValue;
}

SEXP nrg_field(SEXP list, const char *name, SEXPTYPE type) {
  SEXP field = find_field(list, name);
  expect((SEXPTYPE)TYPEOF(field) == type, name);
  return field;
}

double nrg_read_number(SEXP list, const char *name, double min, double max) {
  SEXP field = find_field(list, name);
  expect(Rf_isNumeric(field) && Rf_xlength(field) == 1, name);
  const double value = Rf_asReal(field);
  expect(value >= min && value <= max, name);
  return value;
}

int32_t nrg_read_int(SEXP list, const char *name, int32_t min, int32_t max) {
  return (int32_t)nrg_read_number(list, name, min, max);
}

uint64_t nrg_read_key(SEXP args) {
  return (uint64_t)nrg_read_number(args, "seed", 0, 0x1p53);
}

static nrg_grid read_grid(nrg_context *context, SEXP list) {
  SEXP num_bins = nrg_field(list, "num_bins", INTSXP);
  SEXP ordered = nrg_field(list, "ordered", LGLSXP);
  SEXP base = nrg_field(list, "base", INTSXP);
  expect(XLENGTH(num_bins) == XLENGTH(ordered), "ordered");
  nrg_grid grid = {.num_variables = Rf_length(num_bins),
                   .num_bins = INTEGER(num_bins),
                   .ordered = LOGICAL(ordered),
                   .base = INTEGER(base)};
  nrg_grid_prepare(context, &grid, (size_t)XLENGTH(base));
  return grid;
}

static nrg_tree read_tree(SEXP list) {
  SEXP variable = nrg_field(list, "column", INTSXP);
  SEXP value = nrg_field(list, "value", INTSXP);
  SEXP sets = nrg_field(list, "sets", RAWSXP);
  expect(XLENGTH(variable) == XLENGTH(value), "value");
  return (nrg_tree){.num_nodes = Rf_length(variable),
                    .variable = INTEGER(variable),
                    .value = INTEGER(value),
                    .sets = RAW(sets),
                    .num_set_bytes = (size_t)XLENGTH(sets)};
}

nrg_model nrg_read_model(nrg_context *context, SEXP args, int32_t max_trees) {
  SEXP trees = nrg_field(args, "trees", VECSXP);
  nrg_model model = {.grid =
                         read_grid(context, nrg_field(args, "grid", VECSXP)),
                     .num_trees = Rf_length(trees)};
  model.trees = nrg_alloc(
      context, nrg_max_size((size_t)max_trees, (size_t)model.num_trees),
      sizeof(nrg_tree));
  for (int32_t t = 0; t < model.num_trees; t++) {
    model.trees[t] = read_tree(VECTOR_ELT(trees, t));
    nrg_tree_check(context, &model.grid, &model.trees[t]);
  }
  return model;
}

static SEXP read_matrix(const nrg_grid *grid, SEXP list, const char *name) {
  SEXP matrix = nrg_field(list, name, INTSXP);
  expect(Rf_isMatrix(matrix) && Rf_ncols(matrix) == grid->num_variables, name);
  return matrix;
}

nrg_rows nrg_read_rows(nrg_context *context, const nrg_grid *grid, SEXP list,
                       const char *name) {
  SEXP matrix = read_matrix(grid, list, name);
  const nrg_rows rows =
      nrg_rows_new(context, (size_t)Rf_nrows(matrix), grid->num_variables);
  const int32_t *bin = INTEGER(matrix);
  bool sound = true;
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    for (size_t row = 0; row < rows.count; row++, bin++) {
      sound &= *bin >= 0 && *bin < grid->num_bins[variable];
      nrg_variable(rows, variable)[row] = (uint16_t)*bin;
    }
  }
  expect(sound, name);
  return rows;
}

// Returns their sum.
static double check_weights(SEXP weights, double max, const char *name) {
  const double *values = REAL(weights);
  const size_t count = (size_t)XLENGTH(weights);
  for (size_t i = 0; i < count; i++) {
    expect(values[i] >= 0 && values[i] <= max, name);
  }
  return nrg_sum(values, count);
}

nrg_sample nrg_read_sample(nrg_context *context, const nrg_grid *grid,
                           SEXP args, const char *name) {
  SEXP list = nrg_field(args, name, VECSXP);
  SEXP weights = nrg_field(list, "weights", REALSXP);
  const nrg_sample sample = {.rows = nrg_read_rows(context, grid, list, "rows"),
                             .weights = REAL(weights)};
  expect((size_t)XLENGTH(weights) == sample.rows.count, "weights");
  expect(check_weights(weights, 1e15, "weights") > 1e-200 ||
             sample.rows.count == 0,
         "weights");
  return sample;
}

static bool code_is_sound(int32_t code, int32_t num_bins, SEXP restrictions) {
  if (code >= NRG_FREE) {
    return code < num_bins;
  }
  const int64_t index = -2 - (int64_t)code;
  return index < XLENGTH(restrictions) &&
         XLENGTH(VECTOR_ELT(restrictions, index)) == num_bins;
}

nrg_query nrg_read_query(nrg_context *context, const nrg_grid *grid,
                         SEXP args) {
  SEXP codes = read_matrix(grid, args, "codes");
  SEXP restrictions = nrg_field(args, "restrictions", VECSXP);
  const nrg_query query = {
      .num_rows = (size_t)Rf_nrows(codes),
      .codes = INTEGER(codes),
      .restrictions =
          nrg_alloc(context, (size_t)XLENGTH(restrictions), sizeof(double *))};
  for (R_xlen_t i = 0; i < XLENGTH(restrictions); i++) {
    SEXP weights = VECTOR_ELT(restrictions, i);
    expect(TYPEOF(weights) == REALSXP &&
               check_weights(weights, 1, "restrictions") >= DBL_MIN,
           "restrictions");
    query.restrictions[i] = REAL(weights);
  }
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    for (size_t row = 0; row < query.num_rows; row++) {
      expect(code_is_sound(nrg_code(&query, row, variable),
                           grid->num_bins[variable], restrictions),
             "codes");
    }
  }
  return query;
}

SEXP nrg_write_rows(nrg_rows rows) {
  SEXP matrix = Rf_allocMatrix(INTSXP, (int32_t)rows.count, rows.num_variables);
  int32_t *bin = INTEGER(matrix);
  for (int32_t variable = 0; variable < rows.num_variables; variable++) {
    for (size_t row = 0; row < rows.count; row++) {
      *bin++ = nrg_variable(rows, variable)[row];
    }
  }
  return matrix;
}

SEXP nrg_write_tree(const nrg_tree *tree) {
  const char *names[] = {"column", "value", "sets", ""};
  const size_t num_bytes = (size_t)tree->num_nodes * sizeof(int32_t);
  SEXP list = PROTECT(Rf_mkNamed(VECSXP, names));
  memcpy(
      INTEGER(SET_VECTOR_ELT(list, 0, Rf_allocVector(INTSXP, tree->num_nodes))),
      tree->variable, num_bytes);
  memcpy(
      INTEGER(SET_VECTOR_ELT(list, 1, Rf_allocVector(INTSXP, tree->num_nodes))),
      tree->value, num_bytes);
  SEXP sets = SET_VECTOR_ELT(
      list, 2, Rf_allocVector(RAWSXP, (R_xlen_t)tree->num_set_bytes));
  if (tree->num_set_bytes > 0) {
    memcpy(RAW(sets), tree->sets, tree->num_set_bytes);
  }
  UNPROTECT(1);
  return list;
}

SEXP nrg_new_doubles(size_t length) {
  SEXP vector = Rf_allocVector(REALSXP, (R_xlen_t)length);
  if (length > 0) {
    memset(REAL(vector), 0, length * sizeof(double));
  }
  return vector;
}
