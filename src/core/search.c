#include "search.h"

#include <string.h>

#include "rng.h"

enum { BEST, BLIND, NUM_KINDS };
enum { LEFT_KEY, RIGHT_KEY, COLUMN_KEY, SHARE_KEY, SUBSET_KEY };

// A node with more than this share of the data may be cut blindly.
static const double blind_share = 0.05;

// Two siblings, or the root alone. The larger's tallies are the parent's less
// the smaller's, where the parent kept its own.
typedef struct {
  int32_t smaller;
  int32_t larger; // -1 for the root
  nrg_tally *inherited;
} family;

struct nrg_search {
  const int32_t *wave;
  family *families;
  size_t num_families;
  nrg_split *candidates; // by family, sibling, column and kind
  size_t set_bytes;      // of the widest unordered column
  uint8_t *node_sets;
  nrg_tally **idle; // tallies that no node holds
  size_t num_idle;
  size_t min_rows_to_keep;
  nrg_tally *thread_tallies;
  nrg_cell *thread_cells;
};

static void allocate_candidates(nrg_grower *grower) {
  const nrg_grid *grid = grower->grid;
  nrg_search *search = grower->search;
  const size_t count =
      (size_t)grower->max_wave * 2 * (size_t)grid->num_columns * NUM_KINDS;
  search->candidates = nrg_alloc(grower->context, count, sizeof(nrg_split));
  for (size_t i = 0; i < count; i++) {
    const int32_t column = (int32_t)(i / NUM_KINDS % (size_t)grid->num_columns);
    search->candidates[i].column = column;
    if (!grid->ordered[column]) {
      const size_t set_bytes = nrg_set_bytes(grid->num_bins[column]);
      search->candidates[i].set = nrg_alloc(grower->context, set_bytes, 1);
      search->set_bytes = nrg_max_size(search->set_bytes, set_bytes);
    }
  }
}

nrg_grower *nrg_grower_new(nrg_context *context, const nrg_grid *grid,
                           const nrg_rule *rule, size_t max_data_rows,
                           size_t max_model_rows) {
  const size_t max_nodes = 4 * (size_t)rule->max_leaves;
  const size_t per_thread =
      (size_t)context->num_threads * (size_t)grid->max_bins;
  nrg_grower *grower = nrg_alloc(context, 1, sizeof(nrg_grower));
  nrg_search *search = nrg_alloc(context, 1, sizeof(nrg_search));
  *grower =
      (nrg_grower){.context = context,
                   .grid = grid,
                   .rule = *rule,
                   .partition = nrg_partition_new(context, max_data_rows,
                                                  max_model_rows, max_nodes),
                   .nodes = nrg_alloc(context, max_nodes, sizeof(nrg_node)),
                   .max_nodes = (int32_t)max_nodes,
                   .max_wave = 32,
                   .search = search};
  allocate_candidates(grower);
  search->families =
      nrg_alloc(context, (size_t)grower->max_wave, sizeof(family));
  search->node_sets = nrg_alloc(context, max_nodes, search->set_bytes);
  search->idle = nrg_alloc(context, max_nodes, sizeof(nrg_tally *));
  // Kept tallies then take no more memory than twice the rows do.
  search->min_rows_to_keep =
      4 * (size_t)(grid->first_bin[grid->num_columns] / grid->num_columns);
  search->thread_tallies = nrg_alloc(context, per_thread, sizeof(nrg_tally));
  search->thread_cells = nrg_alloc(context, per_thread, sizeof(nrg_cell));
  return grower;
}

