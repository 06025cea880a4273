# Fitting the energy: a start, and as many trees as held-out rows ask for.

fit_model <- function(training, chosen, num_trees, validation, run) {
  num_rows <- sum(training$weights)
  chosen$num_bins <- chosen$num_bins %||%
    default_num_bins(num_rows, ncol(training$table))
  parts <- split_training(training, validation, num_trees, chosen$num_bins)
  width <- length(parts$model$variables)
  settings <- complete_settings(chosen, num_rows, width)
  check_size(settings$num_model_samples, width, "`num_model_samples`")
  start <- with_start(
    without_start(parts, settings),
    parts$sample,
    parts$validation,
    chosen$terms %||% start_terms,
    run
  )
  if (is.null(parts$validation)) {
    model <- boost(
      start,
      parts$sample,
      NULL,
      num_trees %||% default_num_trees(num_rows, width),
      run
    )
    return(calibrate_shares(model, parts$sample, run))
  }
  max_trees <- num_trees %||% default_max_trees(num_rows, width)
  trial <- choose_trees(start, parts, round(max_trees * parts$trial_share), run)
  trial$validation[c("held_out", "refit", "max_trees")] <- list(
    parts$held_out,
    parts$ending == "refit",
    max_trees
  )
  # The response model is weighed against this fit, on the same held-out rows.
  trial$validation$trial <- if (!is.null(training$target)) {
    list(model = trial, rows = parts$held_rows)
  }
  switch(
    parts$ending,
    none = calibrate_shares(trial, parts$sample, run),
    refit = refit(
      trial,
      training,
      refit_num_trees(trial, parts$validation),
      run
    ),
    continue = continue_boosting(trial, parts, run)
  )
}

# The one loop that selects on held-out rows is the core's. If the likelihood
# has drifted from its peak, the trees are grown again up to there.
choose_trees <- function(start, parts, max_trees, run) {
  model <- boost(start, parts$sample, parts$validation, max_trees, run)
  count <- trees_before_drift(model, parts$validation, run)
  if (count == length(model$trees)) {
    return(model)
  }
  `[[<-`(
    boost(start, parts$sample, NULL, count, run),
    "validation",
    model$validation
  )
}

# Fits all the rows with the terms that were accepted for `trial`. Its number
# of trees suits only those, so if one of them now fails, `trial` stands.
refit <- function(trial, training, count, run) {
  encoded <- encode_training(training, trial$settings$num_bins)
  model <- with_start(
    without_start(encoded, trial$settings),
    encoded$sample,
    NULL,
    terms_of(trial),
    run,
    trial$pair$ridge %||% 0
  )
  if (!is.null(trial$pair) && is.null(model$pair)) {
    return(trial)
  }
  model <- boost(model, encoded$sample, NULL, count, run)
  model$validation <- trial$validation
  calibrate_shares(model, encoded$sample, run)
}

# Grows the last trees on all the rows, the held-out ones among them.
continue_boosting <- function(trial, parts, run) {
  sample <- list(
    rows = rbind(parts$sample$rows, parts$validation$rows),
    weights = c(parts$sample$weights, parts$validation$weights)
  )
  count <- min(
    max(round(length(trial$trees) / parts$trial_share), least_continued_trees),
    trial$validation$max_trees
  )
  model <- boost(trial, sample, NULL, count, run)
  model$validation <- trial$validation
  calibrate_shares(model, sample, run)
}

# Enough for the held-out rows to leave their mark where the start did the work.
least_continued_trees <- 10

# Enough that a million draws are not near-copies of them.
max_starts <- 32768

# Adds trees until there are `num_trees`, or until `validation` says to stop.
# `history` is what each tree added to the mean energy of its training rows.
boost <- function(model, sample, validation, num_trees, run) {
  settings <- model$settings
  before <- length(model$trees)
  report <- progress_reporter("Boosting", run$verbose)
  result <- call_core(
    "boost",
    model,
    run,
    data = sample,
    validation = thin_sample(
      validation %||% reweighted(sample, 0 * sample$weights)
    ),
    settings = settings,
    num_trees = num_trees,
    seed = draw_seed(),
    is_conditional = FALSE,
    starts = model$starts,
    # The rejection pool's chains start at training rows, so it is not kept.
    num_starts = if (settings$by_rejection) {
      0
    } else {
      min(settings$num_model_samples, max_starts)
    },
    # A round costs more as the trees pile up.
    report = function(done) {
      report((done^1.5 - before^1.5) / (num_trees^1.5 - before^1.5))
    }
  )
  if (!result$in_range) {
    caution(
      "The fit stopped at ",
      counted(length(result$trees), "tree"),
      ", as their energies reached the limit of 4,096 nats.",
      hint = "Lower `shrinkage` or `max_ratio_in_leaf`, or raise `leaf_prior`."
    )
  }
  added <- before + seq_len(length(result$trees) - before)
  model[c("trees", "starts")] <- result[c("trees", "starts")]
  model$history <- c(model$history, result$gains[added + 1])
  model$validation <- if (!is.null(validation)) {
    list(
      num_rows = round(sum(validation$weights)),
      max_trees = num_trees,
      held_out = FALSE,
      refit = FALSE,
      scores = result$scores[seq_len(max(which(!is.na(result$scores))))]
    )
  }
  model
}
