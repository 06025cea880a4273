// The entry points that ask a learner (R/learner-answer.R).
#include "entries.h"

#include "core/learner/answer.h"

enum { MAX_SCORES = 1000, MAX_LEVEL_SLOPES = 30 };

// The `count` numbers of `x`, which is called `name`.
static const double *as_doubles(nrg_context *context, SEXP x, size_t count,
                                const char *name) {
  nrg_expect((size_t)Rf_xlength(x) == count, name);
  if (count == 0 || TYPEOF(x) == REALSXP) {
    return count == 0 ? NULL : REAL(x);
  }
  nrg_expect(TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP, name);
  double *values = nrg_alloc(context, count, sizeof(double));
  const int32_t *whole = INTEGER(x);
  for (size_t i = 0; i < count; i++) {
    values[i] = whole[i] == NA_INTEGER ? NA_REAL : whole[i];
  }
  return values;
}

static const double *read_doubles(nrg_context *context, SEXP list,
                                  const char *name, size_t count) {
  return as_doubles(context, nrg_find_field(list, name), count, name);
}

static size_t length_of(SEXP list, const char *name) {
  return (size_t)Rf_xlength(nrg_find_field(list, name));
}

static nrg_input read_input(nrg_context *context, SEXP list) {
  const bool is_factor = Rf_isNull(nrg_find_field(list, "cuts"));
  const size_t size = length_of(list, is_factor ? "levels" : "cuts");
  nrg_expect(size + 2 <= NRG_MAX_BINS, "inputs");
  nrg_input input = {.is_factor = is_factor, .num_bins = (int32_t)size + 2};
  if (is_factor) {
    input.num_slopes = (int32_t)nrg_min_size(size, MAX_LEVEL_SLOPES);
    return input;
  }
  memcpy(input.ends, read_doubles(context, list, "ends", 2), sizeof input.ends);
  input.centre = *read_doubles(context, list, "centre", 1);
  input.cuts = read_doubles(context, list, "cuts", size);
  input.num_slopes = 1 + nrg_read_int(list, "has_na", 0, 1);
  return input;
}

static void bin_levels(nrg_context *context, SEXP input, SEXP x, size_t count,
                       uint16_t *bins) {
  const double *codes = as_doubles(context, x, count, "columns");
  SEXP places = PROTECT(Rf_match(nrg_find_field(input, "levels"),
                                 Rf_getAttrib(x, R_LevelsSymbol), 0));
  const int32_t *place = INTEGER(places);
  const double num_levels = (double)XLENGTH(places);
  for (size_t row = 0; row < count; row++) {
    const bool is_known = codes[row] >= 1 && codes[row] <= num_levels;
    bins[row] = is_known ? (uint16_t)(place[(size_t)codes[row] - 1] + 1) : 0;
  }
  UNPROTECT(1);
}

// A constant stands in if there is no input. The bins have a spare variable on
// either side, for the residual and the location.
static nrg_inputs read_inputs(nrg_context *context, SEXP list, SEXP args) {
  SEXP given = nrg_field(list, "inputs", VECSXP);
  SEXP columns = nrg_field(args, "columns", VECSXP);
  const size_t count = (size_t)XLENGTH(given);
  const size_t size = (size_t)nrg_read_int(args, "num_rows", 0, INT32_MAX);
  nrg_expect(XLENGTH(columns) == XLENGTH(given), "columns");
  nrg_input *inputs = nrg_alloc(context, count, sizeof(nrg_input));
  nrg_inputs in = {
      .count = count,
      .inputs = inputs,
      .numbers = nrg_alloc(context, count, sizeof(double *)),
      .rows = nrg_rows_new(context, size, (int32_t)nrg_max_size(count, 1) + 2),
      .width = 1};
  in.rows.cells += in.rows.stride;
  in.rows.num_variables -= 2;
  for (size_t j = 0; j < count; j++) {
    SEXP x = VECTOR_ELT(columns, (R_xlen_t)j);
    uint16_t *bins = nrg_variable(in.rows, (int32_t)j);
    inputs[j] = read_input(context, VECTOR_ELT(given, (R_xlen_t)j));
    in.width += (size_t)inputs[j].num_slopes;
    if (inputs[j].is_factor) {
      bin_levels(context, VECTOR_ELT(given, (R_xlen_t)j), x, size, bins);
      continue;
    }
    in.numbers[j] = as_doubles(context, x, size, "columns");
    for (size_t row = 0; row < size; row++) {
      bins[row] = nrg_bin_of(&inputs[j], in.numbers[j][row]);
    }
  }
  return in;
}

