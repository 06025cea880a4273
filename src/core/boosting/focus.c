#include "focus.h"

#include "../base/rng.h"

nrg_focus nrg_focus_new(nrg_engine *engine, nrg_sample data, int32_t variable) {
  nrg_context *context = engine->context;
  const size_t num_bins = (size_t)engine->model->grid.num_bins[variable];
  const size_t capacity = data.rows.count * NRG_FOCUS_DRAWS;
  return (nrg_focus){
      .engine = engine,
      .data = data,
      .variable = variable,
      .profiles =
          nrg_alloc(context, data.rows.count, num_bins * sizeof(uint32_t)),
      .draws = nrg_alloc(context, capacity, sizeof(uint16_t)),
      .picks = nrg_alloc(context, capacity, sizeof(uint32_t)),
      .sample = {.rows =
                     nrg_rows_new(context, capacity, data.rows.num_variables),
                 .weights = nrg_alloc(context, capacity, sizeof(double))}};
}

static void draw_row(const nrg_focus *focus, size_t row, const double *chances,
                     int32_t num_bins) {
  const double offset = nrg_uniform(focus->key, row);
  int32_t bin = 0;
  double covered = chances[0];
  for (size_t draw = 0; draw < NRG_FOCUS_DRAWS; draw++) {
    while (covered * NRG_FOCUS_DRAWS <= (double)draw + offset &&
           bin + 1 < num_bins) {
      covered += chances[++bin];
    }
    focus->draws[row * NRG_FOCUS_DRAWS + draw] = (uint16_t)bin;
  }
}

static void draw_task(void *data, size_t item, int32_t thread) {
  const nrg_focus *focus = data;
  const nrg_engine *engine = focus->engine;
  const nrg_block *block = &engine->scratch.blocks[thread];
  const nrg_rows rows =
      nrg_window(focus->data.rows, item * NRG_LANES, NRG_LANES);
  const int32_t num_bins = engine->model->grid.num_bins[focus->variable];
  nrg_block_load(engine, block, rows, focus->parts);
  nrg_block_profile(engine, block, focus->variable, focus->parts);
  for (size_t lane = 0; lane < rows.count; lane++) {
    const size_t row = item * NRG_LANES + lane;
    uint32_t *profile = focus->profiles + row * (size_t)num_bins;
    for (int32_t bin = 0; bin < num_bins; bin++) {
      profile[bin] += (uint32_t)nrg_energy_at(block, bin, lane);
    }
    nrg_softmax(engine, profile, 1, num_bins, NULL,
                engine->scratch.chances[thread]);
    draw_row(focus, row, engine->scratch.chances[thread], num_bins);
  }
}

static void gather_task(void *data, size_t variable, int32_t thread) {
  (void)thread;
  const nrg_focus *focus = data;
  if (variable != (size_t)focus->variable) {
    nrg_gather(nrg_one_variable(focus->sample.rows, (int32_t)variable),
               nrg_one_variable(focus->data.rows, (int32_t)variable),
               focus->picks);
  }
}

nrg_sample nrg_focus_sample(nrg_focus *focus, uint64_t key) {
  nrg_engine *engine = focus->engine;
  const bool is_first = !focus->parts.has_base && focus->parts.end == 0;
  focus->parts = is_first
                     ? nrg_whole(engine)
                     : nrg_trees(focus->parts.end, engine->model->num_trees);
  focus->key = key;
  nrg_engine_prepare(engine, focus->variable);
  nrg_parallel(engine->context, nrg_ceil_div(focus->data.rows.count, NRG_LANES),
               draw_task, focus);
  uint16_t *redrawn = nrg_variable(focus->sample.rows, focus->variable);
  size_t count = 0;
  for (size_t i = 0; i < focus->data.rows.count * NRG_FOCUS_DRAWS; i++) {
    if (i % NRG_FOCUS_DRAWS == 0 || focus->draws[i] != focus->draws[i - 1]) {
      focus->picks[count] = (uint32_t)(i / NRG_FOCUS_DRAWS);
      redrawn[count] = focus->draws[i];
      focus->sample.weights[count++] = 0;
    }
    focus->sample.weights[count - 1] +=
        focus->data.weights[i / NRG_FOCUS_DRAWS];
  }
  focus->sample.rows.count = count;
  nrg_parallel(engine->context, (size_t)focus->data.rows.num_variables,
               gather_task, focus);
  return focus->sample;
}
