// The entry points behind the copying index and the outlier score.
#include "entries.h"

#include "core/compare/neighbours.h"

// A matrix with a column for each point.
static nrg_points read_points(SEXP args, const char *name) {
  SEXP matrix = nrg_field(args, name, REALSXP);
  return (nrg_points){.coordinates = REAL(matrix),
                      .count = (size_t)Rf_ncols(matrix),
                      .num_columns = (size_t)Rf_nrows(matrix)};
}

static SEXP nearest(nrg_context *context, SEXP args) {
  const nrg_points probes = read_points(args, "probes");
  const nrg_points targets = read_points(args, "targets");
  nrg_expect_sound(context, probes.num_columns == targets.num_columns);
  SEXP selves = nrg_field(args, "selves", REALSXP);
  nrg_expect_sound(context, (size_t)Rf_xlength(selves) == probes.count);
  SEXP result = PROTECT(nrg_new_doubles(probes.count));
  nrg_nearest(context, probes, targets, REAL(selves), REAL(result));
  UNPROTECT(1);
  return result;
}

static SEXP mean_distances(nrg_context *context, SEXP args) {
  const nrg_points probes = read_points(args, "probes");
  const nrg_points targets = read_points(args, "targets");
  nrg_expect_sound(context, probes.num_columns == targets.num_columns);
  const size_t num_nearest =
      (size_t)nrg_read_int(args, "num_nearest", 1, (int32_t)targets.count);
  SEXP result = PROTECT(nrg_new_doubles(probes.count));
  nrg_mean_distances(context, probes, targets, num_nearest, REAL(result));
  UNPROTECT(1);
  return result;
}

SEXP ffi_mean_distances(SEXP args) { return nrg_enter(mean_distances, args); }
SEXP ffi_nearest(SEXP args) { return nrg_enter(nearest, args); }
