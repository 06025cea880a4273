#include "engine.h"

#include <math.h>
#include <string.h>

#include "pair.h"

const nrg_kernel *nrg_choose_kernel(const nrg_context *context) {
  const nrg_kernel *kernels[] = {nrg_portable_kernel(), nrg_avx2_kernel(),
                                 nrg_avx512_kernel()};
  size_t best = context->best_kernel;
  while (kernels[best] == NULL) {
    best--;
  }
  return kernels[best];
}

void nrg_engine_heat(nrg_engine *engine, double temperature) {
  engine->temperature = temperature;
  engine->nats_per_unit = 1 / (NRG_UNITS_PER_NAT * temperature);
  for (int32_t part = 0; part < 3; part++) {
    const double unit = ldexp(engine->nats_per_unit, part * NRG_EXP_BITS);
    for (int32_t i = 0; i < NRG_EXP_SIZE; i++) {
      engine->decay[part][i] = i * unit < 700 ? exp(-i * unit) : 0;
    }
  }
}

static nrg_block new_block(nrg_context *context, const nrg_model *model) {
  const size_t num_lines = (size_t)model->features.count + NRG_TILE;
  return (nrg_block){
      .queue = nrg_alloc(context, 1, sizeof(nrg_queue)),
      .features = nrg_alloc(context, num_lines, NRG_STRIDE * sizeof(float)),
      .fields = nrg_alloc(context, num_lines, NRG_STRIDE * sizeof(float)),
      .terms = nrg_alloc(context, (size_t)model->grid.max_bins,
                         NRG_TILE * sizeof(float)),
      .shifts = nrg_alloc(context, NRG_LANES, sizeof(float))};
}

nrg_engine *nrg_engine_new(nrg_context *context, const nrg_model *model,
                           int32_t max_trees, double temperature) {
  const nrg_grid *grid = &model->grid;
  const size_t num_threads = (size_t)context->num_threads;
  nrg_engine *engine = nrg_alloc(context, 1, sizeof(nrg_engine));
  engine->context = engine->home = context;
  engine->model = model;
  engine->kernel = nrg_choose_kernel(context);
  engine->max_trees = max_trees;
  engine->first_mask = nrg_place_variables(context, grid);
  engine->layouts = nrg_alloc(context, (size_t)max_trees, sizeof(nrg_layout));
  engine->programs = nrg_alloc(context, (size_t)grid->num_variables + 1,
                               sizeof(nrg_program *));
  engine->shared =
      nrg_alloc(context, (size_t)grid->num_variables + 1, sizeof(nrg_program));
  engine->num_compiled =
      nrg_alloc(context, (size_t)grid->num_variables + 1, sizeof(int32_t));
  engine->num_tests = engine->first_mask[grid->num_variables];
  engine->num_slots = 1;
  engine->num_lines = 1;
  engine->scratch.blocks = nrg_alloc(context, num_threads, sizeof(nrg_block));
  engine->scratch.chances = nrg_alloc(context, num_threads, sizeof(double *));
  for (size_t thread = 0; thread < num_threads; thread++) {
    engine->scratch.blocks[thread] = new_block(context, model);
    engine->scratch.chances[thread] =
        nrg_alloc(context, (size_t)grid->max_bins, sizeof(double));
  }
  nrg_engine_heat(engine, temperature);
  return engine;
}

static void admit_new_trees(nrg_engine *engine) {
  const nrg_model *model = engine->model;
  for (; engine->num_admitted < model->num_trees; engine->num_admitted++) {
    const nrg_tree *tree = &model->trees[engine->num_admitted];
    engine->reach += nrg_tree_reach(tree);
    nrg_expect_sound(engine->home, engine->reach <= NRG_MAX_REACH);
    engine->layouts[engine->num_admitted] =
        nrg_lay_out(engine->home, &model->grid, engine->first_mask, tree,
                    &engine->num_tests);
  }
}

// Leaves room to grow, as a fit prepares again after every tree.
static bool outgrew(size_t needed, size_t *capacity) {
  if (needed <= *capacity) {
    return false;
  }
  *capacity = needed + *capacity / 2;
  return true;
}

static void *replace(nrg_context *context, void *old, size_t count,
                     size_t size) {
  nrg_free(context, old);
  return nrg_alloc(context, count, size);
}

