// The boosting loop.
#ifndef NRG_BOOST_H
#define NRG_BOOST_H

#include "../growth/split.h"
#include "pool.h"

typedef struct {
  int32_t
      num_trees; // boosted, in the end, or at most if there are validation rows
  double shrinkage;
  bool is_conditional; // fits only the first variable, given the others
  nrg_growth growth;
  nrg_pool_settings pool;
  uint64_t key;
  void (*report)(void *reporter, int32_t num_trees);
  void *reporter;
} nrg_boost_settings;

// The caller supplies the memory, with an element for each number of boosted
// trees from none to settings->num_trees.
typedef struct {
  double *gains;   // what each tree added to the data's mean energy
  double *scores;  // validation pseudo-likelihood, where it was measured
  nrg_rows starts; // draws from the model as it is returned; may have no rows
} nrg_boost_record;

// Adds trees to `model`, which must have room for them. With validation rows
// it stops early, and keeps the number of trees that scored best. `starts` are
// draws from the model, if there are any. False if the trees' energies ran out
// of range.
bool nrg_boost(nrg_context *context, nrg_model *model, nrg_rows starts,
               nrg_sample data, nrg_sample validation,
               const nrg_boost_settings *settings,
               const nrg_boost_record *record);

#endif
