# The door to the C core.
#
# Every entry point takes one named list: the request's own fields, then the
# model's and the run's. The core reads the first field of a name. There, bins
# and variables count from 0. Elsewhere in R they count from 1, except in a
# query's `codes` (see query-codes.R).

call_core <- function(entry, model, run, ...) {
  parts <- list(
    grid = model$grid,
    sharp = model$sharp,
    pair = model$pair,
    triples = model$triples,
    trees = model$trees,
    temperature = temperature_of(model)
  )
  request <- c(
    list(...),
    parts,
    list(
      uniform_share = model$uniform_share,
      seed = run$seed %||% model$seed,
      num_threads = threads_of(run),
      kernel = run$kernel
    )
  )
  if (
    is.null(model$checksum) ||
      !entry %in% compiled_entries ||
      any(...names() %in% names(parts))
  ) {
    return(enter_core(entry, request))
  }
  with_compiled(parts, function(handle) {
    enter_core(entry, c(request, handle = handle))
  })
}

threads_of <- function(run) min(run$num_threads, cores_given())

# Those that use a compiled model, and leave it as it was.
compiled_entries <- c(
  "list",
  "list_means",
  "estimate_masses",
  "estimate_chances",
  "estimate_log_z",
  "draw_given",
  "sweep",
  "pseudo_likelihood"
)

enter_core <- function(entry, request) {
  switch(
    entry,
    grow_sharp = .Call(ffi_grow_sharp, request),
    descend = .Call(ffi_descend, request),
    fit_pair = .Call(ffi_fit_pair, request),
    grid_tree = .Call(ffi_grid_tree, request),
    pack_starts = .Call(ffi_pack_starts, request),
    unpack_starts = .Call(ffi_unpack_starts, request),
    boost = .Call(ffi_boost, request),
    density_tree = .Call(ffi_density_tree, request),
    list = .Call(ffi_list, request),
    list_means = .Call(ffi_list_means, request),
    estimate_masses = .Call(ffi_estimate_masses, request),
    estimate_chances = .Call(ffi_estimate_chances, request),
    estimate_log_z = .Call(ffi_estimate_log_z, request),
    draw_given = .Call(ffi_draw_given, request),
    carry = .Call(ffi_carry, request),
    unlikely = .Call(ffi_unlikely, request),
    sweep = .Call(ffi_sweep, request),
    pseudo_likelihood = .Call(ffi_pseudo_likelihood, request),
    forest_sum = .Call(ffi_forest_sum, request),
    forest_draw = .Call(ffi_forest_draw, request),
    nearest = .Call(ffi_nearest, request),
    mean_distances = .Call(ffi_mean_distances, request),
    tally = .Call(ffi_tally, request),
    scale_terms = .Call(ffi_scale_terms, request),
    sweep_terms = .Call(ffi_sweep_terms, request),
    coarse_norms = .Call(ffi_coarse_norms, request),
    capabilities = .Call(ffi_capabilities, request)
  )
}

ask_core <- function(entry, model, run, query, ...) {
  call_core(
    entry,
    model,
    run,
    codes = query$codes,
    restrictions = query$restrictions,
    ...
  )
}

# How many chains run, from where, and for how long; see nrg_schedule in the
# core.
new_schedule <- function(
  island_size,
  num_islands = 1,
  num_stages = 1,
  num_sweeps = 0,
  starts = raw(),
  num_wanted = 1
) {
  mget(names(formals(new_schedule)), environment())
}

exact_masses <- function(entry, model, run, query) {
  exact <- ask_core(entry, model, run, query, target = ncol(query$codes))
  cbind(
    estimate = exact,
    se = 0 * exact,
    normalised = 0 * exact,
    doubtful = 0 * exact
  )
}

temperature_of <- function(model) model$temperature %||% 1

with_first_trees <- function(model, num_trees) {
  trees <- c(model$trees, model$later_trees)
  model$trees <- trees[seq_len(num_trees)]
  model$later_trees <- trees[seq_along(trees) > num_trees]
  model
}
