// Finding the best split of many nodes at once, on all threads.
#ifndef NRG_SEARCH_H
#define NRG_SEARCH_H

#include "partition.h"

typedef struct {
  nrg_mass mass;
  nrg_split split;
  uint64_t key;
  int32_t parent; // -1 at the root
  int32_t left;   // odd, with the right child next; 0 until it is expanded
  bool is_split;  // in the tree. A node may be expanded and yet stay a leaf.
  nrg_tally *tallies; // kept by large nodes, to subtract a child's from
} nrg_node;

typedef struct nrg_search nrg_search;

// The nodes of one growing tree.
typedef struct {
  nrg_context *context;
  const nrg_grid *grid;
  nrg_growth growth;
  nrg_partition partition;
  nrg_node *nodes;
  int32_t num_nodes;
  int32_t max_nodes;
  int32_t max_wave; // the most nodes that nrg_expand() takes
  nrg_search *search;
} nrg_grower;

// Room for trees of up to growth->max_leaves leaves, on samples up to these
// sizes.
nrg_grower *nrg_grower_new(nrg_context *context, const nrg_grid *grid,
                           const nrg_growth *growth, size_t max_data_rows,
                           size_t max_model_rows);

// Starts a tree, and finds the root's split.
void nrg_plant(nrg_grower *grower, nrg_sample data, nrg_sample model,
               uint64_t key);

// Makes the children of these nodes, and finds their splits.
void nrg_expand(nrg_grower *grower, const int32_t *nodes, int32_t count);

#endif
