#include "listing.h"

#include <math.h>
#include <string.h>

#include "../kernel/pair.h"

// Neighbouring query rows that run along the same variable. They fill one
// block, unless a single row needs several.
typedef struct {
  size_t first_row;
  size_t end_row;
  int32_t along;
  bool needs_energy; // whole energies, not just differences along the variable
} batch;

typedef struct {
  const nrg_engine *engine;
  const nrg_query *query;
  const batch *batches;
  int32_t target;
  nrg_rows cells;     // one block's worth for each thread
  int32_t *odometers; // one row of bins for each thread
  const double *bin_values;
  double *log_masses;
  double *chances;
} listing;

typedef struct {
  const listing *job;
  const batch *batch;
  int32_t thread;
  nrg_rows cells;
  size_t num_lanes;
  size_t rows[NRG_LANES];
  double offsets[NRG_LANES]; // log weights, and the base of the other variables
} cursor;

static size_t count_allowed(const nrg_grid *grid, const nrg_query *query,
                            size_t row, int32_t variable) {
  if (nrg_code(query, row, variable) >= 0) {
    return 1;
  }
  const double *weights = nrg_restriction(query, row, variable);
  size_t count = (size_t)grid->num_bins[variable];
  for (int32_t bin = 0; weights != NULL && bin < grid->num_bins[variable];
       bin++) {
    count -= weights[bin] == 0;
  }
  return count;
}

// grid->num_variables where no cell has a choice of bins.
static int32_t widest_variable(const nrg_grid *grid, const nrg_query *query,
                               size_t row) {
  int32_t widest = grid->num_variables;
  size_t most = 1;
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    const size_t count = count_allowed(grid, query, row, variable);
    if (count > most) {
      most = count;
      widest = variable;
    }
  }
  return widest;
}

// A variable costs one lane if the kernel runs along it, and otherwise a lane
// for each bin, so the target gives way to a wider one.
static int32_t choose_along(const nrg_grid *grid, const nrg_query *query,
                            size_t row, int32_t target) {
  const int32_t widest = widest_variable(grid, query, row);
  if (target == grid->num_variables) {
    return widest;
  }
  const bool gives_way = widest < grid->num_variables &&
                         count_allowed(grid, query, row, widest) >
                             count_allowed(grid, query, row, target);
  return gives_way ? widest : target;
}

// Counts no further than is needed to see that a block is full.
static size_t count_lanes(const nrg_grid *grid, const nrg_query *query,
                          size_t row, int32_t along) {
  size_t count = 1;
  for (int32_t variable = 0;
       variable < grid->num_variables && count <= NRG_LANES; variable++) {
    count *= variable == along ? 1 : count_allowed(grid, query, row, variable);
  }
  return count;
}

static size_t plan_batches(nrg_engine *engine, const nrg_query *query,
                           int32_t target, batch *batches) {
  const nrg_grid *grid = &engine->model->grid;
  const bool wants_mass = target == grid->num_variables;
  size_t count = 0;
  size_t lanes_used = 0;
  for (size_t row = 0; row < query->num_rows; row++) {
    const int32_t along = choose_along(grid, query, row, target);
    const size_t lanes = count_lanes(grid, query, row, along);
    if (count == 0 || batches[count - 1].along != along ||
        lanes_used + lanes > NRG_LANES) {
      batches[count++] = (batch){.first_row = row, .along = along};
      lanes_used = 0;
    }
    lanes_used += lanes;
    batches[count - 1].end_row = row + 1;
    batches[count - 1].needs_energy |= wants_mass || lanes > 1;
  }
  return count;
}

// Adds one lane's share to its row's running total, in logs.
static void absorb(const cursor *c, size_t row, double log_mass,
                   const double *lane_chances) {
  const listing *job = c->job;
  const double before = job->log_masses[row];
  const bool first = before == -INFINITY;
  const double after =
      first ? log_mass
            : fmax(before, log_mass) + log1p(exp(-fabs(before - log_mass)));
  job->log_masses[row] = after;
  if (job->chances == NULL) {
    return;
  }
  size_t num_bins = (size_t)job->engine->model->grid.num_bins[job->target];
  double mean = 0;
  if (job->bin_values != NULL) {
    for (size_t bin = 0; bin < num_bins; bin++) {
      mean += lane_chances[bin] * job->bin_values[bin];
    }
    lane_chances = &mean;
    num_bins = 1;
  }
  double *chances = job->chances + row * num_bins;
  const double kept = first ? 0 : exp(before - after);
  const double share = first ? 1 : exp(log_mass - after);
  for (size_t bin = 0; bin < num_bins; bin++) {
    chances[bin] =
        (first ? 0 : chances[bin] * kept) + lane_chances[bin] * share;
  }
}

