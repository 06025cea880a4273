# Draws of a model with a response (inference-response.R). They come from the
# joint model, and are given their weights and their responses here.

# A response that is given adds a weight. Any other is drawn again from the
# mixture, within what `where` allows, and that restriction adds a weight too.
with_response <- function(model, run, draws) {
  if (is.null(model$response)) {
    return(draws)
  }
  name <- model$target
  has_value <- is_known(draws$cells[[name]])
  is_weighted <- weighs_response(model, draws$query)[draws$origin]
  given <- which(has_value & is_given(draws, name) & is_weighted)
  draws$log_weights[given] <- draws$log_weights[given] +
    log(response_weights(model, run, take_rows(draws$cells, given)))
  rows <- which(has_value & !is_given(draws, name))
  allowed <- draws$query$allowed_responses
  drawn <- in_batches(
    rows,
    count_batch_cells(response_column(model)),
    function(rows, ...) {
      cells <- take_rows(draws$cells, rows)
      if (is.null(allowed)) {
        free_responses(model, run, cells)
      } else {
        restricted_responses(model, run, cells, allowed)
      }
    }
  )
  if (length(rows) > 0) {
    draws$log_weights[rows] <- draws$log_weights[rows] + log(drawn[, "weight"])
    is_new <- !is.na(drawn[, "point"])
    draws$cells[[name]] <- replace_cells(
      draws$cells[[name]],
      rows[is_new],
      values_at(response_column(model), drawn[is_new, "point"])
    )
  }
  weigh_declared(model, run, draws, which(has_value & is_weighted))
}

# A free draw that breaks `y <= x + 3` keeps its `x`, and draws `y` again until
# the rule holds. So an `x` that needs three tries gives each allowed `y` three
# chances, and counts three times where `y` is given or restricted. The data
# obey a found rule, so that one takes a second try too seldom to matter.
weigh_declared <- function(model, run, draws, rows) {
  rules <- Filter(
    function(rule) {
      rule$origin == "declared" && identical(rule$dependent, model$target)
    },
    of_kind(model$rules, "condition")
  )
  if (length(rules) == 0 || length(rows) == 0) {
    return(draws)
  }
  is_broken <- function(cells) Reduce(`|`, lapply(rules, breaks_rule, cells))
  cells <- take_rows(draws$cells, rows)
  # A breach is kept a little, to be mended if no candidate is without one.
  weights <- ifelse(is_broken(cells), 1e-6, 1)
  tries <- numeric(length(rows))
  open <- seq_along(rows)
  while (length(open) > 0 && max(tries) < max_response_tries) {
    tries[open] <- tries[open] + 1
    tried <- take_rows(cells, open)
    tried[[model$target]] <- draw_responses(model, run, tried)
    open <- open[is_broken(tried)]
  }
  draws$log_weights[rows] <- draws$log_weights[rows] + log(weights * tries)
  draws
}

max_response_tries <- 16

# A value of the response for each row, from its inputs.
draw_responses <- function(model, run, cells) {
  column <- response_column(model)
  size <- count_batch_cells(column)
  points <- in_batches(seq_len(nrow(cells)), size, function(rows, ...) {
    cells <- take_rows(cells, rows)
    states <- draw_states(
      model,
      inner_run(run),
      response_query(model, cells),
      1
    )
    bins <- states[, response_variable(model)] + 1L
    joint <- decode_column(column, bins, stats::runif(length(rows)))
    own <- free_responses(model, run, cells)[, "point"]
    cbind(ifelse(is.na(own), unclass(column_points(column, joint)), own))
  })
  values_at(column, c(points))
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

# Each row's `weight`, and its `point` from the learner. That is NA where the
# joint model's value stands.
free_responses <- function(model, run, cells) {
  point <- rep(NA_real_, nrow(cells))
  rows <- which(stats::runif(nrow(cells)) < model$response$share)
  if (length(rows) > 0) {
    segments <- ask_response(model, run, take_rows(cells, rows))
    point[rows] <- segment_quantiles(segments, stats::runif(length(rows)))
  }
  cbind(weight = 1, point)
}

restricted_responses <- function(model, run, cells, allowed) {
  size <- nrow(cells)
  segments <- ask_response(model, run, cells)
  starts <- length_below(allowed$spans, segments$low)
  lengths <- length_below(allowed$spans, segments$high) - starts
  shares <- lengths / (segments$high - segments$low + 1e-300)
  shares[, seq_along(allowed$atoms)] <- rep(allowed$atoms, each = size)
  chances <- segments$weight * shares
  joint <- conditional_means(
    model,
    inner_run(run),
    response_query(model, cells),
    response_variable(model),
    allowed$bins
  )
  ratios <- row_sums(chances) / (c(joint) + 1e-300)
  weight <- mixed_ratios(model, ratios)
  picks <- pick_columns(chances, stats::runif(size))
  at <- cbind(seq_len(size), picks)
  point <- ifelse(
    picks <= length(allowed$atoms),
    model$response$learner$atoms[picks],
    point_at_length(
      allowed$spans,
      starts[at] + stats::runif(size) * lengths[at]
    )
  )
  is_learnt <- stats::runif(size) * weight < model$response$share * ratios
  cbind(weight, point = replace(point, !is_learnt, NA))
}
