# Fitting a boosted model to rows that have been read and checked.

fit_model <- function(training, chosen, num_trees, validation, run) {
  num_rows <- sum(training$weights)
  chosen$num_bins <- chosen$num_bins %||%
    default_num_bins(num_rows, ncol(training$table))
  encoded <- encode_training(training, chosen$num_bins)
  sample <- encoded$sample
  model <- encoded$model
  width <- length(model$variables)
  model$settings <- complete_settings(chosen, num_rows, width)
  check_size(model$settings$num_model_samples, width, "`num_model_samples`")
  parts <- split_sample(model, sample, validation, num_trees)
  num_trees <- num_trees %||%
    if (is.null(parts$validation)) {
      default_num_trees(num_rows)
    } else {
      default_max_trees(num_rows, width)
    }
  model <- boost_afresh(model, parts$data, parts$validation, num_trees, run)
  if (is.null(chosen$max_leaves) && trust_in(parts$validation) > 0.5) {
    model <- try_smaller_trees(model, parts, num_trees, run)
  }
  validated <- model$validation
  if (parts$refit) {
    count <- refit_num_trees(length(model$trees), num_trees, parts$validation)
    model <- boost_afresh(model, sample, NULL, count, run)
  }
  if (!is.null(validated)) {
    model$validation <- utils::modifyList(
      validated,
      parts[c("held_out", "refit")]
    )
  }
  model
}

# A score that peaks early means that the trees are too large for the signal,
# and spend their leaves on noise. Such a fit was quick, so another is cheap.
try_smaller_trees <- function(model, parts, max_trees, run) {
  best_score <- function(fit) max(fit$validation$scores, na.rm = TRUE)
  while (length(model$trees) < max_trees / 3 && model$settings$max_leaves > 4) {
    smaller <- model
    smaller$settings$max_leaves <- max(round(model$settings$max_leaves / 3), 4)
    smaller <- boost_afresh(
      smaller,
      parts$data,
      parts$validation,
      max_trees,
      run
    )
    if (best_score(smaller) <= best_score(model)) {
      break
    }
    model <- smaller
  }
  model
}

boost_afresh <- function(model, sample, validation, num_trees, run) {
  model$grid <- new_grid(model, sample, model$settings$uniform_mixture)
  model$trees <- list()
  model$history <- numeric()
  boost(model, sample, validation, num_trees, run)
}

# Enough that a million draws are not near-copies of them.
max_starts <- 32768

# Adds trees until there are `num_trees`, or until `validation` says to stop.
# `history` is what each tree added to the mean energy of its training rows.
boost <- function(model, sample, validation, num_trees, run) {
  settings <- model$settings
  before <- length(model$trees)
  report <- progress_reporter("Boosting", run$verbose)
  target <- model$target %||% names(model$columns)[1]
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
    target = locate_column(model, target)$variable - 1,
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
  added <- before + seq_len(length(result$trees) - before)
  model$trees <- result$trees
  model$starts <- pack_starts(result$starts)
  model$history <- c(model$history, result$gains[added + 1])
  model$validation <- if (!is.null(validation)) {
    list(
      num_rows = sum(validation$weights),
      max_trees = num_trees,
      held_out = FALSE,
      refit = FALSE,
      scores = result$scores[seq_len(max(which(!is.na(result$scores))))]
    )
  }
  model
}
