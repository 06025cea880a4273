// The grid of bins and the trees that live on it.
#ifndef NRG_MODEL_H
#define NRG_MODEL_H

#include <string.h>

#include "context.h"

// Energies are integers, in units of 1 / 65,536 nat. Their sums are exact, so
// they are the same in any order, on any kernel and on any number of threads.
#define NRG_UNITS_PER_NAT 65536.0

enum {
  NRG_LEAF = -1,
  NRG_MAX_BINS = 8192,
  NRG_MAX_VARIABLES = 5000,
  NRG_MAX_LEAVES = 65536,
  // The largest leaves of all trees may sum to this, and so may the base. That
  // keeps every difference of two energies within 32 bits.
  NRG_MAX_ENERGY = 1 << 27
};

typedef struct {
  int32_t num_variables;
  const int32_t *num_bins;
  const int32_t *ordered; // split by a threshold, not by a set of bins
  const int32_t *base;    // log q0 for each bin, variable after variable
  int32_t *first_bin; // where each variable starts in `base`, then its length
  int32_t max_bins;
} nrg_grid;

// Nodes are in breadth-first order, so the k-th split (from 0) has its left
// child at 2k + 1 and its right child at 2k + 2.
//
// `value` is a leaf's energy, a threshold's last bin on the left, or the byte
// at which a set starts in `sets`. A set has one bit for each bin, on for left.
typedef struct {
  int32_t num_nodes;
  const int32_t *variable; // NRG_LEAF for a leaf
  const int32_t *value;
  const uint8_t *sets;
  size_t num_set_bytes;
} nrg_tree;

typedef struct {
  nrg_grid grid;
  nrg_tree *trees;
  int32_t num_trees;
} nrg_model;

// Bins of an ordered variable, from `low` to before `high`.
typedef struct {
  int32_t low;
  int32_t high;
} nrg_interval;

static inline size_t nrg_interval_size(nrg_interval bins) {
  return (size_t)(bins.high - bins.low);
}

// Keeps the bins on one side of a threshold.
static inline void nrg_narrow(nrg_interval *bins, int32_t cut, bool left) {
  const int32_t edge = cut < bins->low     ? bins->low
                       : cut >= bins->high ? bins->high
                                           : cut + 1;
  *(left ? &bins->high : &bins->low) = edge;
}

static inline size_t nrg_set_bytes(int32_t num_bins) {
  return ((size_t)num_bins + 7) / 8;
}

static inline bool nrg_in_set(const uint8_t *set, int32_t bin) {
  return ((set[bin >> 3] >> (bin & 7)) & 1) != 0;
}

static inline void nrg_fill_set(uint8_t *set, int32_t num_bins) {
  memset(set, 0xFF, nrg_set_bytes(num_bins));
  set[(num_bins - 1) / 8] >>= 7 - (num_bins - 1) % 8;
}

// Fails unless the grid is sound, and fills in `first_bin` and `max_bins`.
void nrg_grid_prepare(nrg_context *context, nrg_grid *grid, size_t base_length);

// Fails unless every index in the tree is within bounds.
void nrg_tree_check(nrg_context *context, const nrg_grid *grid,
                    const nrg_tree *tree);

// The largest absolute energy of a leaf.
int64_t nrg_tree_reach(const nrg_tree *tree);

// Fails with a message about a damaged model unless `sound`.
void nrg_expect_sound(nrg_context *context, bool sound);

#endif
