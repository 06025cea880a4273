#include "anneal.h"

#include <math.h>
#include <string.h>

#include "../base/rng.h"
#include "ancestral.h"

enum { FREE_STAGES = 48, MAX_HEAT_STAGES = 400 };

// Islands resample when their effective share of chains is under this.
static const double uneven = 0.7;

typedef struct {
  nrg_engine *engine;
  const nrg_chains *chains;
  size_t num_islands;
  double *log_masses;
  double *weights; // with mean one on each island
  double *gains;   // in energy
  double scale;    // of the gains
  uint32_t *picks;
  uint16_t *spare;
  uint64_t label;
  bool is_last;
} annealer;

static annealer annealer_new(nrg_engine *engine, const nrg_chains *chains,
                             double *log_masses) {
  nrg_context *context = engine->context;
  const size_t count = chains->rows.count;
  const annealer a = {.engine = engine,
                      .chains = chains,
                      .num_islands = count / chains->group_size,
                      .log_masses = log_masses,
                      .weights = nrg_alloc(context, count, sizeof(double)),
                      .gains = nrg_alloc(context, count, sizeof(double)),
                      .picks = nrg_alloc(context, count, sizeof(uint32_t)),
                      .spare = nrg_alloc(context, count, sizeof(uint16_t))};
  memset(log_masses, 0, a.num_islands * sizeof(double));
  for (size_t i = 0; i < count; i++) {
    a.weights[i] = 1;
  }
  return a;
}

static void annealer_free(const annealer *a) {
  nrg_free(a->engine->context, a->weights);
  nrg_free(a->engine->context, a->gains);
  nrg_free(a->engine->context, a->picks);
  nrg_free(a->engine->context, a->spare);
}

static void reweight_task(void *data, size_t island, int32_t thread) {
  (void)thread;
  const annealer *a = data;
  const size_t size = a->chains->group_size;
  a->log_masses[island] += nrg_tilt(a->weights + island * size,
                                    a->gains + island * size, a->scale, size);
}

static void reweight(annealer *a, double scale) {
  a->scale = scale;
  nrg_parallel(a->engine->context, a->num_islands, reweight_task, a);
}

static void resample_task(void *data, size_t island, int32_t thread) {
  (void)thread;
  const annealer *a = data;
  const size_t size = a->chains->group_size;
  const size_t first = island * size;
  const nrg_sample sample = {nrg_window(a->chains->rows, first, size),
                             a->weights + first};
  if (a->is_last || nrg_effective_share(sample.weights, size) < uneven) {
    nrg_even_out(sample, nrg_key(~a->chains->keys[island], a->label),
                 a->picks + first, a->spare + first);
  }
}

static void move(annealer *a, nrg_parts parts, bool is_last) {
  a->is_last = is_last;
  nrg_parallel(a->engine->context, a->num_islands, resample_task, a);
  nrg_sweep(a->engine, a->chains, parts, a->label++);
}

static void record(const annealer *a, double *trace, int32_t num_trees) {
  if (trace != NULL) {
    const size_t num_boosted =
        (size_t)(num_trees - nrg_first_boosted(a->engine->model));
    memcpy(trace + num_boosted * a->num_islands, a->log_masses,
           a->num_islands * sizeof(double));
  }
}

static double strongest_weight(const nrg_model *model) {
  float most = 0;
  for (size_t i = 0; i < (size_t)model->features.count * model->pair.stride;
       i++) {
    most = fmaxf(most, fabsf(model->pair.weights[i]));
  }
  return most;
}

// A tight relation forms at a small share of the pair term, and a factor common
// to many variables only near all of it. So shares are spaced by their log
// odds.
static void add_pair(annealer *a, int32_t num_stages) {
  const nrg_model *model = a->engine->model;
  const double low = -log(2 + 4 * strongest_weight(model));
  const double high = log(1 + model->grid.num_variables);
  double share = 0;
  for (int32_t stage = 0; stage <= num_stages; stage++) {
    const double log_odds = low + (high - low) * stage / num_stages -
                            (stage == 0 ? log(num_stages) / 2 : 0);
    const double next = stage == num_stages ? 1 : 1 / (1 + exp(-log_odds));
    nrg_energies(a->engine, a->chains->rows, (nrg_parts){.pair_share = 1},
                 a->gains);
    reweight(a, next - share);
    share = next;
    move(a, (nrg_parts){0, model->num_sharp, true, share}, stage == num_stages);
  }
}

