// The pair term on one block of rows. These functions are safe in a task.
#ifndef NRG_PAIR_H
#define NRG_PAIR_H

#include "engine.h"

static inline size_t nrg_whole_tiles(size_t count) {
  return nrg_ceil_div(count, NRG_TILE) * NRG_TILE;
}

// Reads one variable into the block's features.
void nrg_load_features(const nrg_engine *engine, const nrg_block *block,
                       nrg_rows rows, int32_t variable);

// Adds to the active rows' profiles, less each row's block->shifts.
void nrg_add_pair_profile(const nrg_engine *engine, const nrg_block *block,
                          int32_t variable, double share);

// Adds `scale` times a pair term on the model's features to each row's energy.
// It leaves out the variable `skipped`, if any, and spoils that one's features.
// With no weights, only own energies count.
void nrg_add_pair_energy(const nrg_engine *engine, const nrg_block *block,
                         const nrg_pair *pair, nrg_rows rows, int32_t skipped,
                         double scale, double *energies);

#endif
