// Fitting the pair term by penalised likelihood, against a pool of the model's
// samples that follows it.
#ifndef NRG_PAIR_FIT_H
#define NRG_PAIR_FIT_H

#include "../base/model.h"
#include "../base/rows.h"

typedef struct {
  nrg_sample sample;
  nrg_features features;    // the model's, but moved onto the base's marginals
  const int32_t *is_spline; // of each: whether it is a spline term
  double ridge;             // a penalty on every weight's square, for a row
  double stiffening; // how many times harder to shrink all but clear relations
} nrg_pair_data;

// The model has features, which are white under its base, and no pair term or
// boosted tree yet. The fit matches the data's correlations and the base's
// marginals. `pool` is left with draws from the fitted model.
void nrg_fit_pair(nrg_context *context, nrg_model *model,
                  const nrg_pair_data *data, nrg_rows pool, int32_t max_rounds,
                  uint64_t key);

#endif
