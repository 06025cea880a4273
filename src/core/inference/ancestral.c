#include "ancestral.h"

#include <math.h>

#include "../base/rng.h"

// No sweep's label reaches this.
#define FIRST_USE (UINT64_C(1) << 62)

typedef struct {
  const nrg_engine *engine;
  const nrg_chains *chains;
  const bool *is_child;
  double *log_weights;
} ancestral_job;

static int32_t code_of(const nrg_lanes *l, size_t lane, int32_t variable) {
  return l->query == NULL ? NRG_FREE
                          : nrg_code(l->query, l->query_rows[lane], variable);
}

static int32_t pick_bin(const double *chances, int32_t num_bins, double point) {
  int32_t last = 0;
  for (int32_t bin = 0; bin < num_bins && point >= 0; bin++) {
    last = chances[bin] > 0 ? bin : last;
    point -= chances[bin];
  }
  return last;
}

// Draws from the block's profiles, or with no `tree` from the base.
static void draw_variable(const nrg_lanes *l, int32_t variable, int32_t tree,
                          double *chances, double *log_weights) {
  const nrg_engine *engine = l->engine;
  const nrg_grid *grid = &engine->model->grid;
  const uint32_t *base =
      (const uint32_t *)grid->base + grid->first_bin[variable];
  uint16_t *cells = nrg_variable(l->rows, variable);
  bool profiled = tree < 0;
  int32_t last_code = 0;
  for (size_t lane = 0; lane < l->rows.count; lane++) {
    const int32_t code = code_of(l, lane, variable);
    if (code >= 0) {
      cells[lane] = (uint16_t)code;
      continue;
    }
    if (!profiled) {
      nrg_block_profile(engine, l->block, variable,
                        (nrg_parts){tree, tree + 1, true, 0});
      profiled = true;
    }
    const double *weights =
        code == NRG_FREE
            ? NULL
            : nrg_restriction(l->query, l->query_rows[lane], variable);
    if (tree >= 0 || code != last_code) {
      nrg_softmax(engine, tree < 0 ? base : l->block->energy + lane,
                  tree < 0 ? 1 : NRG_STRIDE, grid->num_bins[variable], weights,
                  chances);
    }
    last_code = code;
    const int32_t bin =
        pick_bin(chances, grid->num_bins[variable],
                 nrg_uniform(l->keys[lane], FIRST_USE + (uint64_t)variable));
    cells[lane] = (uint16_t)bin;
    log_weights[lane] -=
        log(chances[bin] / (weights == NULL ? 1 : weights[bin]));
  }
  nrg_block_slice(engine, l->block, l->rows, variable, l->parts);
}

static void ancestral_task(void *data, size_t item, int32_t thread) {
  const ancestral_job *job = data;
  const nrg_model *model = job->engine->model;
  double *chances = job->engine->scratch.chances[thread];
  double *log_weights = job->log_weights + item * NRG_LANES;
  nrg_lanes lanes;
  nrg_lanes_open(&lanes, job->engine, job->chains,
                 nrg_trees(0, model->num_sharp), item, thread);
  for (int32_t variable = 0; variable < lanes.rows.num_variables; variable++) {
    if (!job->is_child[variable]) {
      draw_variable(&lanes, variable, -1, chances, log_weights);
    }
  }
  for (int32_t tree = 0; tree < model->num_sharp; tree++) {
    draw_variable(&lanes, model->children[tree], tree, chances, log_weights);
  }
}

void nrg_draw_ancestrally(nrg_engine *engine, const nrg_chains *chains,
                          double *log_weights) {
  nrg_context *context = engine->context;
  const nrg_model *model = engine->model;
  const size_t count = chains->rows.count;
  bool *is_child =
      nrg_alloc(context, (size_t)model->grid.num_variables, sizeof(bool));
  nrg_engine_prepare(engine, model->grid.num_variables);
  for (int32_t tree = 0; tree < model->num_sharp; tree++) {
    is_child[model->children[tree]] = true;
    nrg_engine_prepare(engine, model->children[tree]);
  }
  ancestral_job job = {engine, chains, is_child,
                       nrg_alloc(context, count, sizeof(double))};
  nrg_parallel(context, nrg_ceil_div(count, NRG_LANES), ancestral_task, &job);
  nrg_energies(engine, chains->rows, (nrg_parts){0, model->num_sharp, true, 0},
               log_weights);
  for (size_t i = 0; i < count; i++) {
    log_weights[i] += job.log_weights[i];
  }
  nrg_free(context, job.log_weights);
  nrg_free(context, is_child);
}
