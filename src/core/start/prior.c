#include "prior.h"

#include <math.h>

nrg_prior nrg_prior_new(const nrg_squares *squares, const int32_t *is_spline,
                        const float *covariance, double num_rows,
                        double ridge) {
  nrg_context *context = squares->engine->context;
  const nrg_model *model = squares->engine->model;
  nrg_prior prior = {
      .squares = squares,
      .is_spline = is_spline,
      .variables = nrg_alloc(context, squares->size, sizeof(int32_t)),
      .num_rows = num_rows,
      .ridge = ridge,
      // The more features for each row, the more large weights arise by chance.
      .own_share = 2 / (1 + 10 * (double)squares->size / num_rows),
      .floors = {1 / num_rows, 0.3 / num_rows, 0.3 / num_rows},
      .factors =
          nrg_alloc(context, NRG_MAX_FACTORS * squares->stride, sizeof(float)),
      .stiffness = nrg_square_new(squares),
      .pull = nrg_square_new(squares)};
  for (int32_t v = 0; v < model->grid.num_variables; v++) {
    for (int32_t a = model->features.first[v]; a < model->features.first[v + 1];
         a++) {
      prior.variables[a] = v;
    }
  }
  // Independent features have no eigenvalue far past Marchenko and Pastur's
  // edge.
  const double edge = pow(1 + sqrt((double)squares->size / num_rows), 2);
  prior.num_factors = nrg_leading_vectors(squares, covariance, 1.5 * edge + 1,
                                          NRG_MAX_FACTORS, prior.factors);
  return prior;
}

// Sets the pull to what the factors cannot explain of some weights.
static void remove_factors(const nrg_prior *prior, const float *weights) {
  const nrg_squares *s = prior->squares;
  memcpy(prior->pull, weights, s->length * sizeof(float));
  for (size_t turn = 0; turn < 2 * prior->num_factors; turn++) {
    const float *factor =
        prior->factors + turn % prior->num_factors * s->stride;
    double along = 0;
    double length = 1e-30;
    for (size_t a = 0; a < s->size; a++) {
      for (size_t b = 0; b < a; b++) {
        const double part = (double)factor[a] * factor[b];
        along += prior->stiffness[a * s->stride + b] * part *
                 prior->pull[a * s->stride + b];
        length += prior->stiffness[a * s->stride + b] * part * part;
      }
    }
    for (size_t a = 0; a < s->size; a++) {
      for (size_t b = 0; b < s->size; b++) {
        prior->pull[a * s->stride + b] -=
            (float)(along / length) * (factor[a] * factor[b]);
      }
    }
  }
}

// MacKay's update: each class's sum of squares, over the number of its weights
// that the data determines. Outliers, which the floor does not bind, count
// little.
static void update_floors(nrg_prior *prior, const float *precision) {
  const nrg_squares *s = prior->squares;
  double num_determined = 0;
  double squares[NRG_NUM_CLASSES] = {0};
  double determined[NRG_NUM_CLASSES] = {0};
  for (size_t a = 0; a < s->size; a++) {
    for (size_t b = 0; b < a && prior->variables[b] < prior->variables[a];
         b++) {
      const int32_t class = prior->is_spline[a] + prior->is_spline[b];
      const double square = pow(prior->pull[a * s->stride + b], 2);
      const double floor = prior->floors[class];
      const double bound = floor / (floor + prior->own_share * square);
      const double noise = sqrt((double)precision[a * s->stride + a] *
                                precision[b * s->stride + b]) /
                           prior->num_rows;
      squares[class] += bound * square;
      const double freedom =
          1 / (1 + noise / (floor + prior->own_share * square));
      determined[class] += bound * freedom;
      num_determined += freedom;
    }
  }
  prior->num_determined = num_determined;
  for (size_t class = 0; class < NRG_NUM_CLASSES; class ++) {
    const double wanted =
        (squares[class] + 2 * prior->floors[class]) / (determined[class] + 2);
    prior->floors[class] = fmax(wanted, 0.05 / prior->num_rows);
  }
}

void nrg_prior_update(nrg_prior *prior, const float *aims, const float *weights,
                      const float *precision) {
  const nrg_squares *s = prior->squares;
  remove_factors(prior, aims);
  update_floors(prior, precision);
  for (size_t a = 0; a < s->size; a++) {
    for (size_t b = 0; b < s->size; b++) {
      const double aim = prior->pull[a * s->stride + b];
      const int32_t class = prior->is_spline[a] + prior->is_spline[b];
      const double own = prior->own_share * aim * aim;
      // Users read straight relations as slopes, so a clear one is spared
      // further.
      const double variance =
          prior->floors[class] +
          own * (class == 0 ? 1 + own * prior->num_rows / 5 : 1);
      prior->stiffness[a * s->stride + b] =
          prior->variables[a] == prior->variables[b]
              ? 0
              : (float)(1 / (prior->num_rows * variance) + prior->ridge);
    }
  }
  remove_factors(prior, weights);
  for (size_t i = 0; i < s->length; i++) {
    prior->pull[i] *= prior->stiffness[i];
  }
}
