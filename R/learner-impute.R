# Imputing one column from others, by a learner that is fitted for the purpose.

# For each row of `new_columns`, one of the values in `y`, which has no NA. It
# is the nearest to a draw from a quick learner of `y` given `columns`. A number
# may also lie beyond those or in a wide gap, where its trend leads there.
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
  is_open <- !is.null(learner$range) &&
    length(columns) > 0 &&
    !is_category(y) &&
    !inherits(y, "integer64")
  drawn <- if (is_open) {
    limits <- c(-upper_limit(-points), upper_limit(points))
    if (is.integer(y)) {
      limits <- pmin(pmax(limits, -.Machine$integer.max), .Machine$integer.max)
    }
    draw_along_trend(learner, points, columns, new_columns, limits, run)
  } else {
    draw_from_learner(learner, new_columns, num_new, run)
  }
  nearest <- findInterval(
    drawn,
    distinct[-1] / 2 + distinct[-length(distinct)] / 2
  ) +
    1
  cells <- take_cells(y, draw_members(match(points, distinct), nearest))
  # In a thin tail, the nearest value may be further off than the draws' spread.
  is_stranded <- abs(drawn - distinct[nearest]) >
    (attr(drawn, "spread") %||% Inf) / 2
  beyond <- which(
    is_open & (drawn < min(points) | drawn > max(points) | is_stranded)
  )
  # Whole steps from the nearest value, so that whole numbers stay whole.
  last <- distinct[nearest[beyond]]
  further <- signif(last + trunc((drawn[beyond] - last) / step) * step, 15)
  replace_cells(cells, beyond, as.vector(further, typeof(y)))
}

# If weight is mostly missing for the tall, the tallest should get weights above
# any that was seen. A row is drawn as if its inputs were at the edge of those
# that were learnt from, as nothing is known of the spread out there. It is then
# moved by its slopes, within the column's `limits`.
draw_along_trend <- function(
  learner,
  points,
  columns,
  new_columns,
  limits,
  run
) {
  held <- Map(within_seen, new_columns, columns)
  reached <- Map(within_reach, new_columns, columns)
  free <- learner
  free$range <- c(-Inf, Inf)
  free$inputs <- lapply(free$inputs, `[[<-`, "ends", c(-Inf, Inf))
  location <- function(columns) {
    ask_learner(free, columns, length(columns[[1]]), run, FALSE)$location
  }
  locations <- location(reached)
  shifts <- locations - location(held)
  learnt <- location(columns)
  # The range moves out as far as the new rows' locations pass the old ones.
  passed <- range(learnt, locations) - range(learnt)
  seen <- range(learner$range, learner$atoms)
  is_amount <- seen[1] >= 0
  learner$range <- shift_values(
    learner$range,
    passed * (limits != seen),
    is_amount
  )
  drawn <- draw_from_learner(learner, held, length(shifts), run)
  # A heap within the range is for rows like its own. Its chance is a poor guess
  # for those far from them, which take a value from around their location.
  for (atom in setdiff(learner$atoms, seen)) {
    own <- range(learnt[points == atom])
    is_far <- abs(locations - shifts - mean(own)) > heap_reach * diff(own)
    rows <- which(is_far & abs(drawn - atom) <= learner$step / 2)
    errors <- (points - learnt)[sample.int(length(points), length(rows), TRUE)]
    drawn[rows] <- (locations - shifts)[rows] + errors
  }
  # A heap at one end, such as the zeros of an income, stays where it is.
  gaps <- abs(outer(drawn, intersect(learner$atoms, seen), "-"))
  is_free <- row_sums(gaps <= learner$step / 2) == 0
  drawn <- shift_values(drawn, shifts * is_free, is_amount)
  drawn <- -eased_under(
    -eased_under(drawn, seen[2], limits[2]),
    -seen[1],
    -limits[1]
  )
  structure(drawn, spread = stats::sd(points - learnt))
}

# A heap's rows span some locations. It reaches as far again on either side,
# which is this many spans from their middle.
heap_reach <- 1.5

# A price that falls by a third with each grade never reaches 0, but a straight
# line through it does. So an amount falls by a factor, starting as steeply as
# the line. It rises in a straight line only: columns that are imputed from each
# other in turn would feed any faster growth back, and run away.
shift_values <- function(x, shifts, is_amount) {
  ifelse(is_amount & shifts < 0 & x > 0, x * exp(shifts / x), x + shifts)
}

# Values past the `top` one that was seen draw ever closer to the `limit`. To
# cut them off there would make a heap of a number that nobody had.
eased_under <- function(x, top, limit) {
  room <- limit - top
  if (!is.finite(room) || room <= 0) {
    return(pmin(x, limit))
  }
  pmin(x, top) - room * expm1(-pmax(x - top, 0) / room)
}

# Within the range that was `seen`, or `spare` times its width beyond it.
within_seen <- function(x, seen, spare = 0) {
  if (is.factor(x) || all(is.na(seen))) {
    return(x)
  }
  ends <- range(seen, na.rm = TRUE)
  ends <- ends + c(-spare, spare) * diff(ends)
  pmin(pmax(x, ends[1]), ends[2])
}

# Fewer rows beyond an input's range may be there by a slip of the pen, and a
# slope is followed only a little way out to them.
least_rows_beyond <- 5

within_reach <- function(x, seen) {
  num_beyond <- sum(x != within_seen(x, seen), na.rm = TRUE)
  if (num_beyond >= least_rows_beyond) x else within_seen(x, seen, 1)
}

# Rows pile up at a ceiling, as at a top code. Rounding leaves ties too, so
# these must be twice those at any value nearby, or a fair share of all the rows
# that does not thin out as 90, 40 and 6 do. A share's 1 and a percentage's 100
# need only the ties.
is_piled_at_top <- function(points) {
  counts <- rle(sort(points, decreasing = TRUE))$lengths
  nearby <- c(utils::head(counts[-1], 10), 0)
  counts[1] >= ceiling_rows &&
    (max(points) %in%
      c(1, 100) ||
      counts[1] > 2 * max(nearby) ||
      counts[1] >= max(ceiling_share * length(points), nearby[1] / 2))
}

ceiling_rows <- 4
ceiling_share <- 0.02

# So few values are a scale, which at its longest runs from 0 to 10.
most_scale_points <- 11

# The highest that some numbers could go.
upper_limit <- function(points) {
  top <- max(points)
  has_ceiling <- is_piled_at_top(points) ||
    length(unique(points)) <= min(most_scale_points, length(points) / 2)
  if (has_ceiling) {
    return(top)
  }
  # Numbers that all have one sign keep it, so that they still have a log.
  if (top <= 0) top / 10 else Inf
}

# For each of the `wanted` groups, one of its members at random.
draw_members <- function(groups, wanted) {
  sizes <- tabulate(groups)
  order(groups)[
    cumsum(sizes)[wanted] - floor(stats::runif(length(wanted)) * sizes[wanted])
  ]
}
