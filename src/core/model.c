#include "model.h"

#include <stdlib.h>

void nrg_expect_sound(nrg_context *context, bool sound) {
  if (!sound) {
    context->fail("The model is damaged: its trees and bins do not agree.");
  }
}

void nrg_grid_prepare(nrg_context *context, nrg_grid *grid,
                      size_t base_length) {
  nrg_expect_sound(context, grid->num_columns >= 1 &&
                                grid->num_columns <= NRG_MAX_COLUMNS);
  grid->first_bin =
      nrg_alloc(context, (size_t)grid->num_columns + 1, sizeof(int32_t));
  grid->max_bins = 1;
  for (int32_t column = 0; column < grid->num_columns; column++) {
    const int32_t num_bins = grid->num_bins[column];
    nrg_expect_sound(context, num_bins >= 1 && num_bins <= NRG_MAX_BINS);
    grid->first_bin[column + 1] = grid->first_bin[column] + num_bins;
    grid->max_bins = num_bins > grid->max_bins ? num_bins : grid->max_bins;
  }
  nrg_expect_sound(context,
                   (size_t)grid->first_bin[grid->num_columns] == base_length);
  for (size_t bin = 0; bin < base_length; bin++) {
    nrg_expect_sound(context, grid->base[bin] <= 0 &&
                                  grid->base[bin] >= -NRG_MAX_ENERGY);
  }
}

static bool split_is_sound(const nrg_grid *grid, const nrg_tree *tree,
                           int32_t node) {
  const int32_t column = tree->column[node];
  const int32_t value = tree->value[node];
  if (column < 0 || column >= grid->num_columns || value < 0) {
    return false;
  }
  if (grid->ordered[column]) {
    return value < grid->num_bins[column] - 1;
  }
  return (size_t)value + nrg_set_bytes(grid->num_bins[column]) <=
         tree->num_set_bytes;
}

void nrg_tree_check(nrg_context *context, const nrg_grid *grid,
                    const nrg_tree *tree) {
  bool sound = tree->num_nodes < 2 * NRG_MAX_LEAVES;
  int32_t num_reached = 1;
  for (int32_t node = 0; sound && node < tree->num_nodes; node++) {
    sound = node < num_reached;
    if (tree->column[node] != NRG_LEAF) {
      sound = sound && split_is_sound(grid, tree, node);
      num_reached += 2;
    }
  }
  nrg_expect_sound(context, sound && num_reached == tree->num_nodes);
}

int64_t nrg_tree_reach(const nrg_tree *tree) {
  int64_t reach = 0;
  for (int32_t node = 0; node < tree->num_nodes; node++) {
    const int64_t size =
        llabs(tree->value[node]) * (tree->column[node] == NRG_LEAF);
    reach = size > reach ? size : reach;
  }
  return reach;
}
