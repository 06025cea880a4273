// A learner's inputs: bins for its trees, and a design for its ridge fit.
#ifndef NRG_INPUTS_H
#define NRG_INPUTS_H

#include "../base/rows.h"

// Bin 0 is for NA. A factor's bin 1 is for a level that training lacked.
typedef struct {
  bool is_factor;
  int32_t num_bins;
  int32_t num_slopes; // a number's second one is for NA
  const double *cuts; // of a number; two fewer than its bins
  double ends[2];     // beyond which a slope is not followed
  double centre;
} nrg_input;

// An input fills at most one column of a row's design.
typedef struct {
  size_t place;
  double value;
} nrg_slope_cell;

uint16_t nrg_bin_of(const nrg_input *input, double x);

// The input's slopes start at `first`. `x` matters only for a number.
static inline nrg_slope_cell
nrg_slope_cell_of(const nrg_input *input, size_t first, int32_t bin, double x) {
  const int32_t slope = input->is_factor ? bin - 2 : bin == 0;
  if (slope < 0 || slope >= input->num_slopes) {
    return (nrg_slope_cell){0, 0};
  }
  const double inside = x < input->ends[0]   ? input->ends[0]
                        : x > input->ends[1] ? input->ends[1]
                                             : x;
  return (nrg_slope_cell){first + (size_t)slope, input->is_factor || bin == 0
                                                     ? 1
                                                     : inside - input->centre};
}

// Some rows of all the inputs.
typedef struct {
  size_t count;
  const nrg_input *inputs;
  const double **numbers; // of each input that is one
  nrg_rows rows;          // their bins
  size_t width;           // of the design, whose first column is of ones
} nrg_inputs;

#endif
