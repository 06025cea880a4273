// Sharp trees, which take overwhelming evidence at its full strength.
//
// Variables are ordered by their number of bins. Each gets a tree that turns
// its base into its distribution given the earlier ones, so the product of the
// base and these trees is normalised, and can be drawn from exactly.
#ifndef NRG_SHARP_H
#define NRG_SHARP_H

#include "../base/model.h"
#include "../base/rows.h"

// Grows them in a model with no trees and room for one for each variable.
// `children` has that room too.
void nrg_grow_sharp(nrg_context *context, nrg_model *model, int32_t *children,
                    nrg_sample data);

#endif
