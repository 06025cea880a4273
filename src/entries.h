// The .Call entry points. Most take the one list of R/energy-core.R.
#ifndef NRG_ENTRIES_H
#define NRG_ENTRIES_H

#include "bridge.h"

// fit.c
SEXP ffi_grow_sharp(SEXP args);
SEXP ffi_fit_pair(SEXP args);
SEXP ffi_grid_tree(SEXP args);
SEXP ffi_boost(SEXP args);
SEXP ffi_descend(SEXP args);
SEXP ffi_density_tree(SEXP args);

// infer.c
SEXP ffi_list(SEXP args);
SEXP ffi_list_means(SEXP args);
SEXP ffi_estimate_masses(SEXP args);
SEXP ffi_estimate_chances(SEXP args);
SEXP ffi_estimate_log_z(SEXP args);
SEXP ffi_draw_given(SEXP args);
SEXP ffi_carry(SEXP args);
SEXP ffi_pack_starts(SEXP args);
SEXP ffi_unpack_starts(SEXP args);
SEXP ffi_unlikely(SEXP args);
SEXP ffi_sweep(SEXP args);
SEXP ffi_pseudo_likelihood(SEXP args);
SEXP ffi_forest_sum(SEXP args);
SEXP ffi_forest_draw(SEXP args);
SEXP ffi_capabilities(SEXP args);

// bridge_engine.c; these take a model's parts, and a handle
SEXP ffi_new_handle(SEXP parts);
SEXP ffi_release_handle(SEXP handle);

// learner.c
SEXP ffi_encode_inputs(SEXP args);
SEXP ffi_answer(SEXP args);
SEXP ffi_quantiles(SEXP args);

// window.c
SEXP ffi_fold(SEXP args);

// frame.c
SEXP ffi_with_context(SEXP args);
SEXP ffi_remember(SEXP args);

// sums.c
SEXP ffi_sum_by(SEXP args);

// privacy.c
SEXP ffi_tally(SEXP args);
SEXP ffi_scale_terms(SEXP args);
SEXP ffi_sweep_terms(SEXP args);
SEXP ffi_coarse_norms(SEXP args);

// compare.c
SEXP ffi_nearest(SEXP args);
SEXP ffi_mean_distances(SEXP args);

// init.c
SEXP ffi_stop_threads(SEXP unused);

// checksum.c
SEXP ffi_checksum(SEXP args);

#endif
