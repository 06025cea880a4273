#include "neighbours.h"

#include <math.h>
#include <string.h>

typedef struct {
  nrg_points probes;
  size_t num_targets;
  const float *blocks; // of nrg_abreast()
  size_t num_nearest;
  float *heaps; // for each thread, the least squares so far, largest on top
  double *distances;
} neighbours_job;

static void measure_block(const double *probe, const float *block,
                          size_t num_columns, float *squares) {
  float sums[NRG_ABREAST] = {0};
  for (size_t j = 0; j < num_columns; j++, block += NRG_ABREAST) {
    const float x = (float)probe[j];
#pragma GCC unroll 16
    for (size_t k = 0; k < NRG_ABREAST; k++) {
      sums[k] += (block[k] - x) * (block[k] - x);
    }
  }
  memcpy(squares, sums, sizeof sums);
}

static void replace_top(float *heap, size_t size, float value) {
  size_t at = 0;
  for (size_t child = 1; child < size; child = 2 * at + 1) {
    child += child + 1 < size && heap[child + 1] > heap[child];
    if (heap[child] <= value) {
      break;
    }
    heap[at] = heap[child];
    at = child;
  }
  heap[at] = value;
}

static void neighbours_task(void *data, size_t item, int32_t thread) {
  const neighbours_job *job = data;
  const size_t width = job->probes.num_columns;
  const size_t size = job->num_nearest;
  float *heap = job->heaps + (size_t)thread * size;
  for (size_t k = 0; k < size; k++) {
    heap[k] = INFINITY;
  }
  for (size_t first = 0; first < job->num_targets; first += NRG_ABREAST) {
    float squares[NRG_ABREAST];
    measure_block(job->probes.coordinates + item * width,
                  job->blocks + first * width, width, squares);
    const size_t count = nrg_min_size(NRG_ABREAST, job->num_targets - first);
    for (size_t k = 0; k < count; k++) {
      if (squares[k] < heap[0]) {
        replace_top(heap, size, squares[k]);
      }
    }
  }
  double total = 0;
  for (size_t k = 0; k < size; k++) {
    total += sqrtf(heap[k]);
  }
  job->distances[item] = total / (double)size;
}

void nrg_mean_distances(nrg_context *context, nrg_points probes,
                        nrg_points targets, size_t num_nearest,
                        double *distances) {
  neighbours_job job = {.probes = probes,
                        .num_targets = targets.count,
                        .blocks = nrg_abreast(context, targets),
                        .num_nearest = num_nearest,
                        .heaps =
                            nrg_alloc(context, (size_t)context->num_threads,
                                      num_nearest * sizeof(float))};
  job.distances = distances;
  nrg_parallel(context, probes.count, neighbours_task, &job);
}
