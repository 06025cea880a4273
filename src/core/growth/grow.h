// Growing one tree, best split first.
#ifndef NRG_GROW_H
#define NRG_GROW_H

#include "search.h"

typedef struct {
  nrg_tree tree;
  int32_t *value;   // tree.value, for the caller to write the leaves into
  nrg_mass *masses; // of each node, in rows of data; the caller frees it
} nrg_grown;

// A density forest passes a model sample with no rows.
nrg_grown nrg_grow(nrg_grower *grower, nrg_sample data, nrg_sample model,
                   uint64_t key);

#endif
