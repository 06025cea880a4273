// The pool of model samples that each tree is fitted against.
#ifndef NRG_POOL_H
#define NRG_POOL_H

#include "../kernel/engine.h"

typedef struct {
  // The paper's pool drops samples by rejection and refills from chains that
  // start at training rows. The other reweights them, and moves a part.
  bool by_rejection;
  size_t size; // a multiple of NRG_LANES
  double p_refresh;
  size_t num_chains; // for rejection
  int32_t burn_in;   // for rejection
} nrg_pool_settings;

typedef struct {
  nrg_engine *engine;
  nrg_pool_settings settings;
  nrg_sample data;
  nrg_sample sample;
  double *gains; // in energy, from the newest tree
  uint32_t *picks;
  nrg_rows spare;
  size_t next_to_move;
} nrg_pool;

// A pool of draws from the engine's model as it stands, made from `starts` if
// there are any.
nrg_pool nrg_pool_new(nrg_engine *engine, const nrg_pool_settings *settings,
                      nrg_sample data, nrg_rows starts, uint64_t key);

// Catches up with the model's newest tree.
void nrg_pool_update(nrg_pool *pool, uint64_t key);

#endif
