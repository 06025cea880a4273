// Exact draws from the base and the sharp trees, a variable at a time.
#ifndef NRG_ANCESTRAL_H
#define NRG_ANCESTRAL_H

#include "gibbs.h"

// Fills the chains, with known cells as their query has them. Each chain's log
// weight makes it a draw of those parts given its query, and their mean weight
// estimates the mass that the query allows.
void nrg_draw_ancestrally(nrg_engine *engine, const nrg_chains *chains,
                          double *log_weights);

#endif
