#include "moments.h"

// Blocks are summed in this many groups, whatever the number of threads.
enum { NUM_GROUPS = 8, BLOCKS_PER_TASK = 16 };

nrg_moments nrg_moments_new(const nrg_squares *squares) {
  nrg_context *context = squares->engine->context;
  const nrg_grid *grid = &squares->engine->model->grid;
  return (nrg_moments){
      .shares = nrg_alloc(context, (size_t)grid->first_bin[grid->num_variables],
                          sizeof(double)),
      .means = nrg_alloc(context, squares->size, sizeof(double)),
      .products = nrg_square_new(squares)};
}

void nrg_sum_by_bin(const nrg_grid *grid, nrg_rows rows, const double *values,
                    double *sums) {
  memset(sums, 0,
         (size_t)grid->first_bin[grid->num_variables] * sizeof(double));
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    const uint16_t *cells = nrg_variable(rows, variable);
    double *own = sums + grid->first_bin[variable];
    for (size_t row = 0; row < rows.count; row++) {
      own[cells[row]] += values[row];
    }
  }
}

void nrg_sum_features(const nrg_model *model, const double *of_bins,
                      double *sums) {
  const nrg_grid *grid = &model->grid;
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    const int32_t *first = model->features.first + variable;
    for (int32_t a = first[0]; a < first[1]; a++) {
      const float *values = nrg_feature(model, variable, a);
      sums[a] = 0;
      for (int32_t bin = 0; bin < grid->num_bins[variable]; bin++) {
        sums[a] += values[bin] * of_bins[grid->first_bin[variable] + bin];
      }
    }
  }
}

typedef struct {
  const nrg_squares *squares;
  nrg_sample sample;
  bool squared;
  double scale; // makes the weights sum to one
  size_t first_row;
  double *sums;   // a lower triangle for each group
  float *scratch; // for each group: a block's rows, then a strip of products
} moments_job;

static size_t scratch_length(const nrg_squares *squares) {
  return (NRG_LANES + NRG_TILE) * squares->stride;
}

// Leaves the features in the block, and by rows, weighted, in `by_row`.
static void load_rows(const moments_job *job, const nrg_block *block,
                      size_t first, size_t count, float *by_row) {
  const nrg_squares *s = job->squares;
  const nrg_rows rows = nrg_window(job->sample.rows, first, count);
  for (int32_t variable = 0; variable < rows.num_variables; variable++) {
    nrg_load_features(s->engine, block, rows, variable);
  }
  for (size_t lane = 0; lane < count; lane++) {
    const float weight =
        (float)(job->sample.weights[first + lane] * job->scale);
    for (size_t a = 0; a < s->size; a++) {
      float *value = block->features + a * NRG_STRIDE + lane;
      *value *= job->squared ? *value : 1;
      by_row[lane * s->stride + a] = weight * *value;
    }
  }
}

static void add_block(const moments_job *job, size_t group, size_t first,
                      const nrg_block *block) {
  const nrg_squares *s = job->squares;
  const size_t count = nrg_min_size(NRG_LANES, job->sample.rows.count - first);
  float *by_row = job->scratch + group * scratch_length(s);
  float *strip = by_row + NRG_LANES * s->stride;
  double *sums = job->sums + group * s->length;
  load_rows(job, block, first, count, by_row);
  for (size_t top = 0; top < s->size; top += NRG_TILE) {
    const size_t height = nrg_min_size(NRG_TILE, s->size - top);
    s->engine->kernel->multiply(
        (nrg_matrix){strip, s->stride},
        (nrg_matrix){block->features + top * NRG_STRIDE, NRG_STRIDE},
        (nrg_matrix){by_row, s->stride}, height, count, top + NRG_TILE);
    for (size_t a = 0; a < height; a++) {
      for (size_t b = 0; b <= top + a; b++) {
        sums[(top + a) * s->stride + b] += strip[a * s->stride + b];
      }
    }
  }
}

static void moments_task(void *data, size_t group, int32_t thread) {
  const moments_job *job = data;
  for (size_t i = 0; i < BLOCKS_PER_TASK; i++) {
    const size_t first = job->first_row + (i * NUM_GROUPS + group) * NRG_LANES;
    if (first < job->sample.rows.count) {
      add_block(job, group, first,
                &job->squares->engine->scratch.blocks[thread]);
    }
  }
}

void nrg_find_moments(const nrg_squares *squares, nrg_sample sample,
                      bool squared, const nrg_moments *moments) {
  nrg_context *context = squares->engine->context;
  const nrg_model *model = squares->engine->model;
  moments_job job = {
      .squares = squares,
      .sample = sample,
      .squared = squared,
      .scale = 1 / nrg_sum(sample.weights, sample.rows.count),
      .sums = nrg_alloc(context, NUM_GROUPS * squares->length, sizeof(double)),
      .scratch = nrg_alloc(context, NUM_GROUPS * scratch_length(squares),
                           sizeof(float))};
  for (; job.first_row < sample.rows.count;
       job.first_row += (size_t)NUM_GROUPS * BLOCKS_PER_TASK * NRG_LANES) {
    nrg_parallel(context, NUM_GROUPS, moments_task, &job);
  }
  for (size_t a = 0; a < squares->size; a++) {
    for (size_t b = 0; b <= a; b++) {
      double sum = 0;
      for (size_t group = 0; group < NUM_GROUPS; group++) {
        sum += job.sums[group * squares->length + a * squares->stride + b];
      }
      moments->products[a * squares->stride + b] =
          moments->products[b * squares->stride + a] = (float)sum;
    }
  }
  nrg_sum_by_bin(&model->grid, sample.rows, sample.weights, moments->shares);
  for (int32_t bin = 0; bin < model->grid.first_bin[model->grid.num_variables];
       bin++) {
    moments->shares[bin] *= job.scale;
  }
  nrg_sum_features(model, moments->shares, moments->means);
  nrg_free(context, job.sums);
  nrg_free(context, job.scratch);
}
