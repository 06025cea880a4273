#include "grid_tree.h"

#include <math.h>

// The cells that a node holds along each axis.
typedef struct {
  nrg_interval cells[NRG_MAX_AXES];
} box;

static size_t longest_axis(const box *b, size_t num_axes) {
  size_t longest = 0;
  for (size_t k = 1; k < num_axes; k++) {
    if (nrg_interval_size(b->cells[k]) > nrg_interval_size(b->cells[longest])) {
      longest = k;
    }
  }
  return longest;
}

static int32_t leaf_energy(const box *b, const nrg_axis *axes, size_t num_axes,
                           const double *energies) {
  size_t index = 0;
  for (size_t k = num_axes; k-- > 0;) {
    index = index * (size_t)axes[k].size + (size_t)b->cells[k].low;
  }
  return (int32_t)lround(energies[index] * NRG_UNITS_PER_NAT);
}

// Sends the cells before `middle` left, and returns the node's value.
static int32_t write_split(const nrg_grid *grid, const nrg_axis *axis,
                           int32_t middle, uint8_t *sets, size_t *num_bytes) {
  const int32_t num_bins = grid->num_bins[axis->variable];
  const bool ordered = grid->ordered[axis->variable];
  int32_t value = ordered ? 0 : (int32_t)*num_bytes;
  for (int32_t bin = 0; bin < num_bins; bin++) {
    if (axis->cell[bin] >= middle) {
      continue;
    }
    if (ordered) {
      value = bin;
    } else {
      sets[value + bin / 8] |= 1U << bin % 8;
    }
  }
  *num_bytes += ordered ? 0 : nrg_set_bytes(num_bins);
  return value;
}

nrg_tree nrg_grid_tree(nrg_context *context, const nrg_grid *grid,
                       const nrg_axis *axes, size_t num_axes,
                       const double *energies) {
  box whole = {{{0}}};
  size_t num_leaves = 1;
  for (size_t k = 0; k < num_axes; k++) {
    whole.cells[k].high = axes[k].size;
    num_leaves *= (size_t)axes[k].size;
  }
  box *boxes = nrg_alloc(context, 2 * num_leaves, sizeof(box));
  int32_t *variable = nrg_alloc(context, 2 * num_leaves, sizeof(int32_t));
  int32_t *value = nrg_alloc(context, 2 * num_leaves, sizeof(int32_t));
  uint8_t *sets = nrg_alloc(context, num_leaves, nrg_set_bytes(grid->max_bins));
  nrg_tree tree = {
      .num_nodes = 1, .variable = variable, .value = value, .sets = sets};
  boxes[0] = whole;
  for (int32_t node = 0; node < tree.num_nodes; node++) {
    const size_t k = longest_axis(&boxes[node], num_axes);
    const nrg_interval cells = boxes[node].cells[k];
    if (nrg_interval_size(cells) == 1) {
      variable[node] = NRG_LEAF;
      value[node] = leaf_energy(&boxes[node], axes, num_axes, energies);
      continue;
    }
    const int32_t middle = (cells.low + cells.high) / 2;
    box *children = boxes + tree.num_nodes;
    children[0] = children[1] = boxes[node];
    children[0].cells[k].high = children[1].cells[k].low = middle;
    tree.num_nodes += 2;
    variable[node] = axes[k].variable;
    value[node] =
        write_split(grid, &axes[k], middle, sets, &tree.num_set_bytes);
  }
  return tree;
}
