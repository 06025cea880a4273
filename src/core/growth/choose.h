// Choosing one node's split, from its tallies in each variable.
#ifndef NRG_CHOOSE_H
#define NRG_CHOOSE_H

#include "search.h"

// Each variable offers a node a candidate split of each kind.
enum { NRG_BEST, NRG_BLIND, NRG_NUM_KINDS };

// The uses of a node's key.
enum {
  NRG_LEFT_KEY,
  NRG_RIGHT_KEY,
  NRG_VARIABLE_KEY,
  NRG_SHARE_KEY,
  NRG_SUBSET_KEY,
  NRG_IDLE_KEY
};

// True if the tree being grown does without this variable.
bool nrg_is_idle(const nrg_grower *grower, int32_t variable);

// False if nrg_scan() will not read the node's tallies of this variable.
bool nrg_needs_tallies(const nrg_grower *grower, int32_t node,
                       int32_t variable);

// Fills in the candidates of the variable that `found` names. `scratch` has
// room for a cell in each of its bins.
void nrg_scan(const nrg_grower *grower, int32_t node, const nrg_tally *tallies,
              nrg_split *found, nrg_cell *scratch);

// `candidates` is by variable and kind. The result shares its set with them.
nrg_split nrg_choose_split(const nrg_grower *grower, int32_t node,
                           const nrg_split *candidates);

#endif
