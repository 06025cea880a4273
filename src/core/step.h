// The values of a grown tree's leaves: Newton's step, scaled by a line search.
#ifndef NRG_STEP_H
#define NRG_STEP_H

#include "grow.h"

typedef struct {
  double data_mean; // of the tree's energy, in nats
  double spread;    // its standard deviation under the model sample
} nrg_step_summary;

nrg_step_summary nrg_set_leaves(const nrg_grown *grown, double leaf_prior,
                                double shrinkage);

#endif
