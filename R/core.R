# The door to the C core.
#
# Every entry point takes one named list: an engine, and the request's own
# fields. There, bins and columns count from 0. Elsewhere in R they count from
# 1, except in a query's `codes` (see query.R).

# What the core needs for any request: the model's first `num_trees` trees, and
# how to run. It carries the options too, so that it means the same on a worker.
new_engine <- function(
  model,
  num_threads,
  num_trees = NULL,
  temperature = 1,
  future = FALSE
) {
  is_forest <- !is.null(model$uniform_share)
  kernel <- getOption("nrgboost.kernel", "auto")
  check_choice(kernel, c("auto", "portable"), "options(nrgboost.kernel)")
  check_count(num_threads, 1, 1024)
  check_count(num_trees, is_forest + 0, length(model$trees), null_ok = TRUE)
  check_flag(future)
  list(
    grid = model$grid,
    trees = model$trees[seq_len(num_trees %||% length(model$trees))],
    is_forest = is_forest,
    uniform_share = model$uniform_share,
    temperature = temperature,
    seed = model$seed,
    num_threads = num_threads,
    portable = kernel == "portable",
    future = future,
    # Tests set this to 0, to reach the sampled answers on listable tables.
    max_lanes = getOption("nrgboost.max_lanes", 1024),
    effort = 1
  )
}

# The core reads the first field of a name, so the request overrides the engine.
call_core <- function(entry, engine, ...) {
  request <- c(list(...), engine)
  switch(
    entry,
    boost = .Call(ffi_boost, request),
    density_tree = .Call(ffi_density_tree, request),
    list = .Call(ffi_list, request),
    list_means = .Call(ffi_list_means, request),
    estimate_masses = .Call(ffi_estimate_masses, request),
    estimate_chances = .Call(ffi_estimate_chances, request),
    estimate_log_z = .Call(ffi_estimate_log_z, request),
    draw_given = .Call(ffi_draw_given, request),
    sweep = .Call(ffi_sweep, request),
    pseudo_likelihood = .Call(ffi_pseudo_likelihood, request),
    forest_sum = .Call(ffi_forest_sum, request),
    forest_draw = .Call(ffi_forest_draw, request),
    nearest = .Call(ffi_nearest, request),
    capabilities = .Call(ffi_capabilities, request)
  )
}

ask_core <- function(entry, engine, query, ...) {
  call_core(
    entry,
    engine,
    codes = query$codes,
    restrictions = query$restrictions,
    ...
  )
}

# How many chains anneal, and for how long; see nrg_effort in the core.
new_effort <- function(
  island_size,
  num_islands = 1,
  num_stages = 1,
  num_sweeps = 0
) {
  list(
    island_size = island_size,
    num_islands = num_islands,
    num_stages = num_stages,
    num_sweeps = num_sweeps
  )
}

units_per_nat <- 65536
