#include "pair.h"

void nrg_load_features(const nrg_engine *engine, const nrg_block *block,
                       nrg_rows rows, int32_t variable) {
  const nrg_model *model = engine->model;
  const int32_t *first = model->features.first + variable;
  for (int32_t a = first[0]; a < first[1]; a++) {
    engine->kernel->look_up(block->features + (size_t)a * NRG_STRIDE,
                            nrg_feature(model, variable, a),
                            model->grid.num_bins[variable],
                            nrg_variable(rows, variable), rows.count);
  }
}

// What the first `depth` features multiply each of the variable's by.
static void find_fields(const nrg_engine *engine, const nrg_block *block,
                        const nrg_pair *pair, int32_t variable, int32_t depth,
                        size_t width) {
  const int32_t *first = engine->model->features.first + variable;
  engine->kernel->multiply(
      (nrg_matrix){block->fields, NRG_STRIDE},
      (nrg_matrix){pair->weights + (size_t)first[0] * pair->stride,
                   pair->stride},
      (nrg_matrix){block->features, NRG_STRIDE}, (size_t)(first[1] - first[0]),
      (size_t)depth, width);
}

static size_t active_width(const nrg_block *block) {
  for (size_t w = NRG_WORDS; w-- > 0;) {
    const uint64_t word = block->slots[0].word[w];
    if (word != 0) {
      return 64 * w + (word >> NRG_TILE != 0 ? 64 : NRG_TILE);
    }
  }
  return 0;
}

void nrg_add_pair_profile(const nrg_engine *engine, const nrg_block *block,
                          int32_t variable, double share) {
  const nrg_model *model = engine->model;
  const int32_t *first = model->features.first + variable;
  const size_t width = active_width(block);
  const nrg_curve curve = {.own = model->pair.own +
                                  model->grid.first_bin[variable],
                           .values = nrg_feature(model, variable, first[0]),
                           .num_bins = (size_t)model->grid.num_bins[variable],
                           .num_features = (size_t)(first[1] - first[0]),
                           .units_per_nat = (float)(share * NRG_UNITS_PER_NAT)};
  find_fields(engine, block, &model->pair, variable, model->features.count,
              width);
  engine->kernel->add_curve(block, &curve, width);
}

// Each product is counted at the later of its two variables.
static void add_products(const nrg_engine *engine, const nrg_block *block,
                         const nrg_pair *pair, int32_t variable, size_t count,
                         double *sums) {
  const int32_t *first = engine->model->features.first + variable;
  find_fields(engine, block, pair, variable, first[0], nrg_whole_tiles(count));
  for (int32_t a = first[0]; a < first[1]; a++) {
    engine->kernel->add_lanes(sums, block->features + (size_t)a * NRG_STRIDE,
                              block->fields +
                                  (size_t)(a - first[0]) * NRG_STRIDE);
  }
}

void nrg_add_pair_energy(const nrg_engine *engine, const nrg_block *block,
                         const nrg_pair *pair, nrg_rows rows, int32_t skipped,
                         double scale, double *energies) {
  const nrg_model *model = engine->model;
  double sums[NRG_LANES] = {0};
  float own[NRG_LANES] = {0};
  float ones[NRG_LANES];
  for (size_t lane = 0; lane < NRG_LANES; lane++) {
    ones[lane] = 1;
  }
  for (int32_t variable = 0; variable < rows.num_variables; variable++) {
    const int32_t *first = model->features.first + variable;
    if (variable == skipped) {
      memset(block->features + (size_t)first[0] * NRG_STRIDE, 0,
             (size_t)(first[1] - first[0]) * NRG_STRIDE * sizeof(float));
      continue;
    }
    engine->kernel->look_up(own, pair->own + model->grid.first_bin[variable],
                            model->grid.num_bins[variable],
                            nrg_variable(rows, variable), rows.count);
    engine->kernel->add_lanes(sums, own, ones);
    if (pair->weights != NULL) {
      add_products(engine, block, pair, variable, rows.count, sums);
    }
  }
  for (size_t lane = 0; lane < rows.count; lane++) {
    energies[lane] += scale * sums[lane];
  }
}
