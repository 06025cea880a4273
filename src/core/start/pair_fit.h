// Fitting the pair term by penalised likelihood, against a pool of the model's
// samples that follows it.
#ifndef NRG_PAIR_FIT_H
#define NRG_PAIR_FIT_H

#include "../base/model.h"
#include "../base/rows.h"

// The model has features, which are white in `data`, and no pair term or
// boosted tree yet. `is_bend` marks the features that only bend a relation.
// `pool` is left with draws from the fitted model.
void nrg_fit_pair(nrg_context *context, nrg_model *model, const int32_t *is_bend, nrg_sample data, nrg_rows pool, int32_t max_rounds, uint64_t key);

#endif
