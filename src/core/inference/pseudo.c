#include "pseudo.h"

typedef struct {
  const nrg_engine *engine;
  nrg_sample sample;
  int32_t num_variables;
  size_t num_blocks;
  double *sums; // of each variable and block, added up in order afterwards
} pseudo_job;

static void pseudo_task(void *data, size_t item, int32_t thread) {
  const pseudo_job *job = data;
  const nrg_engine *engine = job->engine;
  const nrg_block *block = &engine->scratch.blocks[thread];
  const nrg_rows rows =
      nrg_window(job->sample.rows, item * NRG_LANES, NRG_LANES);
  nrg_block_load(engine, block, rows, nrg_whole(engine));
  for (int32_t variable = 0; variable < job->num_variables; variable++) {
    nrg_block_profile(engine, block, variable, nrg_whole(engine));
    double sum = 0;
    for (size_t lane = 0; lane < rows.count; lane++) {
      const double own =
          nrg_energy_at(block, nrg_variable(rows, variable)[lane], lane) *
          engine->nats_per_unit;
      const double all = nrg_softmax(engine, block->energy + lane, NRG_STRIDE,
                                     engine->model->grid.num_bins[variable],
                                     NULL, engine->scratch.chances[thread]);
      sum += job->sample.weights[item * NRG_LANES + lane] * (own - all);
    }
    job->sums[(size_t)variable * job->num_blocks + item] = sum;
  }
}

void nrg_pseudo_likelihood(nrg_engine *engine, nrg_sample sample,
                           int32_t num_variables, double *scores) {
  pseudo_job job = {.engine = engine,
                    .sample = sample,
                    .num_variables = num_variables,
                    .num_blocks = nrg_ceil_div(sample.rows.count, NRG_LANES)};
  job.sums = nrg_alloc(engine->context, job.num_blocks,
                       (size_t)num_variables * sizeof(double));
  nrg_engine_prepare_all(engine);
  nrg_parallel(engine->context, job.num_blocks, pseudo_task, &job);
  const double total = nrg_sum(sample.weights, sample.rows.count);
  for (int32_t variable = 0; variable < num_variables; variable++) {
    scores[variable] =
        nrg_sum(job.sums + (size_t)variable * job.num_blocks, job.num_blocks) /
        total;
  }
  nrg_free(engine->context, job.sums);
}
