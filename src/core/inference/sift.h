// Finding the stored samples that nearly meet a query's row.
//
// Those that lie in some range of each known cell are exact draws given those
// ranges, and cost the kernel nothing.
#ifndef NRG_SIFT_H
#define NRG_SIFT_H

#include "gibbs.h"

// Free draws of the model.
typedef struct {
  const nrg_grid *grid;
  nrg_rows rows;
  double
      *below; // for each bin, the share of rows in its variable's earlier bins
  bool *is_tied; // for each variable: whether a sharp tree splits on it
} nrg_store;

nrg_store nrg_store_new(nrg_context *context, const nrg_model *model,
                        nrg_rows rows);

typedef struct {
  double share;
  int32_t variable;
} nrg_ranked;

// One thread's working memory, and the result.
typedef struct {
  uint32_t *kept; // rows of the store
  size_t count;
  nrg_bounds *bounds; // within which they all lie
  uint32_t *spare;
  nrg_ranked *order;
} nrg_sieve;

nrg_sieve nrg_sieve_new(nrg_context *context, const nrg_store *store);

// Narrows the bounds for as long as `wanted` rows are left. Where weights could
// not stand in for a match, it settles for `fewest`. Safe in a task.
void nrg_sift(const nrg_store *store, const nrg_query *query, size_t row,
              size_t wanted, size_t fewest, uint64_t key, nrg_sieve *sieve);

#endif
