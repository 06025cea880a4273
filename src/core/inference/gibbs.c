#include "gibbs.h"

#include <math.h>

#include "../base/rng.h"

// Far below any real energy, yet safe to subtract one from.
enum { FORBIDDEN = -(1 << 30) };

void nrg_lanes_open(nrg_lanes *lanes, const nrg_engine *engine,
                    const nrg_chains *chains, nrg_parts parts, size_t item,
                    int32_t thread) {
  *lanes = (nrg_lanes){
      .engine = engine,
      .block = &engine->scratch.blocks[thread],
      .query = chains->query,
      .parts = parts,
      .rows = nrg_window(chains->rows, item * NRG_LANES, NRG_LANES)};
  for (size_t lane = 0; lane < lanes->rows.count; lane++) {
    const size_t chain = item * NRG_LANES + lane;
    const size_t group = chain / chains->group_size;
    lanes->keys[lane] =
        nrg_key(chains->keys[group], chain % chains->group_size);
    lanes->query_rows[lane] =
        chains->query == NULL ? 0 : chains->query_rows[group];
  }
  nrg_block_load(engine, lanes->block, lanes->rows, parts);
}

static bool may_move(const nrg_lanes *l, size_t lane, int32_t variable) {
  if (l->bounds[lane] != NULL) {
    return !l->rests[lane] &&
           nrg_interval_size(l->bounds[lane][variable].bins) > 1;
  }
  return nrg_code(l->query, l->query_rows[lane], variable) < 0;
}

// Makes the rows whose cell may move the active ones. False if there are none.
static bool activate(const nrg_lanes *l, int32_t variable) {
  if (l->query == NULL) {
    return true;
  }
  nrg_mask active = {{0}};
  bool any = false;
  for (size_t lane = 0; lane < l->rows.count; lane++) {
    if (may_move(l, lane, variable)) {
      nrg_add_lane(&active, lane);
      any = true;
    }
  }
  l->block->slots[0] = active;
  return any;
}

// With no `weights`, the bins are forbidden.
static void weigh_bins(const nrg_engine *engine, uint32_t *energy, int32_t low,
                       int32_t high, const double *weights) {
  for (size_t bin = (size_t)low; bin < (size_t)high; bin++) {
    if (weights == NULL || weights[bin] == 0) {
      energy[bin * NRG_STRIDE] = (uint32_t)FORBIDDEN;
    } else if (weights[bin] < 1) {
      energy[bin * NRG_STRIDE] -= (uint32_t)fmin(
          -log(weights[bin]) / engine->nats_per_unit, NRG_MAX_ENERGY);
    }
  }
}

static void restrict_lane(const nrg_lanes *l, size_t lane, int32_t variable) {
  const int32_t num_bins = l->engine->model->grid.num_bins[variable];
  const double *weights =
      nrg_restriction(l->query, l->query_rows[lane], variable);
  const nrg_bounds *bounds = l->bounds[lane];
  uint32_t *energy = l->block->energy + lane;
  if (weights != NULL && (bounds == NULL || bounds[variable].weighted)) {
    weigh_bins(l->engine, energy, 0, num_bins, weights);
  } else if (bounds != NULL) {
    weigh_bins(l->engine, energy, 0, bounds[variable].bins.low, weights);
    weigh_bins(l->engine, energy, bounds[variable].bins.high, num_bins,
               weights);
  }
}

void nrg_lanes_redraw(const nrg_lanes *lanes, int32_t variable,
                      uint64_t label) {
  const nrg_engine *engine = lanes->engine;
  const nrg_block *block = lanes->block;
  const int32_t num_bins = engine->model->grid.num_bins[variable];
  if (num_bins == 1 || !activate(lanes, variable)) {
    return;
  }
  float uniforms[NRG_LANES] = {0};
  int32_t drawn[NRG_LANES];
  const uint64_t use = label * NRG_MAX_VARIABLES + (uint64_t)variable;
  nrg_block_profile(engine, block, variable, lanes->parts);
  for (size_t lane = 0; lane < lanes->rows.count; lane++) {
    const int32_t bits = (int32_t)(nrg_key(lanes->keys[lane], use) >> 40);
    uniforms[lane] = (float)(bits + 1) * 0x1p-24F;
    if (lanes->query != NULL && nrg_has_lane(block->slots, lane)) {
      restrict_lane(lanes, lane, variable);
    }
  }
  engine->kernel->draw(block, num_bins, (float)(engine->nats_per_unit / log(2)),
                       uniforms, drawn);
  uint16_t *cells = nrg_variable(lanes->rows, variable);
  for (size_t lane = 0; lane < lanes->rows.count; lane++) {
    if (nrg_has_lane(block->slots, lane)) {
      cells[lane] = (uint16_t)drawn[lane];
    }
  }
  nrg_block_slice(engine, block, lanes->rows, variable, lanes->parts);
}

void nrg_lanes_sweep(const nrg_lanes *lanes, uint64_t label) {
  for (int32_t variable = 0; variable < lanes->rows.num_variables; variable++) {
    nrg_lanes_redraw(lanes, variable, label);
  }
}

typedef struct {
  const nrg_engine *engine;
  const nrg_chains *chains;
  nrg_parts parts;
  uint64_t label;
} sweep_job;

static void sweep_task(void *data, size_t item, int32_t thread) {
  const sweep_job *job = data;
  nrg_lanes lanes;
  nrg_lanes_open(&lanes, job->engine, job->chains, job->parts, item, thread);
  nrg_lanes_sweep(&lanes, job->label);
}

static bool is_ever_unknown(const nrg_chains *chains, int32_t variable) {
  const size_t num_groups = chains->rows.count / chains->group_size;
  for (size_t group = 0; chains->query != NULL && group < num_groups; group++) {
    if (nrg_code(chains->query, chains->query_rows[group], variable) < 0) {
      return true;
    }
  }
  return chains->query == NULL;
}

void nrg_sweep(nrg_engine *engine, const nrg_chains *chains, nrg_parts parts,
               uint64_t label) {
  for (int32_t variable = 0; variable < chains->rows.num_variables;
       variable++) {
    if (is_ever_unknown(chains, variable)) {
      nrg_engine_prepare(engine, variable);
    }
  }
  sweep_job job = {engine, chains, parts, label};
  nrg_parallel(engine->context, nrg_ceil_div(chains->rows.count, NRG_LANES),
               sweep_task, &job);
}

void nrg_sweep_rows(nrg_engine *engine, nrg_rows rows, int32_t num_sweeps,
                    uint64_t key) {
  const nrg_chains chains = {
      .rows = rows, .group_size = rows.count, .keys = &key};
  for (int32_t sweep = 0; sweep < num_sweeps; sweep++) {
    nrg_sweep(engine, &chains, nrg_whole(engine), (uint64_t)sweep);
  }
}
