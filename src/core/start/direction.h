// Directions in which to change the pair term. Each is a pair term itself.
#ifndef NRG_DIRECTION_H
#define NRG_DIRECTION_H

#include "moments.h"

// What every direction is worked out from.
typedef struct {
  const nrg_squares *squares;
  nrg_rows pool;
  nrg_moments data; // whose features have mean zero
  nrg_moments model;
  float *precision; // of the pool's features
  double *of_rows;  // working memory
  double *of_bins[2];
  double *covariances; // of a direction with each feature
} nrg_compass;

nrg_compass nrg_compass_new(const nrg_squares *squares, nrg_rows pool,
                            float *precision);

nrg_pair nrg_pair_new(const nrg_squares *squares, bool has_weights);

// Its weights hold a quadratic form in the centred features. Moves the parts
// within a variable, and the centring, into own energies.
void nrg_unfold(const nrg_compass *compass, const nrg_pair *direction);

// Towards the data's share of each bin, smoothed between walls.
void nrg_aim_at_shares(const nrg_compass *compass, const nrg_pair *direction);

// Newton's step for the features' means.
void nrg_aim_at_means(const nrg_compass *compass, const nrg_pair *direction);

void nrg_pool_energies(const nrg_compass *compass, const nrg_pair *direction,
                       double *energies);

// Finds the pool's energies, after adding the linear term that leaves the
// features' means where they are.
void nrg_keep_means(const nrg_compass *compass, const nrg_pair *direction,
                    double *energies);

// Its mean energy over the data.
double nrg_data_energy(const nrg_compass *compass, const nrg_pair *direction);

#endif
