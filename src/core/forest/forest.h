// Answers from a density forest, the average of its trees' densities. Every
// answer is exact, as it is a sum over leaves.
#ifndef NRG_FOREST_H
#define NRG_FOREST_H

#include "../base/query.h"
#include "../base/rows.h"

typedef struct {
  nrg_context *context;
  const nrg_model *model;
  double uniform_share; // mixed in, so that no row has zero density
} nrg_forest;

// Like nrg_list(), with no limit on the unknown cells.
void nrg_forest_sum(const nrg_forest *forest, const nrg_query *query,
                    int32_t target, double *log_masses, double *chances);

// Like nrg_draw_given(), with no limit on the draws for a row.
void nrg_forest_draw(const nrg_forest *forest, const nrg_query *query,
                     const int32_t *labels, uint64_t key, nrg_rows draws);

#endif
