// What a learner says of some rows (R/learner-fit.R has its parts).
#ifndef NRG_ANSWER_H
#define NRG_ANSWER_H

#include "inputs.h"
#include "route.h"

// Trees, each with its junctions into the rows' bins.
typedef struct {
  size_t count;
  nrg_tree *trees;
  nrg_junction **junctions;
} nrg_grove;

// One fold's ridge fit and trees. Tree i adds to score i modulo their number.
typedef struct {
  const double *coefficients; // score after score
  nrg_grove grove;
  double scale;
} nrg_fold;

// Its scores are the mean of its folds'. A part that is absent has none.
typedef struct {
  size_t num_folds;
  nrg_fold *folds;
  size_t num_scores;
} nrg_scorer;

// A value is one of the atoms, or location + scale * residual. The location is
// a further input of the scale and the shape, whose bins go in `location_bins`.
// In the shape's trees, variable 0 is the residual's bin.
typedef struct {
  nrg_inputs inputs;
  nrg_grid grid; // of the inputs and then the location, as scorers split them
  nrg_scorer kinds;
  nrg_scorer locations;
  nrg_scorer scales;
  size_t num_atoms;
  const double *atoms;
  double step;
  double range[2];
  nrg_input location_input;
  uint16_t *location_bins;
  size_t num_bins; // of the residual
  const double *edges;
  const double *masses;
  nrg_grove shape;
} nrg_learner;

// Each row's weight is spread evenly between the ends of its segments. They are
// `stride` apart.
typedef struct {
  double *weight;
  double *low;
  double *high;
  size_t stride;
} nrg_segments;

// A value for each row. `segments.weight` is NULL if those are not wanted.
typedef struct {
  double *location;
  double *scale;
  double *mean;
  nrg_segments segments; // one for each atom, and for each bin of the residual
} nrg_answers;

void nrg_answer(nrg_context *context, const nrg_learner *learner,
                const nrg_answers *answers);

// Of a row whose `count` segments are in order.
double nrg_quantile(nrg_segments segments, size_t row, size_t count,
                    double prob);

#endif
