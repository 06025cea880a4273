#include "square.h"

#include <math.h>

#include "../base/rng.h"

// A product smaller than this is quicker than waking a thread.
enum { ROWS_PER_TASK = 128, POWER_STEPS = 30 };

nrg_squares nrg_squares_new(nrg_engine *engine) {
  const size_t size = (size_t)engine->model->features.count;
  nrg_squares squares = {engine, size, nrg_whole_tiles(size),
                         size * nrg_whole_tiles(size), NULL};
  squares.product = nrg_square_new(&squares);
  return squares;
}

float *nrg_square_new(const nrg_squares *squares) {
  return nrg_alloc(squares->engine->context, squares->length, sizeof(float));
}

typedef struct {
  const nrg_squares *squares;
  float *matrices[3]; // the product, and its two factors
} product_job;

static void product_task(void *data, size_t item, int32_t thread) {
  (void)thread;
  const product_job *job = data;
  const nrg_squares *s = job->squares;
  const size_t first = item * ROWS_PER_TASK;
  s->engine->kernel->multiply(
      (nrg_matrix){job->matrices[0] + first * s->stride, s->stride},
      (nrg_matrix){job->matrices[1] + first * s->stride, s->stride},
      (nrg_matrix){job->matrices[2], s->stride},
      nrg_min_size(ROWS_PER_TASK, s->size - first), s->size, s->stride);
}

void nrg_multiply(const nrg_squares *squares, float *out, float *left,
                  float *right) {
  product_job job = {squares, {out, left, right}};
  nrg_parallel(squares->engine->context,
               nrg_ceil_div(squares->size, ROWS_PER_TASK), product_task, &job);
}

void nrg_sandwich(const nrg_squares *squares, float *out, float *outer,
                  float *inner) {
  nrg_multiply(squares, squares->product, inner, outer);
  nrg_multiply(squares, out, outer, squares->product);
  for (size_t a = 0; a < squares->size; a++) {
    for (size_t b = 0; b < a; b++) {
      float *upper = &out[b * squares->stride + a];
      *upper = out[a * squares->stride + b] =
          (out[a * squares->stride + b] + *upper) / 2;
    }
  }
}

// The sweep operator, on the lower triangle.
static void sweep_out(double *matrix, double *column, size_t size, size_t k,
                      double least) {
  const double pivot = fmax(matrix[k * size + k], least);
  for (size_t a = 0; a < size; a++) {
    column[a] = matrix[nrg_max_size(a, k) * size + nrg_min_size(a, k)];
  }
  for (size_t a = 0; a < size; a++) {
    const double factor = column[a] / pivot;
    double *row = matrix + a * size;
    for (size_t b = 0; b <= a; b++) {
      row[b] -= factor * column[b];
    }
  }
  for (size_t a = 0; a < size; a++) {
    matrix[nrg_max_size(a, k) * size + nrg_min_size(a, k)] =
        (a == k ? -1 : column[a]) / pivot;
  }
}

void nrg_invert(const nrg_squares *squares, float *out, const float *matrix,
                double ridge) {
  nrg_context *context = squares->engine->context;
  const size_t size = squares->size;
  double *swept = nrg_alloc(context, (size + 1) * size, sizeof(double));
  for (size_t a = 0; a < size; a++) {
    for (size_t b = 0; b <= a; b++) {
      swept[a * size + b] = matrix[a * squares->stride + b] + (a == b) * ridge;
    }
  }
  for (size_t k = 0; k < size; k++) {
    sweep_out(swept, swept + size * size, size, k, ridge);
  }
  for (size_t a = 0; a < size; a++) {
    for (size_t b = 0; b <= a; b++) {
      out[a * squares->stride + b] = out[b * squares->stride + a] =
          (float)-swept[a * size + b];
    }
  }
  nrg_free(context, swept);
}

double nrg_dot(const float *a, const float *b, size_t length) {
  double sums[4] = {0};
  for (size_t i = 0; i < length; i += 4) {
    for (size_t k = 0; k < 4; k++) {
      sums[k] += (double)a[i + k] * b[i + k];
    }
  }
  return nrg_sum(sums, 4);
}

// One step of the power method, away from the earlier vectors. Returns the
// eigenvalue so far.
static double power_step(const nrg_squares *s, const float *matrix,
                         const float *earlier, float *vector) {
  float *next = s->product;
  for (size_t a = 0; a < s->size; a++) {
    next[a] = (float)nrg_dot(matrix + a * s->stride, vector, s->stride);
  }
  for (; earlier < vector; earlier += s->stride) {
    const float along = (float)nrg_dot(earlier, next, s->stride);
    for (size_t a = 0; a < s->size; a++) {
      next[a] -= along * earlier[a];
    }
  }
  const double length = sqrt(nrg_dot(next, next, s->stride));
  for (size_t a = 0; a < s->size; a++) {
    vector[a] = (float)(next[a] / fmax(length, 1e-30));
  }
  return length;
}

size_t nrg_leading_vectors(const nrg_squares *squares, const float *matrix,
                           double bar, size_t most, float *vectors,
                           double *values) {
  for (size_t count = 0; count < most; count++) {
    float *vector = vectors + count * squares->stride;
    double value = 0;
    for (size_t a = 0; a < squares->size; a++) {
      vector[a] = (float)(nrg_uniform(count, a) - 0.5);
    }
    for (int32_t step = 0; step < POWER_STEPS; step++) {
      value = power_step(squares, matrix, vectors, vector);
    }
    if (!(value > bar)) {
      return count;
    }
    values[count] = value;
  }
  return most;
}
