// The prior on the pair term's weights, which the data chooses.
//
// A weight's variance is a floor, shared by its class, plus a multiple of its
// own square, plus more by the odds that it is real. So noise is shrunk hard,
// and a clear relation hardly at all, however many unrelated columns there are.
// Factors common to many features are made of many small weights, and are not
// shrunk.
#ifndef NRG_PRIOR_H
#define NRG_PRIOR_H

#include "square.h"

enum { NRG_NUM_CLASSES = 3, NRG_MAX_FACTORS = 8 };

typedef struct {
  const nrg_squares *squares;
  const int32_t *is_spline; // of each feature; a class is how many of two are
  int32_t *variables;       // of each feature
  const float *covariance;
  const float *fourth;
  double num_rows;
  double stiffening; // divides the variance of all but clear relations
  double ridge;      // the least stiffness of any weight
  double own_share;
  double floors[NRG_NUM_CLASSES];
  double num_determined; // weights that the data, not the prior, decides
  int32_t num_updates;
  float *unshrunk; // each weight's estimate with no prior
  float *factors;
  size_t num_factors;
  float *beyond;    // the correlations that the factors leave
  float *detours;   // how far each two features are tied through others
  float *stiffness; // the penalty's curvature in each weight, for a row
  float *pull;      // its slope
} nrg_prior;

// `covariance` is the data's, and `fourth` its mean products of squares.
nrg_prior nrg_prior_new(const nrg_squares *squares, const int32_t *is_spline,
                        const float *covariance, const float *fourth,
                        double num_rows, double ridge);

// Adapts to the weights that the fit `aims` at, and finds the pull on the
// present `weights`. `precision` is the inverse of the features' covariance.
void nrg_prior_update(nrg_prior *prior, const float *aims, const float *weights,
                      const float *precision);

#endif
