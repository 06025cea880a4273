#include "pair_fit.h"

#include <math.h>
#include <string.h>

#include "../base/rng.h"
#include "../inference/ancestral.h"
#include "blend.h"
#include "direction.h"
#include "newton.h"
#include "prior.h"

// Features are far from Gaussian. A bold step suits tight relations, and a wary
// one, damped by the products' true variance, suits rare levels and tails.
enum { BOLD, WARY, LAST_STEP, SHARES, MEANS };
static const float bold_damping = 0.02F;

// One person who left half a survey blank has a dozen rare flags at once, and
// can hold both steps to under this share of their length. The wary one then
// goes first, and grows warier of the rare features, so that all the other
// relations can go on. It grows warier again whenever it is slowed.
static const double stalled_share = 0.15;
static const double slowed_share = 0.5;

// A feature is wholly rare once its square is this far past the extreme, as the
// flag of under one row in 200 is.
static const double rarest_square = 200;
enum { WARIER = 8, MOST_WARY = 512 };

// The fit ends after this many steps that only chased the pool's noise.
enum { MAX_IDLE = 6 };

enum { NUM_EXTREMES = 2048 };

typedef struct {
  nrg_model *model;
  nrg_squares squares;
  nrg_compass compass;
  nrg_newton newton;
  nrg_prior prior;
  nrg_blender blender;
  nrg_pair directions[NRG_NUM_DIRECTIONS];
  nrg_sample pool;
  nrg_rows extremes; // training rows with an extreme feature
  float *ridges;     // of each feature
  float *rarities;   // of each feature, from 0 to 1
  float *fourth;     // the data's mean products of squares
  float *aims;
  uint32_t *picks;
  uint16_t *spare;
  int32_t num_idle;
  float wary_damping;
} fitter;

static void measure_pool(fitter *f) {
  const nrg_squares *s = &f->squares;
  const nrg_moments *model = &f->compass.model;
  nrg_find_moments(s, f->pool, false, model);
  for (size_t a = 0; a < s->size; a++) {
    for (size_t b = 0; b < s->size; b++) {
      const size_t at = a * s->stride + b;
      const float means = (float)(model->means[a] * model->means[b]);
      f->newton.covariance[at] =
          model->products[at] - means + (a == b ? f->ridges[a] : 0);
      f->newton.gradient[at] =
          f->compass.data.products[at] - model->products[at] + 2 * means;
    }
  }
  nrg_invert(s, f->newton.precision, f->newton.covariance, 1e-3);
  nrg_prior_update(&f->prior, f->aims, f->model->pair.weights,
                   f->newton.precision);
  for (size_t i = 0; i < s->length; i++) {
    f->newton.gradient[i] -= f->prior.pull[i];
  }
}

// What a product's variance has over that for normal features.
static float excess_in_data(const fitter *f, size_t at) {
  const float product = f->compass.data.products[at];
  return fmaxf(f->fourth[at] - 1 - 2 * product * product, 0);
}

// Whether the product of some two straight features varies twice as much as it
// would for normal ones, as that of two related rare flags does.
static bool has_rare_pair(const fitter *f) {
  const nrg_prior *prior = &f->prior;
  for (size_t a = 0; a < f->squares.size; a++) {
    for (size_t b = 0; b < a && prior->variables[b] < prior->variables[a];
         b++) {
      if (!prior->is_spline[a] && !prior->is_spline[b] &&
          excess_in_data(f, a * f->squares.stride + b) > 1) {
        return true;
      }
    }
  }
  return false;
}

// Two rare flags meet in 4 rows of the model and in 20 of the data. Their
// product's variance grows with that count, so a step damped by the data's own
// goes only half of the way. The logarithmic mean of the two makes it exact.
static float excess_on_the_way(const fitter *f, size_t at) {
  const float excess = excess_in_data(f, at);
  const float reached =
      f->compass.model.products[at] / f->compass.data.products[at];
  const float now = 1 + fmaxf(reached, 0) * excess;
  const float growth = 1 + excess - now;
  return growth > 0 ? growth / log1pf(growth / now) - 1 : excess;
}

