# The one learner of a column given others. It serves the response model, the
# later rows of a unit, imputation and the discriminator.
#
# A row's value is one of the column's *atoms* (its classes, or the numbers that
# stand out), or it is location + scale * residual. Each part has scores
# (inference-learner-scores.R), and energy trees shape the residual.

# How hard a learner tries. "best" is for a response, "quick" is for a learner
# that is fitted many times, and "fair" lies between.
learner_effort <- function(level, num_rows) {
  is_long <- num_rows > 10000
  sizes <- c(4, 12, 40, 120, 400)
  sizes <- sizes[
    sizes <= max(num_rows / 12, 4) & sizes >= min(num_rows / 400, 40)
  ]
  effort <- list(
    # Each fold's fit is made only as far as time allows.
    num_parts = if (num_rows > 5000) 10 else 5,
    num_folds = clamp(80000 %/% num_rows, 1, 5),
    num_bins = round(clamp(2 * sqrt(num_rows), 16, 250)),
    penalties = c(0.03, 3, 30, 300),
    max_leaves = sizes,
    shrinkage = 0.07,
    max_rounds = if (is_long) 900 else 450,
    patience = 25,
    row_share = 0.7,
    column_share = 0.6,
    leaf_prior = 2,
    min_data_in_leaf = 1,
    num_shape_trees = 60,
    shape_shrinkage = 0.3,
    max_inputs = Inf,
    max_slopes = 200,
    scale_penalties = c(3, 30, 1e9),
    rows_for_scale_slope = 1,
    is_imputing = FALSE
  )
  lighter <- list(
    num_folds = clamp(15000 %/% num_rows, 1, 3),
    num_parts = if (num_rows > 5000) 5 else 3,
    num_bins = round(clamp(2 * sqrt(num_rows), 16, 100)),
    max_leaves = round(clamp(sqrt(num_rows) / 4, 4, 64)),
    penalties = 0.3,
    max_inputs = 32,
    max_slopes = 50
  )
  utils::modifyList(
    effort,
    switch(
      level,
      best = list(),
      fair = c(
        lighter,
        shrinkage = 0.15,
        max_rounds = 300,
        patience = 10,
        num_shape_trees = 30
      ),
      quick = c(
        lighter,
        shrinkage = 0.3,
        max_rounds = 60,
        patience = 8,
        num_shape_trees = 8,
        # A prediction does best with a shrunken scale, but an imputation that
        # has one is biased. So its few slopes are kept at their full size.
        scale_penalties = list(c(3, 100)),
        rows_for_scale_slope = 100,
        is_imputing = TRUE
      )
    )
  )
}

# Rows of a unit share a fold. The rows that are `first` make fold 1, and no
# fold holds out every row.
assign_folds <- function(units, effort, first = NULL) {
  units <- match(units, unique(units))
  others <- seq_len(effort$num_parts)
  if (length(first) > 0) {
    others <- others[-1]
  }
  fold <- rep_len(others, max(units))[sample.int(max(units))][units]
  fold[first] <- 1
  as.double(fold * (fold <= effort$num_folds))
}

# `y` has no NA, and is a factor, or numbers that are a multiple of `step`
# apart.
fit_learner <- function(
  y,
  columns,
  weights,
  effort,
  run,
  step = 0,
  fold = assign_folds(seq_along(y), effort)
) {
  used <- telling_inputs(y, columns, effort$max_inputs, effort$num_sure %||% 0)
  columns <- columns[used]
  inputs <- unname(lapply(columns, learn_input, effort$num_bins))
  lesson <- list(
    weights = weights / mean(weights),
    fold = fold,
    columns = columns,
    encoded = encode_inputs(inputs, columns, length(y))
  )
  atoms <- find_atoms(y, step)
  y <- as.double(unclass(y))
  kind <- match(y, atoms, nomatch = length(atoms) + 1)
  rest <- which(kind > length(atoms))
  learner <- list(used = used, inputs = inputs, atoms = atoms, step = step)
  if (max(kind) > 1) {
    lesson[c("outcome", "num_classes")] <- list(kind - 1, max(kind))
    # Beside a number's other values, its atoms are a small part of the answer.
    own <- if (length(rest) > 0) side_effort(effort) else effort
    learner$kinds <- fit_scores(lesson_rows(lesson, seq_along(y)), own, run)
  }
  if (length(rest) > 0) {
    lesson[c("outcome", "num_classes")] <- list(y, 0)
    lesson <- lesson_rows(lesson, rest)
    learner <- c(learner, fit_spread(lesson, inputs, step, effort, run))
  }
  learner
}

