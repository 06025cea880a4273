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
  NRG_MAX_FEATURES = 1024,
  // The base and the pair term each span at most this along a variable, and the
  // largest leaves of all trees sum to at most twice this. That keeps every
  // difference of two energies within 32 bits.
  NRG_MAX_ENERGY = 1 << 27,
  NRG_MAX_REACH = 2 * NRG_MAX_ENERGY
};

typedef struct {
  int32_t num_variables;
  const int32_t *num_bins;
  const int32_t *ordered; // split by a threshold, not by a set of bins
  const int32_t *base;    // log q0 for each bin, variable after variable
  const int32_t *walls;   // for each bin: whether the next is of another kind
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

// Functions of each variable's bin.
typedef struct {
  int32_t count;
  int32_t *first;      // of each variable, then their count
  size_t *first_value; // where each variable starts in `values`
  const float *values; // feature after feature, with one value for each bin
} nrg_features;

// The pair term, in nats: each bin's `own` energy, and for each two features of
// different variables, their product times its weight.
typedef struct {
  float *own;     // NULL for no pair term
  float *weights; // symmetric, and zero within a variable
  size_t stride;
} nrg_pair;

// The energy is the sum of the base, the pair term and the trees. The first
// trees are sharp: each turns the base of its child variable into a
// distribution given the variables that are the child of no later tree. Next
// come those of triples, which end the start, and then the boosted ones.
typedef struct {
  nrg_grid grid;
  nrg_features features;
  nrg_pair pair;
  nrg_tree *trees;
  int32_t num_trees;
  int32_t num_sharp;
  int32_t num_triples;
  const int32_t *children;
} nrg_model;

static inline int32_t nrg_first_boosted(const nrg_model *model) {
  return model->num_sharp + model->num_triples;
}

static inline const float *nrg_feature(const nrg_model *model, int32_t variable,
                                       int32_t feature) {
  const nrg_features *features = &model->features;
  return features->values + features->first_value[variable] +
         (size_t)(feature - features->first[variable]) *
             (size_t)model->grid.num_bins[variable];
}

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
