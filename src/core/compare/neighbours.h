// Distances to several nearest neighbours, for the outlier score.
#ifndef NRG_NEIGHBOURS_H
#define NRG_NEIGHBOURS_H

#include "nearest.h"

// Each probe's mean Euclidean distance to the `num_nearest` targets that are
// nearest to it. There are at least that many.
void nrg_mean_distances(nrg_context *context, nrg_points probes,
                        nrg_points targets, size_t num_nearest,
                        double *distances);

#endif
