// The values of a grown tree's leaves: Newton's step, scaled by a line search.
#ifndef NRG_STEP_H
#define NRG_STEP_H

#include "../growth/grow.h"

// Returns the tree's mean energy over the data, in nats.
double nrg_set_leaves(const nrg_grown *grown, double leaf_prior,
                      double shrinkage);

#endif
