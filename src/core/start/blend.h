// The best blend of a few directions in which the energy could change, judged
// by reweighting a pool of the model's samples.
#ifndef NRG_BLEND_H
#define NRG_BLEND_H

#include "../base/rows.h"

enum { NRG_NUM_DIRECTIONS = 5 };

// The gain of a blend `a` is a . slopes - a' penalty a / 2, less the log of the
// pool's mean of exp(a . energies).
typedef struct {
  size_t count;                         // of the pool's rows, weighted equally
  double *energies[NRG_NUM_DIRECTIONS]; // of each row
  size_t num_extremes;                  // training rows that the pool may lack
  double *extremes[NRG_NUM_DIRECTIONS]; // their energies
  double slopes[NRG_NUM_DIRECTIONS];
  double pool_means[NRG_NUM_DIRECTIONS]; // of the energies
  double penalty[NRG_NUM_DIRECTIONS][NRG_NUM_DIRECTIONS];
  bool has_stalled;   // then the first direction waits for the others to go
  bool has_rare_pair; // then the first direction is never taken backwards
  double *weights;    // what the last blend tried makes of the pool's
} nrg_blender;

double nrg_try_blend(const nrg_blender *blender, const double *blend);

// False if it had to stop short, to keep the pool's weights even enough.
bool nrg_best_blend(const nrg_blender *blender, double *blend);

#endif
