// Trees flattened into straight-line programs for the kernel.
//
// A program pushes masks of rows down one tree, and adds each leaf's value to
// the rows in its mask. The program for a variable sends a mask both ways at a
// split on that variable, and so finds the energy of every row at every bin of
// it.
#ifndef NRG_PROGRAM_H
#define NRG_PROGRAM_H

#include "layout.h"

enum {
  NRG_LANES = 256,
  // Energies from one bin to the next. The padding keeps a lane's bins out of
  // each other's cache sets.
  NRG_STRIDE = NRG_LANES + 16
};

// Step i parts the rows in `slot` by mask `test`: those that pass go to slot
// 2i + 1 and the others to slot 2i + 2. Slot 0 holds the active rows.
typedef struct {
  uint32_t slot;
  uint32_t test;
} nrg_step;

// Adds `value` to the energies from `offset` on, for the rows in `slot`.
// Energies are stored as differences between neighbouring bins.
typedef struct {
  uint32_t slot;
  uint32_t offset;
  uint32_t value;
} nrg_add;

// Adds or subtracts a scratch line of energies at one bin. Leaves that share a
// ragged set of bins add to one scratch line, which is then spread once.
typedef struct {
  uint32_t from;
  uint32_t to;
  uint32_t negate; // all ones to subtract
} nrg_spread;

typedef struct {
  nrg_step *steps;
  nrg_add *adds;
  nrg_spread *spreads;
  size_t num_steps;
  size_t num_adds;
  size_t num_spreads;
  size_t num_scratch_lines;
} nrg_program;

// With `variable` equal to grid->num_variables, the program adds each row's
// whole energy at bin 0. Otherwise its result is exact up to a constant in each
// row.
nrg_program nrg_compile(nrg_context *context, const nrg_grid *grid,
                        const nrg_tree *tree, const nrg_layout *layout,
                        int32_t variable);

// Spreads the scratch lines that all trees share, if the variable has such
// lines. It runs once, after the trees' own programs.
nrg_program nrg_compile_shared(nrg_context *context, const nrg_grid *grid,
                               int32_t variable);

#endif
