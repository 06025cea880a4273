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
    start_terms,
    run
  )
  if (is.null(parts$validation)) {
    return(boost(
      start,
      parts$sample,
      NULL,
      num_trees %||% default_num_trees(num_rows, width),
      run
    ))
  }
  max_trees <- num_trees %||% default_max_trees(num_rows, width)
  trial <- choose_trees(
    start,
    parts,
    round(max_trees * parts$trial_share),
    is.null(chosen$max_leaves),
    run
  )
  trial$validation[c("held_out", "refit", "max_trees")] <- list(
    parts$held_out,
    parts$ending == "refit",
    max_trees
  )
  switch(
    parts$ending,
    none = trial,
    refit = refit(
      trial,
      training,
      refit_num_trees(trial, parts$validation),
      run
    ),
    continue = continued(trial, parts, run)
  )
}

# The one loop that selects on held-out rows. A score that peaks early means
# that the trees are too large for the signal, and spend their leaves on noise.
# Such a fit was quick, so one with smaller trees is cheap.
choose_trees <- function(start, parts, max_trees, may_resize, run) {
  best <- NULL
  repeat {
    model <- boost(start, parts$sample, parts$validation, max_trees, run)
    if (
      !is.null(best) && !is_better_trial(model, best, parts$validation, run)
    ) {
      break
    }
    best <- model
    if (!(may_resize && wants_smaller_trees(model, parts$validation))) {
      break
    }
    start$settings$max_leaves <- max(round(start$settings$max_leaves / 3), 4)
  }
  count <- trees_before_drift(best, parts$validation, run)
  if (count < length(best$trees)) {
    start$settings <- best$settings
    best <- `[[<-`(
      boost(start, parts$sample, NULL, count, run),
      "validation",
      best$validation
    )
  }
  best
}

is_better_trial <- function(model, rival, validation, run) {
  mean_pseudo_likelihood(model, validation, run) >
    mean_pseudo_likelihood(rival, validation, run)
}

wants_smaller_trees <- function(model, validation) {
  trust_in(validation) > 0.5 &&
    model$settings$max_leaves > 4 &&
    length(model$trees) < model$validation$max_trees / 6
}

# Fits all the rows with the terms that the gate chose for `trial`. Its number
# of trees suits only those, so if one of them now fails, `trial` stands.
refit <- function(trial, training, count, run) {
  encoded <- encode_training(training, trial$settings$num_bins)
  model <- with_start(
    without_start(encoded, trial$settings),
    encoded$sample,
    NULL,
    terms_of(trial),
    run
  )
  if (!is.null(trial$pair) && is.null(model$pair)) {
    return(trial)
  }
  model <- boost(model, encoded$sample, NULL, count, run)
  model$validation <- trial$validation
  model
}

# Grows the last trees on all the rows, the held-out ones among them.
continued <- function(trial, parts, run) {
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
  model
}

# Enough for the held-out rows to leave their mark where the start did the work.
least_continued_trees <- 10

# Enough that a million draws are not near-copies of them.
max_starts <- 32768

target_variable <- function(model) {
  locate_column(model, model$target %||% names(model$columns)[1])$variable
}

# Adds trees until there are `num_trees`, or until `validation` says to stop.
# `history` is what each tree added to the mean energy of its training rows.
boost <- function(
  model,
  sample,
  validation,
  num_trees,
  run,
  focus = model$settings$focus,
  target_weight = model$settings$focus
) {
  settings <- utils::modifyList(model$settings, list(focus = focus))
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
    target = target_variable(model) - 1,
    target_weight = target_weight,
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
