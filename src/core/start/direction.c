#include "direction.h"

#include <math.h>

static size_t count_bins(const nrg_squares *squares) {
  const nrg_grid *grid = &squares->engine->model->grid;
  return (size_t)grid->first_bin[grid->num_variables];
}

nrg_compass nrg_compass_new(const nrg_squares *squares, nrg_rows pool,
                            float *precision) {
  nrg_context *context = squares->engine->context;
  nrg_compass compass = {.squares = squares,
                         .pool = pool,
                         .data = nrg_moments_new(squares),
                         .model = nrg_moments_new(squares),
                         .of_rows =
                             nrg_alloc(context, pool.count, sizeof(double))};
  compass.precision = precision;
  compass.covariances = nrg_alloc(context, squares->size, sizeof(double));
  for (size_t i = 0; i < 2; i++) {
    compass.of_bins[i] =
        nrg_alloc(context, count_bins(squares), sizeof(double));
  }
  return compass;
}

nrg_pair nrg_pair_new(const nrg_squares *squares, bool has_weights) {
  return (nrg_pair){.own = nrg_alloc(squares->engine->context,
                                     count_bins(squares), sizeof(float)),
                    .weights = has_weights ? nrg_square_new(squares) : NULL,
                    .stride = squares->stride};
}

// Subtracts the linear term whose coefficients are matrix * vector.
static void subtract_linear(const nrg_compass *compass, const float *matrix,
                            const double *vector, float *own) {
  const nrg_squares *s = compass->squares;
  const nrg_model *model = s->engine->model;
  for (int32_t v = 0; v < model->grid.num_variables; v++) {
    for (int32_t a = model->features.first[v]; a < model->features.first[v + 1];
         a++) {
      double coefficient = 0;
      for (size_t b = 0; b < s->size; b++) {
        coefficient += matrix[(size_t)a * s->stride + b] * vector[b];
      }
      const float *values = nrg_feature(model, v, a);
      for (int32_t bin = 0; bin < model->grid.num_bins[v]; bin++) {
        own[model->grid.first_bin[v] + bin] -=
            (float)(coefficient * values[bin]);
      }
    }
  }
}

void nrg_unfold(const nrg_compass *compass, const nrg_pair *direction) {
  const nrg_model *model = compass->squares->engine->model;
  const int32_t *first = model->features.first;
  memset(direction->own, 0, count_bins(compass->squares) * sizeof(float));
  subtract_linear(compass, direction->weights, compass->model.means,
                  direction->own);
  for (int32_t v = 0; v < model->grid.num_variables; v++) {
    float *own = direction->own + model->grid.first_bin[v];
    for (int32_t a = first[v]; a < first[v + 1]; a++) {
      for (int32_t b = first[v]; b < first[v + 1]; b++) {
        float *weight = direction->weights + (size_t)a * direction->stride + b;
        const float *x = nrg_feature(model, v, a);
        const float *y = nrg_feature(model, v, b);
        for (int32_t bin = 0; bin < model->grid.num_bins[v]; bin++) {
          own[bin] += *weight / 2 * x[bin] * y[bin];
        }
        *weight = 0;
      }
    }
  }
}

// Lets values flow between neighbouring bins, over about a thirtieth of them.
static void diffuse(double *values, const int32_t *walls, int32_t num_bins) {
  const double num_steps = fmin(num_bins * num_bins / 500.0, 2000);
  for (int32_t step = 1; step <= num_steps; step++) {
    double inflow = 0;
    for (int32_t bin = 0; bin < num_bins; bin++) {
      const double outflow = bin + 1 == num_bins || walls[bin]
                                 ? 0
                                 : (values[bin] - values[bin + 1]) / 4;
      values[bin] += inflow - outflow;
      inflow = outflow;
    }
  }
}

void nrg_aim_at_shares(const nrg_compass *compass, const nrg_pair *direction) {
  const nrg_grid *grid = &compass->squares->engine->model->grid;
  const size_t count = count_bins(compass->squares);
  double *p =
      memcpy(compass->of_bins[0], compass->data.shares, count * sizeof(double));
  double *q = memcpy(compass->of_bins[1], compass->model.shares,
                     count * sizeof(double));
  for (int32_t v = 0; v < grid->num_variables; v++) {
    const int32_t first = grid->first_bin[v];
    if (grid->ordered[v]) {
      diffuse(p + first, grid->walls + first, grid->num_bins[v]);
      diffuse(q + first, grid->walls + first, grid->num_bins[v]);
    }
  }
  for (size_t bin = 0; bin < count; bin++) {
    direction->own[bin] =
        (float)((p[bin] - q[bin]) /
                (fmax(p[bin], q[bin] / 3) + 8.0 / (double)compass->pool.count));
  }
}

void nrg_aim_at_means(const nrg_compass *compass, const nrg_pair *direction) {
  memset(direction->own, 0, count_bins(compass->squares) * sizeof(float));
  subtract_linear(compass, compass->precision, compass->model.means,
                  direction->own);
}

typedef struct {
  const nrg_compass *compass;
  const nrg_pair *direction;
  double *energies;
} energy_job;

static void energy_task(void *data, size_t item, int32_t thread) {
  const energy_job *job = data;
  const nrg_engine *engine = job->compass->squares->engine;
  const nrg_block *block = &engine->scratch.blocks[thread];
  const nrg_rows rows =
      nrg_window(job->compass->pool, item * NRG_LANES, NRG_LANES);
  for (int32_t v = 0; job->direction->weights != NULL && v < rows.num_variables;
       v++) {
    nrg_load_features(engine, block, rows, v);
  }
  nrg_add_pair_energy(engine, block, job->direction, rows, -1, 1,
                      job->energies + item * NRG_LANES);
}

void nrg_pool_energies(const nrg_compass *compass, const nrg_pair *direction,
                       double *energies) {
  energy_job job = {compass, direction, energies};
  memset(energies, 0, compass->pool.count * sizeof(double));
  nrg_parallel(compass->squares->engine->context,
               nrg_ceil_div(compass->pool.count, NRG_LANES), energy_task, &job);
}

void nrg_keep_means(const nrg_compass *compass, const nrg_pair *direction,
                    double *energies) {
  const nrg_model *model = compass->squares->engine->model;
  const size_t count = compass->pool.count;
  const nrg_pair linear = nrg_pair_new(compass->squares, false);
  nrg_pool_energies(compass, direction, energies);
  const double mean = nrg_sum(energies, count) / (double)count;
  for (size_t row = 0; row < count; row++) {
    compass->of_rows[row] = (energies[row] - mean) / (double)count;
  }
  nrg_sum_by_bin(&model->grid, compass->pool, compass->of_rows,
                 compass->of_bins[0]);
  nrg_sum_features(model, compass->of_bins[0], compass->covariances);
  subtract_linear(compass, compass->precision, compass->covariances,
                  linear.own);
  nrg_pool_energies(compass, &linear, compass->of_rows);
  for (size_t row = 0; row < count; row++) {
    energies[row] += compass->of_rows[row];
  }
  for (size_t bin = 0; bin < count_bins(compass->squares); bin++) {
    direction->own[bin] += linear.own[bin];
  }
  nrg_free(compass->squares->engine->context, linear.own);
}

double nrg_data_energy(const nrg_compass *compass, const nrg_pair *direction) {
  double energy = direction->weights == NULL
                      ? 0
                      : nrg_dot(direction->weights, compass->data.products,
                                compass->squares->length) /
                            2;
  for (size_t bin = 0; bin < count_bins(compass->squares); bin++) {
    energy += direction->own[bin] * compass->data.shares[bin];
  }
  return energy;
}