static SEXP write_design(const nrg_inputs *in) {
  const size_t size = in->rows.count;
  SEXP matrix = Rf_allocMatrix(REALSXP, (int32_t)size, (int32_t)in->width);
  double *design = REAL(matrix);
  for (size_t i = 0; i < size * in->width; i++) {
    design[i] = i < size;
  }
  for (size_t j = 0, first = 1; j < in->count; j++) {
    const nrg_input *input = &in->inputs[j];
    for (size_t row = 0; row < size; row++) {
      const nrg_slope_cell cell = nrg_slope_cell_of(
          input, first, nrg_variable(in->rows, (int32_t)j)[row],
          input->is_factor ? 0 : in->numbers[j][row]);
      design[cell.place * size + row] += cell.value;
    }
    first += (size_t)input->num_slopes;
  }
  return matrix;
}

static SEXP encode_inputs(nrg_context *context, SEXP args) {
  const nrg_inputs in = read_inputs(context, args, args);
  const char *names[] = {"rows", "design", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  SET_VECTOR_ELT(result, 0, nrg_write_rows(in.rows));
  if (nrg_read_int(args, "with_design", 0, 1)) {
    SET_VECTOR_ELT(result, 1, write_design(&in));
  }
  UNPROTECT(1);
  return result;
}

// The variables that some trees split, and their bins.
typedef struct {
  nrg_grid grid;
  nrg_rows rows;
} tree_inputs;

// The residual, the inputs and the location.
static tree_inputs all_tree_inputs(nrg_context *context, const nrg_learner *l) {
  const size_t count = (size_t)l->inputs.rows.num_variables + 2;
  int32_t *num_bins = nrg_alloc(context, count, sizeof(int32_t));
  int32_t *ordered = nrg_alloc(context, count, sizeof(int32_t));
  for (size_t v = 0; v < count; v++) {
    const bool is_input = v >= 1 && v <= l->inputs.count;
    num_bins[v] = is_input ? l->inputs.inputs[v - 1].num_bins : 2;
    ordered[v] = !is_input || !l->inputs.inputs[v - 1].is_factor;
  }
  num_bins[0] = (int32_t)l->num_bins;
  num_bins[count - 1] = l->location_input.num_bins;
  tree_inputs all = {{.num_variables = (int32_t)count,
                      .num_bins = num_bins,
                      .ordered = ordered},
                     l->inputs.rows};
  all.rows.cells -= all.rows.stride;
  return all;
}

static tree_inputs without_residual(tree_inputs in) {
  in.grid.num_variables--;
  in.grid.num_bins++;
  in.grid.ordered++;
  in.rows.cells += in.rows.stride;
  return in;
}

static nrg_grove read_grove(nrg_context *context, const tree_inputs *in,
                            SEXP trees) {
  nrg_expect(Rf_isNull(trees) || TYPEOF(trees) == VECSXP, "trees");
  const size_t count = (size_t)Rf_xlength(trees);
  const nrg_grove grove = {count, nrg_alloc(context, count, sizeof(nrg_tree)),
                           nrg_alloc(context, count, sizeof(nrg_junction *))};
  size_t num_nodes = 0;
  for (size_t t = 0; t < count; t++) {
    grove.trees[t] =
        nrg_read_tree(context, &in->grid, VECTOR_ELT(trees, (R_xlen_t)t));
    num_nodes += (size_t)grove.trees[t].num_nodes;
  }
  nrg_junction *next = nrg_alloc(context, num_nodes, sizeof(nrg_junction));
  for (size_t t = 0; t < count; t++) {
    grove.junctions[t] = next;
    nrg_lay_junctions(&in->grid, &grove.trees[t], in->rows, next);
    next += grove.trees[t].num_nodes;
  }
  return grove;
}

static nrg_scorer read_scorer(nrg_context *context, const tree_inputs *in,
                              size_t width, SEXP list, const char *name) {
  nrg_scorer scorer = {.num_folds = length_of(list, name)};
  scorer.folds = nrg_alloc(context, scorer.num_folds, sizeof(nrg_fold));
  for (size_t f = 0; f < scorer.num_folds; f++) {
    SEXP fit = VECTOR_ELT(nrg_field(list, name, VECSXP), (R_xlen_t)f);
    if (f == 0) {
      scorer.num_scores = length_of(fit, "coefficients") / width;
      const size_t most = strcmp(name, "kinds") == 0 ? MAX_SCORES : 1;
      nrg_expect(scorer.num_scores >= 1 && scorer.num_scores <= most, name);
    }
    scorer.folds[f] = (nrg_fold){
        read_doubles(context, fit, "coefficients", scorer.num_scores * width),
        read_grove(context, in, nrg_find_field(fit, "trees")),
        *read_doubles(context, fit, "scale", 1)};
  }
  return scorer;
}

// A learner that is still being fitted lacks its later parts.
static void read_spread(nrg_context *context, SEXP list, nrg_learner *l) {
  l->location_input = (nrg_input){.num_bins = 2};
  l->location_bins = nrg_variable(l->inputs.rows, l->inputs.rows.num_variables);
  if (length_of(list, "locations") == 0) {
    return;
  }
  memcpy(l->range, read_doubles(context, list, "range", 2), sizeof l->range);
  if (length_of(list, "location_input") > 0) {
    l->location_input =
        read_input(context, nrg_find_field(list, "location_input"));
    nrg_expect(!l->location_input.is_factor, "location_input");
  }
  l->num_bins = length_of(list, "masses");
  nrg_expect(l->num_bins <= NRG_MAX_BINS, "masses");
  l->masses = read_doubles(context, list, "masses", l->num_bins);
  l->edges =
      read_doubles(context, list, "edges", l->num_bins + (l->num_bins > 0));
}

static nrg_learner read_learner(nrg_context *context, SEXP args) {
  SEXP list = nrg_field(args, "learner", VECSXP);
  nrg_learner l = {.inputs = read_inputs(context, list, args),
                   .num_atoms = length_of(list, "atoms"),
                   .step = *read_doubles(context, list, "step", 1)};
  nrg_expect(l.num_atoms <= NRG_MAX_BINS, "atoms");
  l.atoms = read_doubles(context, list, "atoms", l.num_atoms);
  read_spread(context, list, &l);
  const tree_inputs all = all_tree_inputs(context, &l);
  const tree_inputs given = without_residual(all);
  const size_t width = l.inputs.width;
  l.grid = given.grid;
  l.kinds = read_scorer(context, &given, width, list, "kinds");
  l.locations = read_scorer(context, &given, width, list, "locations");
  l.scales = read_scorer(context, &given, width, list, "scales");
  l.shape = read_grove(context, &all, nrg_find_field(list, "shape_trees"));
  return l;
}

static SEXP answer(nrg_context *context, SEXP args) {
  const nrg_learner learner = read_learner(context, args);
  const size_t size = learner.inputs.rows.count;
  const int32_t count = (int32_t)(learner.num_atoms + learner.num_bins);
  const bool with_segments = nrg_read_int(args, "with_segments", 0, 1);
  const char *names[] = {"location", "scale", "mean", "weight",
                         "low",      "high",  ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  double *parts[6] = {NULL};
  for (int32_t k = 0; k < (with_segments ? 6 : 3); k++) {
    parts[k] = REAL(
        SET_VECTOR_ELT(result, k,
                       k < 3 ? nrg_new_doubles(size)
                             : Rf_allocMatrix(REALSXP, (int32_t)size, count)));
  }
  const nrg_answers answers = {
      parts[0], parts[1], parts[2], {parts[3], parts[4], parts[5], size}};
  nrg_answer(context, &learner, &answers);
  UNPROTECT(1);
  return result;
}

SEXP ffi_encode_inputs(SEXP args) { return nrg_enter(encode_inputs, args); }
SEXP ffi_answer(SEXP args) { return nrg_enter(answer, args); }

// For each of `probs`, that quantile of one of the segments' `rows`.
SEXP ffi_quantiles(SEXP args) {
  SEXP weight = nrg_field(args, "weight", REALSXP);
  SEXP low = nrg_field(args, "low", REALSXP);
  SEXP high = nrg_field(args, "high", REALSXP);
  SEXP rows = nrg_field(args, "rows", INTSXP);
  SEXP probs = nrg_field(args, "probs", REALSXP);
  nrg_expect(Rf_isMatrix(weight) && Rf_ncols(weight) > 0 &&
                 XLENGTH(low) == XLENGTH(weight) &&
                 XLENGTH(high) == XLENGTH(weight) &&
                 XLENGTH(rows) == XLENGTH(probs),
             "segments");
  const nrg_segments segments = {REAL(weight), REAL(low), REAL(high),
                                 (size_t)Rf_nrows(weight)};
  const size_t count = (size_t)Rf_ncols(weight);
  const int32_t *row = INTEGER(rows);
  const double *prob = REAL(probs);
  SEXP result = PROTECT(nrg_new_doubles((size_t)XLENGTH(rows)));
  double *points = REAL(result);
  for (R_xlen_t i = 0; i < XLENGTH(rows); i++) {
    nrg_expect(row[i] >= 1 && (size_t)row[i] <= segments.stride, "rows");
    points[i] = nrg_quantile(segments, (size_t)row[i] - 1, count, prob[i]);
  }
  UNPROTECT(1);
  return result;
}
