#include "entries.h"

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

// The cast through void (*)(void) is the one that compilers allow silently.
#define ENTRY(name)                                                            \
  { #name, (DL_FUNC)(void (*)(void))(name), 1 }

static const R_CallMethodDef entries[] = {ENTRY(ffi_grow_sharp),
                                          ENTRY(ffi_fit_pair),
                                          ENTRY(ffi_grid_tree),
                                          ENTRY(ffi_pack_starts),
                                          ENTRY(ffi_unpack_starts),
                                          ENTRY(ffi_carry),
                                          ENTRY(ffi_unlikely),
                                          ENTRY(ffi_boost),
                                          ENTRY(ffi_descend),
                                          ENTRY(ffi_encode_inputs),
                                          ENTRY(ffi_answer),
                                          ENTRY(ffi_quantiles),
                                          ENTRY(ffi_fold),
                                          ENTRY(ffi_sum_by),
                                          ENTRY(ffi_with_context),
                                          ENTRY(ffi_remember),
                                          ENTRY(ffi_density_tree),
                                          ENTRY(ffi_list),
                                          ENTRY(ffi_list_means),
                                          ENTRY(ffi_estimate_masses),
                                          ENTRY(ffi_estimate_chances),
                                          ENTRY(ffi_estimate_log_z),
                                          ENTRY(ffi_draw_given),
                                          ENTRY(ffi_sweep),
                                          ENTRY(ffi_pseudo_likelihood),
                                          ENTRY(ffi_forest_sum),
                                          ENTRY(ffi_forest_draw),
                                          ENTRY(ffi_capabilities),
                                          ENTRY(ffi_nearest),
                                          ENTRY(ffi_mean_distances),
                                          ENTRY(ffi_stop_threads),
                                          ENTRY(ffi_tally),
                                          ENTRY(ffi_scale_terms),
                                          ENTRY(ffi_sweep_terms),
                                          ENTRY(ffi_coarse_norms),
                                          ENTRY(ffi_checksum),
                                          ENTRY(ffi_new_handle),
                                          ENTRY(ffi_release_handle),
                                          {NULL, NULL, 0}};

attribute_visible void R_init_nrgboost(DllInfo *dll) {
  R_registerRoutines(dll, NULL, entries, NULL, NULL);
  R_useDynamicSymbols(dll, FALSE);
  R_forceSymbols(dll, TRUE);
  nrg_remember_process();
}

// R finds no unloading hook where symbols are registered, so .onUnload() calls
// this.
SEXP ffi_stop_threads(SEXP unused) {
  if (!nrg_is_forked()) {
    nrg_stop_threads();
  }
  return unused;
}
