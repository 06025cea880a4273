// What is known about each of some rows.
#ifndef NRG_QUERY_H
#define NRG_QUERY_H

#include "model.h"

enum { NRG_FREE = -1 };

// A cell's code is its bin where that is known, NRG_FREE where it is not, and
// -2 - k where its bins are weighted by restrictions[k]. Weights lie in [0, 1],
// and a zero forbids the bin.
typedef struct {
  size_t num_rows;
  const int32_t *codes; // variable by variable
  const double **restrictions;
} nrg_query;

static inline int32_t nrg_code(const nrg_query *query, size_t row,
                               int32_t variable) {
  return query->codes[(size_t)variable * query->num_rows + row];
}

// NULL for a cell that is known or free.
static inline const double *nrg_restriction(const nrg_query *query, size_t row,
                                            int32_t variable) {
  const int32_t code = nrg_code(query, row, variable);
  return code < NRG_FREE ? query->restrictions[-2 - code] : NULL;
}

#endif
