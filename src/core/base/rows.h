// Tables of bins, stored variable by variable, and ways to resample them.
#ifndef NRG_ROWS_H
#define NRG_ROWS_H

#include "context.h"

// A view: it does not own its cells.
typedef struct {
  uint16_t *cells;
  size_t count;
  size_t stride; // cells from one variable to the next
  int32_t num_variables;
} nrg_rows;

typedef struct {
  nrg_rows rows;
  double *weights;
} nrg_sample;

static inline uint16_t *nrg_variable(nrg_rows rows, int32_t variable) {
  return rows.cells + (size_t)variable * rows.stride;
}

// Up to `count` rows, from row `first` on.
static inline nrg_rows nrg_window(nrg_rows rows, size_t first, size_t count) {
  rows.cells += first;
  rows.count = nrg_min_size(count, rows.count - first);
  return rows;
}

static inline nrg_rows nrg_one_variable(nrg_rows rows, int32_t variable) {
  rows.cells = nrg_variable(rows, variable);
  rows.num_variables = 1;
  return rows;
}

nrg_rows nrg_rows_new(nrg_context *context, size_t count,
                      int32_t num_variables);

// Sets row i of `to` to row picks[i] of `from`. The two must not overlap.
void nrg_gather(nrg_rows to, nrg_rows from, const uint32_t *picks);

// Copies the first to.count rows of `from`.
void nrg_copy_rows(nrg_rows to, nrg_rows from);

double nrg_sum(const double *values, size_t count);

// Systematic resampling: picks each index in proportion to its weight, to
// within one pick, in increasing order.
void nrg_resample(const double *weights, size_t count, uint64_t key,
                  uint32_t *picks, size_t num_picks);

void nrg_shuffle(uint32_t *values, size_t count, uint64_t key);

// Fills `to` with a shuffled systematic resample of `from`.
void nrg_draw_rows(nrg_context *context, nrg_rows to, nrg_sample from,
                   uint64_t key);

// With weights of one.
nrg_sample nrg_sample_new(nrg_context *context, size_t count,
                          int32_t num_variables);

// Kish's effective number of rows, as a share of their number.
double nrg_effective_share(const double *weights, size_t count);

// Multiplies weights of mean one by exp(scale * gains), and restores that mean.
// Returns the log of what it would have been.
double nrg_tilt(double *weights, const double *gains, double scale,
                size_t count);

// Resamples in place, so that every weight is their mean. `picks` and `spare`
// have room for a value for each row.
void nrg_even_out(nrg_sample sample, uint64_t key, uint32_t *picks,
                  uint16_t *spare);

#endif
