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

// How far a chain yet obeys its query in one variable: it obeys it outside
// `bins`, and is free within them unless it is `weighted`.
typedef struct {
  nrg_interval bins;
  bool weighted;
} nrg_bounds;

// One block of chains, loaded for the kernel. A lane with `bounds`, one for
// each variable, obeys those in place of its query. A lane that `rests` stays
// put.
typedef struct {
  const nrg_engine *engine;
  const nrg_block *block;
  const nrg_query *query;
  nrg_parts parts;
  nrg_rows rows;
  uint64_t keys[NRG_LANES];
  uint32_t query_rows[NRG_LANES];
  const nrg_bounds *bounds[NRG_LANES];
  bool rests[NRG_LANES];
} nrg_lanes;

// These three are safe in a task, once the engine is prepared. Each use of the
// same chains needs its own `label`.
void nrg_lanes_open(nrg_lanes *lanes, const nrg_engine *engine,
                    const nrg_chains *chains, nrg_parts parts, size_t item,
                    int32_t thread);
void nrg_lanes_redraw(const nrg_lanes *lanes, int32_t variable, uint64_t label);
void nrg_lanes_sweep(const nrg_lanes *lanes, uint64_t label);

// Redraws each unknown cell in turn.
void nrg_sweep(nrg_engine *engine, const nrg_chains *chains, nrg_parts parts,
               uint64_t label);

// Sweeps unrestricted chains under the whole model.
void nrg_sweep_rows(nrg_engine *engine, nrg_rows rows, int32_t num_sweeps,
                    uint64_t key);

#endif