static void flush(cursor *c) {
  const nrg_engine *engine = c->job->engine;
  const nrg_grid *grid = &engine->model->grid;
  const nrg_block *block = &engine->scratch.blocks[c->thread];
  const nrg_parts parts = nrg_whole(engine);
  const int32_t along = c->batch->along;
  const int32_t target = c->job->target;
  double *chances = engine->scratch.chances[c->thread];
  const nrg_rows cells = nrg_window(c->cells, 0, c->num_lanes);
  nrg_block_load(engine, block, cells, parts);
  if (c->batch->needs_energy) {
    nrg_block_energy(engine, block, parts);
    for (size_t lane = 0; lane < c->num_lanes; lane++) {
      c->offsets[lane] += nrg_energy_at(block, 0, lane) * engine->nats_per_unit;
    }
    if (parts.pair_share > 0) {
      nrg_add_pair_energy(engine, block, &engine->model->pair, cells, along,
                          1 / engine->temperature, c->offsets);
    }
  }
  // The lanes sit at bin 0 of the variable, where the trees add nothing to a
  // profile.
  if (along < grid->num_variables) {
    nrg_block_profile(engine, block, along, parts);
  }
  for (size_t lane = 0; lane < c->num_lanes; lane++) {
    if (along < grid->num_variables) {
      c->offsets[lane] +=
          nrg_softmax(
              engine, block->energy + lane, NRG_STRIDE, grid->num_bins[along],
              nrg_restriction(c->job->query, c->rows[lane], along), chances) +
          parts.pair_share * block->shifts[lane] / engine->temperature;
    }
    if (target < grid->num_variables && target != along) {
      // Within a lane the target is certain.
      memset(chances, 0, (size_t)grid->num_bins[target] * sizeof(double));
      chances[nrg_variable(c->cells, target)[lane]] = 1;
    }
    absorb(c, c->rows[lane], c->offsets[lane], chances);
  }
  c->num_lanes = 0;
}

static void push_lane(cursor *c, size_t row, const int32_t *bins) {
  const nrg_engine *engine = c->job->engine;
  const nrg_grid *grid = &engine->model->grid;
  double offset = 0;
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    nrg_variable(c->cells, variable)[c->num_lanes] = (uint16_t)bins[variable];
    if (c->batch->needs_energy && variable != c->batch->along) {
      const double *weights = nrg_restriction(c->job->query, row, variable);
      offset += grid->base[grid->first_bin[variable] + bins[variable]] *
                engine->nats_per_unit;
      offset += weights == NULL ? 0 : log(weights[bins[variable]]);
    }
  }
  c->rows[c->num_lanes] = row;
  c->offsets[c->num_lanes] = offset;
  if (++c->num_lanes == NRG_LANES) {
    flush(c);
  }
}

// The first allowed bin after `bin`, or -1.
static int32_t next_bin(const cursor *c, size_t row, int32_t variable,
                        int32_t bin) {
  const int32_t code =
      variable == c->batch->along ? 0 : nrg_code(c->job->query, row, variable);
  if (code >= 0) {
    return bin < code ? code : -1;
  }
  const double *weights = nrg_restriction(c->job->query, row, variable);
  while (++bin < c->job->engine->model->grid.num_bins[variable]) {
    if (weights == NULL || weights[bin] > 0) {
      return bin;
    }
  }
  return -1;
}

// Moves to the next combination. False after the last.
static bool advance(const cursor *c, size_t row, int32_t *bins) {
  for (int32_t variable = 0; variable < c->cells.num_variables; variable++) {
    bins[variable] = next_bin(c, row, variable, bins[variable]);
    if (bins[variable] >= 0) {
      return true;
    }
    bins[variable] = next_bin(c, row, variable, -1);
  }
  return false;
}

static void batch_task(void *data, size_t item, int32_t thread) {
  const listing *job = data;
  cursor c = {
      .job = job,
      .batch = &job->batches[item],
      .thread = thread,
      .cells = nrg_window(job->cells, (size_t)thread * NRG_LANES, NRG_LANES)};
  int32_t *bins =
      job->odometers + (size_t)thread * ((size_t)c.cells.num_variables + 16);
  for (size_t row = c.batch->first_row; row < c.batch->end_row; row++) {
    job->log_masses[row] = -INFINITY;
    for (int32_t variable = 0; variable < c.cells.num_variables; variable++) {
      bins[variable] = next_bin(&c, row, variable, -1);
    }
    do {
      push_lane(&c, row, bins);
    } while (c.batch->needs_energy && advance(&c, row, bins));
  }
  if (c.num_lanes > 0) {
    flush(&c);
  }
}

void nrg_list(nrg_engine *engine, const nrg_query *query, int32_t target,
              const double *bin_values, double *log_masses, double *chances) {
  nrg_context *context = engine->context;
  const int32_t num_variables = engine->model->grid.num_variables;
  const size_t num_threads = (size_t)context->num_threads;
  batch *batches = nrg_alloc(context, query->num_rows, sizeof(batch));
  const size_t num_batches = plan_batches(engine, query, target, batches);
  for (size_t i = 0; i < num_batches; i++) {
    nrg_engine_prepare(engine, batches[i].along);
    if (batches[i].needs_energy) {
      nrg_engine_prepare(engine, num_variables);
    }
  }
  listing job = {
      .engine = engine,
      .query = query,
      .batches = batches,
      .target = target,
      .bin_values = bin_values,
      .cells = nrg_rows_new(context, num_threads * NRG_LANES, num_variables),
      .odometers =
          nrg_alloc(context, num_threads * ((size_t)num_variables + 16),
                    sizeof(int32_t))};
  job.log_masses = log_masses;
  job.chances = chances;
  nrg_parallel(context, num_batches, batch_task, &job);
}
