// Sequential Monte Carlo from the stored samples to a query's row, one known
// cell at a time. The samples already have each mode at its right weight.
#ifndef NRG_CONDITION_H
#define NRG_CONDITION_H

#include "sift.h"

// A row's islands share out the stored samples among this many groups, so that
// the groups' answers differ by the store's own error too.
enum { NRG_ERROR_GROUPS = 8 };

typedef struct nrg_conditioner nrg_conditioner;

// Each query row has `num_islands` neighbouring islands. They start from at
// least `wanted` stored samples where possible, and sweep at most `num_stages`
// times on the way.
nrg_conditioner *nrg_conditioner_new(nrg_engine *engine, nrg_rows starts,
                                     size_t num_islands, size_t wanted,
                                     int32_t num_stages);

// Like nrg_anneal(), but a mass is a probability: it is already normalised.
// `row_keys` has one for each island, which is the same within a row. `errors`
// gets, for each, the error in its log mass that the row's islands share.
void nrg_condition(nrg_conditioner *conditioner, const nrg_chains *chains,
                   const uint64_t *row_keys, double *log_masses,
                   double *errors);

#endif
