// Which of a block's masks each split of a tree tests.
//
// A block holds 256 rows as bit masks. An ordered variable has a mask for each
// bin, of the rows at or below it. An unordered one has a table for each eight
// bins, with the rows in each of their 256 subsets. A set that draws on several
// tables gets a mask of its own, which is the union of one term from each.
#ifndef NRG_LAYOUT_H
#define NRG_LAYOUT_H

#include "../base/model.h"

enum { NRG_SUBSETS = 256 };

typedef struct {
  uint32_t test;
  uint32_t subset;
  int32_t continues; // all ones, or zero for the first term of a set
} nrg_term;

typedef struct {
  size_t num_splits;
  uint32_t *splits; // their nodes, in order
  uint32_t *leaves; // likewise; there is one more of them
  uint32_t *tests;  // of each split
  nrg_term *terms;
  size_t *first_term; // of each variable, then the total
} nrg_layout;

// Where each variable's masks start, then their total.
uint32_t *nrg_place_variables(nrg_context *context, const nrg_grid *grid);

// Numbers the masks of the tree's sets from `*num_masks` on, and advances it.
nrg_layout nrg_lay_out(nrg_context *context, const nrg_grid *grid,
                       const uint32_t *first_mask, const nrg_tree *tree,
                       size_t *num_masks);

#endif