static void find_newton_step(fitter *f, size_t kind) {
  const nrg_squares *s = &f->squares;
  const nrg_pair *direction = &f->directions[kind];
  const float damping = kind == BOLD ? bold_damping : f->wary_damping;
  const float of_extremes = kind == BOLD ? 0 : f->wary_damping - 1;
  for (size_t a = 0; a < s->size; a++) {
    for (size_t b = 0; b < s->size; b++) {
      const size_t at = a * s->stride + b;
      const float excess =
          kind == BOLD ? excess_in_data(f, at) : excess_on_the_way(f, at);
      f->newton.damping[at] = f->prior.stiffness[at] + damping * excess +
                              of_extremes * (f->rarities[a] + f->rarities[b]);
    }
  }
  nrg_newton_solve(&f->newton, direction->weights);
  nrg_unfold(&f->compass, direction);
  nrg_keep_means(&f->compass, direction, f->blender.energies[kind]);
}

// Each weight stands twice in its symmetric matrix.
static void find_slopes(fitter *f) {
  const size_t length = f->squares.length;
  for (size_t d = 0; d < NRG_NUM_DIRECTIONS; d++) {
    f->blender.slopes[d] = nrg_data_energy(&f->compass, &f->directions[d]);
    f->blender.pool_means[d] =
        nrg_sum(f->blender.energies[d], f->blender.count) /
        (double)f->blender.count;
  }
  for (size_t d = 0; d <= LAST_STEP; d++) {
    const float *weights = f->directions[d].weights;
    f->blender.slopes[d] -= nrg_dot(weights, f->prior.pull, length) / 2;
    for (size_t i = 0; i < length; i++) {
      f->squares.product[i] = weights[i] * f->prior.stiffness[i];
    }
    for (size_t e = 0; e <= LAST_STEP; e++) {
      f->blender.penalty[d][e] =
          nrg_dot(f->squares.product, f->directions[e].weights, length) / 2;
    }
  }
}

static void find_directions(fitter *f) {
  double *const *energies = f->blender.energies;
  find_newton_step(f, BOLD);
  find_newton_step(f, WARY);
  nrg_pool_energies(&f->compass, &f->directions[LAST_STEP],
                    energies[LAST_STEP]);
  nrg_aim_at_shares(&f->compass, &f->directions[SHARES]);
  nrg_keep_means(&f->compass, &f->directions[SHARES], energies[SHARES]);
  nrg_aim_at_means(&f->compass, &f->directions[MEANS]);
  nrg_pool_energies(&f->compass, &f->directions[MEANS], energies[MEANS]);
  find_slopes(f);
  nrg_compass on_extremes = f->compass;
  on_extremes.pool = f->extremes;
  for (size_t d = 0; d < NRG_NUM_DIRECTIONS; d++) {
    nrg_pool_energies(&on_extremes, &f->directions[d], f->blender.extremes[d]);
  }
}

static void take_step(fitter *f, const double *blend) {
  const nrg_pair *d = f->directions;
  const nrg_pair *pair = &f->model->pair;
  const nrg_grid *grid = &f->model->grid;
  for (int32_t bin = 0; bin < grid->first_bin[grid->num_variables]; bin++) {
    double step = 0;
    for (size_t k = 0; k < NRG_NUM_DIRECTIONS; k++) {
      step += blend[k] * d[k].own[bin];
    }
    pair->own[bin] += d[LAST_STEP].own[bin] = (float)step;
  }
  for (size_t i = 0; i < f->squares.length; i++) {
    const double step = blend[BOLD] * d[BOLD].weights[i] +
                        blend[WARY] * d[WARY].weights[i] +
                        blend[LAST_STEP] * d[LAST_STEP].weights[i];
    f->aims[i] = pair->weights[i] + d[WARY].weights[i];
    pair->weights[i] += d[LAST_STEP].weights[i] = (float)step;
  }
}

