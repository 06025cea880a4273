// The terms of a private fit: tables of energies on coarse grids over one to
// three variables, fitted to noisy counts on a pool of samples.
#ifndef NRG_TERMS_H
#define NRG_TERMS_H

#include "../base/rows.h"
#include "../start/grid_tree.h"

// Its cells are in the order of an R array. A term of fewer than three axes has
// the others as one cell.
typedef struct {
  nrg_axis axes[NRG_MAX_AXES];
  size_t num_axes;
  size_t num_cells;
  double *energies;
  const double *counts; // as measured, with noise
  double ridge;         // in rows for each nat of a cell's energy
} nrg_table;

// Adds each row's weight to its cell of `totals`.
void nrg_tally(const nrg_table *term, nrg_sample sample, double *totals);

// One damped step of iterative scaling for each term in turn, `num_passes`
// times. It moves the energies, and reweights the pool to match them.
void nrg_scale_terms(nrg_context *context, nrg_table *terms, size_t num_terms,
                     nrg_sample pool, int32_t num_passes);

// Redraws every cell of the pool once, given the rest of its row.
void nrg_sweep_terms(nrg_context *context, const nrg_grid *grid,
                     const nrg_table *terms, size_t num_terms, nrg_rows pool,
                     uint64_t key);

// The ways to merge an axis's cells: for each rung, the group of each cell.
typedef struct {
  const int32_t *groups;
  size_t num_cells;
  size_t num_rungs;
} nrg_ladder;

// The L1 norm of a table of three axes at each choice of their rungs, with the
// first axis's rung varying fastest.
void nrg_coarse_norms(nrg_context *context, const double *table,
                      const nrg_ladder *ladders, double *norms);

#endif
