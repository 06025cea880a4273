#include "search.h"

#include <string.h>

#include "../base/rng.h"
#include "choose.h"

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
  nrg_split *candidates; // by family, sibling, variable and kind
  size_t set_bytes;      // of the widest unordered variable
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
  const size_t count = (size_t)grower->max_wave * 2 *
                       (size_t)grid->num_variables * NRG_NUM_KINDS;
  search->candidates = nrg_alloc(grower->context, count, sizeof(nrg_split));
  for (size_t i = 0; i < count; i++) {
    const int32_t variable =
        (int32_t)(i / NRG_NUM_KINDS % (size_t)grid->num_variables);
    search->candidates[i].variable = variable;
    if (!grid->ordered[variable]) {
      const size_t set_bytes = nrg_set_bytes(grid->num_bins[variable]);
      search->candidates[i].set = nrg_alloc(grower->context, set_bytes, 1);
      search->set_bytes = nrg_max_size(search->set_bytes, set_bytes);
    }
  }
}

nrg_grower *nrg_grower_new(nrg_context *context, const nrg_grid *grid,
                           const nrg_growth *growth, size_t max_data_rows,
                           size_t max_model_rows) {
  const size_t max_nodes = 4 * (size_t)growth->max_leaves;
  const size_t per_thread =
      (size_t)context->num_threads * (size_t)grid->max_bins;
  nrg_grower *grower = nrg_alloc(context, 1, sizeof(nrg_grower));
  nrg_search *search = nrg_alloc(context, 1, sizeof(nrg_search));
  *grower =
      (nrg_grower){.context = context,
                   .grid = grid,
                   .growth = *growth,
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
      4 * (size_t)(grid->first_bin[grid->num_variables] / grid->num_variables);
  search->thread_tallies = nrg_alloc(context, per_thread, sizeof(nrg_tally));
  search->thread_cells = nrg_alloc(context, per_thread, sizeof(nrg_cell));
  return grower;
}

static nrg_split *candidates_of(const nrg_grower *grower, size_t family_index,
                                size_t sibling) {
  return grower->search->candidates + (2 * family_index + sibling) *
                                          (size_t)grower->grid->num_variables *
                                          NRG_NUM_KINDS;
}

// Items run through the families of one variable before the next variable,
// whose bins then stay in the cache.
static void variable_task(void *data, size_t item, int32_t thread) {
  const nrg_grower *grower = data;
  const nrg_search *search = grower->search;
  const size_t index = item % search->num_families;
  const size_t variable = item / search->num_families;
  if (nrg_is_idle(grower, (int32_t)variable)) {
    candidates_of(grower, index, 0)[variable * NRG_NUM_KINDS].gain = 0;
    candidates_of(grower, index, 1)[variable * NRG_NUM_KINDS].gain = 0;
    return;
  }
  const family *f = &search->families[index];
  const int32_t num_bins = grower->grid->num_bins[variable];
  const int32_t first_bin = grower->grid->first_bin[variable];
  const size_t own = (size_t)thread * (size_t)grower->grid->max_bins;
  nrg_tally *scratch = search->thread_tallies + own;
  nrg_cell *cells = search->thread_cells + own;
  nrg_tally *kept = grower->nodes[f->smaller].tallies;
  nrg_tally *smaller = kept != NULL ? kept + first_bin : scratch;
  if (kept != NULL || f->inherited != NULL ||
      nrg_needs_tallies(grower, f->smaller, (int32_t)variable)) {
    nrg_partition_tally(&grower->partition, f->smaller, (int32_t)variable,
                        num_bins, smaller);
  }
  nrg_scan(grower, f->smaller, smaller,
           candidates_of(grower, index, 0) + variable * NRG_NUM_KINDS, cells);
  if (f->larger < 0) {
    return;
  }
  nrg_tally *larger = f->inherited != NULL ? f->inherited + first_bin : scratch;
  if (f->inherited == NULL &&
      nrg_needs_tallies(grower, f->larger, (int32_t)variable)) {
    nrg_partition_tally(&grower->partition, f->larger, (int32_t)variable,
                        num_bins, larger);
  }
  for (int32_t bin = 0; f->inherited != NULL && bin < num_bins; bin++) {
    larger[bin].side[NRG_DATA] -= smaller[bin].side[NRG_DATA];
    larger[bin].side[NRG_MODEL] -= smaller[bin].side[NRG_MODEL];
  }
  nrg_scan(grower, f->larger, larger,
           candidates_of(grower, index, 1) + variable * NRG_NUM_KINDS, cells);
}

// The candidates' sets are reused by the next wave, so the node gets a copy.
static void keep_split(const nrg_grower *grower, int32_t node,
                       const nrg_split *candidates) {
  nrg_split *split = &grower->nodes[node].split;
  *split = nrg_choose_split(grower, node, candidates);
  if (split->set != NULL) {
    split->set = memcpy(
        grower->search->node_sets + (size_t)node * grower->search->set_bytes,
        split->set, nrg_set_bytes(grower->grid->num_bins[split->variable]));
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
                (size_t)grower->grid->first_bin[grower->grid->num_variables],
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
               search->num_families * (size_t)grower->grid->num_variables,
               variable_task, grower);
  for (size_t i = 0; i < search->num_families; i++) {
    const family *f = &search->families[i];
    keep_split(grower, f->smaller, candidates_of(grower, i, 0));
    if (f->larger >= 0) {
      keep_split(grower, f->larger, candidates_of(grower, i, 1));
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
  const size_t shard = item / grower->search->num_families;
  const int32_t node =
      grower->search->wave[item % grower->search->num_families];
  nrg_partition_split(&grower->partition, shard, node,
                      &grower->nodes[node].split, grower->nodes[node].left);
}

static void add_children(nrg_grower *grower, int32_t node) {
  nrg_node *parent = &grower->nodes[node];
  const nrg_mass left = parent->split.left;
  parent->left = grower->num_nodes;
  grower->nodes[grower->num_nodes++] = (nrg_node){
      .mass = left, .key = nrg_key(parent->key, NRG_LEFT_KEY), .parent = node};
  grower->nodes[grower->num_nodes++] =
      (nrg_node){.mass = {parent->mass.p - left.p, parent->mass.q - left.q},
                 .key = nrg_key(parent->key, NRG_RIGHT_KEY),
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
  search->num_families = (size_t)count;
  nrg_parallel(grower->context, (size_t)count * grower->partition.num_shards,
               partition_task, grower);
  for (int32_t i = 0; i < count; i++) {
    search->families[i] = form_family(grower, nodes[i]);
  }
  search_families(grower);
}
