#include "rows.h"

#include <math.h>
#include <string.h>

#include "rng.h"

nrg_rows nrg_rows_new(nrg_context *context, size_t count,
                      int32_t num_variables) {
  return (nrg_rows){
      .cells =
          nrg_alloc(context, count, (size_t)num_variables * sizeof(uint16_t)),
      .count = count,
      .stride = count,
      .num_variables = num_variables};
}

void nrg_gather(nrg_rows to, nrg_rows from, const uint32_t *picks) {
  for (int32_t variable = 0; variable < to.num_variables; variable++) {
    uint16_t *target = nrg_variable(to, variable);
    const uint16_t *source = nrg_variable(from, variable);
    for (size_t i = 0; i < to.count; i++) {
      target[i] = source[picks[i]];
    }
  }
}

void nrg_copy_rows(nrg_rows to, nrg_rows from) {
  for (int32_t variable = 0; variable < to.num_variables; variable++) {
    memcpy(nrg_variable(to, variable), nrg_variable(from, variable),
           to.count * sizeof(uint16_t));
  }
}

double nrg_sum(const double *values, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    sum += values[i];
  }
  return sum;
}

void nrg_resample(const double *weights, size_t count, uint64_t key,
                  uint32_t *picks, size_t num_picks) {
  const double spacing = nrg_sum(weights, count) / (double)num_picks;
  const double offset = nrg_uniform(key, 0);
  size_t index = 0;
  double covered = weights[0];
  for (size_t pick = 0; pick < num_picks; pick++) {
    const double position = ((double)pick + offset) * spacing;
    while (covered <= position && index + 1 < count) {
      covered += weights[++index];
    }
    picks[pick] = (uint32_t)index;
  }
}

void nrg_shuffle(uint32_t *values, size_t count, uint64_t key) {
  for (size_t left = count; left > 1; left--) {
    const size_t other = nrg_index(key, left, left);
    const uint32_t value = values[left - 1];
    values[left - 1] = values[other];
    values[other] = value;
  }
}

void nrg_draw_rows(nrg_context *context, nrg_rows to, nrg_sample from,
                   uint64_t key) {
  uint32_t *picks = nrg_alloc(context, to.count, sizeof(uint32_t));
  nrg_resample(from.weights, from.rows.count, key, picks, to.count);
  nrg_shuffle(picks, to.count, key);
  nrg_gather(to, from.rows, picks);
  nrg_free(context, picks);
}

double nrg_effective_share(const double *weights, size_t count) {
  double squares = 0;
  for (size_t i = 0; i < count; i++) {
    squares += weights[i] * weights[i];
  }
  const double sum = nrg_sum(weights, count);
  return sum * sum / squares / (double)count;
}

double nrg_tilt(double *weights, const double *gains, double scale,
                size_t count) {
  double top = -INFINITY;
  for (size_t i = 0; i < count; i++) {
    top = weights[i] > 0 && scale * gains[i] > top ? scale * gains[i] : top;
  }
  for (size_t i = 0; i < count; i++) {
    weights[i] *= weights[i] > 0 ? exp(scale * gains[i] - top) : 0;
  }
  const double mean = nrg_sum(weights, count) / (double)count;
  for (size_t i = 0; i < count; i++) {
    weights[i] /= mean;
  }
  return top + log(mean);
}

void nrg_even_out(nrg_sample sample, uint64_t key, uint32_t *picks,
                  uint16_t *spare) {
  const size_t count = sample.rows.count;
  const double mean = nrg_sum(sample.weights, count) / (double)count;
  nrg_resample(sample.weights, count, key, picks, count);
  for (int32_t variable = 0; variable < sample.rows.num_variables; variable++) {
    uint16_t *cells = nrg_variable(sample.rows, variable);
    memcpy(spare, cells, count * sizeof(uint16_t));
    for (size_t i = 0; i < count; i++) {
      cells[i] = spare[picks[i]];
    }
  }
  for (size_t i = 0; i < count; i++) {
    sample.weights[i] = mean;
  }
}

nrg_sample nrg_sample_new(nrg_context *context, size_t count,
                          int32_t num_variables) {
  const nrg_sample sample = {nrg_rows_new(context, count, num_variables),
                             nrg_alloc(context, count, sizeof(double))};
  for (size_t i = 0; i < count; i++) {
    sample.weights[i] = 1;
  }
  return sample;
}
