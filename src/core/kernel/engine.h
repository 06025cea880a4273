// A model compiled for the kernel.
#ifndef NRG_ENGINE_H
#define NRG_ENGINE_H

#include "../base/rows.h"
#include "kernel.h"

enum { NRG_EXP_BITS = 11, NRG_EXP_SIZE = 1 << NRG_EXP_BITS };

// Some of a model's energy: trees first, ..., end - 1, and perhaps the base and
// a share of the pair term.
typedef struct {
  int32_t first;
  int32_t end;
  bool has_base;
  double pair_share;
} nrg_parts;

// Working memory for each thread. It holds nothing between tasks.
typedef struct {
  nrg_block *blocks;
  double **chances; // room for one row's bins
  size_t test_capacity;
  size_t slot_capacity;
  size_t line_capacity;
} nrg_scratch;

typedef struct {
  nrg_context *context; // of the call in hand
  nrg_context *home;    // owns the engine, and may outlive that call
  const nrg_model *model;
  const nrg_kernel *kernel;
  double temperature;
  double nats_per_unit;          // after tempering
  double decay[3][NRG_EXP_SIZE]; // exp(-energy), a third of its bits at a time
  int32_t max_trees;
  int32_t num_admitted;
  int64_t reach;
  uint32_t *first_mask;   // of each variable
  nrg_layout *layouts;    // of each admitted tree
  nrg_program **programs; // of each variable and tree; last, of whole energies
  nrg_program *shared;    // of each variable
  int32_t *num_compiled;  // of each variable
  size_t num_tests;
  size_t num_slots;
  size_t num_lines;
  nrg_scratch scratch;
} nrg_engine;

const nrg_kernel *nrg_choose_kernel(const nrg_context *context);

// The model may grow to `max_trees` while the engine is in use.
nrg_engine *nrg_engine_new(nrg_context *context, const nrg_model *model,
                           int32_t max_trees, double temperature);

// Compiles what the model's present trees lack for one variable, or with
// grid.num_variables for whole energies. Call it before the block functions.
void nrg_engine_prepare(nrg_engine *engine, int32_t variable);

void nrg_engine_prepare_all(nrg_engine *engine);

void nrg_engine_heat(nrg_engine *engine, double temperature);

static inline nrg_parts nrg_trees(int32_t first, int32_t end) {
  return (nrg_parts){.first = first, .end = end};
}

// The model with its first trees only.
static inline nrg_parts nrg_up_to(const nrg_engine *engine, int32_t end) {
  return (nrg_parts){0, end, true, engine->model->pair.own != NULL};
}

static inline nrg_parts nrg_whole(const nrg_engine *engine) {
  return nrg_up_to(engine, engine->model->num_trees);
}

// The functions below take at most NRG_LANES rows, and are safe in a task.

// Reads one variable, or all, into the block's masks. nrg_block_load() also
// makes every row active.
void nrg_block_slice(const nrg_engine *engine, const nrg_block *block,
                     nrg_rows rows, int32_t variable, nrg_parts parts);
void nrg_block_load(const nrg_engine *engine, const nrg_block *block,
                    nrg_rows rows, nrg_parts parts);

// Leaves in block->energy each active row's energy at every bin of the
// variable, up to a constant. At bin 0 the trees add nothing.
void nrg_block_profile(const nrg_engine *engine, const nrg_block *block,
                       int32_t variable, nrg_parts parts);

// Leaves at bin 0 the sum of the trees for each active row, without the base.
void nrg_block_energy(const nrg_engine *engine, const nrg_block *block,
                      nrg_parts parts);

static inline int32_t nrg_energy_at(const nrg_block *block, int32_t bin,
                                    size_t lane) {
  return (int32_t)block->energy[(size_t)bin * NRG_STRIDE + lane];
}

// Sets chances[b] in proportion to weights[b] * exp(energy[b * stride]), with
// sum one, and returns the log of their sum before that. NULL weights are ones.
double nrg_softmax(const nrg_engine *engine, const uint32_t *energy,
                   size_t stride, int32_t num_bins, const double *weights,
                   double *chances);

// The tempered energy of each of any number of rows, in nats.
void nrg_energies(nrg_engine *engine, nrg_rows rows, nrg_parts parts,
                  double *energies);

#endif
