#include "choose.h"

#include <string.h>

#include "../base/rng.h"

// A node with more than this share of the data may be cut blindly.
static const double blind_share = 0.05;

// The bins of a variable that a node's ancestors allow: an interval of an
// ordered one, and the set `inside` of an unordered one.
static nrg_interval node_bins(const nrg_grower *grower, int32_t node,
                              int32_t variable, uint8_t *inside) {
  const int32_t num_bins = grower->grid->num_bins[variable];
  nrg_interval span = {0, num_bins};
  memset(inside, 0xFF, nrg_set_bytes(num_bins));
  for (; node > 0; node = grower->nodes[node].parent) {
    const nrg_split *split = &grower->nodes[grower->nodes[node].parent].split;
    const bool is_left = node % 2 == 1;
    if (split->variable != variable) {
      continue;
    }
    if (split->set == NULL) {
      nrg_narrow(&span, split->cut, is_left);
      continue;
    }
    for (size_t byte = 0; byte < nrg_set_bytes(num_bins); byte++) {
      inside[byte] &= is_left ? split->set[byte] : (uint8_t)~split->set[byte];
    }
  }
  return span;
}

static size_t cells_with_mass(const nrg_grower *grower,
                              const nrg_tally *tallies, int32_t num_bins,
                              nrg_cell *cells) {
  const double per_data = grower->partition.rows_per_unit[NRG_DATA];
  const double per_model = grower->partition.rows_per_unit[NRG_MODEL];
  size_t count = 0;
  for (int32_t bin = 0; bin < num_bins; bin++) {
    cells[count].bin = bin;
    count += (tallies[bin].side[NRG_DATA] | tallies[bin].side[NRG_MODEL]) != 0;
  }
  for (size_t i = 0; i < count; i++) {
    const int64_t *sides = tallies[cells[i].bin].side;
    cells[i].mass = (nrg_mass){(double)sides[NRG_DATA] * per_data,
                               (double)sides[NRG_MODEL] * per_model};
  }
  return count;
}

// For a density forest: every bin of the node, each with a share of its volume.
static size_t cells_with_volume(const nrg_grower *grower, int32_t node,
                                int32_t variable, const nrg_tally *tallies,
                                nrg_cell *cells) {
  uint8_t inside[NRG_MAX_BINS / 8];
  const nrg_interval span = node_bins(grower, node, variable, inside);
  size_t count = 0;
  for (int32_t bin = span.low; bin < span.high; bin++) {
    cells[count].bin = bin;
    count += nrg_in_set(inside, bin);
  }
  for (size_t i = 0; i < count; i++) {
    cells[i].mass = (nrg_mass){(double)tallies[cells[i].bin].side[NRG_DATA] *
                                   grower->partition.rows_per_unit[NRG_DATA],
                               grower->nodes[node].mass.q / (double)count};
  }
  return count;
}

static bool may_cut_blindly(const nrg_grower *grower, int32_t node) {
  const nrg_growth *growth = &grower->growth;
  return growth->criterion == NRG_RANDOM ||
         (node == 0 && growth->root_variable >= 0) ||
         (growth->blind_gain > 0 &&
          grower->nodes[node].mass.p >
              blind_share * grower->partition.num_rows);
}

bool nrg_is_idle(const nrg_grower *grower, int32_t variable) {
  return grower->growth.idle_share > 0 &&
         nrg_uniform(nrg_key(grower->nodes[0].key, NRG_IDLE_KEY),
                     (uint64_t)variable) < grower->growth.idle_share;
}

// The node's own random variable is always considered, so there is at least
// one.
static bool considers(const nrg_grower *grower, int32_t node,
                      int32_t variable) {
  const uint64_t key = grower->nodes[node].key;
  return grower->growth.column_share >= 1 ||
         nrg_uniform(nrg_key(key, NRG_SUBSET_KEY), (uint64_t)variable) <
             grower->growth.column_share ||
         nrg_index(key, NRG_VARIABLE_KEY,
                   (size_t)grower->grid->num_variables) == (size_t)variable;
}

bool nrg_needs_tallies(const nrg_grower *grower, int32_t node,
                       int32_t variable) {
  return considers(grower, node, variable) || may_cut_blindly(grower, node);
}

void nrg_scan(const nrg_grower *grower, int32_t node, const nrg_tally *tallies,
              nrg_split *found, nrg_cell *scratch) {
  const nrg_growth *growth = &grower->growth;
  const int32_t variable = found->variable;
  const bool is_random = growth->criterion == NRG_RANDOM;
  const bool wants_best = !is_random && considers(grower, node, variable);
  const bool wants_blind = may_cut_blindly(grower, node);
  found[NRG_BEST].gain = found[NRG_BLIND].gain = 0;
  if (!wants_best && !wants_blind) {
    return;
  }
  nrg_cells cells = {.cells = scratch,
                     .total = grower->nodes[node].mass,
                     .num_bins = grower->grid->num_bins[variable],
                     .ordered = grower->grid->ordered[variable]};
  cells.count =
      growth->criterion == NRG_NEWTON
          ? cells_with_mass(grower, tallies, cells.num_bins, cells.cells)
          : cells_with_volume(grower, node, variable, tallies, cells.cells);
  if (!cells.ordered && !is_random) {
    nrg_sort_levels(growth, &cells);
  }
  if (wants_best) {
    nrg_best_split(growth, &cells, &found[NRG_BEST]);
  }
  if (wants_blind) {
    const double share =
        is_random
            ? 0.5
            : 0.25 + 0.5 * nrg_uniform(grower->nodes[node].key, NRG_SHARE_KEY);
    nrg_blind_split(growth, &cells, share, &found[NRG_BLIND]);
  }
}

// The first variable that can be cut blindly, from a random one on.
static const nrg_split *pick_blind(const nrg_grower *grower, int32_t node,
                                   const nrg_split *candidates) {
  const size_t num_variables = (size_t)grower->grid->num_variables;
  const size_t first =
      node == 0 && grower->growth.root_variable >= 0
          ? (size_t)grower->growth.root_variable
          : nrg_index(grower->nodes[node].key, NRG_VARIABLE_KEY, num_variables);
  for (size_t i = 0; i < num_variables; i++) {
    const nrg_split *split =
        &candidates[(first + i) % num_variables * NRG_NUM_KINDS + NRG_BLIND];
    if (split->gain > 0) {
      return split;
    }
  }
  return NULL;
}

nrg_split nrg_choose_split(const nrg_grower *grower, int32_t node,
                           const nrg_split *candidates) {
  const nrg_growth *growth = &grower->growth;
  const nrg_split *best = &candidates[NRG_BEST];
  for (size_t variable = 1; variable < (size_t)grower->grid->num_variables;
       variable++) {
    const nrg_split *split = &candidates[variable * NRG_NUM_KINDS + NRG_BEST];
    best = split->gain > best->gain ? split : best;
  }
  // Random trees halve their fullest leaf next.
  const double blind_gain = growth->criterion == NRG_RANDOM
                                ? grower->nodes[node].mass.p
                                : growth->blind_gain;
  const bool forced = node == 0 && growth->root_variable >= 0;
  const nrg_split *blind = forced || best->gain < blind_gain
                               ? pick_blind(grower, node, candidates)
                               : NULL;
  if (blind == NULL) {
    return *best;
  }
  nrg_split split = *blind;
  split.gain = forced ? 1 : blind_gain;
  return split;
}
