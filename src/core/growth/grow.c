#include "grow.h"

#include <string.h>

// The leaves that can be split, with the largest gain on top.
typedef struct {
  const nrg_node *nodes;
  int32_t *items;
  int32_t size;
} heap;

// Ties go by key, as a node's number depends on the order of expansion.
static bool precedes(const heap *h, int32_t a, int32_t b) {
  const nrg_node *x = &h->nodes[a];
  const nrg_node *y = &h->nodes[b];
  return x->split.gain != y->split.gain ? x->split.gain > y->split.gain
                                        : x->key > y->key;
}

static void offer(heap *h, int32_t node) {
  if (!(h->nodes[node].split.gain > 0)) {
    return;
  }
  int32_t at = h->size++;
  for (; at > 0 && precedes(h, node, h->items[(at - 1) / 2]);
       at = (at - 1) / 2) {
    h->items[at] = h->items[(at - 1) / 2];
  }
  h->items[at] = node;
}

static void drop_top(heap *h) {
  const int32_t node = h->items[--h->size];
  int32_t at = 0;
  for (int32_t child = 1; child < h->size; child = 2 * at + 1) {
    child += child + 1 < h->size &&
             precedes(h, h->items[child + 1], h->items[child]);
    if (!precedes(h, h->items[child], node)) {
      break;
    }
    h->items[at] = h->items[child];
    at = child;
  }
  h->items[at] = node;
}

// Expands the top leaf and, to give the threads enough work, others that will
// probably be split too. The tree is the same whichever those are.
static void expand_ahead(nrg_grower *grower, const heap *h, int32_t splits_left,
                         int32_t *wave) {
  const int32_t spare_pairs =
      (grower->max_nodes - grower->num_nodes) / 2 - splits_left;
  int32_t count = 0;
  for (int32_t i = 0;
       i < h->size && i <= splits_left / 8 && i < 4 * grower->max_wave; i++) {
    if (grower->nodes[h->items[i]].left == 0 && count < grower->max_wave &&
        count <= spare_pairs) {
      wave[count++] = h->items[i];
    }
  }
  nrg_expand(grower, wave, count);
}

// Returns the number of splits made.
static int32_t split_best_first(nrg_grower *grower) {
  nrg_context *context = grower->context;
  const int32_t max_splits = grower->growth.max_leaves - 1;
  heap h = {.nodes = grower->nodes,
            .items =
                nrg_alloc(context, (size_t)max_splits + 1, sizeof(int32_t))};
  int32_t *wave = nrg_alloc(context, (size_t)grower->max_wave, sizeof(int32_t));
  int32_t num_splits = 0;
  offer(&h, 0);
  for (; num_splits < max_splits && h.size > 0; num_splits++) {
    nrg_node *best = &grower->nodes[h.items[0]];
    if (best->left == 0) {
      expand_ahead(grower, &h, max_splits - num_splits, wave);
    }
    best->is_split = true;
    drop_top(&h);
    offer(&h, best->left);
    offer(&h, best->left + 1);
  }
  nrg_free(context, h.items);
  nrg_free(context, wave);
  return num_splits;
}

static size_t set_size(const nrg_grower *grower, const nrg_node *node) {
  return node->is_split && node->split.set != NULL
             ? nrg_set_bytes(grower->grid->num_bins[node->split.variable])
             : 0;
}

static nrg_grown harvest(const nrg_grower *grower, size_t num_nodes) {
  nrg_context *context = grower->context;
  size_t num_set_bytes = 0;
  for (int32_t node = 0; node < grower->num_nodes; node++) {
    num_set_bytes += set_size(grower, &grower->nodes[node]);
  }
  int32_t *order = nrg_alloc(context, num_nodes, sizeof(int32_t));
  int32_t *variable = nrg_alloc(context, num_nodes, sizeof(int32_t));
  uint8_t *sets = nrg_alloc(context, num_set_bytes, 1);
  nrg_grown grown = {.value = nrg_alloc(context, num_nodes, sizeof(int32_t)),
                     .masses = nrg_alloc(context, num_nodes, sizeof(nrg_mass))};
  grown.tree = (nrg_tree){
      .num_nodes = 1, .variable = variable, .value = grown.value, .sets = sets};
  for (size_t i = 0; i < num_nodes; i++) {
    const nrg_node *node = &grower->nodes[order[i]];
    grown.masses[i] = node->mass;
    variable[i] = node->is_split ? node->split.variable : NRG_LEAF;
    if (!node->is_split) {
      continue;
    }
    order[grown.tree.num_nodes++] = node->left;
    order[grown.tree.num_nodes++] = node->left + 1;
    grown.value[i] = node->split.set == NULL
                         ? node->split.cut
                         : (int32_t)grown.tree.num_set_bytes;
    if (node->split.set != NULL) {
      memcpy(sets + grown.tree.num_set_bytes, node->split.set,
             set_size(grower, node));
      grown.tree.num_set_bytes += set_size(grower, node);
    }
  }
  nrg_free(context, order);
  return grown;
}

nrg_grown nrg_grow(nrg_grower *grower, nrg_sample data, nrg_sample model,
                   uint64_t key) {
  nrg_plant(grower, data, model, key);
  return harvest(grower, 2 * (size_t)split_best_first(grower) + 1);
}
