// Sums by group. R's rowsum() would hash and name the groups on every call.
#include "entries.h"

// Groups count from 1, and one that is NA or out of range is left out.
SEXP ffi_sum_by(SEXP args) {
  SEXP values = nrg_field(args, "values", REALSXP);
  SEXP groups = nrg_field(args, "groups", INTSXP);
  const int32_t count = nrg_read_int(args, "count", 0, INT32_MAX);
  const R_xlen_t length = XLENGTH(groups);
  nrg_expect(XLENGTH(values) == length, "groups");
  const double *value = REAL(values);
  const int32_t *group = INTEGER(groups);
  SEXP result = nrg_new_doubles((size_t)count);
  double *sums = REAL(result);
  for (R_xlen_t i = 0; i < length; i++) {
    if (group[i] >= 1 && group[i] <= count) {
      sums[group[i] - 1] += value[i];
    }
  }
  return result;
}
