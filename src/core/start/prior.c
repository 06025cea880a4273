#include "prior.h"

#include <math.h>

// In squared standard errors. A relation of four is then kept whole in a table
// of a hundred features, where chance passes one pair in a few hundred.
enum { LEAST_BAR = 7, WIDE_ALLOWANCE = 8 };

// A tie counts towards a detour by what its squared score has over chance's.
// Two ties of 3.5 standard errors in 200 rows then free the third side fully.
enum { CHANCE_SCORE = 5, DETOUR_ODDS = 200 };

enum { SETTLING_TURNS = 20 };

// No feature is taken to be more than nine tenths common to the others.
static const double least_own_variance = 0.1;

// Sets `beyond` to the correlations that the factors leave. As in probabilistic
// principal components, a factor holds what its eigenvalue has over the mean of
// the other ones.
static void find_what_factors_leave(nrg_prior *prior, const double *values) {
  const nrg_squares *s = prior->squares;
  const double size = (double)s->size;
  const double rest = (size - nrg_sum(values, prior->num_factors)) /
                      (size - (double)prior->num_factors);
  float *beyond = prior->beyond;
  memcpy(beyond, prior->covariance, s->length * sizeof(float));
  for (size_t k = 0; k < prior->num_factors; k++) {
    const float *factor = prior->factors + k * s->stride;
    for (size_t a = 0; a < s->size; a++) {
      for (size_t b = 0; b < s->size; b++) {
        beyond[a * s->stride + b] -=
            (float)(values[k] - rest) * factor[a] * factor[b];
      }
    }
  }
  float *own = s->product;
  for (size_t a = 0; a < s->size; a++) {
    own[a] = (float)fmax(beyond[a * s->stride + a], least_own_variance);
  }
  for (size_t a = 0; a < s->size; a++) {
    for (size_t b = 0; b < s->size; b++) {
      beyond[a * s->stride + b] /= sqrtf(own[a] * own[b]);
    }
  }
}

