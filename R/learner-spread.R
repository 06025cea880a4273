# The part of a learner (learner-fit.R) for values that are no atoms:
# their location, their scale, and the shape of what is left.

# The size of a residual is noisy, so its trees are small.
max_scale_leaves <- 12

# Each part learns from what the one before it left in rows that it had not
# seen.
fit_spread <- function(lesson, inputs, step, effort, run) {
  y <- lesson$outcome
  spread <- list(range = range(y), locations = fit_scores(lesson, effort, run))
  seen <- if (any(lesson$fold > 0)) which(lesson$fold > 0) else seq_along(y)
  lesson <- lesson_rows(lesson, seen)
  location <- out_of_fold("location", spread, inputs, lesson, run)
  spread$location_input <- learn_input(location, effort$num_bins)
  lesson$encoded <- with_tree_input(
    lesson$encoded,
    spread$location_input,
    location
  )
  residuals <- y[seen] - location + step * (stats::runif(length(seen)) - 0.5)
  if (all(lesson$fold == lesson$fold[1])) {
    lesson$fold <- as.double(seq_along(seen) %% 4 == 0)
  }
  sizes <- abs(residuals) + 1e-9 * diff(spread$range) + 1e-300
  spread$scales <- fit_scales(lesson, sizes, effort, run)
  judged <- lesson
  judged$fold[effort$is_imputing] <- NA
  logs <- log(out_of_fold("scale", spread, inputs, judged, run))
  centre <- stats::weighted.mean(logs, lesson$weights)
  power <- best_power(logs - centre, sizes, lesson$weights)
  spread$scales <- lapply(spread$scales, stretched_scores, power, centre)
  lesson$outcome <- residuals / exp(centre + power * (logs - centre))
  spread <- c(spread, fit_shape(lesson, effort, run))
  with_slopes_restored(spread, inputs, step, lesson, run)
}

# Under the first of these, a stretch is not worth making. Over the second, the
# range leaves the location too little room.
location_stretches <- c(1.05, 1.6)

# A draw stays within the column's range. On a scale from 1 to 5 that pulls each
# row's mean towards 3, and takes over a quarter from every slope. So the
# locations are stretched, if that brings the means back nearer to them.
with_slopes_restored <- function(spread, inputs, step, lesson, run) {
  rows <- probe_rows(length(lesson$outcome))
  columns <- lapply(lesson$columns, `[`, rows)
  ask <- function(spread) {
    own <- list(inputs = inputs, used = seq_along(inputs), step = step)
    ask_learner(c(spread, own), columns, length(rows), run)
  }
  plain <- ask(spread)
  factor <- stats::var(plain$location) / stats::cov(plain$location, plain$mean)
  if (!isTRUE(factor > location_stretches[1])) {
    return(spread)
  }
  factor <- min(factor, location_stretches[2])
  centre <- mean(plain$location)
  wide <- spread
  wide$locations <- lapply(spread$locations, stretched_scores, factor, centre)
  cuts <- spread$location_input$cuts
  wide$location_input$cuts <- centre + factor * (cuts - centre)
  error <- function(answers) mean((answers$mean - plain$location)^2)
  if (error(ask(wide)) < error(plain)) wide else spread
}

fit_scales <- function(lesson, sizes, effort, run) {
  # The shift keeps the log of a near miss from ruling the fit.
  lesson$outcome <- log(sizes + 0.3 * stats::median(sizes))
  scaling <- side_effort(effort)
  scaling$max_leaves <- min(scaling$max_leaves, max_scale_leaves)
  scaling$penalties <- effort$scale_penalties
  scaling$frees_causes <- FALSE
  affordable <- length(sizes) %/% effort$rows_for_scale_slope + 1
  scaling$max_slopes <- min(effort$max_slopes, affordable)
  fit_scores(lesson, scaling, run)
}

# A fold's fit, with scores that are `factor` times as far from their `centre`.
stretched_scores <- function(fit, factor, centre) {
  fit$coefficients <- factor * fit$coefficients
  fit$coefficients[1] <- fit$coefficients[1] + (1 - factor) * centre
  `[[<-`(fit, "scale", factor * fit$scale)
}

