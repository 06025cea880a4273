# A run: how a call does its work, apart from the model that it works on.

# It carries the options too, so that it means the same on a worker. With no
# `seed`, sampled answers take the model's own.
new_run <- function(num_threads, verbose = FALSE, future = FALSE, effort = 1) {
  kernel <- getOption("nrgboost.kernel", "auto")
  check_choice(kernel, c("auto", "portable"), "options(nrgboost.kernel)")
  check_count(num_threads, 1, 1024)
  verbose <- verbose %||% shows_progress()
  check_flag(verbose)
  check_flag(future)
  check_number(effort, 1, 1000)
  list(
    num_threads = num_threads,
    verbose = verbose,
    future = future,
    effort = effort,
    seed = NULL,
    portable = kernel == "portable",
    # Tests set this to 0, to reach the sampled answers on listable tables.
    max_lanes = getOption("nrgboost.max_lanes", 1024)
  )
}

# A run whose random numbers come from R's generator.
reseeded <- function(run) {
  run$seed <- draw_seed()
  run
}

# A future's worker learns from this option how many cores are its own.
cores_given <- function() {
  if (isNamespaceLoaded("future")) max(getOption("mc.cores", Inf), 1) else Inf
}
