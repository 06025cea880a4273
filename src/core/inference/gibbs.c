#include "gibbs.h"

#include <math.h>

#include "../base/rng.h"

// Far below any real energy, yet safe to subtract one from.
enum { FORBIDDEN = -(1 << 30) };

typedef struct {
  const nrg_engine *engine;
  const nrg_chains *chains;
  nrg_trees trees;
  uint64_t label;
} sweep_job;

// One block's share of a sweep.
typedef struct {
  const sweep_job *job;
  const nrg_block *block;
  nrg_rows rows;
  uint64_t keys[NRG_LANES];
  uint32_t query_rows[NRG_LANES];
} lanes;

// Makes the rows whose cell is unknown the active ones. False if there are
// none.
static bool activate(const lanes *l, int32_t variable) {
  const nrg_query *query = l->job->chains->query;
  if (query == NULL) {
    return true;
  }
  nrg_mask active = {{0}};
  bool any = false;
  for (size_t lane = 0; lane < l->rows.count; lane++) {
    if (nrg_code(query, l->query_rows[lane], variable) < 0) {
      nrg_add_lane(&active, lane);
      any = true;
    }
  }
  l->block->slots[0] = active;
  return any;
}

static void apply_restrictions(const lanes *l, int32_t variable) {
  const nrg_engine *engine = l->job->engine;
  for (size_t lane = 0; lane < l->rows.count; lane++) {
    const double *weights =
        nrg_restriction(l->job->chains->query, l->query_rows[lane], variable);
    if (weights == NULL) {
      continue;
    }
    uint32_t *energy = l->block->energy + lane;
    for (int32_t bin = 0; bin < engine->model->grid.num_bins[variable];
         bin++, energy += NRG_STRIDE) {
      if (weights[bin] == 0) {
        *energy = (uint32_t)FORBIDDEN;
      } else if (weights[bin] < 1) {
        *energy -= (uint32_t)fmin(-log(weights[bin]) / engine->nats_per_unit,
                                  NRG_MAX_ENERGY);
      }
    }
  }
}

static void redraw(const lanes *l, int32_t variable) {
  const nrg_engine *engine = l->job->engine;
  float uniforms[NRG_LANES] = {0};
  int32_t drawn[NRG_LANES];
  nrg_block_profile(engine, l->block, variable, l->job->trees);
  if (l->job->chains->query != NULL) {
    apply_restrictions(l, variable);
  }
  for (size_t lane = 0; lane < l->rows.count; lane++) {
    const int32_t bits =
        (int32_t)(nrg_key(l->keys[lane], (uint64_t)variable) >> 40);
    uniforms[lane] = (float)(bits + 1) * 0x1p-24F;
  }
  engine->kernel->draw(l->block, engine->model->grid.num_bins[variable],
                       (float)(engine->nats_per_unit / log(2)), uniforms,
                       drawn);
  uint16_t *cells = nrg_variable(l->rows, variable);
  for (size_t lane = 0; lane < l->rows.count; lane++) {
    if (nrg_has_lane(l->block->slots, lane)) {
      cells[lane] = (uint16_t)drawn[lane];
    }
  }
  nrg_block_slice(engine, l->block, l->rows, variable, l->job->trees);
}

static void sweep_task(void *data, size_t item, int32_t thread) {
  const sweep_job *job = data;
  const nrg_chains *chains = job->chains;
  lanes l = {.job = job,
             .block = &job->engine->scratch.blocks[thread],
             .rows = nrg_window(chains->rows, item * NRG_LANES, NRG_LANES)};
  for (size_t lane = 0; lane < l.rows.count; lane++) {
    const size_t chain = item * NRG_LANES + lane;
    const size_t group = chain / chains->group_size;
    l.keys[lane] = nrg_key(nrg_key(chains->keys[group], job->label),
                           chain % chains->group_size);
    l.query_rows[lane] = chains->query == NULL ? 0 : chains->query_rows[group];
  }
  nrg_block_load(job->engine, l.block, l.rows, job->trees);
  for (int32_t variable = 0; variable < l.rows.num_variables; variable++) {
    if (job->engine->model->grid.num_bins[variable] > 1 &&
        activate(&l, variable)) {
      redraw(&l, variable);
    }
  }
}

void nrg_sweep(nrg_engine *engine, const nrg_chains *chains, int32_t num_trees,
               uint64_t label) {
  for (int32_t variable = 0; variable < chains->rows.num_variables;
       variable++) {
    nrg_engine_prepare(engine, variable);
  }
  sweep_job job = {.engine = engine,
                   .chains = chains,
                   .trees = {0, num_trees},
                   .label = label};
  nrg_parallel(engine->context, nrg_ceil_div(chains->rows.count, NRG_LANES),
               sweep_task, &job);
}

void nrg_sweep_rows(nrg_engine *engine, nrg_rows rows, int32_t num_sweeps,
                    uint64_t key) {
  const nrg_chains chains = {
      .rows = rows, .group_size = rows.count, .keys = &key};
  for (int32_t sweep = 0; sweep < num_sweeps; sweep++) {
    nrg_sweep(engine, &chains, engine->model->num_trees, (uint64_t)sweep);
  }
}
