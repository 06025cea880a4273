// Pseudo-likelihood, which scores a model without its normalising constant.
#ifndef NRG_PSEUDO_H
#define NRG_PSEUDO_H

#include "../kernel/engine.h"

// For each of the first variables, the weighted mean over rows of log q(its bin
// | the rest).
void nrg_pseudo_likelihood(nrg_engine *engine, nrg_sample sample,
                           int32_t num_variables, double *scores);

#endif