// What a step gains from the pool's noise alone, and too little for the data to
// tell.
static double idle_gain(const fitter *f) {
  const nrg_grid *grid = &f->model->grid;
  double num_free = f->prior.num_determined;
  for (int32_t v = 0; v < grid->num_variables; v++) {
    num_free +=
        grid->ordered[v] ? fmin(grid->num_bins[v], 16) : grid->num_bins[v];
  }
  return 0.75 * num_free / (double)f->pool.rows.count + 0.5 / f->prior.num_rows;
}

static bool is_stalled(const fitter *f, const double *blend) {
  const double lead = f->blender.slopes[WARY] - f->blender.pool_means[WARY];
  return f->wary_damping < MOST_WARY && lead > 4 * idle_gain(f) &&
         fabs(blend[BOLD]) + fabs(blend[WARY]) <
             (f->wary_damping > 1 ? slowed_share : stalled_share);
}

// Once steps gain nothing, or undo each other, they are shortened, which
// averages the pool's noise away (Kesten, 1958).
static void run_round(fitter *f, int32_t round, uint64_t key) {
  double blend[NRG_NUM_DIRECTIONS];
  measure_pool(f);
  find_directions(f);
  const double slope =
      f->blender.slopes[LAST_STEP] - f->blender.pool_means[LAST_STEP];
  const bool is_free = nrg_best_blend(&f->blender, blend);
  const double gain = nrg_try_blend(&f->blender, blend);
  const bool gains_little = gain < idle_gain(f);
  // The first step starts far from the data, so it is often short.
  if (round > 0 && is_free && is_stalled(f, blend)) {
    f->wary_damping *= WARIER;
    f->blender.has_stalled = true;
  } else {
    // A step that had to stop short may gain little and yet be on its way. Then
    // the last one would still gain about as much.
    f->num_idle += is_free ? slope < 0 || gains_little
                           : gains_little && round > 0 && slope < gain / 2;
  }
  for (size_t d = 0; d < NRG_NUM_DIRECTIONS; d++) {
    blend[d] /= 1 + f->num_idle / 2.0;
  }
  nrg_try_blend(&f->blender, blend);
  take_step(f, blend);
  nrg_even_out(f->pool, key, f->picks, f->spare);
  nrg_sweep_rows(f->squares.engine, f->pool.rows, 2, nrg_key(key, 1));
}

// Within a variable, the moments to match are the base's.
static void measure_data(fitter *f, const nrg_pair_data *data) {
  const nrg_moments *moments = &f->compass.data;
  const nrg_grid *grid = &f->model->grid;
  const nrg_features features = f->model->features;
  f->model->features = data->features;
  nrg_find_moments(&f->squares, data->sample, true, moments);
  f->fourth = nrg_copy(f->squares.engine->context, moments->products,
                       f->squares.length, sizeof(float));
  nrg_find_moments(&f->squares, data->sample, false, moments);
  f->model->features = features;
  for (int32_t v = 0; v < grid->num_variables; v++) {
    const int32_t first = grid->first_bin[v];
    for (int32_t a = features.first[v]; a < features.first[v + 1]; a++) {
      for (int32_t b = features.first[v]; b < features.first[v + 1]; b++) {
        moments->products[(size_t)a * f->squares.stride + b] = a == b ? 1 : 0;
      }
    }
    nrg_softmax(f->squares.engine, (const uint32_t *)grid->base + first, 1,
                grid->num_bins[v], NULL, moments->shares + first);
  }
}

