#include "model.h"

#include <stdlib.h>

void nrg_expect_sound(nrg_context *context, bool sound) {
  if (!sound) {
    context->fail(NRG_DAMAGED_MODEL,
                  "The model is damaged: its trees and bins do not agree.");
  }
}

void nrg_grid_prepare(nrg_context *context, nrg_grid *grid,
                      size_t base_length) {
  nrg_expect_sound(context, grid->num_variables >= 1 &&
                                grid->num_variables <= NRG_MAX_VARIABLES);
  grid->first_bin =
      nrg_alloc(context, (size_t)grid->num_variables + 1, sizeof(int32_t));
  grid->max_bins = 1;
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    const int32_t num_bins = grid->num_bins[variable];
    nrg_expect_sound(context, num_bins >= 1 && num_bins <= NRG_MAX_BINS);
    grid->first_bin[variable + 1] = grid->first_bin[variable] + num_bins;
    grid->max_bins = num_bins > grid->max_bins ? num_bins : grid->max_bins;
  }
  nrg_expect_sound(context,
                   (size_t)grid->first_bin[grid->num_variables] == base_length);
  for (size_t bin = 0; bin < base_length; bin++) {
    nrg_expect_sound(context, grid->base[bin] <= 0 &&
                                  grid->base[bin] >= -NRG_MAX_ENERGY);
  }
}

// A set has no bits past its variable's last bin.
static bool set_is_sound(const nrg_tree *tree, int32_t start,
                         int32_t num_bins) {
  const size_t end = (size_t)start + nrg_set_bytes(num_bins);
  return end <= tree->num_set_bytes &&
         tree->sets[end - 1] >> ((num_bins - 1) % 8) <= 1;
}

static bool split_is_sound(const nrg_grid *grid, const nrg_tree *tree,
                           int32_t node) {
  const int32_t variable = tree->variable[node];
  const int32_t value = tree->value[node];
  if (variable < 0 || variable >= grid->num_variables || value < 0) {
    return false;
  }
  const int32_t num_bins = grid->num_bins[variable];
  return grid->ordered[variable] ? value < num_bins - 1
                                 : set_is_sound(tree, value, num_bins);
}

void nrg_tree_check(nrg_context *context, const nrg_grid *grid,
                    const nrg_tree *tree) {
  nrg_expect_sound(context, tree->num_nodes < 2 * NRG_MAX_LEAVES);
  int32_t num_splits = 0;
  bool sound = true;
  for (int32_t node = 0; sound && node < tree->num_nodes; node++) {
    if (tree->variable[node] != NRG_LEAF) {
      sound = node <= 2 * num_splits && split_is_sound(grid, tree, node);
      num_splits++;
    }
  }
  sound &= tree->num_nodes == 2 * num_splits + 1;
  nrg_expect_sound(context, sound);
}

int64_t nrg_tree_reach(const nrg_tree *tree) {
  int64_t reach = 0;
  for (int32_t node = 0; node < tree->num_nodes; node++) {
    const int64_t size =
        llabs(tree->value[node]) * (tree->variable[node] == NRG_LEAF);
    reach = size > reach ? size : reach;
  }
  return reach;
}
