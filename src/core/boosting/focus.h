// The model sample for trees that fit one variable's conditional likelihood:
// the training rows, with that variable redrawn from the model. It needs no
// chain.
#ifndef NRG_FOCUS_H
#define NRG_FOCUS_H

#include "../kernel/engine.h"

// Stratified draws for each row. Equal draws merge into one heavier row.
enum { NRG_FOCUS_DRAWS = 4 };

typedef struct {
  nrg_engine *engine;
  nrg_sample data;
  int32_t variable;
  uint32_t *profiles; // each row's energy at each bin
  nrg_parts parts;    // the latest to be added to the profiles
  uint16_t *draws;
  uint32_t *picks;
  nrg_sample sample;
  uint64_t key;
} nrg_focus;

nrg_focus nrg_focus_new(nrg_engine *engine, nrg_sample data, int32_t variable);

// Valid until the next call.
nrg_sample nrg_focus_sample(nrg_focus *focus, uint64_t key);

#endif
