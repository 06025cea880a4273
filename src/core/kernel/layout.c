#include "layout.h"

#include <string.h>

uint32_t *nrg_place_variables(nrg_context *context, const nrg_grid *grid) {
  uint32_t *first_mask =
      nrg_alloc(context, (size_t)grid->num_variables + 1, sizeof(uint32_t));
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    const int32_t num_bins = grid->num_bins[variable];
    const size_t count = grid->ordered[variable]
                             ? (size_t)num_bins
                             : NRG_SUBSETS * nrg_set_bytes(num_bins);
    first_mask[variable + 1] = first_mask[variable] + (uint32_t)count;
  }
  return first_mask;
}

// One prediction pays for all of this, so these loops avoid branching on the
// kind of node, which cannot be predicted.
static void list_nodes(const nrg_tree *tree, const nrg_layout *layout) {
  size_t num_splits = 0;
  for (size_t node = 0; node < (size_t)tree->num_nodes; node++) {
    layout->splits[num_splits] = layout->leaves[node - num_splits] =
        (uint32_t)node;
    num_splits += tree->variable[node] != NRG_LEAF;
  }
}

// Also lists the splits by a set, and returns their number.
static size_t test_thresholds(const nrg_grid *grid, const uint32_t *first_mask,
                              const nrg_tree *tree, const nrg_layout *layout,
                              uint32_t *by_set) {
  size_t count = 0;
  for (size_t k = 0; k < layout->num_splits; k++) {
    const int32_t variable = tree->variable[layout->splits[k]];
    layout->tests[k] =
        first_mask[variable] + (uint32_t)tree->value[layout->splits[k]];
    by_set[count] = (uint32_t)k;
    count += !grid->ordered[variable];
  }
  return count;
}

// A set within one table is already a mask, and needs no terms.
static size_t count_terms(int32_t num_bins) {
  return num_bins > 8 ? nrg_set_bytes(num_bins) : 0;
}

static void write_terms(nrg_term *terms, size_t count, const uint8_t *set,
                        uint32_t first_mask, uint32_t test) {
  for (size_t byte = 0; byte < count; byte++) {
    terms[byte] = (nrg_term){.test = test,
                             .subset = first_mask +
                                       (uint32_t)byte * NRG_SUBSETS + set[byte],
                             .continues = byte == 0 ? 0 : -1};
  }
}

nrg_layout nrg_lay_out(nrg_context *context, const nrg_grid *grid,
                       const uint32_t *first_mask, const nrg_tree *tree,
                       size_t *num_masks) {
  const size_t num_variables = (size_t)grid->num_variables;
  const size_t room = (size_t)tree->num_nodes / 2 + 1;
  uint32_t *lists = nrg_alloc(context, 3 * room, sizeof(uint32_t));
  nrg_layout layout = {
      .num_splits = room - 1,
      .splits = lists,
      .leaves = lists + room,
      .tests = lists + 2 * room,
      .first_term = nrg_alloc(context, num_variables + 1, sizeof(size_t))};
  uint32_t *by_set = nrg_alloc(context, room, sizeof(uint32_t));
  list_nodes(tree, &layout);
  const size_t num_sets =
      test_thresholds(grid, first_mask, tree, &layout, by_set);
  for (size_t i = 0; i < num_sets; i++) {
    const int32_t variable = tree->variable[layout.splits[by_set[i]]];
    layout.first_term[variable] += count_terms(grid->num_bins[variable]);
  }
  // Each variable's terms are written from its end back to its start.
  for (size_t variable = 0; variable < num_variables; variable++) {
    layout.first_term[variable + 1] += layout.first_term[variable];
  }
  layout.terms =
      nrg_alloc(context, layout.first_term[num_variables], sizeof(nrg_term));
  for (size_t i = 0; i < num_sets; i++) {
    const uint32_t node = layout.splits[by_set[i]];
    const int32_t variable = tree->variable[node];
    const uint8_t *set = tree->sets + tree->value[node];
    const size_t count = count_terms(grid->num_bins[variable]);
    const uint32_t test =
        count > 0 ? (uint32_t)*num_masks : first_mask[variable] + set[0];
    *num_masks += count > 0;
    layout.tests[by_set[i]] = test;
    layout.first_term[variable] -= count;
    write_terms(layout.terms + layout.first_term[variable], count, set,
                first_mask[variable], test);
  }
  nrg_free(context, by_set);
  return layout;
}
