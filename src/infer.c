// Entry points that put questions to a fitted model.
#include "entries.h"

#include "core/base/rng.h"
#include "core/forest/forest.h"
#include "core/inference/anneal.h"
#include "core/inference/estimate.h"
#include "core/inference/gibbs.h"
#include "core/inference/listing.h"
#include "core/inference/pseudo.h"
#include "core/inference/unlikely.h"

static nrg_model *read_model(nrg_context *context, SEXP args) {
  const nrg_model model = nrg_read_model(context, args, 0);
  return nrg_copy(context, &model, 1, sizeof model);
}

static nrg_forest read_forest(nrg_context *context, SEXP args) {
  return (nrg_forest){.context = context,
                      .model = read_model(context, args),
                      .uniform_share =
                          nrg_read_number(args, "uniform_share", 1e-12, 1)};
}

static nrg_schedule read_schedule(const nrg_engine *engine, SEXP args) {
  nrg_context *context = engine->context;
  SEXP list = nrg_field(args, "schedule", VECSXP);
  const nrg_schedule schedule = {
      .starts = nrg_read_starts(context, &engine->model->grid, list),
      .num_wanted = (size_t)nrg_read_int(list, "num_wanted", 1, INT32_MAX),
      .island_size = (size_t)nrg_read_int(list, "island_size", 8, NRG_LANES),
      .num_islands = (size_t)nrg_read_int(list, "num_islands", 1, 1 << 16),
      .num_stages = nrg_read_int(list, "num_stages", 1, 1 << 20),
      .num_sweeps = nrg_read_int(list, "num_sweeps", 0, 1 << 20),
      .key = nrg_read_key(args)};
  nrg_expect_sound(context, NRG_LANES % schedule.island_size == 0);
  return schedule;
}

// A variable from 0 that is unknown in every row, or the number of variables.
static int32_t read_target(nrg_context *context, SEXP args,
                           const nrg_grid *grid, const nrg_query *query) {
  const int32_t target = nrg_read_int(args, "target", 0, grid->num_variables);
  for (size_t row = 0; target < grid->num_variables && row < query->num_rows;
       row++) {
    nrg_expect_sound(context, nrg_code(query, row, target) < 0);
  }
  return target;
}

static const int32_t *read_labels(nrg_context *context, SEXP args,
                                  size_t count) {
  SEXP labels = nrg_field(args, "labels", INTSXP);
  nrg_expect_sound(context, count > 0 && (size_t)XLENGTH(labels) == count);
  return INTEGER(labels);
}

static nrg_rows new_draws(nrg_context *context, SEXP args, const nrg_grid *grid,
                          size_t num_rows, size_t max_count) {
  const size_t count =
      (size_t)nrg_read_int(args, "count", 1, (int32_t)max_count);
  nrg_expect_sound(context, count * num_rows <= INT32_MAX);
  return nrg_rows_new(context, count * num_rows, grid->num_variables);
}

// The result of an exact sum: the target's chances if there is one, else
// masses.
typedef struct {
  SEXP result;
  double *log_masses;
  double *chances;
} sums;

static sums new_sums(nrg_context *context, const nrg_grid *grid,
                     size_t num_rows, int32_t target) {
  if (target == grid->num_variables) {
    SEXP result = nrg_new_doubles(num_rows);
    return (sums){result, REAL(result), NULL};
  }
  double *log_masses = nrg_alloc(context, num_rows, sizeof(double));
  SEXP result = nrg_new_doubles(num_rows * (size_t)grid->num_bins[target]);
  return (sums){result, log_masses, REAL(result)};
}

static SEXP list(nrg_context *context, SEXP args) {
  nrg_engine *engine = nrg_read_engine(context, args);
  const nrg_grid *grid = &engine->model->grid;
  const nrg_query query = nrg_read_query(context, grid, args);
  const int32_t target = read_target(context, args, grid, &query);
  const sums out = new_sums(context, grid, query.num_rows, target);
  PROTECT(out.result);
  nrg_list(engine, &query, target, NULL, out.log_masses, out.chances);
  UNPROTECT(1);
  return out.result;
}