static void resize_blocks(nrg_engine *engine) {
  nrg_context *context = engine->home;
  const bool more_tests =
      outgrew(engine->num_tests, &engine->scratch.test_capacity);
  const bool more_slots =
      outgrew(engine->num_slots, &engine->scratch.slot_capacity);
  const bool more_lines =
      outgrew(engine->num_lines, &engine->scratch.line_capacity);
  for (int32_t thread = 0; thread < context->num_threads; thread++) {
    nrg_block *block = &engine->scratch.blocks[thread];
    if (more_tests) {
      block->tests = replace(context, block->tests,
                             engine->scratch.test_capacity, sizeof(nrg_mask));
    }
    if (more_slots) {
      block->slots = replace(context, block->slots,
                             engine->scratch.slot_capacity, sizeof(nrg_mask));
    }
    if (more_lines) {
      block->energy =
          replace(context, block->energy, engine->scratch.line_capacity,
                  NRG_STRIDE * sizeof(uint32_t));
    }
  }
}

void nrg_engine_prepare(nrg_engine *engine, int32_t variable) {
  nrg_context *context = engine->home;
  const nrg_model *model = engine->model;
  const size_t num_bins = variable < model->grid.num_variables
                              ? (size_t)model->grid.num_bins[variable]
                              : 1;
  admit_new_trees(engine);
  if (engine->programs[variable] == NULL) {
    engine->programs[variable] =
        nrg_alloc(context, (size_t)engine->max_trees, sizeof(nrg_program));
    if (variable < model->grid.num_variables) {
      engine->shared[variable] =
          nrg_compile_shared(context, &model->grid, variable);
    }
  }
  engine->num_lines = nrg_max_size(engine->num_lines, num_bins);
  for (int32_t t = engine->num_compiled[variable]; t < model->num_trees; t++) {
    context->poll();
    const nrg_program program = nrg_compile(
        context, &model->grid, &model->trees[t], &engine->layouts[t], variable);
    engine->programs[variable][t] = program;
    engine->num_slots =
        nrg_max_size(engine->num_slots, 2 * program.num_steps + 1);
    engine->num_lines =
        nrg_max_size(engine->num_lines, num_bins + program.num_scratch_lines);
  }
  engine->num_compiled[variable] = model->num_trees;
  resize_blocks(engine);
}

void nrg_engine_prepare_all(nrg_engine *engine) {
  for (int32_t variable = 0; variable < engine->model->grid.num_variables;
       variable++) {
    nrg_engine_prepare(engine, variable);
  }
}

void nrg_block_slice(const nrg_engine *engine, const nrg_block *block,
                     nrg_rows rows, int32_t variable, nrg_parts parts) {
  const nrg_grid *grid = &engine->model->grid;
  const bool ordered = grid->ordered[variable];
  const nrg_slicer slice =
      ordered ? engine->kernel->slice_ordered : engine->kernel->slice_unordered;
  slice(block->tests + engine->first_mask[variable], grid->num_bins[variable],
        nrg_variable(rows, variable), rows.count);
  for (int32_t t = parts.first; !ordered && t < parts.end; t++) {
    const size_t *first = engine->layouts[t].first_term + variable;
    engine->kernel->combine(block->tests, engine->layouts[t].terms + first[0],
                            first[1] - first[0]);
  }
  if (parts.pair_share > 0) {
    nrg_load_features(engine, block, rows, variable);
  }
}

void nrg_block_load(const nrg_engine *engine, const nrg_block *block,
                    nrg_rows rows, nrg_parts parts) {
  for (int32_t variable = 0; variable < rows.num_variables; variable++) {
    nrg_block_slice(engine, block, rows, variable, parts);
  }
  for (size_t w = 0; w < NRG_WORDS; w++) {
    const size_t count = rows.count - nrg_min_size(rows.count, 64 * w);
    block->slots[0].word[w] =
        count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
  }
}

