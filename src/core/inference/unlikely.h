// Combinations of known cells that the sharp trees all but rule out.
#ifndef NRG_UNLIKELY_H
#define NRG_UNLIKELY_H

#include "../base/query.h"

// For each row, a sharp tree's child and the variable that it last depends on,
// where the known cells alone lead to a leaf that low. Both are -1 if none
// does.
void nrg_find_unlikely(nrg_context *context, const nrg_model *model,
                       const nrg_query *query, int32_t *children,
                       int32_t *parents);

#endif
