# Fitting a boosted model to rows that have been read and checked.

fit_boosted <- function(training, rules, chosen, num_trees, validation, run) {
  rules <- protect_rules(rules_of(training, rules), training)
  chosen$min_count <- training$min_count
  fit <- function(training, like = NULL) {
    fit_with_rules(training, rules, function(training) {
      if (is.null(like)) {
        fit_model(training, chosen, num_trees, validation, run)
      } else {
        refit(like, training, length(like$trees), run)
      }
    })
  }
  if (chosen$na == "unknown") {
    saying_each_once(fit_through_gaps(training, rules, run, fit))
  } else {
    fit(training)
  }
}

fit_model <- function(training, chosen, num_trees, validation, run) {
  num_rows <- sum(training$weights)
  chosen$num_bins <- chosen$num_bins %||%
    default_num_bins(num_rows, ncol(training$table))
  parts <- split_training(training, validation, num_trees, chosen$num_bins)
  width <- length(parts$model$variables)
  settings <- complete_settings(chosen, num_rows, width)
  check_size(settings$num_model_samples, width, "`num_model_samples`")
  start <- with_start(
    c(parts$model, list(settings = settings)),
    parts$sample,
    parts$validation,
    start_parts,
    run,
    is_trial = parts$refit
  )
  if (is.null(parts$validation)) {
    num_trees <- num_trees %||% default_num_trees(num_rows, width)
    return(boost(start, parts$sample, NULL, num_trees, run))
  }
  max_trees <- num_trees %||% default_max_trees(num_rows, width)
  fit_on_validation(
    start,
    parts,
    training,
    max_trees,
    is.null(chosen$max_leaves),
    run
  )
}

fit_on_validation <- function(
  start,
  parts,
  training,
  max_trees,
  may_resize,
  run
) {
  model <- boost_while_it_helps(start, parts, max_trees, run)
  if (may_resize && trust_in(parts$validation) > 0.5) {
    model <- try_smaller_trees(model, start, parts, max_trees, run)
  }
  model$validation[c("held_out", "refit")] <- parts[c("held_out", "refit")]
  count <- if (start$settings$focus == 0) {
    trees_before_drift(model, parts$validation, run)
  } else {
    length(model$trees)
  }
  if (parts$refit) {
    return(refit(
      model,
      training,
      refit_num_trees(model, count, parts$validation),
      run
    ))
  }
  if (count < length(model$trees)) {
    start$settings <- model$settings
    model <- `[[<-`(
      boost(start, parts$sample, NULL, count, run),
      "validation",
      model$validation
    )
  }
  model
}

# With `focus`, the response has its share of the trees for as long as it gains.
# The other columns may then go on without it.
boost_while_it_helps <- function(start, parts, max_trees, run) {
  focus <- start$settings$focus
  if (focus == 0) {
    return(boost(start, parts$sample, parts$validation, max_trees, run))
  }
  model <- boost(
    start,
    parts$sample,
    parts$validation,
    max_trees,
    run,
    target_weight = 1
  )
  num_focused <- length(model$trees)
  if (focus < 1 && num_focused < max_trees) {
    model <- boost(
      model,
      parts$sample,
      parts$validation,
      max_trees,
      run,
      focus = 0
    )
  }
  model$validation$num_focused <- num_focused
  model
}

# A score that peaks early means that the trees are too large for the signal,
# and spend their leaves on noise. Such a fit was quick, so another is cheap.
try_smaller_trees <- function(model, start, parts, max_trees, run) {
  best_score <- function(fit) {
    sample <- thin_sample(parts$validation)
    scores <- call_core("pseudo_likelihood", fit, run, data = sample)
    focus <- fit$settings$focus
    (1 - focus) * mean(scores) + focus * scores[target_variable(fit)]
  }
  while (length(model$trees) < max_trees / 6 && start$settings$max_leaves > 4) {
    start$settings$max_leaves <- max(round(start$settings$max_leaves / 3), 4)
    smaller <- boost_while_it_helps(start, parts, max_trees, run)
    if (best_score(smaller) <= best_score(model)) {
      break
    }
    model <- smaller
  }
  model
}

# Fits all the rows as `chosen`, the model of some of them, was fitted.
refit <- function(chosen, training, count, run) {
  encoded <- encode_training(training, chosen$settings$num_bins)
  kept <- setdiff(start_parts, if (is.null(chosen$pair)) "pair")
  model <- with_start(
    c(encoded$model, chosen["settings"]),
    encoded$sample,
    NULL,
    kept,
    run
  )
  num_focused <- chosen$validation$num_focused %||%
    (length(chosen$trees) * (chosen$settings$focus > 0))
  if (num_focused > 0) {
    model <- boost(
      model,
      encoded$sample,
      NULL,
      round(num_focused * count / length(chosen$trees)),
      run
    )
  }
  if (num_focused == 0 || count > length(model$trees)) {
    model <- boost(model, encoded$sample, NULL, count, run, focus = 0)
  }
  model$validation <- chosen$validation
  model
}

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
