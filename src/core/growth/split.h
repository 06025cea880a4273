// Choosing one split of one variable, from the masses in its bins.
#ifndef NRG_SPLIT_H
#define NRG_SPLIT_H

#include "../base/model.h"

// What a tree maximises, as a sum over its leaves. P is a leaf's mass of data.
// Q is its mass of model samples, or for a density forest its volume.
typedef enum {
  NRG_NEWTON, // (P - Q)^2 / (Q + leaf_prior), which is P^2 / Q with no prior
  NRG_KL,     // P log(P / Q)
  NRG_ISE,    // P^2 / Q
  NRG_RANDOM  // nothing: cuts a random variable in the middle
} nrg_criterion;

// Masses are in rows of data.
typedef struct {
  nrg_criterion criterion;
  int32_t max_leaves;
  double max_ratio;
  double leaf_prior;
  double min_data_in_leaf;
  double column_share; // the chance that a node considers a variable
  double idle_share;   // the chance that a whole tree does without one
  // A large node whose best gain is under this is cut near the median of a
  // random variable instead. Near the root P equals Q in every marginal, so the
  // best split there only chases noise.
  double blind_gain;
  int32_t root_variable; // cut blindly at the root; negative for none
} nrg_growth;

typedef struct {
  double p;
  double q;
} nrg_mass;

typedef struct {
  nrg_mass mass;
  double rank; // of a level, among those of its factor
  int32_t bin;
} nrg_cell;

// The bins of one variable that hold mass in one node.
typedef struct {
  nrg_cell *cells;
  size_t count;
  nrg_mass total;
  int32_t num_bins;
  bool ordered;
} nrg_cells;

typedef struct {
  double gain; // zero for no split
  nrg_mass left;
  int32_t variable;
  int32_t cut;  // of an ordered variable
  uint8_t *set; // of an unordered one; the caller supplies the memory
} nrg_split;

// Puts a factor's levels in the order in which its best split is a threshold.
void nrg_sort_levels(const nrg_growth *growth, const nrg_cells *cells);

void nrg_best_split(const nrg_growth *growth, const nrg_cells *cells,
                    nrg_split *split);

// The split that puts nearest to `share` of Q on the left, with a gain of one.
void nrg_blind_split(const nrg_growth *growth, const nrg_cells *cells,
                     double share, nrg_split *split);

#endif
