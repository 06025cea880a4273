// Nearest neighbours, for the copying index.
#ifndef NRG_NEAREST_H
#define NRG_NEAREST_H

#include "../base/context.h"

// Points are stored one after another, each with `num_columns` coordinates.
typedef struct {
  const double *coordinates;
  size_t count;
  size_t num_columns;
} nrg_points;

enum { NRG_ABREAST = 16 };

// The points as floats, in blocks of NRG_ABREAST that are stored column after
// column, so that a probe is measured against a whole block at once.
float *nrg_abreast(nrg_context *context, nrg_points points);

// Each probe's distance to its nearest target. A column adds its absolute
// difference, or 1 if that is less, so whole numbers can stand for levels.
// A probe passes over the target whose number, from 1, it has in `selves`.
void nrg_nearest(nrg_context *context, nrg_points probes, nrg_points targets,
                 const double *selves, double *distances);

#endif