static SEXP list_means(nrg_context *context, SEXP args) {
  nrg_engine *engine = nrg_read_engine(context, args);
  const nrg_grid *grid = &engine->model->grid;
  const nrg_query query = nrg_read_query(context, grid, args);
  const int32_t target = read_target(context, args, grid, &query);
  SEXP values = nrg_field(args, "bin_values", REALSXP);
  nrg_expect_sound(context, target < grid->num_variables &&
                                XLENGTH(values) == grid->num_bins[target]);
  double *log_masses = nrg_alloc(context, query.num_rows, sizeof(double));
  SEXP result = PROTECT(nrg_new_doubles(query.num_rows));
  nrg_list(engine, &query, target, REAL(values), log_masses, REAL(result));
  UNPROTECT(1);
  return result;
}

static SEXP forest_sum(nrg_context *context, SEXP args) {
  const nrg_forest forest = read_forest(context, args);
  const nrg_grid *grid = &forest.model->grid;
  const nrg_query query = nrg_read_query(context, grid, args);
  const int32_t target = read_target(context, args, grid, &query);
  const sums out = new_sums(context, grid, query.num_rows, target);
  PROTECT(out.result);
  nrg_forest_sum(&forest, &query, target, out.log_masses, out.chances);
  UNPROTECT(1);
  return out.result;
}

static SEXP estimate_masses(nrg_context *context, SEXP args) {
  nrg_engine *engine = nrg_read_engine(context, args);
  const nrg_query query = nrg_read_query(context, &engine->model->grid, args);
  const nrg_schedule schedule = read_schedule(engine, args);
  SEXP result =
      PROTECT(nrg_new_doubles(query.num_rows * (schedule.num_islands + 1)));
  nrg_estimate_masses(engine, &query, &schedule, REAL(result));
  UNPROTECT(1);
  return result;
}

static SEXP estimate_chances(nrg_context *context, SEXP args) {
  nrg_engine *engine = nrg_read_engine(context, args);
  const nrg_grid *grid = &engine->model->grid;
  const nrg_query query = nrg_read_query(context, grid, args);
  const nrg_schedule schedule = read_schedule(engine, args);
  const int32_t target = read_target(context, args, grid, &query);
  nrg_expect_sound(context, target < grid->num_variables);
  SEXP result = PROTECT(nrg_new_doubles(query.num_rows * schedule.num_islands *
                                        (size_t)grid->num_bins[target]));
  nrg_estimate_chances(engine, &query, target, &schedule, REAL(result));
  UNPROTECT(1);
  return result;
}

static SEXP estimate_log_z(nrg_context *context, SEXP args) {
  nrg_engine *engine = nrg_read_engine(context, args);
  const nrg_schedule schedule = read_schedule(engine, args);
  SEXP result = PROTECT(nrg_new_doubles(
      schedule.num_islands * (size_t)(engine->model->num_trees -
                                      nrg_first_boosted(engine->model) + 1)));
  nrg_estimate_log_z(engine, &schedule, REAL(result));
  UNPROTECT(1);
  return result;
}

static SEXP draw_given(nrg_context *context, SEXP args) {
  nrg_engine *engine = nrg_read_engine(context, args);
  const nrg_query query = nrg_read_query(context, &engine->model->grid, args);
  const nrg_schedule schedule = read_schedule(engine, args);
  const nrg_rows draws =
      new_draws(context, args, &engine->model->grid,
                query.num_rows * schedule.num_islands, schedule.island_size);
  const int32_t *labels = Rf_isNull(nrg_find_field(args, "labels"))
                              ? NULL
                              : read_labels(context, args, query.num_rows);
  nrg_draw_given(engine, &query, labels, &schedule, draws);
  return nrg_write_rows(draws);
}

static SEXP forest_draw(nrg_context *context, SEXP args) {
  const nrg_forest forest = read_forest(context, args);
  const nrg_query query = nrg_read_query(context, &forest.model->grid, args);
  const nrg_rows draws =
      new_draws(context, args, &forest.model->grid, query.num_rows, INT32_MAX);
  nrg_forest_draw(&forest, &query, read_labels(context, args, query.num_rows),
                  nrg_read_key(args), draws);
  return nrg_write_rows(draws);
}

static SEXP sweep(nrg_context *context, SEXP args) {
  nrg_engine *engine = nrg_read_engine(context, args);
  const nrg_rows rows =
      nrg_read_rows(context, &engine->model->grid, args, "rows");
  const int32_t num_sweeps = nrg_read_int(args, "num_sweeps", 0, INT32_MAX);
  const int32_t *labels = read_labels(context, args, rows.count);
  const uint64_t key = nrg_read_key(args);
  uint64_t *keys = nrg_alloc(context, rows.count, sizeof(uint64_t));
  for (size_t row = 0; row < rows.count; row++) {
    keys[row] = nrg_key(key, (uint32_t)labels[row]);
  }
  const nrg_chains chains = {.rows = rows, .group_size = 1, .keys = keys};
  for (int32_t label = 0; label < num_sweeps; label++) {
    nrg_sweep(engine, &chains, nrg_whole(engine), (uint64_t)label);
  }
  return nrg_write_rows(rows);
}