// Sets `inside` to the bins of a column that a node's ancestors allow.
static void node_bins(const nrg_grower *grower, int32_t node, int32_t column,
                      uint8_t *inside) {
  const int32_t num_bins = grower->grid->num_bins[column];
  memset(inside, 0xFF, nrg_set_bytes(num_bins));
  for (; node > 0; node = grower->nodes[node].parent) {
    const nrg_split *split = &grower->nodes[grower->nodes[node].parent].split;
    const bool is_left = node % 2 == 1;
    for (int32_t byte = 0; split->column == column && byte * 8 < num_bins;
         byte++) {
      const int32_t ahead = split->cut + 1 - byte * 8;
      const uint32_t below_cut =
          ahead <= 0 ? 0 : (1U << (ahead < 8 ? ahead : 8)) - 1;
      const uint32_t left = split->set != NULL ? split->set[byte] : below_cut;
      inside[byte] &= (uint8_t)(is_left ? left : ~left);
    }
  }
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
                                int32_t column, const nrg_tally *tallies,
                                nrg_cell *cells) {
  uint8_t inside[NRG_MAX_BINS / 8];
  node_bins(grower, node, column, inside);
  size_t count = 0;
  for (int32_t bin = 0; bin < grower->grid->num_bins[column]; bin++) {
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
  const nrg_rule *rule = &grower->rule;
  return rule->criterion == NRG_RANDOM ||
         (node == 0 && rule->root_column >= 0) ||
         (rule->blind_gain > 0 && grower->nodes[node].mass.p >
                                      blind_share * grower->partition.num_rows);
}

// The node's own random column is always considered, so there is at least one.
static bool considers(const nrg_grower *grower, int32_t node, int32_t column) {
  const uint64_t key = grower->nodes[node].key;
  return grower->rule.column_share >= 1 ||
         nrg_uniform(nrg_key(key, SUBSET_KEY), (uint64_t)column) <
             grower->rule.column_share ||
         nrg_index(key, COLUMN_KEY, (size_t)grower->grid->num_columns) ==
             (size_t)column;
}

static void scan(const nrg_grower *grower, int32_t node,
                 const nrg_tally *tallies, nrg_split *found, int32_t thread) {
  const nrg_rule *rule = &grower->rule;
  const int32_t column = found->column;
  const bool is_random = rule->criterion == NRG_RANDOM;
  const bool wants_best = !is_random && considers(grower, node, column);
  const bool wants_blind = may_cut_blindly(grower, node);
  found[BEST].gain = found[BLIND].gain = 0;
  if (!wants_best && !wants_blind) {
    return;
  }
  nrg_cells cells = {.cells = grower->search->thread_cells +
                              (size_t)thread * (size_t)grower->grid->max_bins,
                     .total = grower->nodes[node].mass,
                     .num_bins = grower->grid->num_bins[column],
                     .ordered = grower->grid->ordered[column]};
  cells.count =
      rule->criterion == NRG_NEWTON
          ? cells_with_mass(grower, tallies, cells.num_bins, cells.cells)
          : cells_with_volume(grower, node, column, tallies, cells.cells);
  if (!cells.ordered && !is_random) {
    nrg_sort_levels(rule, &cells);
  }
  if (wants_best) {
    nrg_best_split(rule, &cells, &found[BEST]);
  }
  if (wants_blind) {
    const double share =
        is_random
            ? 0.5
            : 0.25 + 0.5 * nrg_uniform(grower->nodes[node].key, SHARE_KEY);
    nrg_blind_split(rule, &cells, share, &found[BLIND]);
  }
}

static nrg_split *candidates_of(const nrg_grower *grower, size_t family_index,
                                size_t sibling) {
  return grower->search->candidates + (2 * family_index + sibling) *
                                          (size_t)grower->grid->num_columns *
                                          NUM_KINDS;
}

// Items run through the families of one column before the next column, whose
// bins then stay in the cache.
static void column_task(void *data, size_t item, int32_t thread) {
  const nrg_grower *grower = data;
  const nrg_search *search = grower->search;
  const size_t index = item % search->num_families;
  const size_t column = item / search->num_families;
  const family *f = &search->families[index];
  const int32_t num_bins = grower->grid->num_bins[column];
  const int32_t first_bin = grower->grid->first_bin[column];
  nrg_tally *scratch =
      search->thread_tallies + (size_t)thread * (size_t)grower->grid->max_bins;
  nrg_tally *kept = grower->nodes[f->smaller].tallies;
  nrg_tally *smaller = kept != NULL ? kept + first_bin : scratch;
  nrg_partition_tally(&grower->partition, f->smaller, (int32_t)column, num_bins,
                      smaller);
  scan(grower, f->smaller, smaller,
       candidates_of(grower, index, 0) + column * NUM_KINDS, thread);
  if (f->larger < 0) {
    return;
  }
  nrg_tally *larger = f->inherited != NULL ? f->inherited + first_bin : scratch;
  if (f->inherited == NULL) {
    nrg_partition_tally(&grower->partition, f->larger, (int32_t)column,
                        num_bins, larger);
  }
  for (int32_t bin = 0; f->inherited != NULL && bin < num_bins; bin++) {
    larger[bin].side[NRG_DATA] -= smaller[bin].side[NRG_DATA];
    larger[bin].side[NRG_MODEL] -= smaller[bin].side[NRG_MODEL];
  }
  scan(grower, f->larger, larger,
       candidates_of(grower, index, 1) + column * NUM_KINDS, thread);
}

// The first column that can be cut blindly, from a random one on.
static const nrg_split *pick_blind(const nrg_grower *grower, int32_t node,
                                   const nrg_split *candidates) {
  const size_t num_columns = (size_t)grower->grid->num_columns;
  const size_t first =
      node == 0 && grower->rule.root_column >= 0
          ? (size_t)grower->rule.root_column
          : nrg_index(grower->nodes[node].key, COLUMN_KEY, num_columns);
  for (size_t i = 0; i < num_columns; i++) {
    const nrg_split *split =
        &candidates[(first + i) % num_columns * NUM_KINDS + BLIND];
    if (split->gain > 0) {
      return split;
    }
  }
  return NULL;
}

static void choose_split(const nrg_grower *grower, int32_t node,
                         const nrg_split *candidates) {
  const nrg_rule *rule = &grower->rule;
  const nrg_split *best = &candidates[BEST];
  for (size_t column = 1; column < (size_t)grower->grid->num_columns;
       column++) {
    const nrg_split *split = &candidates[column * NUM_KINDS + BEST];
    best = split->gain > best->gain ? split : best;
  }
  // Random trees halve their fullest leaf next.
  const double blind_gain = rule->criterion == NRG_RANDOM
                                ? grower->nodes[node].mass.p
                                : rule->blind_gain;
  const bool forced = node == 0 && rule->root_column >= 0;
  const nrg_split *blind = forced || best->gain < blind_gain
                               ? pick_blind(grower, node, candidates)
                               : NULL;
  nrg_split *split = &grower->nodes[node].split;
  *split = blind != NULL ? *blind : *best;
  if (blind != NULL) {
    split->gain = forced ? 1 : blind_gain;
  }
  if (split->set != NULL) {
    split->set = memcpy(
        grower->search->node_sets + (size_t)node * grower->search->set_bytes,
        split->set, nrg_set_bytes(grower->grid->num_bins[split->column]));
  }
}

static bool is_large(const nrg_grower *grower, int32_t node) {
  return nrg_partition_size(&grower->partition, node) >=
         grower->search->min_rows_to_keep;
}

static void lend_tallies(const nrg_grower *grower, int32_t node) {
  nrg_search *search = grower->search;
  if (!is_large(grower, node)) {
    return;
  }
  grower->nodes[node].tallies =
      search->num_idle > 0
          ? search->idle[--search->num_idle]
          : nrg_alloc(
                grower->context,
                (size_t)grower->grid->first_bin[grower->grid->num_columns],
                sizeof(nrg_tally));
}

static void reclaim_tallies(const nrg_grower *grower, int32_t node) {
  if (grower->nodes[node].tallies != NULL) {
    grower->search->idle[grower->search->num_idle++] =
        grower->nodes[node].tallies;
    grower->nodes[node].tallies = NULL;
  }
}

static void search_families(nrg_grower *grower) {
  const nrg_search *search = grower->search;
  nrg_parallel(grower->context,
               search->num_families * (size_t)grower->grid->num_columns,
               column_task, grower);
  for (size_t i = 0; i < search->num_families; i++) {
    const family *f = &search->families[i];
    choose_split(grower, f->smaller, candidates_of(grower, i, 0));
    if (f->larger >= 0) {
      choose_split(grower, f->larger, candidates_of(grower, i, 1));
      if (!is_large(grower, f->larger)) {
        reclaim_tallies(grower, f->larger);
      }
    }
  }
}

void nrg_plant(nrg_grower *grower, nrg_sample data, nrg_sample model,
               uint64_t key) {
  for (int32_t node = 0; node < grower->num_nodes; node++) {
    reclaim_tallies(grower, node);
  }
  nrg_partition_reset(&grower->partition, data, model);
  const double num_rows = grower->partition.num_rows;
  grower->nodes[0] =
      (nrg_node){.mass = {num_rows, num_rows}, .key = key, .parent = -1};
  grower->num_nodes = 1;
  lend_tallies(grower, 0);
  grower->search->families[0] = (family){.smaller = 0, .larger = -1};
  grower->search->num_families = 1;
  search_families(grower);
}

static void partition_task(void *data, size_t item, int32_t thread) {
  (void)thread;
  const nrg_grower *grower = data;
  const size_t num_shards = grower->partition.num_shards;
  const int32_t node = grower->search->wave[item / num_shards];
  // The model sample's shards are usually the larger, so they go first.
  const size_t half = num_shards / NRG_NUM_SIDES;
  const size_t shard = item % half * NRG_NUM_SIDES +
                       (item % num_shards < half ? NRG_MODEL : NRG_DATA);
  nrg_partition_split(&grower->partition, shard, node,
                      &grower->nodes[node].split, grower->nodes[node].left);
}

static void add_children(nrg_grower *grower, int32_t node) {
  nrg_node *parent = &grower->nodes[node];
  const nrg_mass left = parent->split.left;
  parent->left = grower->num_nodes;
  grower->nodes[grower->num_nodes++] = (nrg_node){
      .mass = left, .key = nrg_key(parent->key, LEFT_KEY), .parent = node};
  grower->nodes[grower->num_nodes++] =
      (nrg_node){.mass = {parent->mass.p - left.p, parent->mass.q - left.q},
                 .key = nrg_key(parent->key, RIGHT_KEY),
                 .parent = node};
}

static family form_family(const nrg_grower *grower, int32_t node) {
  nrg_node *parent = &grower->nodes[node];
  const int32_t left = parent->left;
  const bool left_is_larger = nrg_partition_size(&grower->partition, left) >
                              nrg_partition_size(&grower->partition, left + 1);
  const family f = {.smaller = left + left_is_larger,
                    .larger = left + !left_is_larger,
                    .inherited = parent->tallies};
  grower->nodes[f.larger].tallies = parent->tallies;
  parent->tallies = NULL;
  lend_tallies(grower, f.smaller);
  return f;
}

void nrg_expand(nrg_grower *grower, const int32_t *nodes, int32_t count) {
  nrg_search *search = grower->search;
  for (int32_t i = 0; i < count; i++) {
    add_children(grower, nodes[i]);
  }
  search->wave = nodes;
  nrg_parallel(grower->context, (size_t)count * grower->partition.num_shards,
               partition_task, grower);
  for (int32_t i = 0; i < count; i++) {
    search->families[i] = form_family(grower, nodes[i]);
  }
  search->num_families = (size_t)count;
  search_families(grower);
}
