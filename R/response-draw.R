# Draws of a model with a response (response-model.R). They come from the
# joint model, and are given their weights and their responses here.

# A response that is given adds a weight. Any other is drawn again from the
# mixture, within what `where` allows, and that restriction adds a weight too.
with_response <- function(model, run, draws) {
  if (is.null(model$response)) {
    return(draws)
  }
  name <- model$target
  query <- draws$query
  leaks <- query$leaks[draws$origin] %||% (0 * draws$origin)
  is_weighted <- weighs_response(model, query)[draws$origin]
  given <- which(is_given(draws, name) & is_weighted)
  draws$log_weights[given] <- draws$log_weights[given] +
    log(response_weights(
      model,
      run,
      take_rows(draws$cells, given),
      leaks[given]
    ))
  is_restricted <- !is.null(query$allowed_responses)
  open <- which(!is_given(draws, name))
  size <- count_batch_cells(response_column(model))
  for (rows in split(open, (seq_along(open) - 1L) %/% as.integer(size))) {
    cells <- take_rows(draws$cells, rows)
    drawn <- if (is_restricted) {
      restricted_responses(model, run, cells, query, leaks[rows])
    } else {
      list(values = free_responses(model, run, cells), weights = 1)
    }
    draws$cells[[name]] <- replace_cells(
      draws$cells[[name]],
      rows,
      drawn$values
    )
    draws$log_weights[rows] <- draws$log_weights[rows] + log(drawn$weights)
  }
  is_weighted <- is_weighted & is_known(draws$cells[[name]])
  weigh_by_tries(model, run, draws, which(is_weighted))
}

# A free draw that breaks `y <= x + 3` keeps its `x`, and draws `y` again until
# the rule holds. So an `x` that needs three tries gives each allowed `y` three
# chances, and counts three times where `y` is given or restricted.
weigh_by_tries <- function(model, run, draws, rows) {
  rules <- Filter(
    function(rule) {
      identical(rule$dependent, model$target) && !is_inner(rule)
    },
    of_kind(model$rules, "condition")
  )
  if (length(rules) == 0 || length(rows) == 0) {
    return(draws)
  }
  cells <- take_rows(draws$cells, rows)
  tries <- numeric(length(rows))
  open <- seq_along(rows)
  while (length(open) > 0 && max(tries) < max_response_tries) {
    tries[open] <- tries[open] + 1
    tried <- take_rows(cells, open)
    tried[[model$target]] <- new_responses(model, run, tried)
    open <- open[breaks_any(rules, tried)]
  }
  # A breach is kept a little, to be mended if no candidate is without one.
  weights <- ifelse(breaks_any(rules, cells), 1e-6, tries)
  draws$log_weights[rows] <- draws$log_weights[rows] + log(weights)
  draws
}

max_response_tries <- 16

# A free draw of each row's response, from its inputs alone.
new_responses <- function(model, run, cells) {
  column <- response_column(model)
  query <- response_query(model, cells)
  bins <- draw_states(model, inner_run(run), query, 1)[, query$target] + 1L
  cells[[column$name]] <- decode_column(
    column,
    bins,
    stats::runif(length(bins))
  )
  free_responses(model, run, cells)
}

# Which rows of a query say something of the response, and lack an input.
weighs_response <- function(model, query) {
  if (is.null(model$response)) {
    return(logical(nrow(query$codes)))
  }
  is_unknown <- query$codes < 0
  j <- response_variable(model)
  is_said <- is_known(query$cells[[model$target]]) |
    is_unknown[, j] & !is.null(query$allowed_responses)
  is_said & row_sums(is_unknown[, -j, drop = FALSE]) > 0
}

# The joint model's values stand, but for the learner's share of them.
free_responses <- function(model, run, cells) {
  y <- cells[[model$target]]
  rows <- which(is_known(y) & stats::runif(nrow(cells)) < model$response$share)
  if (length(rows) == 0) {
    return(y)
  }
  segments <- ask_response(model, run, take_rows(cells, rows))
  points <- segment_quantiles(segments, stats::runif(length(rows)))
  replace_cells(y, rows, values_at(response_column(model), points))
}

# The `values` and the `weights` of rows whose response a `where` restricts.
restricted_responses <- function(model, run, cells, query, leaks) {
  column <- response_column(model)
  allowed <- query$allowed_responses
  share <- model$response$share
  chances <- joint_chances(model, run, cells)
  own <- draw_allowed(model, ask_response(model, run, cells), allowed)
  learnt <- share * chances_of_value(column, chances) * own$chances
  # The learner has its share of the values, and none of NA.
  left <- allowed$bins *
    (1 - share * (seq_along(allowed$bins) <= column$num_values))
  r <- learnt + c(crossprod(chances, left))
  values <- values_at(column, own$points)
  rows <- which(stats::runif(length(r)) * r >= learnt)
  if (length(rows) > 0) {
    kept <- t((chances[, rows, drop = FALSE] + 1e-280) * left)
    bins <- draw_from_rows(kept / row_sums(kept), seq_along(rows))
    narrowed <- query$narrowed[[column$name]]
    joint <- decode_column(narrowed, bins, stats::runif(length(rows)))
    values <- replace_cells(values, rows, joint)
  }
  q <- c(crossprod(chances, allowed$bins))
  list(values = values, weights = weights_of(r, q, leaks))
}

# The learner's `chances` of what is allowed, and `points` drawn from within it.
draw_allowed <- function(model, segments, allowed) {
  size <- nrow(segments$weight)
  starts <- length_below(allowed$spans, segments$low)
  lengths <- length_below(allowed$spans, segments$high) - starts
  shares <- lengths / (segments$high - segments$low + 1e-300)
  shares[, seq_along(allowed$atoms)] <- rep(allowed$atoms, each = size)
  chances <- segments$weight * shares
  picks <- pick_columns(chances, stats::runif(size))
  at <- cbind(seq_len(size), picks)
  points <- model$response$learner$atoms[picks]
  spread <- which(picks > length(allowed$atoms) & lengths[at] > 0)
  along <- starts[at] + stats::runif(size) * lengths[at]
  points[spread] <- point_at_length(allowed$spans, along[spread])
  list(chances = row_sums(chances), points = points)
}