// A pool cannot measure a variance below what a few rows at a feature's extreme
// would add, which is much for a rare level.
static void find_extremes(fitter *f, nrg_sample data) {
  nrg_context *context = f->squares.engine->context;
  const nrg_model *model = f->model;
  const nrg_sample by_leverage = nrg_sample_new(context, data.rows.count, 0);
  memset(by_leverage.weights, 0, data.rows.count * sizeof(double));
  f->ridges = nrg_alloc(context, f->squares.size, sizeof(float));
  f->rarities = nrg_alloc(context, f->squares.size, sizeof(float));
  for (int32_t v = 0; v < model->grid.num_variables; v++) {
    const uint16_t *cells = nrg_variable(data.rows, v);
    for (int32_t a = model->features.first[v]; a < model->features.first[v + 1];
         a++) {
      const float *values = nrg_feature(model, v, a);
      double most = 25;
      for (size_t row = 0; row < data.rows.count; row++) {
        const double square = (double)values[cells[row]] * values[cells[row]];
        by_leverage.weights[row] += square > 25 ? square : 0;
        most = square > most ? square : most;
      }
      f->rarities[a] = (float)pow(fmin((most - 25) / rarest_square, 1), 2);
      f->ridges[a] =
          (float)(2e-4 + fmin(3 * (most - 25) / (double)f->pool.rows.count, 1));
    }
  }
  const bool has_extremes = nrg_sum(by_leverage.weights, data.rows.count) > 0;
  f->extremes = nrg_rows_new(context, has_extremes ? NUM_EXTREMES : 0,
                             data.rows.num_variables);
  if (has_extremes) {
    nrg_draw_rows(context, f->extremes,
                  (nrg_sample){data.rows, by_leverage.weights}, 0);
  }
}

static void set_up(fitter *f, const nrg_pair_data *data) {
  nrg_context *context = f->squares.engine->context;
  const size_t count = f->pool.rows.count;
  f->newton = nrg_newton_new(&f->squares);
  f->compass = nrg_compass_new(&f->squares, f->pool.rows, f->newton.precision);
  measure_data(f, data);
  find_extremes(f, data->sample);
  f->aims = nrg_copy(context, f->compass.data.products, f->squares.length,
                     sizeof(float));
  // The pool's noise counts too, though much of it is averaged away.
  const double num_rows =
      1 / (1 / nrg_sum(data->sample.weights, data->sample.rows.count) +
           0.25 / (double)count);
  f->prior =
      nrg_prior_new(&f->squares, data->is_spline, f->compass.data.products,
                    f->fourth, num_rows, data->ridge);
  f->prior.stiffening = data->stiffening;
  f->blender = (nrg_blender){.count = count,
                             .num_extremes = f->extremes.count,
                             .has_rare_pair = has_rare_pair(f),
                             .weights = f->pool.weights};
  for (size_t d = 0; d < NRG_NUM_DIRECTIONS; d++) {
    f->directions[d] = nrg_pair_new(&f->squares, d <= LAST_STEP);
    f->blender.energies[d] = nrg_alloc(context, count, sizeof(double));
    f->blender.extremes[d] = nrg_alloc(context, NUM_EXTREMES, sizeof(double));
  }
  f->picks = nrg_alloc(context, count, sizeof(uint32_t));
  f->spare = nrg_alloc(context, count, sizeof(uint16_t));
}

void nrg_fit_pair(nrg_context *context, nrg_model *model,
                  const nrg_pair_data *data, nrg_rows pool, int32_t max_rounds,
                  uint64_t key) {
  nrg_engine *engine = nrg_engine_new(context, model, model->num_trees, 1);
  fitter f = {.model = model,
              .wary_damping = 1,
              .squares = nrg_squares_new(engine),
              .pool = {pool, nrg_alloc(context, pool.count, sizeof(double))}};
  const nrg_chains chains = {
      .rows = pool, .group_size = pool.count, .keys = &key};
  nrg_draw_ancestrally(engine, &chains, f.pool.weights);
  for (size_t i = 0; i < pool.count; i++) {
    f.pool.weights[i] = 1;
  }
  set_up(&f, data);
  model->pair = nrg_pair_new(&f.squares, true);
  for (int32_t round = 0; round < max_rounds && f.num_idle < MAX_IDLE;
       round++) {
    run_round(&f, round, nrg_key(~key, (uint64_t)round));
  }
}
