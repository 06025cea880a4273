// Between R's model and the core's.
#include "bridge.h"

#include <math.h>
#include <string.h>

static nrg_grid read_grid(nrg_context *context, SEXP list) {
  SEXP num_bins = nrg_field(list, "num_bins", INTSXP);
  SEXP ordered = nrg_field(list, "ordered", LGLSXP);
  SEXP base = nrg_field(list, "base", INTSXP);
  nrg_expect(XLENGTH(num_bins) == XLENGTH(ordered), "ordered");
  SEXP walls = nrg_field(list, "walls", LGLSXP);
  nrg_expect(XLENGTH(walls) == XLENGTH(base), "walls");
  nrg_grid grid = {.walls = LOGICAL(walls),
                   .num_variables = Rf_length(num_bins),
                   .num_bins = INTEGER(num_bins),
                   .ordered = LOGICAL(ordered),
                   .base = INTEGER(base)};
  nrg_grid_prepare(context, &grid, (size_t)XLENGTH(base));
  return grid;
}

static nrg_tree read_tree(SEXP list) {
  SEXP variable = nrg_field(list, "variable", INTSXP);
  SEXP value = nrg_field(list, "value", INTSXP);
  SEXP sets = nrg_field(list, "sets", RAWSXP);
  nrg_expect(XLENGTH(variable) == XLENGTH(value), "value");
  return (nrg_tree){.num_nodes = Rf_length(variable),
                    .variable = INTEGER(variable),
                    .value = INTEGER(value),
                    .sets = RAW(sets),
                    .num_set_bytes = (size_t)XLENGTH(sets)};
}

// Copies rows of `width` doubles into rows of floats, `stride` apart. Their
// size is bounded, so that no sum of their products overflows.
static float *read_floats(nrg_context *context, SEXP list, const char *name,
                          size_t height, size_t width, size_t stride) {
  SEXP field = nrg_field(list, name, REALSXP);
  nrg_expect((size_t)XLENGTH(field) == height * width, name);
  const double *values = REAL(field);
  float *floats = nrg_alloc(context, height * stride, sizeof(float));
  bool sound = true;
  for (size_t row = 0; row < height; row++) {
    for (size_t i = 0; i < width; i++, values++) {
      const bool fits = fabs(*values) <= 1e9;
      floats[row * stride + i] = fits ? (float)*values : 0;
      sound &= fits;
    }
  }
  nrg_expect(sound, name);
  return floats;
}

nrg_features nrg_read_features(nrg_context *context, const nrg_grid *grid,
                               SEXP list) {
  const size_t count = (size_t)grid->num_variables;
  SEXP sizes = nrg_field(list, "num_features", INTSXP);
  nrg_expect((size_t)XLENGTH(sizes) == count, "num_features");
  nrg_features features = {
      .first = nrg_alloc(context, count + 1, sizeof(int32_t)),
      .first_value = nrg_alloc(context, count + 1, sizeof(size_t))};
  for (size_t v = 0; v < count; v++) {
    const int32_t size = INTEGER(sizes)[v];
    nrg_expect(size >= 0 && size <= NRG_MAX_FEATURES - features.count,
               "num_features");
    features.first[v + 1] = features.count += size;
    features.first_value[v + 1] =
        features.first_value[v] + (size_t)size * (size_t)grid->num_bins[v];
  }
  const size_t length = features.first_value[count];
  features.values = read_floats(context, list, "features", 1, length, length);
  return features;
}

static void read_pair(nrg_context *context, nrg_model *model, SEXP list) {
  const size_t num_bins =
      (size_t)model->grid.first_bin[model->grid.num_variables];
  model->features = nrg_read_features(context, &model->grid, list);
  const size_t size = (size_t)model->features.count;
  model->pair = (nrg_pair){
      .own = read_floats(context, list, "own", 1, num_bins, num_bins),
      .weights = read_floats(context, list, "weights", size, size, size),
      .stride = size};
}

nrg_tree nrg_read_tree(nrg_context *context, const nrg_grid *grid, SEXP list) {
  const nrg_tree tree = read_tree(list);
  nrg_tree_check(context, grid, &tree);
  return tree;
}

static void append_trees(nrg_context *context, nrg_model *model, SEXP trees) {
  for (R_xlen_t t = 0; t < Rf_xlength(trees); t++) {
    model->trees[model->num_trees++] =
        nrg_read_tree(context, &model->grid, VECTOR_ELT(trees, t));
  }
}

static void read_sharp(nrg_context *context, nrg_model *model, SEXP sharp) {
  SEXP children = nrg_field(sharp, "children", INTSXP);
  append_trees(context, model, nrg_field(sharp, "trees", VECSXP));
  model->num_sharp = model->num_trees;
  model->children = INTEGER(children);
  nrg_expect(XLENGTH(children) == model->num_sharp, "children");
  for (int32_t t = 0; t < model->num_sharp; t++) {
    nrg_expect(model->children[t] >= 0 &&
                   model->children[t] < model->grid.num_variables,
               "children");
  }
}

