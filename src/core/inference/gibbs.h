// Gibbs sweeps over many chains.
#ifndef NRG_GIBBS_H
#define NRG_GIBBS_H

#include "../base/query.h"
#include "../kernel/engine.h"

// Chains come in groups of neighbours that share a random key and, if there is
// a query, one of its rows. A group's draws do not depend on the other groups.
typedef struct {
  nrg_rows rows;
  size_t group_size;
  const uint64_t *keys;       // of each group
  const nrg_query *query;     // or NULL
  const uint32_t *query_rows; // of each group
} nrg_chains;

// Redraws each unknown cell in turn, under the first `num_trees` trees. Each
// sweep of the same chains needs its own `label`.
void nrg_sweep(nrg_engine *engine, const nrg_chains *chains, int32_t num_trees,
               uint64_t label);

// Sweeps unrestricted chains under all the trees.
void nrg_sweep_rows(nrg_engine *engine, nrg_rows rows, int32_t num_sweeps,
                    uint64_t key);

#endif
