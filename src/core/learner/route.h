// Sending rows down a tree one by one. Unlike the kernel, this needs no
// compiling, so it suits a tree that is used once, or on a few rows.
#ifndef NRG_ROUTE_H
#define NRG_ROUTE_H

#include "../base/model.h"
#include "../base/rows.h"

// A node as a row meets it. A leaf sends every row to itself.
typedef struct {
  const uint16_t *bins;
  const uint8_t *set; // NULL for a threshold
  int32_t cut;
  int32_t left;
} nrg_junction;

static inline int32_t nrg_next_node(const nrg_junction *at, size_t row) {
  const int32_t bin = at->bins[row];
  return at->left +
         (at->set == NULL ? bin > at->cut : !nrg_in_set(at->set, bin));
}

// Writes a junction for each of the tree's nodes.
void nrg_lay_junctions(const nrg_grid *grid, const nrg_tree *tree,
                       nrg_rows rows, nrg_junction *junctions);

// Writes the leaf of each of `count` rows, from row `first` on.
void nrg_route(const nrg_junction *junctions, size_t first, size_t count,
               int32_t *leaves);

#endif
