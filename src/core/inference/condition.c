#include "condition.h"

#include <math.h>

#include "../base/rng.h"

// Islands are no smaller than this.
enum { MOST_ISLANDS = NRG_LANES / 8 };

struct nrg_conditioner {
  nrg_engine *engine;
  nrg_store store;
  size_t num_islands;
  size_t wanted;
  int32_t stride;     // variables from one chance to sweep to the next
  nrg_sieve *sieves;  // of each thread
  nrg_bounds *bounds; // of each thread, island of its block and variable
  const nrg_chains *chains;
  const uint64_t *row_keys;
  double *log_masses;
  double *errors;
};

// One block's islands.
typedef struct {
  const nrg_conditioner *c;
  nrg_lanes lanes;
  size_t first; // among all islands
  size_t count;
  size_t size;
  nrg_bounds *bounds;
  double *chances;
  double weights[NRG_LANES];
  bool has_copies[MOST_ISLANDS];
} islands;

nrg_conditioner *nrg_conditioner_new(nrg_engine *engine, nrg_rows starts,
                                     size_t num_islands, size_t wanted,
                                     int32_t num_stages) {
  nrg_context *context = engine->context;
  const size_t num_threads = (size_t)context->num_threads;
  const size_t num_variables = (size_t)starts.num_variables;
  nrg_conditioner *c = nrg_alloc(context, 1, sizeof(nrg_conditioner));
  *c = (nrg_conditioner){
      .engine = engine,
      .store = nrg_store_new(context, engine->model, starts),
      .num_islands = num_islands,
      .wanted = wanted,
      .stride = (int32_t)nrg_ceil_div(num_variables, (size_t)num_stages),
      .sieves = nrg_alloc(context, num_threads, sizeof(nrg_sieve)),
      .bounds = nrg_alloc(context, num_threads * MOST_ISLANDS,
                          num_variables * sizeof(nrg_bounds))};
  for (size_t thread = 0; thread < num_threads; thread++) {
    c->sieves[thread] = nrg_sieve_new(context, &c->store);
  }
  nrg_engine_prepare_all(engine);
  return c;
}

static nrg_bounds *bounds_of(const islands *b, size_t island) {
  return b->bounds + island * (size_t)b->c->store.grid->num_variables;
}

static size_t count_groups(const nrg_conditioner *c) {
  return nrg_min_size(c->num_islands, NRG_ERROR_GROUPS);
}

// Fills an island with evenly spaced samples of its group.
static void populate(islands *b, size_t island, const nrg_sieve *sieve) {
  const nrg_conditioner *c = b->c;
  const size_t at = b->first + island;
  const size_t num_groups = nrg_min_size(count_groups(c), sieve->count);
  const size_t group = at % c->num_islands % num_groups;
  const size_t available = nrg_ceil_div(sieve->count - group, num_groups);
  const size_t offset = nrg_index(~c->chains->keys[at], 0, available * b->size);
  uint32_t picks[NRG_LANES];
  for (size_t i = 0; i < b->size; i++) {
    picks[i] =
        sieve
            ->kept[(offset + i * available) / b->size % available * num_groups +
                   group];
    b->weights[island * b->size + i] = 1;
  }
  nrg_gather(nrg_window(c->chains->rows, at * b->size, b->size), c->store.rows,
             picks);
  memcpy(bounds_of(b, island), sieve->bounds,
         (size_t)c->store.grid->num_variables * sizeof(nrg_bounds));
  const double share = (double)sieve->count / (double)c->store.rows.count;
  c->log_masses[at] = log(share);
  c->errors[at] = sqrt((1 - share) / (double)sieve->count);
  b->has_copies[island] = available < b->size;
}

static bool is_pending(const islands *b, size_t island, int32_t variable) {
  const int32_t code =
      nrg_code(b->c->chains->query, b->c->chains->query_rows[b->first + island],
               variable);
  const nrg_bounds *bounds = bounds_of(b, island) + variable;
  return code >= 0 ? nrg_interval_size(bounds->bins) > 1
                   : code != NRG_FREE && !bounds->weighted;
}

static bool is_settled(const islands *b, size_t island, int32_t from) {
  for (int32_t variable = from; variable < b->lanes.rows.num_variables;
       variable++) {
    if (is_pending(b, island, variable)) {
      return false;
    }
  }
  return true;
}

static void rest(islands *b, size_t island, bool rests) {
  memset(b->lanes.rests + island * b->size, rests, b->size * sizeof(bool));
}

static void even_out(islands *b, size_t island, uint64_t label) {
  uint32_t picks[NRG_LANES];
  uint16_t spare[NRG_LANES];
  const nrg_sample sample = {
      nrg_window(b->lanes.rows, island * b->size, b->size),
      b->weights + island * b->size};
  nrg_even_out(sample,
               nrg_key(~b->c->chains->keys[b->first + island], label + 1),
               picks, spare);
}

// Resamples and sweeps the islands that need it and have cells left to set.
static void refresh(islands *b, int32_t variable) {
  bool any = false;
  for (size_t island = 0; island < b->count; island++) {
    const bool moves =
        (b->has_copies[island] ||
         nrg_effective_share(b->weights + island * b->size, b->size) < 0.5) &&
        !is_settled(b, island, variable);
    if (moves) {
      even_out(b, island, (uint64_t)variable);
    }
    rest(b, island, !moves);
    b->has_copies[island] = false;
    any |= moves;
  }
  if (any) {
    nrg_block_load(b->lanes.engine, b->lanes.block, b->lanes.rows,
                   b->lanes.parts);
    nrg_lanes_sweep(&b->lanes, 2 * (uint64_t)variable);
  }
}

