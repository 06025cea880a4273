#include "nearest.h"

#include <math.h>

typedef struct {
  nrg_points probes;
  nrg_points targets;
  const double *selves;
  double *distances;
} nearest_job;

// Targets are measured abreast, so that no sum waits on its own last term.
enum { ABREAST = 4 };

// Most targets are clearly too far after a few columns.
enum { COLUMNS_PER_CHECK = 3 };

static inline double smaller(double a, double b) { return a < b ? a : b; }

// The least of `bound` and the distances to the targets.
static inline double nearest_abreast(const double *probe,
                                     const double *const *targets,
                                     size_t num_columns, double bound) {
  double distances[ABREAST] = {0};
  double least = 0;
  for (size_t j = 0; j < num_columns && least < bound;) {
    for (const size_t end = nrg_min_size(j + COLUMNS_PER_CHECK, num_columns);
         j < end; j++) {
#pragma GCC unroll 4
      for (size_t k = 0; k < ABREAST; k++) {
        distances[k] += smaller(fabs(probe[j] - targets[k][j]), 1);
      }
    }
    least = smaller(smaller(distances[0], distances[1]),
                    smaller(distances[2], distances[3]));
  }
  return smaller(least, bound);
}

// The same, for the targets from `first` up to `end`.
static double nearest_among(const double *probe, nrg_points points,
                            size_t first, size_t end, double bound) {
  for (; first < end; first += ABREAST) {
    const double *targets[ABREAST];
    for (size_t k = 0; k < ABREAST; k++) {
      targets[k] = points.coordinates +
                   nrg_min_size(first + k, end - 1) * points.num_columns;
    }
    bound = nearest_abreast(probe, targets, points.num_columns, bound);
  }
  return bound;
}

static void nearest_task(void *data, size_t item, int32_t thread) {
  (void)thread;
  const nearest_job *job = data;
  const double *probe =
      job->probes.coordinates + item * job->probes.num_columns;
  const size_t count = job->targets.count;
  const double self = job->selves[item];
  const size_t own =
      self >= 1 && self <= (double)count ? (size_t)self - 1 : count;
  job->distances[item] =
      nearest_among(probe, job->targets, own + 1, count,
                    nearest_among(probe, job->targets, 0, own, INFINITY));
}

void nrg_nearest(nrg_context *context, nrg_points probes, nrg_points targets,
                 const double *selves, double *distances) {
  nearest_job job = {.probes = probes, .targets = targets, .selves = selves};
  job.distances = distances;
  nrg_parallel(context, probes.count, nearest_task, &job);
}
