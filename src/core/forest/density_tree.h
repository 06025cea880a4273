// One tree of a density forest. Its leaves are uniform on the grid, and a
// leaf's value is the log of its density over the uniform, in energy units.
#ifndef NRG_DENSITY_TREE_H
#define NRG_DENSITY_TREE_H

#include "../base/rows.h"
#include "../growth/split.h"

// The value of a leaf with no data.
enum { NRG_EMPTY_LEAF = -INT32_MAX };

// Grows one tree. The caller's weights make the bootstrap sample.
nrg_tree nrg_density_tree(nrg_context *context, const nrg_grid *grid,
                          const nrg_growth *growth, nrg_sample data,
                          uint64_t key);

#endif