// The log chance of what the query says of a cell, given the lane's bounds.
static double log_chance(const islands *b, size_t lane, int32_t variable) {
  const nrg_lanes *l = &b->lanes;
  const nrg_interval bins = l->bounds[lane][variable].bins;
  const uint32_t *energy =
      l->block->energy + (size_t)bins.low * NRG_STRIDE + lane;
  const int32_t code = nrg_code(l->query, l->query_rows[lane], variable);
  const int32_t size = bins.high - bins.low;
  const double unweighted =
      nrg_softmax(l->engine, energy, NRG_STRIDE, size, NULL, b->chances);
  if (code >= 0) {
    return nrg_energy_at(l->block, code, lane) * l->engine->nats_per_unit -
           unweighted;
  }
  const double *weights =
      nrg_restriction(l->query, l->query_rows[lane], variable);
  const double within = nrg_softmax(l->engine, energy, NRG_STRIDE, size,
                                    weights + bins.low, b->chances);
  const double whole = nrg_softmax(
      l->engine, l->block->energy + lane, NRG_STRIDE,
      l->engine->model->grid.num_bins[variable], weights, b->chances);
  // So far the lane has had the weighted mass outside its bounds, and all of
  // that within them.
  const double top = fmax(whole, unweighted);
  return whole - top -
         log(exp(whole - top) - exp(within - top) + exp(unweighted - top));
}

// Weights an island by the block's profiles, and binds it to its query's cell.
// True if that cell is a restriction, within which it has yet to be drawn.
static bool bind(islands *b, size_t island, int32_t variable) {
  const size_t first = island * b->size;
  const int32_t code =
      nrg_code(b->lanes.query, b->lanes.query_rows[first], variable);
  double gains[NRG_LANES];
  for (size_t i = 0; i < b->size; i++) {
    gains[i] = log_chance(b, first + i, variable);
  }
  b->c->log_masses[b->first + island] +=
      nrg_tilt(b->weights + first, gains, 1, b->size);
  nrg_bounds *bounds = bounds_of(b, island) + variable;
  bounds->weighted = true;
  bounds->bins = code >= 0
                     ? (nrg_interval){code, code + 1}
                     : (nrg_interval){0, b->c->store.grid->num_bins[variable]};
  for (size_t i = 0; code >= 0 && i < b->size; i++) {
    nrg_variable(b->lanes.rows, variable)[first + i] = (uint16_t)code;
  }
  return code < 0;
}

static void set_variable(islands *b, int32_t variable) {
  const nrg_lanes *l = &b->lanes;
  nrg_mask active = {{0}};
  bool any = false;
  for (size_t island = 0; island < b->count; island++) {
    const bool pending = is_pending(b, island, variable);
    for (size_t i = 0; pending && i < b->size; i++) {
      nrg_add_lane(&active, island * b->size + i);
    }
    any |= pending;
  }
  if (!any) {
    return;
  }
  l->block->slots[0] = active;
  nrg_block_profile(l->engine, l->block, variable, l->parts);
  for (size_t island = 0; island < b->count; island++) {
    rest(b, island,
         !(is_pending(b, island, variable) && bind(b, island, variable)));
  }
  nrg_block_slice(l->engine, l->block, l->rows, variable, l->parts);
  nrg_lanes_redraw(l, variable, 2 * (uint64_t)variable + 1);
}

static void populate_all(islands *b, nrg_sieve *sieve) {
  const nrg_conditioner *c = b->c;
  for (size_t island = 0; island < b->count; island++) {
    const size_t at = b->first + island;
    if (island == 0 || at % c->num_islands == 0) {
      nrg_sift(&c->store, c->chains->query, c->chains->query_rows[at],
               c->wanted, nrg_max_size(2 * count_groups(c), 6), c->row_keys[at],
               sieve);
    }
    populate(b, island, sieve);
  }
}

static void condition_task(void *data, size_t item, int32_t thread) {
  const nrg_conditioner *c = data;
  const int32_t num_variables = c->store.grid->num_variables;
  const size_t size = c->chains->group_size;
  islands b = {
      .c = c,
      .first = item * NRG_LANES / size,
      .count =
          nrg_window(c->chains->rows, item * NRG_LANES, NRG_LANES).count / size,
      .size = size,
      .bounds =
          c->bounds + (size_t)thread * MOST_ISLANDS * (size_t)num_variables,
      .chances = c->engine->scratch.chances[thread]};
  populate_all(&b, &c->sieves[thread]);
  nrg_lanes_open(&b.lanes, c->engine, c->chains, nrg_whole(c->engine), item,
                 thread);
  for (size_t lane = 0; lane < b.lanes.rows.count; lane++) {
    b.lanes.bounds[lane] = bounds_of(&b, lane / size);
  }
  for (int32_t variable = 0; variable < num_variables; variable++) {
    if (variable % c->stride == 0) {
      refresh(&b, variable);
    }
    set_variable(&b, variable);
  }
  for (size_t island = 0; island < b.count; island++) {
    even_out(&b, island, (uint64_t)num_variables);
  }
}

void nrg_condition(nrg_conditioner *conditioner, const nrg_chains *chains,
                   const uint64_t *row_keys, double *log_masses,
                   double *errors) {
  conditioner->chains = chains;
  conditioner->row_keys = row_keys;
  conditioner->log_masses = log_masses;
  conditioner->errors = errors;
  nrg_parallel(conditioner->engine->context,
               nrg_ceil_div(chains->rows.count, NRG_LANES), condition_task,
               conditioner);
}