static void add_triples(annealer *a) {
  const nrg_model *model = a->engine->model;
  for (int32_t t = model->num_sharp; t < nrg_first_boosted(model); t++) {
    nrg_energies(a->engine, a->chains->rows, nrg_trees(t, t + 1), a->gains);
    reweight(a, 1);
    move(a, nrg_up_to(a->engine, t + 1), true);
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

static void add_trees(annealer *a, int32_t num_stages, double *trace) {
  const nrg_model *model = a->engine->model;
  int32_t reached = nrg_first_boosted(model);
  for (int32_t stage = 1; reached < model->num_trees; stage++) {
    const int32_t end = nrg_first_boosted(model) +
                        stage_end(stage, num_stages,
                                  model->num_trees - nrg_first_boosted(model));
    const int32_t stride = trace == NULL ? end - reached : 1;
    for (int32_t t = reached; t < end; t += stride) {
      nrg_energies(a->engine, a->chains->rows, nrg_trees(t, t + stride),
                   a->gains);
      reweight(a, 1);
      record(a, trace, t + stride);
    }
    if (end > reached) {
      move(a, nrg_up_to(a->engine, end), end == model->num_trees);
    }
    reached = end;
  }
}

void nrg_anneal(nrg_engine *engine, const nrg_chains *chains,
                int32_t num_stages, double *log_masses, double *trace) {
  const nrg_model *model = engine->model;
  annealer a = annealer_new(engine, chains, log_masses);
  nrg_draw_ancestrally(engine, chains, a.gains);
  reweight(&a, 1);
  if (model->num_sharp > 0) {
    move(&a, (nrg_parts){0, model->num_sharp, true, 0}, true);
  }
  if (model->pair.own != NULL) {
    add_pair(&a, num_stages);
  }
  add_triples(&a);
  record(&a, trace, nrg_first_boosted(model));
  add_trees(&a, num_stages, trace);
  annealer_free(&a);
}

void nrg_anneal_rows(nrg_engine *engine, nrg_rows rows, uint64_t key) {
  const nrg_chains chains = {
      .rows = rows, .group_size = rows.count, .keys = &key};
  double log_mass = 0;
  nrg_anneal(engine, &chains, FREE_STAGES, &log_mass, NULL);
}

static void remove_trees(annealer *a, int32_t num_trees) {
  const nrg_rows rows = a->chains->rows;
  for (int32_t t = a->engine->model->num_trees; t-- > num_trees;) {
    nrg_energies(a->engine, rows, nrg_trees(t, t + 1), a->gains);
    reweight(a, -1);
    if (t == num_trees ||
        nrg_effective_share(a->weights, rows.count) < uneven) {
      move(a, nrg_up_to(a->engine, t), true);
    }
  }
}

static double spread_of(const double *values, size_t count) {
  const double mean = nrg_sum(values, count) / (double)count;
  double squares = 0;
  for (size_t i = 0; i < count; i++) {
    squares += (values[i] - mean) * (values[i] - mean);
  }
  return sqrt(squares / (double)count);
}

// Heating reaches rows that no chain is near, so it goes in shorter steps.
static void change_heat(annealer *a, nrg_parts parts, double temperature) {
  nrg_engine *engine = a->engine;
  const nrg_rows rows = a->chains->rows;
  for (int32_t stage = 1; engine->temperature != temperature; stage++) {
    nrg_energies(engine, rows, parts, a->gains);
    const double spread = spread_of(a->gains, rows.count);
    const double wanted = engine->temperature / temperature - 1;
    const double most = wanted > 0 ? 0.5 / spread : fmin(0.3 / spread, 0.15);
    const bool arrives = fabs(wanted) <= most || stage == MAX_HEAT_STAGES;
    const double change = arrives ? wanted : copysign(most, wanted);
    reweight(a, change);
    nrg_engine_heat(engine,
                    arrives ? temperature : engine->temperature / (1 + change));
    move(a, parts, true);
  }
}

void nrg_carry(nrg_engine *engine, nrg_rows rows, int32_t num_trees,
               double temperature, uint64_t key) {
  const nrg_chains chains = {
      .rows = rows, .group_size = rows.count, .keys = &key};
  double log_mass = 0;
  annealer a = annealer_new(engine, &chains, &log_mass);
  remove_trees(&a, num_trees);
  change_heat(&a, nrg_up_to(engine, num_trees), temperature);
  annealer_free(&a);
}
