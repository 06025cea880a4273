// What the pair term can match of a sample.
#ifndef NRG_MOMENTS_H
#define NRG_MOMENTS_H

#include "square.h"

typedef struct {
  double *shares;  // of each bin
  double *means;   // of each feature
  float *products; // the mean of each product of two features, not centred
} nrg_moments;

nrg_moments nrg_moments_new(const nrg_squares *squares);

// With `squared`, the products are of the features' squares.
void nrg_find_moments(const nrg_squares *squares, nrg_sample sample,
                      bool squared, const nrg_moments *moments);

// Each bin's sum of `values`, which has one for each row.
void nrg_sum_by_bin(const nrg_grid *grid, nrg_rows rows, const double *values,
                    double *sums);

// For each feature, its sum over bins, weighted by `of_bins`.
void nrg_sum_features(const nrg_model *model, const double *of_bins,
                      double *sums);

#endif
