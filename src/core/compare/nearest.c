#include "nearest.h"

#include <math.h>

typedef struct {
  nrg_points probes;
  nrg_points targets;
  double *distances;
} nearest_job;

static void nearest_task(void *data, size_t item, int32_t thread) {
  (void)thread;
  const nearest_job *job = data;
  const size_t num_columns = job->probes.num_columns;
  const double *probe = job->probes.coordinates + item * num_columns;
  double nearest = INFINITY;
  for (size_t i = 0; i < job->targets.count; i++) {
    const double *target = job->targets.coordinates + i * num_columns;
    double distance = 0;
    for (size_t j = 0; j < num_columns && distance < nearest; j++) {
      const double difference = fabs(probe[j] - target[j]);
      distance += difference < 1 ? difference : 1;
    }
    nearest = distance < nearest ? distance : nearest;
  }
  job->distances[item] = nearest;
}

void nrg_nearest(nrg_context *context, nrg_points probes, nrg_points targets,
                 double *distances) {
  nearest_job job = {.probes = probes, .targets = targets};
  job.distances = distances;
  nrg_parallel(context, probes.count, nearest_task, &job);
}
