// Entry points that grow trees.
#include "entries.h"

#include "core/boosting/boost.h"
#include "core/forest/density_tree.h"
#include "core/learner/descend.h"
#include "core/start/grid_tree.h"
#include "core/start/pair_fit.h"
#include "core/start/sharp.h"

enum { MAX_TREES = 100000, MAX_POOL_BLOCKS = 1 << 17 };

static nrg_growth read_growth(SEXP settings, nrg_criterion criterion) {
  return (nrg_growth){
      .criterion = criterion,
      .max_leaves = nrg_read_int(settings, "max_leaves", 2, NRG_MAX_LEAVES),
      .min_data_in_leaf =
          nrg_read_number(settings, "min_data_in_leaf", 0, 1e15),
      .column_share = nrg_read_number(settings, "column_share", 0, 1),
      .root_variable = -1};
}

static nrg_pool_settings read_pool(SEXP settings) {
  const int32_t size = nrg_read_int(settings, "num_model_samples", 1,
                                    MAX_POOL_BLOCKS * NRG_LANES);
  return (nrg_pool_settings){
      .by_rejection = nrg_read_int(settings, "by_rejection", 0, 1),
      .size = nrg_ceil_div((size_t)size, NRG_LANES) * NRG_LANES,
      .p_refresh = nrg_read_number(settings, "p_refresh", 0, 1),
      .num_chains = (size_t)nrg_read_int(settings, "num_chains", 1, INT32_MAX),
      .burn_in = nrg_read_int(settings, "burn_in", 0, INT32_MAX)};
}

static void report(void *function, int32_t num_trees) {
  SEXP argument = PROTECT(Rf_ScalarInteger(num_trees));
  SEXP call = PROTECT(Rf_lang2((SEXP)function, argument));
  Rf_eval(call, R_BaseEnv);
  UNPROTECT(2);
}

static nrg_boost_settings read_boost_settings(SEXP args,
                                              const nrg_model *model) {
  SEXP list = nrg_field(args, "settings", VECSXP);
  nrg_boost_settings settings = {
      .num_trees =
          nrg_read_int(args, "num_trees",
                       model->num_trees - nrg_first_boosted(model), MAX_TREES),
      .is_conditional = nrg_read_int(args, "is_conditional", 0, 1),
      .shrinkage = nrg_read_number(list, "shrinkage", 0, 1),

      .growth = read_growth(list, NRG_NEWTON),
      .pool = read_pool(list),
      .key = nrg_read_key(args),
      .report = report,
      .reporter = nrg_field(args, "report", CLOSXP)};
  settings.growth.max_ratio =
      nrg_read_number(list, "max_ratio_in_leaf", 1, 100);
  settings.growth.leaf_prior = nrg_read_number(list, "leaf_prior", 0, 1e15);
  settings.growth.blind_gain = nrg_read_number(list, "blind_gain", 0, 1e15);
  return settings;
}

