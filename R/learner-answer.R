# What a learner says of new rows.

# Each row's `location`, `scale` and `mean`; and its segments, as matrices
# `weight`, `low` and `high`. Those have a column for each atom, and for each
# bin of the residual.
ask_learner <- function(learner, columns, num_rows, run, with_segments = TRUE) {
  .Call(
    ffi_answer,
    list(
      learner = learner,
      columns = columns[learner$used],
      num_rows = num_rows,
      with_segments = with_segments,
      num_threads = threads_of(run),
      kernel = run$kernel
    )
  )
}

segments_as_forecast <- function(segments) {
  new_forecast(
    c(t(row(segments$weight))),
    c(t(segments$weight)),
    c(t(segments$low)),
    c(t(segments$high))
  )
}

# A quantile for each of some `rows`, whose segments are in order.
segment_quantiles <- function(segments, probs, rows = seq_along(probs)) {
  .Call(ffi_quantiles, c(segments, list(rows = rows, probs = probs)))
}

segment_cdf <- function(segments, points) {
  along <- (points - segments$low) / (segments$high - segments$low + 1e-300)
  rowSums(segments$weight * pmin(pmax(along, 0), 1))
}

# The column in which each row's running total reaches its share in `probs`.
pick_columns <- function(chances, probs) {
  totals <- row_cumsums(chances)
  row_sums(totals < probs * totals[, ncol(totals)]) + 1
}

# So that a batch's segments fit in memory.
learner_batch_rows <- 20000

# A point for each row. A factor's is the number of its level.
draw_from_learner <- function(learner, columns, num_rows, run) {
  rows <- seq_len(num_rows)
  points <- lapply(
    split(rows, (rows - 1) %/% learner_batch_rows),
    function(rows) {
      size <- length(rows)
      segments <- ask_learner(learner, lapply(columns, `[`, rows), size, run)
      segment_quantiles(segments, stats::runif(size))
    }
  )
  as.double(unlist(points, use.names = FALSE))
}

# A factor with more levels has a score for the commonest only.
max_classes <- 30

# The learner as it would be had it never seen the rows of this `fold`.
without_fold <- function(learner, fold) {
  for (part in c("kinds", "locations", "scales")) {
    own <- Filter(function(fit) isTRUE(fit$fold == fold), learner[[part]])
    learner[[part]] <- if (length(own) > 0) own else learner[[part]]
  }
  learner
}
