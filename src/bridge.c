#include "bridge.h"

#include <R_ext/Utils.h>
#include <float.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_THREADS = 1024 };

static int64_t loading_process;

void nrg_remember_process(void) { loading_process = getpid(); }

// A forked child has none of its parent's threads, and may have a lock that one
// of them held. So it leaves the pool alone.
bool nrg_is_forked(void) { return getpid() != loading_process; }

static int32_t usable_threads(int32_t wanted) {
  const int32_t available = nrg_is_forked() ? 1 : nrg_available_threads();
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

void nrg_expect(bool sound, const char *name) {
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
                        .best_kernel = (nrg_kernel_kind)nrg_read_int(
                            args, "kernel", NRG_PORTABLE, NRG_AVX512),
                        .fail = fail,
                        .poll = R_CheckUserInterrupt}};
  SEXP token = PROTECT(R_MakeUnwindCont());
  SEXP result = R_UnwindProtect(run_body, &c, clean_up, &c, token);
  UNPROTECT(1);
  return result;
}

SEXP nrg_find_field(SEXP list, const char *name) {
  nrg_expect(TYPEOF(list) == VECSXP, name);
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
    if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) {
      return VECTOR_ELT(list, i);
    }
  }
  return R_NilValue;
}

SEXP nrg_field(SEXP list, const char *name, SEXPTYPE type) {
  SEXP field = nrg_find_field(list, name);
  nrg_expect((SEXPTYPE)TYPEOF(field) == type, name);
  return field;
}

double nrg_read_number(SEXP list, const char *name, double min, double max) {
  SEXP field = nrg_find_field(list, name);
  nrg_expect(Rf_isNumeric(field) && Rf_xlength(field) == 1, name);
  const double value = Rf_asReal(field);
  nrg_expect(value >= min && value <= max, name);
  return value;
}

int32_t nrg_read_int(SEXP list, const char *name, int32_t min, int32_t max) {
  return (int32_t)nrg_read_number(list, name, min, max);
}

uint64_t nrg_read_key(SEXP args) {
  return (uint64_t)nrg_read_number(args, "seed", 0, 0x1p53);
}

static SEXP read_matrix(const nrg_grid *grid, SEXP list, const char *name) {
  SEXP matrix = nrg_field(list, name, INTSXP);
  nrg_expect(Rf_isMatrix(matrix) && Rf_ncols(matrix) == grid->num_variables,
             name);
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
  nrg_expect(sound, name);
  return rows;
}

// Returns their sum.
static double check_weights(SEXP weights, double max, const char *name) {
  const double *values = REAL(weights);
  const size_t count = (size_t)XLENGTH(weights);
  for (size_t i = 0; i < count; i++) {
    nrg_expect(values[i] >= 0 && values[i] <= max, name);
  }
  return nrg_sum(values, count);
}

nrg_sample nrg_read_sample(nrg_context *context, const nrg_grid *grid,
                           SEXP args, const char *name) {
  SEXP list = nrg_field(args, name, VECSXP);
  SEXP weights = nrg_field(list, "weights", REALSXP);
  const nrg_sample sample = {.rows = nrg_read_rows(context, grid, list, "rows"),
                             .weights = REAL(weights)};
  nrg_expect((size_t)XLENGTH(weights) == sample.rows.count, "weights");
  nrg_expect(check_weights(weights, 1e15, "weights") > 1e-200 ||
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
    nrg_expect(TYPEOF(weights) == REALSXP &&
                   check_weights(weights, 1, "restrictions") >= DBL_MIN,
               "restrictions");
    query.restrictions[i] = REAL(weights);
  }
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    for (size_t row = 0; row < query.num_rows; row++) {
      nrg_expect(code_is_sound(nrg_code(&query, row, variable),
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

SEXP nrg_new_doubles(size_t length) {
  SEXP vector = Rf_allocVector(REALSXP, (R_xlen_t)length);
  if (length > 0) {
    memset(REAL(vector), 0, length * sizeof(double));
  }
  return vector;
}
