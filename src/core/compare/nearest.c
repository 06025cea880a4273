#include "nearest.h"

#include <float.h>
#include <math.h>

// Targets are screened abreast, as vectors of floats. Only those that may be
// nearest are then measured exactly.
enum { WIDTH = 4, NUM_VECTORS = NRG_ABREAST / WIDTH };

typedef float floats __attribute__((vector_size(4 * WIDTH), may_alias));
typedef int32_t ints __attribute__((vector_size(4 * WIDTH), may_alias));

typedef struct {
  nrg_points probes;
  nrg_points targets;
  float *blocks; // of targets abreast, column after column
  const double *selves;
  double *distances;
} nearest_job;

static double distance(const double *a, const double *b, size_t num_columns) {
  double sum = 0;
  for (size_t j = 0; j < num_columns; j++) {
    const double gap = fabs(a[j] - b[j]);
    sum += gap < 1 ? gap : 1;
  }
  return sum;
}

static void screen(const double *probe, const floats *block, size_t num_columns,
                   floats *sums) {
  const floats one = {1, 1, 1, 1};
  for (size_t j = 0; j < num_columns; j++, block += NUM_VECTORS) {
    const float x = (float)probe[j];
#pragma GCC unroll 4
    for (size_t v = 0; v < NUM_VECTORS; v++) {
      const ints gap = (ints)(block[v] - x) & INT32_MAX;
      const ints is_near = gap < (ints)one;
      sums[v] += (floats)((gap & is_near) | ((ints)one & ~is_near));
    }
  }
}

static void nearest_task(void *data, size_t item, int32_t thread) {
  (void)thread;
  const nearest_job *job = data;
  const size_t width = job->probes.num_columns;
  const size_t count = job->targets.count;
  const double *probe = job->probes.coordinates + item * width;
  // The most that rounding can add to a screened distance.
  const double slack = FLT_EPSILON * (double)width * (double)(width + 4);
  double least = INFINITY;
  for (size_t first = 0; first < count; first += NRG_ABREAST) {
    floats sums[NUM_VECTORS] = {{0}};
    screen(probe, (const floats *)(job->blocks + first * width), width, sums);
    for (size_t k = 0; k < nrg_min_size(NRG_ABREAST, count - first); k++) {
      if (sums[k / WIDTH][k % WIDTH] < least + slack &&
          (double)(first + k + 1) != job->selves[item]) {
        const double *target = job->targets.coordinates + (first + k) * width;
        least = fmin(least, distance(probe, target, width));
      }
    }
    if (least == 0) {
      break;
    }
  }
  job->distances[item] = least;
}

float *nrg_abreast(nrg_context *context, nrg_points points) {
  const size_t width = points.num_columns;
  float *blocks =
      nrg_alloc(context, nrg_ceil_div(points.count, NRG_ABREAST) * width,
                NRG_ABREAST * sizeof(float));
  for (size_t i = 0; i < points.count; i++) {
    for (size_t j = 0; j < width; j++) {
      blocks[(i / NRG_ABREAST * width + j) * NRG_ABREAST + i % NRG_ABREAST] =
          (float)points.coordinates[i * width + j];
    }
  }
  return blocks;
}

void nrg_nearest(nrg_context *context, nrg_points probes, nrg_points targets,
                 const double *selves, double *distances) {
  nearest_job job = {.probes = probes,
                     .targets = targets,
                     .blocks = nrg_abreast(context, targets),
                     .selves = selves};
  job.distances = distances;
  nrg_parallel(context, probes.count, nearest_task, &job);
}
