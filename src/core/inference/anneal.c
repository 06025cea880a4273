#include "anneal.h"

#include <math.h>
#include <string.h>

#include "../base/rng.h"

typedef struct {
  nrg_engine *engine;
  const nrg_chains *chains;
  size_t num_islands;
  double *log_masses;
  double *weights; // with mean one on each island
  double *gains;   // in energy, from the trees being added
  uint32_t *picks;
  nrg_rows spare;
  uint64_t label;
  double min_effective_share;
} annealer;

// Writes the known cells, and returns the log mass of the base alone.
static double start_island(const annealer *a, size_t island, int32_t thread) {
  const nrg_chains *chains = a->chains;
  const nrg_grid *grid = &a->engine->model->grid;
  const size_t first = island * chains->group_size;
  double log_mass = 0;
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    const int32_t *base = grid->base + grid->first_bin[variable];
    const size_t row = chains->query == NULL ? 0 : chains->query_rows[island];
    const int32_t code = chains->query == NULL
                             ? NRG_FREE
                             : nrg_code(chains->query, row, variable);
    if (code >= 0) {
      log_mass += base[code] * a->engine->nats_per_unit;
    } else {
      log_mass += nrg_softmax(
          a->engine, (const uint32_t *)base, 1, grid->num_bins[variable],
          code == NRG_FREE ? NULL
                           : nrg_restriction(chains->query, row, variable),
          a->engine->scratch.chances[thread]);
    }
    for (size_t i = first; i < first + chains->group_size; i++) {
      nrg_variable(chains->rows, variable)[i] =
          (uint16_t)(code >= 0 ? code : 0);
    }
  }
  return log_mass;
}

static void start_task(void *data, size_t island, int32_t thread) {
  const annealer *a = data;
  a->log_masses[island] = start_island(a, island, thread);
  for (size_t i = 0; i < a->chains->group_size; i++) {
    a->weights[island * a->chains->group_size + i] = 1;
  }
}

static void reweight_task(void *data, size_t island, int32_t thread) {
  (void)thread;
  const annealer *a = data;
  const size_t size = a->chains->group_size;
  double *weights = a->weights + island * size;
  const double *gains = a->gains + island * size;
  double top = -INFINITY;
  for (size_t i = 0; i < size; i++) {
    top = weights[i] > 0 && gains[i] > top ? gains[i] : top;
  }
  for (size_t i = 0; i < size; i++) {
    weights[i] *= weights[i] > 0 ? exp(gains[i] - top) : 0;
  }
  const double mean = nrg_sum(weights, size) / (double)size;
  for (size_t i = 0; i < size; i++) {
    weights[i] /= mean;
  }
  a->log_masses[island] += top + log(mean);
}

static void resample_task(void *data, size_t island, int32_t thread) {
  (void)thread;
  const annealer *a = data;
  const size_t size = a->chains->group_size;
  const size_t first = island * size;
  double *weights = a->weights + first;
  double squares = 0;
  for (size_t i = 0; i < size; i++) {
    squares += weights[i] * weights[i];
  }
  if ((double)size / squares > a->min_effective_share) {
    return;
  }
  const nrg_rows rows = nrg_window(a->chains->rows, first, size);
  const nrg_rows spare = nrg_window(a->spare, first, size);
  nrg_resample(weights, size, nrg_key(a->chains->keys[island], a->label),
               a->picks + first, size);
  nrg_gather(spare, rows, a->picks + first);
  nrg_copy_rows(rows, spare);
  for (size_t i = 0; i < size; i++) {
    weights[i] = 1;
  }
}

static void record(const annealer *a, double *trace, int32_t num_trees) {
  if (trace != NULL) {
    memcpy(trace + (size_t)num_trees * a->num_islands, a->log_masses,
           a->num_islands * sizeof(double));
  }
}

static void add_trees(annealer *a, nrg_trees trees, double *trace) {
  const int32_t stride = trace == NULL ? trees.end - trees.first : 1;
  for (int32_t t = trees.first; t < trees.end; t += stride) {
    nrg_energies(a->engine, a->chains->rows, (nrg_trees){t, t + stride},
                 a->gains);
    nrg_parallel(a->engine->context, a->num_islands, reweight_task, a);
    record(a, trace, t + stride);
  }
}

// Early trees change the model most and cost least to sweep, so the stages
// start short and grow.
static int32_t stage_end(int32_t stage, int32_t num_stages, int32_t num_trees) {
  const double done = (double)stage / num_stages;
  return stage == num_stages
             ? num_trees
             : (int32_t)ceil(num_trees * done * (0.25 + 0.75 * done));
}

void nrg_anneal(nrg_engine *engine, const nrg_chains *chains,
                int32_t num_stages, double *log_masses, double *trace) {
  nrg_context *context = engine->context;
  const size_t count = chains->rows.count;
  const int32_t num_trees = engine->model->num_trees;
  annealer a = {.engine = engine,
                .chains = chains,
                .num_islands = count / chains->group_size,
                .weights = nrg_alloc(context, count, sizeof(double)),
                .gains = nrg_alloc(context, count, sizeof(double)),
                .picks = nrg_alloc(context, count, sizeof(uint32_t)),
                .spare =
                    nrg_rows_new(context, count, chains->rows.num_variables)};
  a.log_masses = log_masses;
  nrg_parallel(context, a.num_islands, start_task, &a);
  record(&a, trace, 0);
  // The base's variables are independent, so one sweep of it is an exact draw.
  nrg_sweep(engine, chains, 0, a.label++);
  int32_t reached = 0;
  for (int32_t stage = 1; reached < num_trees; stage++) {
    const int32_t end = stage_end(stage, num_stages, num_trees);
    if (end == reached) {
      continue;
    }
    add_trees(&a, (nrg_trees){reached, end}, trace);
    reached = end;
    a.min_effective_share = end == num_trees ? 2 : 0.7;
    nrg_parallel(context, a.num_islands, resample_task, &a);
    nrg_sweep(engine, chains, end, a.label + 1);
    a.label += 2;
  }
  nrg_free(context, a.weights);
  nrg_free(context, a.gains);
  nrg_free(context, a.picks);
  nrg_free(context, a.spare.cells);
}
