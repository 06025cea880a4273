#include "density_tree.h"

#include <math.h>

#include "../growth/grow.h"

nrg_tree nrg_density_tree(nrg_context *context, const nrg_grid *grid,
                          const nrg_growth *growth, nrg_sample data,
                          uint64_t key) {
  nrg_grower *grower =
      nrg_grower_new(context, grid, growth, data.rows.count, 0);
  const nrg_sample no_model = {.rows = nrg_window(data.rows, 0, 0)};
  const nrg_grown grown = nrg_grow(grower, data, no_model, key);
  for (int32_t node = 0; node < grown.tree.num_nodes; node++) {
    const nrg_mass leaf = grown.masses[node];
    if (grown.tree.variable[node] == NRG_LEAF) {
      grown.value[node] =
          leaf.p < 1e-6
              ? NRG_EMPTY_LEAF
              : (int32_t)lround(log(leaf.p / leaf.q) * NRG_UNITS_PER_NAT);
    }
  }
  return grown.tree;
}
