#include "nearest.h"

#include <math.h>

typedef struct {
  nrg_points probes;
  nrg_points targets;
  double *distances;
} nearest_job;

// Targets are measured abreast, so that no sum waits on its own last term.
enum { ABREAST = 4 };

static void nearest_task(void *data, size_t item, int32_t thread) {
  (void)thread;
  const nearest_job *job = data;
  const size_t num_columns = job->probes.num_columns;
  const double *probe = job->probes.coordinates + item * num_columns;
  double nearest = INFINITY;
  for (size_t first = 0; first < job->targets.count; first += ABREAST) {
    const double *targets[ABREAST];
    double distances[ABREAST] = {0};
    for (size_t k = 0; k < ABREAST; k++) {
      targets[k] =
          job->targets.coordinates +
          nrg_min_size(first + k, job->targets.count - 1) * num_columns;
    }
    for (size_t j = 0; j < num_columns; j++) {
#pragma GCC unroll 4
      for (size_t k = 0; k < ABREAST; k++) {
        const double difference = fabs(probe[j] - targets[k][j]);
        distances[k] += difference < 1 ? difference : 1;
      }
    }
    for (size_t k = 0; k < ABREAST; k++) {
      nearest = distances[k] < nearest ? distances[k] : nearest;
    }
  }
  job->distances[item] = nearest;
}

void nrg_nearest(nrg_context *context, nrg_points probes, nrg_points targets,
                 double *distances) {
  nearest_job job = {.probes = probes, .targets = targets};
  job.distances = distances;
  nrg_parallel(context, probes.count, nearest_task, &job);
}
