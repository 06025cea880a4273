# A run: how a call does its work, apart from the model that it works on.

# In the order of nrg_kernel_kind in the core.
kernel_choices <- c("portable", "avx2", "auto")

# It carries the options too, so that it means the same on a worker. With no
# `seed`, sampled answers take the model's own.
new_run <- function(num_threads, verbose = FALSE, future = FALSE, effort = 1) {
  kernel <- getOption("nrgboost.kernel", "auto")
  check_choice(kernel, kernel_choices, "options(nrgboost.kernel)")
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
    kernel = match(kernel, kernel_choices) - 1L,
    mc_se = FALSE,
    # Rows whose answers are in doubt, by their `row_numbers`.
    doubts = new.env(parent = emptyenv()),
    row_numbers = NULL,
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

# A run for exact work within one chunk of another's.
inner_run <- function(run) {
  run[c("future", "mc_se", "keeps_groups")] <- FALSE
  run$doubts <- new.env(parent = emptyenv())
  run
}

# A run for some of another's rows.
for_rows <- function(run, rows) {
  run$row_numbers <- run$row_numbers[rows] %||% rows
  run
}

# An answer is "noisy", or "impossible" if no draw could be made for it.
note_doubts <- function(run, rows, kind = "noisy") {
  if (length(rows) > 0) {
    numbers <- for_rows(run, rows)$row_numbers
    run$doubts[[kind]] <- sort(union(run$doubts[[kind]], numbers))
  }
}

warn_of_doubts <- function(run) {
  if (length(run$doubts$impossible) > 0) {
    caution(
      "The answer is NA in ",
      rows_listed(run$doubts$impossible, 10),
      ", as no draw with those known cells meets the rules and has a value."
    )
  }
  if (length(run$doubts$noisy) > 0) {
    caution(
      "The sampled answer is too noisy to trust in ",
      rows_listed(run$doubts$noisy, 10),
      ".",
      hint = if (run$effort < 1000) {
        paste0(
          "Raise `effort`, for example to ",
          min(10 * run$effort, 1000),
          ", or give more of the row's cells."
        )
      }
    )
  }
}