static SEXP boost(nrg_context *context, SEXP args) {
  nrg_model model = nrg_read_model(
      context, args, nrg_read_int(args, "num_trees", 0, MAX_TREES));
  nrg_boost_settings settings = read_boost_settings(args, &model);
  const nrg_sample data = nrg_read_sample(context, &model.grid, args, "data");
  const nrg_sample validation =
      nrg_read_sample(context, &model.grid, args, "validation");
  const size_t num_starts =
      (size_t)nrg_read_int(args, "num_starts", 0, MAX_POOL_BLOCKS * NRG_LANES);
  nrg_expect_sound(context, data.rows.count > 0);

  const char *names[] = {"trees", "gains", "scores", "starts", "in_range", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  const size_t length = (size_t)settings.num_trees + 1;
  const nrg_boost_record record = {
      .gains = REAL(SET_VECTOR_ELT(result, 1, nrg_new_doubles(length))),
      .scores = REAL(SET_VECTOR_ELT(result, 2, nrg_new_doubles(length))),
      .starts = nrg_rows_new(context, num_starts, model.grid.num_variables)};
  for (size_t i = 0; i < length; i++) {
    record.scores[i] = NA_REAL;
  }
  const bool in_range =
      nrg_boost(context, &model, nrg_read_starts(context, &model.grid, args),
                data, validation, &settings, &record);
  SET_VECTOR_ELT(result, 0,
                 nrg_write_trees(model.trees + nrg_first_boosted(&model),
                                 model.num_trees - nrg_first_boosted(&model)));
  SET_VECTOR_ELT(result, 3, nrg_write_starts(record.starts));
  SET_VECTOR_ELT(result, 4, Rf_ScalarLogical(in_range));
  UNPROTECT(1);
  return result;
}

// A copy of `count` doubles in args$name.
static double *read_doubles(nrg_context *context, SEXP args, const char *name,
                            size_t count) {
  SEXP values = nrg_field(args, name, REALSXP);
  nrg_expect((size_t)XLENGTH(values) == count, name);
  return nrg_copy(context, REAL(values), count, sizeof(double));
}

static nrg_lesson read_lesson(nrg_context *context, const nrg_grid *grid,
                              SEXP args) {
  const nrg_sample data = nrg_read_sample(context, grid, args, "data");
  const size_t count = data.rows.count;
  const int32_t num_classes = nrg_read_int(args, "num_classes", 0, 1000);
  const double *outcome = read_doubles(context, args, "outcome", count);
  for (size_t row = 0; row < count && num_classes > 0; row++) {
    nrg_expect(outcome[row] >= 0 && outcome[row] < num_classes, "outcome");
  }
  return (nrg_lesson){
      .data = data,
      .held = read_doubles(context, args, "held", count),
      .outcome = outcome,
      .num_classes = num_classes,
      .scores = read_doubles(context, args, "scores",
                             count * (size_t)nrg_num_scores(num_classes))};
}

static SEXP descend(nrg_context *context, SEXP args) {
  const nrg_model model = nrg_read_model(context, args, 0);
  const nrg_lesson lesson = read_lesson(context, &model.grid, args);
  SEXP list = nrg_field(args, "settings", VECSXP);
  nrg_descent descent = {
      .growth = read_growth(list, NRG_NEWTON),
      .max_rounds = nrg_read_int(list, "max_rounds", 0, MAX_TREES),
      .patience = nrg_read_int(list, "patience", 1, MAX_TREES),
      .shrinkage = nrg_read_number(list, "shrinkage", 0, 1),
      .row_share = nrg_read_number(list, "row_share", 0, 1),
      .key = nrg_read_key(args)};
  descent.growth.max_ratio = 1e15;
  descent.growth.idle_share = nrg_read_number(list, "idle_share", 0, 1);
  descent.growth.leaf_prior = nrg_read_number(list, "leaf_prior", 1e-6, 1e15);
  nrg_tree *trees = nrg_alloc(context,
                              (size_t)descent.max_rounds *
                                  (size_t)nrg_num_scores(lesson.num_classes),
                              sizeof(nrg_tree));
  double loss = 0;
  const int32_t count =
      nrg_descend(context, &model.grid, &lesson, &descent, trees, &loss);
  const char *names[] = {"trees", "loss", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  SET_VECTOR_ELT(result, 0, nrg_write_trees(trees, count));
  SET_VECTOR_ELT(result, 1, Rf_ScalarReal(loss));
  UNPROTECT(1);
  return result;
}

static SEXP density_tree(nrg_context *context, SEXP args) {
  const nrg_model model = nrg_read_model(context, args, 0);
  const nrg_criterion criterion =
      (nrg_criterion)nrg_read_int(args, "criterion", NRG_KL, NRG_RANDOM);
  const nrg_growth growth =
      read_growth(nrg_field(args, "settings", VECSXP), criterion);
  const nrg_sample data = nrg_read_sample(context, &model.grid, args, "data");
  nrg_expect_sound(context, data.rows.count > 0);
  const nrg_tree tree =
      nrg_density_tree(context, &model.grid, &growth, data, nrg_read_key(args));
  return nrg_write_tree(&tree);
}

static SEXP grow_sharp(nrg_context *context, SEXP args) {
  nrg_model model = nrg_read_model(context, args, NRG_MAX_VARIABLES);
  const nrg_sample data = nrg_read_sample(context, &model.grid, args, "data");
  int32_t *children =
      nrg_alloc(context, (size_t)model.grid.num_variables, sizeof(int32_t));
  nrg_expect_sound(context, data.rows.count > 0 && model.num_trees == 0);
  nrg_grow_sharp(context, &model, children, data);

  const char *names[] = {"trees", "children", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  SET_VECTOR_ELT(result, 0, nrg_write_trees(model.trees, model.num_sharp));
  SEXP written =
      SET_VECTOR_ELT(result, 1, Rf_allocVector(INTSXP, model.num_sharp));
  for (int32_t t = 0; t < model.num_sharp; t++) {
    INTEGER(written)[t] = children[t];
  }
  UNPROTECT(1);
  return result;
}

static SEXP fit_pair(nrg_context *context, SEXP args) {
  nrg_model model = nrg_read_model(context, args, 0);
  const nrg_grid *grid = &model.grid;
  const nrg_sample data = nrg_read_sample(context, grid, args, "data");
  SEXP is_spline = nrg_field(args, "is_spline", LGLSXP);
  model.features = nrg_read_features(context, grid, args);
  const size_t size = (size_t)model.features.count;
  const size_t num_bins = (size_t)grid->first_bin[grid->num_variables];
  const nrg_rows pool =
      nrg_rows_new(context, (size_t)nrg_read_int(args, "pool_size", 1, 1 << 20),
                   grid->num_variables);
  nrg_expect_sound(context, data.rows.count > 0 && size > 0 &&
                                (size_t)XLENGTH(is_spline) == size &&
                                model.num_trees == model.num_sharp &&
                                model.pair.own == NULL);
  const nrg_pair_data measured = {
      data,
      nrg_read_features(context, grid, nrg_field(args, "in_data", VECSXP)),
      LOGICAL(is_spline), nrg_read_number(args, "ridge", 1e-9, 1),
      nrg_read_number(args, "stiffening", 1, 1e9)};
  nrg_expect(memcmp(measured.features.first, model.features.first,
                    ((size_t)grid->num_variables + 1) * sizeof(int32_t)) == 0,
             "in_data");
  nrg_fit_pair(context, &model, &measured, pool,
               nrg_read_int(args, "max_rounds", 1, 1000), nrg_read_key(args));

  const char *names[] = {"own", "weights", "starts", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  SET_VECTOR_ELT(result, 0, nrg_write_floats(model.pair.own, 1, num_bins, 0));
  SET_VECTOR_ELT(
      result, 1,
      nrg_write_floats(model.pair.weights, size, size, model.pair.stride));
  SET_VECTOR_ELT(result, 2, nrg_write_starts(pool));
  UNPROTECT(1);
  return result;
}

static SEXP grid_tree(nrg_context *context, SEXP args) {
  const nrg_model model = nrg_read_model(context, args, 0);
  SEXP energies = nrg_field(args, "energies", REALSXP);
  nrg_axis axes[NRG_MAX_AXES];
  size_t num_cells = 0;
  const size_t num_axes = nrg_read_axes(&model.grid, args, axes, &num_cells);
  nrg_expect((size_t)XLENGTH(energies) == num_cells, "energies");
  const nrg_tree tree =
      nrg_grid_tree(context, &model.grid, axes, num_axes, REAL(energies));
  return nrg_write_tree(&tree);
}

SEXP ffi_grid_tree(SEXP args) { return nrg_enter(grid_tree, args); }
SEXP ffi_grow_sharp(SEXP args) { return nrg_enter(grow_sharp, args); }
SEXP ffi_fit_pair(SEXP args) { return nrg_enter(fit_pair, args); }
SEXP ffi_boost(SEXP args) { return nrg_enter(boost, args); }
SEXP ffi_density_tree(SEXP args) { return nrg_enter(density_tree, args); }
SEXP ffi_descend(SEXP args) { return nrg_enter(descend, args); }
