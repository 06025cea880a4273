// Density forests: averages of trees whose leaves are uniform on the grid.
//
// A leaf's value is the log of its density over the uniform density, in energy
// units. Every answer is exact, as it is a sum over leaves.
#ifndef NRG_FOREST_H
#define NRG_FOREST_H

#include "query.h"
#include "rows.h"
#include "split.h"

// The value of a leaf with no data.
enum { NRG_EMPTY_LEAF = -INT32_MAX };

// Grows one tree. The caller's weights make the bootstrap sample.
nrg_tree nrg_density_tree(nrg_context *context, const nrg_grid *grid,
                          const nrg_rule *rule, nrg_sample data, uint64_t key);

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
