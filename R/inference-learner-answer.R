# What a learner says of new rows.

# Matrices `weight`, `low` and `high`, with a row for each row and a column for
# each atom and each bin of the residual. A row's `fold` is as in
# predict_scores().
learner_segments <- function(learner, columns, num_rows, run, fold = NULL) {
  encoded <- encode_inputs(learner$inputs, columns[learner$used], num_rows)
  kinds <- if (is.null(learner$kinds)) {
    matrix(1, num_rows, 1)
  } else {
    softmax(predict_scores(learner$kinds, encoded, run, fold))
  }
  count <- length(learner$atoms)
  atoms <- matrix(rep(learner$atoms, each = num_rows), num_rows, count)
  segments <- list(
    weight = kinds[, seq_len(count), drop = FALSE],
    low = atoms - learner$step / 2,
    high = atoms + learner$step / 2
  )
  if (is.null(learner$locations)) {
    return(segments)
  }
  spread <- spread_segments(learner, encoded, run, fold)
  spread$weight <- spread$weight * kinds[, count + 1]
  Map(cbind, segments, spread)
}

spread_segments <- function(learner, encoded, run, fold) {
  location <- locate(learner, encoded, run, fold)
  encoded <- with_tree_input(encoded, learner$location_input, location)
  scale <- exp(c(predict_scores(learner$scales, encoded, run, fold)))
  edges <- location + outer(scale, learner$edges)
  ends <- learner$range + c(-0.5, 0.5) * learner$step
  inside <- pmin(pmax(edges, ends[1]), ends[2])
  last <- ncol(edges)
  low <- inside[, -last, drop = FALSE]
  high <- inside[, -1, drop = FALSE]
  kept <- (high - low + 1e-300) /
    (edges[, -1, drop = FALSE] - edges[, -last, drop = FALSE] + 1e-300)
  # A row whose every bin lies outside the range gets the nearest end.
  weight <- shape_chances_of(learner, encoded, run) * (kept + 1e-12)
  list(weight = weight / rowSums(weight), low = low, high = high)
}

shape_chances_of <- function(learner, encoded, run) {
  if (length(learner$shape_trees) == 0) {
    return(matrix(
      learner$masses,
      nrow(encoded$rows),
      length(learner$masses),
      byrow = TRUE
    ))
  }
  query <- list(codes = cbind(free_code, encoded$rows), restrictions = list())
  t(exact_chances("list", shape_model(learner, encoded), run, query, 1)$groups[[
    1
  ]])
}

segments_as_forecast <- function(segments) {
  new_forecast(
    c(t(row(segments$weight))),
    c(t(segments$weight)),
    c(t(segments$low)),
    c(t(segments$high))
  )
}

# A point from each row's segments. A factor's is the number of its level.
draw_from_segments <- function(segments) {
  segment_quantiles(segments, stats::runif(nrow(segments$weight)))
}

# Each row's own quantile, where its segments are in order.
segment_quantiles <- function(segments, probs) {
  totals <- row_cumsums(segments$weight)
  at <- cbind(seq_along(probs), pick_columns(segments$weight, probs, totals))
  beyond <- pmin.int(
    pmax.int((totals[at] - probs) / (segments$weight[at] + 1e-300), 0),
    1
  )
  segments$high[at] - beyond * (segments$high[at] - segments$low[at])
}

segment_cdf <- function(segments, points) {
  along <- (points - segments$low) / (segments$high - segments$low + 1e-300)
  rowSums(segments$weight * pmin(pmax(along, 0), 1))
}

# The column in which each row's running total reaches its share in `probs`.
pick_columns <- function(chances, probs, totals = row_cumsums(chances)) {
  rowSums(totals < probs * totals[, ncol(totals)]) + 1
}

# So that a batch's segments fit in memory.
learner_batch_rows <- 20000

draw_from_learner <- function(learner, columns, num_rows, run) {
  rows <- seq_len(num_rows)
  points <- lapply(
    split(rows, (rows - 1) %/% learner_batch_rows),
    function(rows) {
      draw_from_segments(learner_segments(
        learner,
        lapply(columns, `[`, rows),
        length(rows),
        run
      ))
    }
  )
  as.double(unlist(points, use.names = FALSE))
}

# A factor with more levels has a score for the commonest only.
max_classes <- 30

# For each row of `new_columns`, one of the values in `y`, which has no NA. It
# is the nearest to a draw from a quick learner of `y` given `columns`.
draw_conditional <- function(
  y,
  columns,
  new_columns,
  num_new,
  weights,
  run,
  ...
) {
  values <- as_input(y)
  if (is.factor(values)) {
    check_level_count(nlevels(values), length(y), "y")
    ranks <- order(order(-tabulate(values)))[values]
    values <- factor(pmin(ranks, max_classes))
  }
  points <- as.double(unclass(values))
  distinct <- sort(unique(points))
  step <- if (!is.factor(values) && length(distinct) > 1) {
    min(diff(distinct))
  } else {
    0
  }
  effort <- utils::modifyList(
    learner_effort("quick", length(y)),
    Filter(length, list(...))
  )
  learner <- fit_learner(values, columns, weights, effort, run, step)
  drawn <- draw_from_learner(learner, new_columns, num_new, run)
  nearest <- findInterval(
    drawn,
    distinct[-1] / 2 + distinct[-length(distinct)] / 2
  ) +
    1
  take_rows(list(y), draw_members(match(points, distinct), nearest))[[1]]
}

# For each of the `wanted` groups, one of its members at random.
draw_members <- function(groups, wanted) {
  sizes <- tabulate(groups)
  order(groups)[
    cumsum(sizes)[wanted] - floor(stats::runif(length(wanted)) * sizes[wanted])
  ]
}
