// A tree with a leaf for each cell of a coarse grid over a few variables.
#ifndef NRG_GRID_TREE_H
#define NRG_GRID_TREE_H

#include "../base/model.h"

enum { NRG_MAX_AXES = 3 };

typedef struct {
  int32_t variable;
  int32_t size;        // its number of cells
  const int32_t *cell; // of each bin; rising, if the variable is ordered
} nrg_axis;

// `energies` has the nats of each cell, with the first axis varying fastest.
nrg_tree nrg_grid_tree(nrg_context *context, const nrg_grid *grid,
                       const nrg_axis *axes, size_t num_axes,
                       const double *energies);

#endif