nrg_model nrg_read_model(nrg_context *context, SEXP args, int32_t room) {
  SEXP trees = nrg_field(args, "trees", VECSXP);
  SEXP sharp = nrg_find_field(args, "sharp");
  SEXP pair = nrg_find_field(args, "pair");
  nrg_model model = {.grid =
                         read_grid(context, nrg_field(args, "grid", VECSXP))};
  const R_xlen_t num_sharp =
      Rf_isNull(sharp) ? 0 : XLENGTH(nrg_field(sharp, "trees", VECSXP));
  SEXP triples = nrg_find_field(args, "triples");
  nrg_expect(Rf_isNull(triples) || TYPEOF(triples) == VECSXP, "triples");
  model.num_triples = Rf_length(triples);
  model.trees = nrg_alloc(
      context, (size_t)(num_sharp + model.num_triples + XLENGTH(trees) + room),
      sizeof(nrg_tree));
  if (!Rf_isNull(sharp)) {
    read_sharp(context, &model, sharp);
  }
  if (!Rf_isNull(pair)) {
    read_pair(context, &model, pair);
  }
  append_trees(context, &model, triples);
  append_trees(context, &model, trees);
  return model;
}

nrg_rows nrg_read_starts(nrg_context *context, const nrg_grid *grid,
                         SEXP list) {
  SEXP packed = nrg_field(list, "starts", RAWSXP);
  const size_t row_bytes = 2 * (size_t)grid->num_variables;
  const nrg_rows rows = nrg_rows_new(
      context, (size_t)XLENGTH(packed) / row_bytes, grid->num_variables);
  const uint8_t *bytes = RAW(packed);
  bool sound = (size_t)XLENGTH(packed) % row_bytes == 0;
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    uint16_t *cells = nrg_variable(rows, variable);
    for (size_t row = 0; row < rows.count; row++, bytes += 2) {
      cells[row] = (uint16_t)(bytes[0] | bytes[1] << 8);
      sound &= cells[row] < grid->num_bins[variable];
    }
  }
  nrg_expect(sound, "starts");
  return rows;
}

SEXP nrg_write_starts(nrg_rows rows) {
  SEXP packed =
      Rf_allocVector(RAWSXP, (R_xlen_t)rows.count * 2 * rows.num_variables);
  uint8_t *bytes = RAW(packed);
  for (int32_t variable = 0; variable < rows.num_variables; variable++) {
    for (size_t row = 0; row < rows.count; row++) {
      *bytes++ = (uint8_t)nrg_variable(rows, variable)[row];
      *bytes++ = (uint8_t)(nrg_variable(rows, variable)[row] >> 8);
    }
  }
  return packed;
}

SEXP nrg_write_floats(const float *floats, size_t height, size_t width,
                      size_t stride) {
  SEXP vector = nrg_new_doubles(height * width);
  double *values = REAL(vector);
  for (size_t row = 0; row < height; row++) {
    for (size_t i = 0; i < width; i++) {
      *values++ = floats[row * stride + i];
    }
  }
  return vector;
}

SEXP nrg_write_tree(const nrg_tree *tree) {
  const char *names[] = {"variable", "value", "sets", ""};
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

SEXP nrg_write_trees(const nrg_tree *trees, int32_t count) {
  SEXP list = PROTECT(Rf_allocVector(VECSXP, count));
  for (int32_t t = 0; t < count; t++) {
    SET_VECTOR_ELT(list, t, nrg_write_tree(&trees[t]));
  }
  UNPROTECT(1);
  return list;
}

static nrg_axis read_axis(const nrg_grid *grid, SEXP list) {
  SEXP cell = nrg_field(list, "cell", INTSXP);
  const nrg_axis axis = {
      .variable = nrg_read_int(list, "variable", 0, grid->num_variables - 1),
      .size = nrg_read_int(list, "size", 1, NRG_MAX_BINS),
      .cell = INTEGER(cell)};
  nrg_expect(XLENGTH(cell) == grid->num_bins[axis.variable], "cell");
  for (R_xlen_t bin = 0; bin < XLENGTH(cell); bin++) {
    nrg_expect(axis.cell[bin] >= 0 && axis.cell[bin] < axis.size, "cell");
  }
  return axis;
}

size_t nrg_read_axes(const nrg_grid *grid, SEXP list, nrg_axis *axes,
                     size_t *num_cells) {
  SEXP given = nrg_field(list, "axes", VECSXP);
  const size_t num_axes = (size_t)XLENGTH(given);
  nrg_expect(num_axes >= 1 && num_axes <= NRG_MAX_AXES, "axes");
  *num_cells = 1;
  for (size_t k = 0; k < num_axes; k++) {
    axes[k] = read_axis(grid, VECTOR_ELT(given, (R_xlen_t)k));
    *num_cells *= (size_t)axes[k].size;
  }
  nrg_expect(*num_cells <= NRG_MAX_LEAVES, "axes");
  return num_axes;
}
