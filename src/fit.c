// Entry points that grow trees.
#include "entries.h"

#include "core/boosting/boost.h"
#include "core/forest/density_tree.h"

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
      .num_trees = nrg_read_int(args, "num_trees", model->num_trees, MAX_TREES),
      .shrinkage = nrg_read_number(list, "shrinkage", 0, 1),
      .focus = nrg_read_number(list, "focus", 0, 1),
      .target = nrg_read_int(args, "target", 0, model->grid.num_variables - 1),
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
  const nrg_boost_settings settings = read_boost_settings(args, &model);
  const nrg_sample data = nrg_read_sample(context, &model.grid, args, "data");
  const nrg_sample validation =
      nrg_read_sample(context, &model.grid, args, "validation");
  const size_t num_starts =
      (size_t)nrg_read_int(args, "num_starts", 0, MAX_POOL_BLOCKS * NRG_LANES);
  nrg_expect_sound(context, data.rows.count > 0);

  const char *names[] = {"trees", "gains", "scores", "starts", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  const size_t length = (size_t)settings.num_trees + 1;
  const nrg_boost_record record = {
      .gains = REAL(SET_VECTOR_ELT(result, 1, nrg_new_doubles(length))),
      .scores = REAL(SET_VECTOR_ELT(result, 2, nrg_new_doubles(length))),
      .starts = nrg_rows_new(context, num_starts, model.grid.num_variables)};
  for (size_t i = 0; i < length; i++) {
    record.scores[i] = NA_REAL;
  }
  nrg_boost(context, &model, data, validation, &settings, &record);

  SEXP trees =
      SET_VECTOR_ELT(result, 0, Rf_allocVector(VECSXP, model.num_trees));
  for (int32_t t = 0; t < model.num_trees; t++) {
    SET_VECTOR_ELT(trees, t, nrg_write_tree(&model.trees[t]));
  }
  SET_VECTOR_ELT(result, 3, nrg_write_rows(record.starts));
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

SEXP ffi_boost(SEXP args) { return nrg_enter(boost, args); }
SEXP ffi_density_tree(SEXP args) { return nrg_enter(density_tree, args); }
