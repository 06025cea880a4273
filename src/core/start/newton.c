#include "newton.h"

#include <math.h>

nrg_newton nrg_newton_new(const nrg_squares *squares) {
  nrg_newton newton = {.squares = squares,
                       .covariance = nrg_square_new(squares),
                       .precision = nrg_square_new(squares),
                       .damping = nrg_square_new(squares),
                       .gradient = nrg_square_new(squares)};
  for (size_t i = 0; i < 4; i++) {
    newton.work[i] = nrg_square_new(squares);
  }
  return newton;
}

// Exact with no damping, and where the damping is all that matters.
static void precondition(const nrg_newton *n, const float *scales,
                         const float *residual, float *out) {
  const size_t length = n->squares->length;
  for (size_t i = 0; i < length; i++) {
    out[i] = residual[i] * scales[i];
  }
  nrg_sandwich(n->squares, out, n->precision, out);
  for (size_t i = 0; i < length; i++) {
    out[i] *= scales[i];
  }
}

static void find_scales(const nrg_newton *n, float *scales) {
  const nrg_squares *s = n->squares;
  for (size_t a = 0; a < s->size; a++) {
    for (size_t b = 0; b < s->size; b++) {
      const float noise =
          n->precision[a * s->stride + a] * n->precision[b * s->stride + b];
      scales[a * s->stride + b] =
          1 / sqrtf(1 + n->damping[a * s->stride + b] * noise);
    }
  }
}

// Conjugate gradients, for about as long as a round's other work takes.
void nrg_newton_solve(const nrg_newton *newton, float *solution) {
  const nrg_squares *s = newton->squares;
  const size_t num_steps = nrg_min_size(4 + 1000 / s->size, 40);
  float *scales = newton->work[0];
  float *residual = newton->work[1];
  float *direction = newton->work[2];
  float *image = newton->work[3];
  double fit = INFINITY;
  double gain = 0;
  find_scales(newton, scales);
  memset(solution, 0, s->length * sizeof(float));
  memcpy(residual, newton->gradient, s->length * sizeof(float));
  for (size_t step = 0; step < num_steps; step++) {
    precondition(newton, scales, residual, image);
    const double next_fit = nrg_dot(residual, image, s->length);
    const float kept = (float)(next_fit / fit);
    fit = next_fit;
    for (size_t i = 0; i < s->length; i++) {
      direction[i] = image[i] + kept * direction[i];
    }
    nrg_sandwich(s, image, newton->covariance, direction);
    for (size_t i = 0; i < s->length; i++) {
      image[i] += newton->damping[i] * direction[i];
    }
    const double length = fit / nrg_dot(direction, image, s->length);
    if (!(length * fit > 1e-4 * gain && isfinite(length))) {
      break;
    }
    gain += length * fit;
    for (size_t i = 0; i < s->length; i++) {
      solution[i] += (float)length * direction[i];
      residual[i] -= (float)length * image[i];
    }
  }
  memset(direction, 0, s->length * sizeof(float));
}
