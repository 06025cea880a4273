// Sending up to 64 rows down a tree together, as the bits of one word. A split
// then costs the same for all of them as for one, and a branch that none takes
// costs nothing. That suits many trees, and above all rows that are nearly
// alike, such as one house with 32 guesses at its unknown age.
#ifndef NRG_FLOCK_H
#define NRG_FLOCK_H

#include "route.h"

enum { NRG_FLOCK_SIZE = 64 };

// A node that some rows have reached, and have yet to leave.
typedef struct {
  uint64_t rows;
  int32_t node;
} nrg_branch;

// One thread's working memory.
typedef struct {
  const nrg_grid *grid;
  nrg_rows rows;
  size_t *first; // where each variable starts in `from`
  // For each bin, and one more: the rows that are in it or in a later one.
  uint64_t *from;
  nrg_branch *pending; // each has a row that no other has, so 64 are enough
} nrg_flock;

nrg_flock nrg_flock_new(nrg_context *context, const nrg_grid *grid);

// Takes in at most NRG_FLOCK_SIZE rows.
void nrg_flock_load(nrg_flock *flock, nrg_rows rows);

// Adds `unit` times the value of each row's leaf to its score.
void nrg_flock_add_tree(const nrg_flock *flock, const nrg_tree *tree,
                        const nrg_junction *junctions, double unit,
                        double *scores);

#endif
