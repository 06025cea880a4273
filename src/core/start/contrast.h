// The starkest 2 x 2 table of some rows: a cut of one variable against a cut of
// another. These functions are safe in a task.
#ifndef NRG_CONTRAST_H
#define NRG_CONTRAST_H

#include "../base/model.h"
#include "../base/rows.h"

typedef struct {
  int32_t variable;
  int32_t threshold; // of an ordered variable
  bool at_wall;
  double cost; // of choosing it, in nats
  uint8_t left[NRG_MAX_BINS / 8];
} nrg_cut;

// `evidence` is half the G statistic, less the cost of both cuts.
typedef struct {
  double evidence;
  nrg_cut parent; // its variable is -1 if the child is set against its base
  nrg_cut child;
} nrg_contrast;

typedef struct {
  double rank;
  int32_t bin;
} nrg_level;

// One node's rows, and working memory with room for any variable's bins.
typedef struct {
  const nrg_grid *grid;
  nrg_sample data;
  const uint32_t *rows;
  size_t count;
  int32_t child;
  uint8_t *sides; // for each of `rows`
  double (*tallies)[2];
  nrg_level *levels;
} nrg_contraster;

// Tries each of `parents`. `best` must start with the evidence to beat, and
// `strengths`, if not NULL, gets each parent's best, stark or not.
void nrg_contrast_parents(const nrg_contraster *c, const int32_t *parents,
                          size_t num_parents, nrg_contrast *best,
                          double *strengths);

// Tries the rows against the child's base, within the bins still `allowed`.
void nrg_contrast_base(const nrg_contraster *c, const uint8_t *allowed,
                       nrg_contrast *best);

#endif