nrg_prior nrg_prior_new(const nrg_squares *squares, const int32_t *is_spline,
                        const float *covariance, const float *fourth,
                        double num_rows, double ridge) {
  nrg_context *context = squares->engine->context;
  const nrg_model *model = squares->engine->model;
  nrg_prior prior = {
      .squares = squares,
      .is_spline = is_spline,
      .covariance = covariance,
      .fourth = fourth,
      .variables = nrg_alloc(context, squares->size, sizeof(int32_t)),
      .num_rows = num_rows,
      .ridge = ridge,
      .stiffening = 1,
      // The more features for each row, the more large weights arise by chance.
      .own_share = 2 / (1 + 10 * (double)squares->size / num_rows),
      .floors = {1 / num_rows, 0.3 / num_rows, 0.3 / num_rows},
      .factors =
          nrg_alloc(context, NRG_MAX_FACTORS * squares->stride, sizeof(float)),
      .beyond = nrg_square_new(squares),
      .unshrunk = nrg_square_new(squares),
      .detours = nrg_square_new(squares),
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
  double values[NRG_MAX_FACTORS];
  prior.num_factors =
      nrg_leading_vectors(squares, covariance, 1.5 * edge + 1, NRG_MAX_FACTORS,
                          prior.factors, values);
  find_what_factors_leave(&prior, values);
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

// The variance of a weight's estimate.
static double noise_of(const nrg_prior *prior, const float *precision, size_t a,
                       size_t b) {
  const size_t stride = prior->squares->stride;
  return (double)precision[a * stride + a] * precision[b * stride + b] /
         prior->num_rows;
}

// A shrunk weight looks like noise, and would be shrunk further. So each is
// judged by what it would be with no prior, averaged over the pool's noise.
static void undo_shrinkage(nrg_prior *prior, const float *precision) {
  const nrg_squares *s = prior->squares;
  const double kept = prior->num_updates++ == 0 ? 0 : 0.6;
  for (size_t a = 0; a < s->size; a++) {
    for (size_t b = 0; b < s->size; b++) {
      const size_t at = a * s->stride + b;
      const double noise = noise_of(prior, precision, a, b);
      const double lift = 1 + prior->stiffness[at] * noise * prior->num_rows;
      const double weight =
          kept * prior->unshrunk[at] + (1 - kept) * lift * prior->pull[at];
      prior->unshrunk[at] = (float)weight;
    }
  }
}

// How much noisier a product is than it would be for normal features.
static double kurtosis_of(const nrg_prior *prior, size_t at) {
  const double plain = prior->covariance[at];
  return fmax(prior->fourth[at] / (1 + 2 * plain * plain), 1);
}

// Where a factor ties all the features, nearly every pair closes a triangle. A
// fit that must copy less then spares only the direct relations.
static double trust_in_indirect(const nrg_prior *prior) {
  return prior->stiffening > 1 && prior->num_factors > 0 ? 0 : 1;
}

// A relation's squared score, given the other features or by itself. An effect
// on a time and on its status is clearer in each by itself. What a factor
// explains is no evidence, or every pair of a survey's items would be spared,
// and its noise with it.
static double score_of(const nrg_prior *prior, double noise, size_t at) {
  const double plain = prior->beyond[at];
  return fmax((double)prior->unshrunk[at] * prior->unshrunk[at] / noise,
              trust_in_indirect(prior) * plain * plain * prior->num_rows /
                  kurtosis_of(prior, at));
}

// The odds that a straight relation is real. They are even where its squared
// score reaches a bar, and higher for the third side of a triangle.
static double odds_of_relation(const nrg_prior *prior, double noise, size_t a,
                               size_t b) {
  const double size = (double)prior->squares->size;
  const double bar = fmax(2 * log(size * size) - WIDE_ALLOWANCE, LEAST_BAR);
  const size_t at = a * prior->squares->stride + b;
  const double detour =
      trust_in_indirect(prior) * prior->detours[at] / kurtosis_of(prior, at);
  // Odds of 30 keep 97% of it. More would free the weights of rare levels,
  // which the pool cannot measure.
  return fmin(exp((score_of(prior, noise, at) - bar) / 2) +
                  DETOUR_ODDS * detour * prior->num_rows,
              30);
}

// Two causes of one outcome are tied by it, and stay independent only if their
// own weight cancels that. Without it, their effects on the outcome shrink. So
// a weight may be as large as the ties through third features. These are the
// sums of their squares, as partial correlations.
static void find_detours(const nrg_prior *prior, const float *precision) {
  const nrg_squares *s = prior->squares;
  memset(s->product, 0, s->length * sizeof(float));
  for (size_t a = 0; a < s->size; a++) {
    for (size_t b = 0; b < s->size; b++) {
      if (prior->variables[a] != prior->variables[b]) {
        const double score = score_of(prior, noise_of(prior, precision, a, b),
                                      a * s->stride + b);
        s->product[a * s->stride + b] =
            (float)fmin(fmax(score - CHANCE_SCORE, 0) / prior->num_rows, 1);
      }
    }
  }
  nrg_multiply(s, prior->detours, s->product, s->product);
}

static void set_stiffness(nrg_prior *prior, const float *precision) {
  const nrg_squares *s = prior->squares;
  find_detours(prior, precision);
  for (size_t a = 0; a < s->size; a++) {
    for (size_t b = 0; b < s->size; b++) {
      const double aim = prior->pull[a * s->stride + b];
      const int32_t class = prior->is_spline[a] + prior->is_spline[b];
      // A low floor says that few relations are real, so chance explains more.
      const double density =
          fmin(fmax(prior->floors[class] * prior->num_rows / 0.3, 0.3), 1);
      const double own = density * prior->own_share * aim * aim;
      const double noise = noise_of(prior, precision, a, b);
      // Users read straight relations as slopes, so a clear one is spared.
      const double variance =
          (prior->floors[class] + own) / prior->stiffening +
          (class == 0 ? own * own * prior->num_rows / 5 / prior->stiffening +
                            noise * odds_of_relation(prior, noise, a, b)
                      : 0);
      prior->stiffness[a * s->stride + b] =
          prior->variables[a] == prior->variables[b]
              ? 0
              : (float)(1 / (prior->num_rows * variance) + prior->ridge);
    }
  }
}

// A fit may end within a few steps, and the noise of its first would stay. So
// the prior is settled beforehand, on the weights that it would leave.
static void settle(nrg_prior *prior, const float *precision) {
  const nrg_squares *s = prior->squares;
  for (int32_t turn = 0; turn < SETTLING_TURNS; turn++) {
    for (size_t i = 0; i < s->length; i++) {
      prior->pull[i] = prior->unshrunk[i] / (1 + prior->stiffness[i]);
    }
    update_floors(prior, precision);
    set_stiffness(prior, precision);
  }
}

void nrg_prior_update(nrg_prior *prior, const float *aims, const float *weights,
                      const float *precision) {
  const nrg_squares *s = prior->squares;
  remove_factors(prior, aims);
  update_floors(prior, precision);
  undo_shrinkage(prior, precision);
  set_stiffness(prior, precision);
  if (prior->num_updates == 1) {
    settle(prior, precision);
  }
  remove_factors(prior, weights);
  for (size_t i = 0; i < s->length; i++) {
    prior->pull[i] *= prior->stiffness[i];
  }
}