static SEXP pseudo_likelihood(nrg_context *context, SEXP args) {
  nrg_engine *engine = nrg_read_engine(context, args);
  const nrg_sample sample =
      nrg_read_sample(context, &engine->model->grid, args, "data");
  SEXP result = PROTECT(nrg_new_doubles((size_t)sample.rows.num_variables));
  nrg_pseudo_likelihood(engine, sample, sample.rows.num_variables,
                        REAL(result));
  UNPROTECT(1);
  return result;
}

// Stored samples for fewer trees or another temperature, or where there are
// none.
static SEXP carry(nrg_context *context, SEXP args) {
  nrg_engine *engine = nrg_read_engine(context, args);
  const nrg_model *model = engine->model;
  const double temperature = engine->temperature;
  const uint64_t key = nrg_read_key(args);
  const int32_t num_kept = nrg_read_int(
      args, "num_kept", 0, model->num_trees - nrg_first_boosted(model));
  nrg_rows rows = nrg_read_starts(context, &model->grid, args);
  nrg_engine_heat(engine, 1);
  if (rows.count == 0) {
    rows = new_draws(context, args, &model->grid, 1, 1 << 20);
    nrg_anneal_rows(engine, rows, ~key);
  }
  nrg_carry(engine, rows, nrg_first_boosted(model) + num_kept, temperature,
            key);
  return nrg_write_starts(rows);
}

static SEXP pack_starts(nrg_context *context, SEXP args) {
  return nrg_write_starts(
      nrg_read_rows(context, &read_model(context, args)->grid, args, "rows"));
}

static SEXP unpack_starts(nrg_context *context, SEXP args) {
  return nrg_write_rows(
      nrg_read_starts(context, &read_model(context, args)->grid, args));
}

static SEXP unlikely(nrg_context *context, SEXP args) {
  const nrg_model *model = read_model(context, args);
  const nrg_query query = nrg_read_query(context, &model->grid, args);
  SEXP result = PROTECT(Rf_allocMatrix(INTSXP, (int32_t)query.num_rows, 2));
  nrg_find_unlikely(context, model, &query, INTEGER(result),
                    INTEGER(result) + query.num_rows);
  UNPROTECT(1);
  return result;
}

static SEXP capabilities(nrg_context *context, SEXP args) {
  (void)args;
  const char *names[] = {"kernel", "num_threads", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  SET_VECTOR_ELT(result, 0, Rf_mkString(nrg_choose_kernel(context)->name));
  SET_VECTOR_ELT(result, 1, Rf_ScalarInteger(context->num_threads));
  UNPROTECT(1);
  return result;
}

SEXP ffi_list(SEXP args) { return nrg_enter(list, args); }
SEXP ffi_list_means(SEXP args) { return nrg_enter(list_means, args); }
SEXP ffi_estimate_masses(SEXP args) { return nrg_enter(estimate_masses, args); }
SEXP ffi_estimate_chances(SEXP args) {
  return nrg_enter(estimate_chances, args);
}
SEXP ffi_estimate_log_z(SEXP args) { return nrg_enter(estimate_log_z, args); }
SEXP ffi_draw_given(SEXP args) { return nrg_enter(draw_given, args); }
SEXP ffi_carry(SEXP args) { return nrg_enter(carry, args); }
SEXP ffi_pack_starts(SEXP args) { return nrg_enter(pack_starts, args); }
SEXP ffi_unpack_starts(SEXP args) { return nrg_enter(unpack_starts, args); }
SEXP ffi_unlikely(SEXP args) { return nrg_enter(unlikely, args); }
SEXP ffi_sweep(SEXP args) { return nrg_enter(sweep, args); }
SEXP ffi_pseudo_likelihood(SEXP args) {
  return nrg_enter(pseudo_likelihood, args);
}
SEXP ffi_forest_sum(SEXP args) { return nrg_enter(forest_sum, args); }
SEXP ffi_forest_draw(SEXP args) { return nrg_enter(forest_draw, args); }
SEXP ffi_capabilities(SEXP args) { return nrg_enter(capabilities, args); }
