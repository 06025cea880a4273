// Newton's step for the pair term's weights, as if the features were Gaussian.
#ifndef NRG_NEWTON_H
#define NRG_NEWTON_H

#include "square.h"

// Solves C X C + D * X = G for X, where * is by element.
typedef struct {
  const nrg_squares *squares;
  float *covariance; // C
  float *precision;  // near its inverse
  float *damping;    // D
  float *gradient;   // G
  float *work[4];
} nrg_newton;

nrg_newton nrg_newton_new(const nrg_squares *squares);

void nrg_newton_solve(const nrg_newton *newton, float *solution);

#endif