side_effort <- function(effort) {
  effort$max_leaves <- effort$max_leaves[1]
  effort$shrinkage <- max(effort$shrinkage, 0.15)
  effort$patience <- min(effort$patience, 8)
  effort$max_rounds <- min(effort$max_rounds, 150)
  effort$penalties <- max(utils::head(effort$penalties, 3))
  effort
}

# Where too few rows are left for any to be held out, a fit has no trees.
lesson_rows <- function(lesson, rows) {
  fold <- lesson$fold[rows]
  list(
    outcome = lesson$outcome[rows],
    num_classes = lesson$num_classes,
    weights = lesson$weights[rows],
    fold = if (length(unique(fold)) > 1) fold else 0 * fold,
    columns = lapply(lesson$columns, `[`, rows),
    encoded = input_rows(lesson$encoded, rows)
  )
}

# Each atom costs a tree in every round.
max_atoms <- 12

# A factor's levels; all of a few values; or the values that are common, and far
# commoner than their neighbours.
find_atoms <- function(y, step) {
  values <- sort(unique(as.double(unclass(y))))
  span <- diff(range(values))
  is_few <- length(values) <= 4 ||
    length(values) <= max_atoms &&
      length(y) >= 5 * length(values) &&
      step * length(values) < span
  if (is.factor(y) || is_few) {
    return(values)
  }
  counts <- tabulate(match(y, values))
  is_next <- diff(values) < 1.5 * step
  around <- c(0, counts[-length(counts)] * is_next) + c(counts[-1] * is_next, 0)
  standing <- which(
    counts >= clamp(0.02 * length(y), 10, 400) & counts > 2 * around + 5
  )
  sort(values[utils::head(standing[order(-counts[standing])], max_atoms)])
}

# The size of a residual is noisy, so its trees are small.
max_scale_leaves <- 12

# The location, the scale and the shape of the values that are no atoms. Each
# learns from what the one before it left in rows that it had not seen.
fit_spread <- function(lesson, inputs, step, effort, run) {
  y <- lesson$outcome
  spread <- list(range = range(y), locations = fit_scores(lesson, effort, run))
  seen <- if (any(lesson$fold > 0)) which(lesson$fold > 0) else seq_along(y)
  lesson <- lesson_rows(lesson, seen)
  location <- out_of_fold(
    "location",
    spread,
    inputs,
    lesson$columns,
    lesson$fold,
    run
  )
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
  # The shift keeps the log of a near miss from ruling the fit.
  sizes <- abs(residuals)
  sizes <- sizes + 1e-9 * diff(spread$range) + 1e-300
  lesson$outcome <- log(sizes + 0.3 * stats::median(sizes))
  scaling <- side_effort(effort)
  scaling$max_leaves <- min(scaling$max_leaves, max_scale_leaves)
  scaling$penalties <- effort$scale_penalties
  scaling$max_slopes <- min(
    effort$max_slopes,
    length(seen) %/% effort$rows_for_scale_slope + 1
  )
  spread$scales <- fit_scores(lesson, scaling, run)
  fold <- if (effort$is_imputing) rep(NA, length(seen)) else lesson$fold
  scale <- out_of_fold("scale", spread, inputs, lesson$columns, fold, run)
  power <- best_power(scale, sizes, lesson$weights)
  spread$scales <- lapply(spread$scales, function(fit) {
    fit$coefficients <- power * fit$coefficients
    `[[<-`(fit, "scale", power * fit$scale)
  })
  lesson$outcome <- residuals / scale^power
  c(spread, fit_shape(lesson, effort, run))
}

# The location or the scale of each row, from the fit that never saw its `fold`.
out_of_fold <- function(part, spread, inputs, columns, fold, run) {
  learner <- c(
    spread,
    list(inputs = inputs, used = seq_along(inputs), step = 0)
  )
  groups <- group_rows(list(fold))
  answers <- lapply(split(seq_along(fold), groups), function(rows) {
    own <- without_fold(learner, fold[rows[1]])
    ask_learner(own, lapply(columns, `[`, rows), length(rows), run, FALSE)
  })
  unsplit(lapply(answers, `[[`, part), groups)
}

# The shift and the penalty both flatten a scale, and draws that are too even in
# their spread weaken interactions. The likeliest power of it, for normal
# residuals, undoes that. One wild residual must not choose it.
best_power <- function(scale, sizes, weights) {
  logs <- log(scale) - stats::weighted.mean(log(scale), weights)
  ratios <- sizes / scale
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
