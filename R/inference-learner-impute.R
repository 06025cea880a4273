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
  learn <- function(values, step) {
    fit_learner(values, columns, weights, effort, run, step)
  }
  is_open <- !is_category(y) &&
    !inherits(y, "integer64") &&
    length(columns) > 0 &&
    length(find_atoms(values, step)) < length(distinct)
  drawn <- if (is_open) {
    limits <- c(-upper_limit(-points), upper_limit(points))
    if (is.integer(y)) {
      limits <- pmin(pmax(limits, -.Machine$integer.max), .Machine$integer.max)
    }
    scale <- straightest_scale(points, columns)
    scale$from(draw_along_trend(
      learn(scale$to(dithered(points, step)), 0),
      columns,
      new_columns,
      num_new,
      scale$to(limits),
      run
    ))
  } else {
    draw_from_learner(learn(values, step), new_columns, num_new, run)
  }
  nearest <- findInterval(
    drawn,
    distinct[-1] / 2 + distinct[-length(distinct)] / 2
  ) +
    1
  cells <- take_cells(y, draw_members(match(points, distinct), nearest))
  # Whole steps from the last value, so that whole numbers stay whole.
  beyond <- which(is_open & (drawn < min(points) | drawn > max(points)))
  last <- distinct[nearest[beyond]]
  further <- signif(last + trunc((drawn[beyond] - last) / step) * step, 15)
  replace_cells(cells, beyond, as.vector(further, typeof(y)))
}

# Each value spread over its step, unless it is a heap. Steps are uneven on a
# power's scale, where every common count would be taken for a heap.
dithered <- function(points, step) {
  is_heaped <- points %in% find_atoms(points, step)
  spread <- points + step * (stats::runif(length(points)) - 0.5) * !is_heaped
  pmin(pmax(spread, min(points)), max(points))
}

# The functions `to` and `from` the scale on which a number is learnt. A price
# that falls by a third with each grade never reaches 0, but a straight line
# through it does. So an amount is learnt by the power, or the log, that makes
# its trend straight (Box and Cox, 1964). Its zeros lie a step below the rest.
straightest_scale <- function(points, columns) {
  plain <- list(to = identity, from = identity)
  if (min(points) < 0 || count_distinct(points) <= most_scale_points) {
    return(plain)
  }
  rows <- which(points > 0)
  y <- points[rows]
  shift <- if (min(points) == 0) min(y) else 0
  design <- design_of(lapply(columns, `[`, rows), length(rows))
  design <- standard_design(design, cbind(log(y)), length(rows) %/% 10)$x
  scales <- lapply(scale_powers, power_scale, shift, max(y))
  scales <- c(list(plain), scales)
  bends <- vapply(scales, function(scale) curvature(scale$to(y), design), 1)
  is_straight <- length(y) * (bends - min(bends)) <= least_straightening
  scales[[c(which(is_straight), 1)[1]]]
}

# Of those that are about as straight, the mildest is taken, as it strays least.
scale_powers <- c(0.75, 0.5, 0.25, 0)

# As a chi-squared statistic: a bend of two standard errors.
least_straightening <- 4

# Growth that sped up for ever would soon be absurd, so from the `top` value
# that was seen it goes straight on. That place is 0 on the scale.
power_scale <- function(power, shift, top) {
  far <- top + shift
  list(
    to = function(x) {
      ratio <- (x + shift) / far
      if (power == 0) log(ratio) else (ratio^power - 1) / power
    },
    from = function(x) {
      near <- pmin(x, 0)
      ratio <- if (power == 0) exp(near) else (1 + power * near)^(1 / power)
      far * (ratio + pmax(x, 0)) - shift
    }
  )
}

# The share of a linear fit's error that a bend in its trend would explain. The
# likelihood would not do: it takes the log of any number with skewed errors.
curvature <- function(y, design) {
  fit <- stats::lm.fit(design, y)
  bend <- qr.resid(fit$qr, (fit$fitted.values - mean(y))^2)
  sum(bend * fit$residuals)^2 / sum(bend^2) / sum(fit$residuals^2)
}

# If weight is mostly missing for the tall, the tallest should get weights above
# any that was seen. A row is drawn as if its inputs were at the edge of those
# that were learnt from, as nothing is known of the spread out there. It is then
# moved by its slopes, within the column's `limits`.
draw_along_trend <- function(
  learner,
  columns,
  new_columns,
  num_new,
  limits,
  run
) {
  held <- Map(within_seen, new_columns, columns)
  reached <- Map(within_reach, new_columns, columns)
  free <- learner
  free$range <- c(-Inf, Inf)
  free$inputs <- lapply(free$inputs, `[[<-`, "ends", c(-Inf, Inf))
  location <- function(columns, num_rows) {
    ask_learner(free, columns, num_rows, run, FALSE)$location
  }
  locations <- location(reached, num_new)
  shifts <- locations - location(held, num_new)
  # The range moves out as far as the new rows' locations pass the old ones.
  learnt <- range(location(columns, length(columns[[1]])))
  passed <- range(learnt, locations) - learnt
  seen <- range(learner$range, learner$atoms)
  learner$range <- learner$range + passed * (limits != seen)
  drawn <- draw_from_learner(learner, held, num_new, run)
  # A heap at one end, such as the zeros of an income, stays where it is.
  gaps <- abs(outer(drawn, intersect(learner$atoms, seen), "-"))
  drawn <- drawn + shifts * (row_sums(gaps <= learner$step / 2) == 0)
  -eased_under(-eased_under(drawn, seen[2], limits[2]), -seen[1], -limits[1])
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

within_seen <- function(x, seen) {
  if (is.factor(x) || all(is.na(seen))) {
    return(x)
  }
  pmin(pmax(x, min(seen, na.rm = TRUE)), max(seen, na.rm = TRUE))
}

# Fewer rows beyond an input's range may be there by chance, or by a slip of the
# pen, and a slope is not followed out to them.
least_rows_beyond <- 5

within_reach <- function(x, seen) {
  held <- within_seen(x, seen)
  if (sum(x != held, na.rm = TRUE) >= least_rows_beyond) x else held
}

# So many rows at the highest value make it a ceiling, as a top code is.
ceiling_rows <- 4

# So few values are a scale, which at its longest runs from 0 to 10.
most_scale_points <- 11

# The highest that some numbers could go.
upper_limit <- function(points) {
  top <- max(points)
  has_ceiling <- sum(points == top) >= ceiling_rows ||
    length(unique(points)) <= min(most_scale_points, length(points) / 2)
  if (has_ceiling) {
    return(top)
  }
  # Numbers that all have one sign keep it, so that they still have a log.
  if (top <= 0) {
    return(top / 10)
  }
  # A share or a percentage shows itself only by coming right up to its whole.
  # Heights of up to 95 cm are no such thing.
  wholes <- c(1, 100)
  min(Inf, wholes[min(points) >= 0 & top <= wholes & top >= 0.98 * wholes])
}

# For each of the `wanted` groups, one of its members at random.
draw_members <- function(groups, wanted) {
  sizes <- tabulate(groups)
  order(groups)[
    cumsum(sizes)[wanted] - floor(stats::runif(length(wanted)) * sizes[wanted])
  ]
}
