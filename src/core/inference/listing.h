// Exact answers, by listing every combination of a row's unknown cells.
#ifndef NRG_LISTING_H
#define NRG_LISTING_H

#include "../base/query.h"
#include "../kernel/engine.h"

// For each query row, the log of the sum of exp(energy) over the cells that it
// allows. With a `target` below grid.num_variables, `chances` instead gets that
// variable's distribution for each row, with the bins varying fastest. With
// `bin_values` too, it gets just their mean in each row, which is far smaller.
//
// The kernel runs along the row's widest unknown variable, and takes one lane
// for each combination of the other unknown cells. The caller keeps that number
// small.
void nrg_list(nrg_engine *engine, const nrg_query *query, int32_t target,
              const double *bin_values, double *log_masses, double *chances);

#endif