# The location or the scale of each row, from the fit that never saw its fold.
out_of_fold <- function(part, spread, inputs, lesson, run) {
  fold <- lesson$fold
  learner <- c(
    spread,
    list(inputs = inputs, used = seq_along(inputs), step = 0)
  )
  groups <- group_rows(list(fold))
  answers <- lapply(split(seq_along(fold), groups), function(rows) {
    own <- without_fold(learner, fold[rows[1]])
    ask_learner(
      own,
      lapply(lesson$columns, `[`, rows),
      length(rows),
      run,
      FALSE
    )
  })
  unsplit(lapply(answers, `[[`, part), groups)
}

# The shift and the penalty both flatten a scale, and draws that are too even in
# their spread weaken interactions. The likeliest power of it, for normal
# residuals, undoes that. `logs` are the scale's, about their mean. One wild
# residual must not choose it.
best_power <- function(logs, sizes, weights) {
  ratios <- sizes / exp(logs)
  ratios <- pmin(ratios / stats::median(ratios), max_size_ratio)
  powers <- seq(1, max_scale_power, 0.1)
  losses <- vapply(
    powers,
    function(power) sum(weights * (ratios * exp((1 - power) * logs))^2),
    1
  )
  powers[which.min(losses)]
}

# Four standard deviations of a normal residual, in units of its median size.
max_size_ratio <- 6

# The shift alone calls for about 1.5, and the penalty for as much again.
max_scale_power <- 3

# Under this, held-out rows cannot tell a shape from noise.
min_shape_rows <- 400

# The `edges` of the residual's bins, which are finer in the tails, and the
# energy of those bins given the inputs.
fit_shape <- function(lesson, effort, run) {
  residuals <- lesson$outcome
  size <- length(residuals)
  count <- round(clamp(sqrt(size), 4, 40))
  even <- seq(-1, 1, length.out = count + 1)
  # Halfway between even steps in the rank and in the normal score.
  probs <- stats::pnorm(
    stats::qnorm(0.5 / (size + 1), lower.tail = FALSE) * (even + even^3) / 2
  )
  edges <- unique(stats::quantile(
    residuals,
    c(0, probs[2:count], 1),
    names = FALSE
  ))
  # One more row could lie beyond the others.
  edges <- c(
    edges[1] - 0.3,
    edges[-c(1, length(edges))],
    edges[length(edges)] + 0.3
  )
  bins <- findInterval(residuals, edges, all.inside = TRUE)
  masses <- sum_by(lesson$weights, bins, length(edges) - 1) + 0.1
  shape <- list(edges = edges, masses = masses / sum(masses))
  if (size >= min_shape_rows && length(masses) > 1) {
    shape$shape_trees <- boost_shape(shape, bins, lesson, effort, run)
  }
  shape
}

# The residual's bin is the first variable of a grid of the inputs.
shape_model <- function(learner, encoded) {
  grid <- bare_grid(
    c(length(learner$masses), encoded$grid$num_bins),
    c(TRUE, encoded$grid$ordered)
  )
  grid$base[seq_along(learner$masses)] <- as.integer(
    log(learner$masses) * units_per_nat
  )
  list(grid = grid, trees = learner$shape_trees %||% list(), seed = 0)
}

boost_shape <- function(shape, bins, lesson, effort, run) {
  rows <- cbind(bins - 1L, lesson$encoded$rows)
  is_held <- seq_along(bins) %% 4 == 0
  sample_of <- function(is_in) {
    list(rows = rows[is_in, , drop = FALSE], weights = lesson$weights[is_in])
  }
  call_core(
    "boost",
    shape_model(shape, lesson$encoded),
    run,
    data = sample_of(!is_held),
    validation = sample_of(is_held),
    settings = list(
      max_leaves = round(clamp(sqrt(length(bins)) / 2, 8, 128)),
      shrinkage = effort$shape_shrinkage,
      leaf_prior = 20,
      max_ratio_in_leaf = 4,
      blind_gain = 0,
      column_share = 1,
      min_data_in_leaf = 0,
      num_model_samples = 1,
      by_rejection = FALSE,
      p_refresh = 0,
      num_chains = 1,
      burn_in = 0
    ),
    num_trees = effort$num_shape_trees,
    seed = draw_seed(),
    is_conditional = TRUE,
    starts = raw(),
    num_starts = 0,
    report = function(done) NULL
  )$trees
}
