// Sequential Monte Carlo from one energy to another, in small steps. Weights,
// not moves, carry chains into the right modes, so it works where Gibbs steps
// alone would stay where they started.
#ifndef NRG_ANNEAL_H
#define NRG_ANNEAL_H

#include "gibbs.h"

// Labels that are left free for later sweeps start here.
#define NRG_AFTER_ANNEALING (UINT64_C(1) << 32)

// From exact draws of the base and the sharp trees, through the pair term and
// then the boosted trees, with `num_stages` for each of those two.
//
// Each group of chains is an island that resamples among itself. On return the
// chains are equally weighted draws, and log_masses[island] is the log of an
// unbiased estimate of the sum of exp(energy) over the cells its row allows.
//
// If `trace` is not NULL it gets that estimate after each boosted tree, from
// none to all, with the islands varying fastest.
void nrg_anneal(nrg_engine *engine, const nrg_chains *chains,
                int32_t num_stages, double *log_masses, double *trace);

// Fills `rows` with free draws, annealed as one island.
void nrg_anneal_rows(nrg_engine *engine, nrg_rows rows, uint64_t key);

// Turns free draws of the engine's model into draws of its first `num_trees`
// trees at another temperature, at which it leaves the engine.
void nrg_carry(nrg_engine *engine, nrg_rows rows, int32_t num_trees,
               double temperature, uint64_t key);

#endif
