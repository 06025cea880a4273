#include "estimate.h"

#include <string.h>

#include "../base/rng.h"
#include "anneal.h"
#include "condition.h"

// Bounds the memory in use, and is work enough for many threads.
enum { CHAINS_AT_ONCE = 64 * NRG_LANES };

// Islands of chains for a run of query rows.
typedef struct {
  nrg_engine *engine;
  const nrg_schedule *schedule;
  const int32_t *labels; // or NULL, to take keys from the rows' contents
  nrg_chains chains;
  nrg_conditioner *conditioner; // or NULL, to anneal
  uint64_t *keys;
  uint64_t *row_keys;
  double *errors;
  uint32_t *query_rows;
  double *log_masses;
  size_t capacity; // in query rows
  size_t first_row;
  size_t num_rows;
} archipelago;

static uint64_t content_key(const nrg_grid *grid, const nrg_query *query,
                            size_t row, uint64_t key) {
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    const double *weights = nrg_restriction(query, row, variable);
    if (weights == NULL) {
      key = nrg_key(key, (uint32_t)nrg_code(query, row, variable));
    }
    for (int32_t bin = 0; weights != NULL && bin < grid->num_bins[variable];
         bin++) {
      key = nrg_key(key, weights[bin] > 0);
    }
  }
  return key;
}

static archipelago archipelago_new(nrg_engine *engine, const nrg_query *query,
                                   const int32_t *labels,
                                   const nrg_schedule *schedule) {
  nrg_context *context = engine->context;
  const size_t capacity = nrg_min_size(
      query->num_rows, nrg_ceil_div(CHAINS_AT_ONCE, schedule->island_size *
                                                        schedule->num_islands));
  const size_t num_islands = capacity * schedule->num_islands;
  archipelago a = {
      .engine = engine,
      .schedule = schedule,
      .labels = labels,
      .keys = nrg_alloc(context, num_islands, sizeof(uint64_t)),
      .query_rows = nrg_alloc(context, num_islands, sizeof(uint32_t)),
      .log_masses = nrg_alloc(context, num_islands, sizeof(double)),
      .row_keys = nrg_alloc(context, num_islands, sizeof(uint64_t)),
      .errors = nrg_alloc(context, num_islands, sizeof(double)),
      .capacity = capacity};
  if (schedule->starts.count > 0) {
    a.conditioner =
        nrg_conditioner_new(engine, schedule->starts, schedule->num_islands,
                            schedule->num_wanted, schedule->num_stages);
  }
  a.chains = (nrg_chains){
      .rows = nrg_rows_new(context, num_islands * schedule->island_size,
                           engine->model->grid.num_variables),
      .group_size = schedule->island_size,
      .keys = a.keys,
      .query = query,
      .query_rows = a.query_rows};
  return a;
}

// Fills the islands of the next run of query rows. False when none are left.
static bool populate_next(archipelago *a, double *trace) {
  const nrg_query *query = a->chains.query;
  const nrg_schedule *schedule = a->schedule;
  a->first_row += a->num_rows;
  a->num_rows = nrg_min_size(a->capacity, query->num_rows - a->first_row);
  if (a->num_rows == 0) {
    return false;
  }
  for (size_t i = 0; i < a->num_rows; i++) {
    const size_t row = a->first_row + i;
    const uint64_t key =
        a->labels == NULL
            ? content_key(&a->engine->model->grid, query, row, schedule->key)
            : nrg_key(schedule->key, (uint32_t)a->labels[row]);
    for (size_t island = 0; island < schedule->num_islands; island++) {
      a->keys[i * schedule->num_islands + island] = nrg_key(key, island);
      a->row_keys[i * schedule->num_islands + island] = ~key;
      a->query_rows[i * schedule->num_islands + island] = (uint32_t)row;
    }
  }
  a->chains.rows.count =
      a->num_rows * schedule->num_islands * schedule->island_size;
  if (a->conditioner != NULL) {
    nrg_condition(a->conditioner, &a->chains, a->row_keys, a->log_masses,
                  a->errors);
  } else {
    nrg_anneal(a->engine, &a->chains, schedule->num_stages, a->log_masses,
               trace);
  }
  return true;
}

void nrg_estimate_masses(nrg_engine *engine, const nrg_query *query,
                         const nrg_schedule *schedule, double *log_masses) {
  archipelago a = archipelago_new(engine, query, NULL, schedule);
  while (populate_next(&a, NULL)) {
    const size_t count = schedule->num_islands;
    for (size_t i = 0; i < a.num_rows; i++) {
      double *out = log_masses + (a.first_row + i) * (count + 1);
      memcpy(out, a.log_masses + i * count, count * sizeof(double));
      out[count] = a.errors[i * count];
    }
  }
}

