# Imputing one column from others, by a learner that is fitted for the purpose.

# For each row of `new_columns`, one of the values in `y`, which has no NA. It
# is the nearest to a draw from a quick learner of `y` given `columns`. A number
# may also lie beyond those, where its trend leads there.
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
  is_open <- step > 0 && !is_category(y) && !inherits(y, "integer64")
  if (is_open && !is.null(learner$range)) {
    learner$range <- range_of_trend(
      learner,
      points,
      columns,
      new_columns,
      num_new,
      run
    )
  }
  drawn <- draw_from_learner(learner, new_columns, num_new, run)
  nearest <- findInterval(
    drawn,
    distinct[-1] / 2 + distinct[-length(distinct)] / 2
  ) +
    1
  cells <- take_cells(y, draw_members(match(points, distinct), nearest))
  beyond <- which(is_open & (drawn < min(points) | drawn > max(points)))
  ends <- range(points, learner$range)
  last <- distinct[nearest[beyond]]
  # Whole steps from the last value, so that whole numbers stay whole.
  steps <- (pmin(pmax(drawn[beyond], ends[1]), ends[2]) - last) / step
  further <- signif(last + trunc(steps) * step, 15)
  replace_cells(cells, beyond, as.vector(further, typeof(y)))
}

# If weight is mostly missing for the tall, the tallest should get weights above
# any that was seen. So each end of the learner's range moves out by as much as
# the new rows' locations pass those of the rows that it learnt from.
range_of_trend <- function(
  learner,
  points,
  columns,
  new_columns,
  num_new,
  run
) {
  ends <- learner$range
  learner$range <- c(-1, 1) * .Machine$double.xmax
  locations <- function(columns, num_rows) {
    range(ask_learner(learner, columns, num_rows, run, FALSE)$location)
  }
  shifts <- locations(new_columns, num_new) - locations(columns, length(points))
  c(
    -moved_end(-points, -ends[1], -shifts[1]),
    moved_end(points, ends[2], shifts[2])
  )
}

# So many rows at the highest value make it a ceiling, such as "strongly agree".
ceiling_rows <- 4

# The upper `end` of some numbers, moved up by `shift` as far as they can go.
moved_end <- function(points, end, shift) {
  top <- max(points)
  if (shift <= 0 || end < top || sum(points == top) >= ceiling_rows) {
    return(end)
  }
  # Numbers that all have one sign keep it, and only come nearer to 0.
  if (top <= 0) {
    return(top * top / (top - shift))
  }
  is_share <- min(points) >= 0 && top <= 1
  is_percentage <- min(points) >= 0 && top >= 90 && top <= 100
  min(top + shift, if (is_share) 1, if (is_percentage) 100)
}

# For each of the `wanted` groups, one of its members at random.
draw_members <- function(groups, wanted) {
  sizes <- tabulate(groups)
  order(groups)[
    cumsum(sizes)[wanted] - floor(stats::runif(length(wanted)) * sizes[wanted])
  ]
}
