// Sequential Monte Carlo from the base to the whole model, a few trees at a
// time. Weights, not moves, carry chains into the right modes, so it works
// where Gibbs steps alone would stay where they started.
#ifndef NRG_ANNEAL_H
#define NRG_ANNEAL_H

#include "gibbs.h"

// Labels that nrg_anneal() leaves free for later sweeps start here.
#define NRG_AFTER_ANNEALING (UINT64_C(1) << 32)

// Each group of chains is an island that resamples among itself. On return the
// chains are equally weighted draws, and log_masses[island] is the log of an
// unbiased estimate of the sum of exp(energy) over the cells its row allows.
//
// If `trace` is not NULL it gets that estimate after each tree, from none to
// all, with the islands varying fastest.
void nrg_anneal(nrg_engine *engine, const nrg_chains *chains,
                int32_t num_stages, double *log_masses, double *trace);

#endif