static void run_programs(const nrg_engine *engine, const nrg_block *block,
                         int32_t variable, size_t num_bins, nrg_parts parts) {
  size_t num_cleared = 0;
  for (int32_t t = parts.first; t < parts.end; t++) {
    num_cleared = nrg_max_size(num_cleared,
                               engine->programs[variable][t].num_scratch_lines);
  }
  memset(block->energy, 0,
         (num_bins + num_cleared) * NRG_STRIDE * sizeof(uint32_t));
  for (int32_t t = parts.first; t < parts.end; t++) {
    const nrg_program *program = &engine->programs[variable][t];
    if (program->num_adds > 0) {
      engine->kernel->run(block, program, program + (t + 1 < parts.end));
    }
  }
  const nrg_program *shared = &engine->shared[variable];
  if (num_cleared > 0 && shared->num_spreads > 0) {
    engine->kernel->run(block, shared, shared);
  }
}

void nrg_block_profile(const nrg_engine *engine, const nrg_block *block,
                       int32_t variable, nrg_parts parts) {
  static const int32_t no_base[NRG_MAX_BINS] = {0};
  const nrg_grid *grid = &engine->model->grid;
  run_programs(engine, block, variable, (size_t)grid->num_bins[variable],
               parts);
  engine->kernel->integrate(
      block->energy, grid->num_bins[variable],
      parts.has_base ? grid->base + grid->first_bin[variable] : no_base);
  if (parts.pair_share > 0) {
    nrg_add_pair_profile(engine, block, variable, parts.pair_share);
  }
}

void nrg_block_energy(const nrg_engine *engine, const nrg_block *block,
                      nrg_parts parts) {
  run_programs(engine, block, engine->model->grid.num_variables, 1, parts);
}

double nrg_softmax(const nrg_engine *engine, const uint32_t *energy,
                   size_t stride, int32_t num_bins, const double *weights,
                   double *chances) {
  int32_t top = INT32_MIN;
  for (size_t bin = 0; bin < (size_t)num_bins; bin++) {
    const int32_t here = weights == NULL || weights[bin] > 0
                             ? (int32_t)energy[bin * stride]
                             : INT32_MIN;
    top = here > top ? here : top;
  }
  double total = 0;
  for (size_t bin = 0; bin < (size_t)num_bins; bin++) {
    const uint32_t drop = (uint32_t)top - energy[bin * stride];
    chances[bin] = engine->decay[0][drop % NRG_EXP_SIZE] *
                   engine->decay[1][drop / NRG_EXP_SIZE % NRG_EXP_SIZE] *
                   engine->decay[2][drop / NRG_EXP_SIZE / NRG_EXP_SIZE] *
                   (weights == NULL ? 1 : weights[bin]);
    total += chances[bin];
  }
  const double scale = 1 / total;
  for (size_t bin = 0; bin < (size_t)num_bins; bin++) {
    chances[bin] *= scale;
  }
  return log(total) + top * engine->nats_per_unit;
}

typedef struct {
  const nrg_engine *engine;
  nrg_rows rows;
  nrg_parts parts;
  double *energies;
} energy_job;

static void energy_task(void *data, size_t item, int32_t thread) {
  const energy_job *job = data;
  const nrg_engine *engine = job->engine;
  const nrg_grid *grid = &engine->model->grid;
  const nrg_block *block = &engine->scratch.blocks[thread];
  const nrg_rows rows = nrg_window(job->rows, item * NRG_LANES, NRG_LANES);
  double *energies = job->energies + item * NRG_LANES;
  nrg_block_load(engine, block, rows, job->parts);
  nrg_block_energy(engine, block, job->parts);
  for (size_t lane = 0; lane < rows.count; lane++) {
    energies[lane] = nrg_energy_at(block, 0, lane) * engine->nats_per_unit;
  }
  for (int32_t v = 0; job->parts.has_base && v < rows.num_variables; v++) {
    for (size_t lane = 0; lane < rows.count; lane++) {
      energies[lane] +=
          grid->base[grid->first_bin[v] + nrg_variable(rows, v)[lane]] *
          engine->nats_per_unit;
    }
  }
  if (job->parts.pair_share > 0) {
    nrg_add_pair_energy(engine, block, &engine->model->pair, rows, -1,
                        job->parts.pair_share / engine->temperature, energies);
  }
}

void nrg_energies(nrg_engine *engine, nrg_rows rows, nrg_parts parts,
                  double *energies) {
  nrg_engine_prepare(engine, rows.num_variables);
  energy_job job = {.engine = engine, .rows = rows, .parts = parts};
  job.energies = energies;
  nrg_parallel(engine->context, nrg_ceil_div(rows.count, NRG_LANES),
               energy_task, &job);
}