void nrg_estimate_log_z(nrg_engine *engine, const nrg_schedule *schedule,
                        double *trace) {
  const int32_t num_variables = engine->model->grid.num_variables;
  int32_t *codes =
      nrg_alloc(engine->context, (size_t)num_variables, sizeof(int32_t));
  for (int32_t variable = 0; variable < num_variables; variable++) {
    codes[variable] = NRG_FREE;
  }
  const nrg_query anything = {.num_rows = 1, .codes = codes};
  archipelago a = archipelago_new(engine, &anything, NULL, schedule);
  populate_next(&a, trace);
}

typedef struct {
  const nrg_engine *engine;
  const nrg_chains *chains;
  int32_t target;
  double share;
  double *chances;
} average_job;

// An island never straddles two blocks, so no two tasks write to one place.
static void average_task(void *data, size_t item, int32_t thread) {
  const average_job *job = data;
  const nrg_engine *engine = job->engine;
  const nrg_chains *chains = job->chains;
  const nrg_block *block = &engine->scratch.blocks[thread];
  const nrg_rows rows = nrg_window(chains->rows, item * NRG_LANES, NRG_LANES);
  const int32_t num_bins = engine->model->grid.num_bins[job->target];
  double *conditional = engine->scratch.chances[thread];
  nrg_block_load(engine, block, rows, nrg_whole(engine));
  nrg_block_profile(engine, block, job->target, nrg_whole(engine));
  for (size_t lane = 0; lane < rows.count; lane++) {
    const size_t island = (item * NRG_LANES + lane) / chains->group_size;
    const size_t row = chains->query_rows[island];
    double *chances = job->chances + island * (size_t)num_bins;
    nrg_softmax(engine, block->energy + lane, NRG_STRIDE, num_bins,
                nrg_restriction(chains->query, row, job->target), conditional);
    for (int32_t bin = 0; bin < num_bins; bin++) {
      chances[bin] += job->share * conditional[bin];
    }
  }
}

void nrg_estimate_chances(nrg_engine *engine, const nrg_query *query,
                          int32_t target, const nrg_schedule *schedule,
                          double *chances) {
  archipelago a = archipelago_new(engine, query, NULL, schedule);
  average_job job = {.engine = engine,
                     .chains = &a.chains,
                     .target = target,
                     .share = 1 / ((double)schedule->island_size *
                                   (schedule->num_sweeps + 1))};
  nrg_engine_prepare(engine, target);
  while (populate_next(&a, NULL)) {
    job.chances = chances + a.first_row * schedule->num_islands *
                                (size_t)engine->model->grid.num_bins[target];
    for (int32_t sweep = 0; sweep <= schedule->num_sweeps; sweep++) {
      if (sweep > 0) {
        nrg_sweep(engine, &a.chains, nrg_whole(engine),
                  NRG_AFTER_ANNEALING + (uint64_t)sweep);
      }
      nrg_parallel(engine->context,
                   nrg_ceil_div(a.chains.rows.count, NRG_LANES), average_task,
                   &job);
    }
  }
}

void nrg_draw_given(nrg_engine *engine, const nrg_query *query,
                    const int32_t *labels, const nrg_schedule *schedule,
                    nrg_rows draws) {
  archipelago a = archipelago_new(engine, query, labels, schedule);
  nrg_chains kept = a.chains;
  kept.group_size = draws.count / query->num_rows / schedule->num_islands;
  uint32_t picks[NRG_LANES];
  while (populate_next(&a, NULL)) {
    const size_t num_islands = a.num_rows * schedule->num_islands;
    kept.rows =
        nrg_window(draws, a.first_row * schedule->num_islands * kept.group_size,
                   num_islands * kept.group_size);
    for (size_t island = 0; island < num_islands; island++) {
      for (size_t i = 0; i < schedule->island_size; i++) {
        picks[i] = (uint32_t)(island * schedule->island_size + i);
      }
      nrg_shuffle(picks, schedule->island_size,
                  nrg_key(a.keys[island], NRG_AFTER_ANNEALING));
      nrg_gather(
          nrg_window(kept.rows, island * kept.group_size, kept.group_size),
          a.chains.rows, picks);
    }
    for (int32_t sweep = 1; sweep <= schedule->num_sweeps; sweep++) {
      nrg_sweep(engine, &kept, nrg_whole(engine),
                NRG_AFTER_ANNEALING + (uint64_t)sweep);
    }
  }
}
