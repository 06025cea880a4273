# What a learner step says of its column in some rows of a frame.

step_needs <- function(step) {
  unique(c(
    step$base$name,
    step$repeats,
    step$kind_learner$names,
    step$score_learner$names
  ))
}

# The `chances` of each kind, and the `values` of all but the last; the `base`;
# and the `segments` of the last kind's score. Unless `may_be_na`, NA is a last
# resort.
column_forecast <- function(step, frame, may_be_na, run) {
  size <- length(frame$position)
  segments_of <- function(learner) {
    ask_learner(learner, frame$cells[learner$names], size, run)
  }
  base <- rep_len(base_values(step$base, frame$cells), size)
  repeats <- as.double(unlist(frame$cells[step$repeats], use.names = FALSE))
  atoms <- base + rep(step$atoms, each = size)
  values <- matrix(c(NA * base, repeats, atoms, NA * base), size)
  chances <- matrix(0, size, other_kind(step))
  chances[, step$kinds] <- if (is.null(step$kind_learner)) {
    1
  } else {
    segments_of(step$kind_learner)$weight
  }
  chances[!may_be_na, na_kind] <- 1e-12 * chances[!may_be_na, na_kind]
  list(
    chances = without_duplicate_kinds(chances, values, length(step$repeats)),
    values = values,
    base = base,
    segments = if (!is.null(step$scale)) segments_of(step$score_learner)
  )
}

# A value is of the first kind that has it. So a repeat that is absent, or
# equals an earlier one, has no chance, and an atom that is a repeat gives its
# chance to the other new values. A repeat that is Inf keeps its chance, and is
# never drawn.
without_duplicate_kinds <- function(chances, values, num_repeats) {
  repeats <- 1 + seq_len(num_repeats)
  new <- seq_len(ncol(chances))[-c(1, repeats)]
  before <- row_sums(chances[, new, drop = FALSE])
  for (k in repeats) {
    later <- seq_len(ncol(chances)) > k
    is_same <- abs(values[, later, drop = FALSE] - values[, k]) < 1e-9
    chances[, later][which(is_same)] <- 0
    chances[is.na(values[, k]), k] <- 0
  }
  after <- row_sums(chances[, new, drop = FALSE])
  chances[, new] <- chances[, new] / (after + 1e-300) * before
  chances / (row_sums(chances) + 1e-300)
}

# Points for some `rows` of a column_forecast(). uniform(n) makes random
# numbers.
draw_points <- function(step, column, forecast, rows, uniform) {
  values <- forecast$values[rows, , drop = FALSE]
  chances <- forecast$chances[rows, , drop = FALSE] * !is.infinite(values)
  kind <- pick_columns(chances, uniform(length(rows)))
  points <- values[cbind(seq_along(rows), kind)]
  within <- uniform(length(rows))
  open <- which(kind == other_kind(step))
  repeats <- step$kinds[step$kinds %in% (1 + seq_along(step$repeats))]
  for (attempt in seq_len(if (is.null(step$scale)) 0 else max_clashes)) {
    scores <- segment_quantiles(forecast$segments, within[open], rows[open])
    points[open] <- forecast$base[rows[open]] + from_scores(step$scale, scores)
    # A value that is one of the repeats is no other, so it is drawn again. The
    # low digits of a random number are as good as a new one.
    clashes <- abs(values[open, repeats, drop = FALSE] - points[open]) < 1e-9
    open <- open[row_sums(clashes & !is.na(clashes)) > 0]
    if (length(open) == 0) {
      break
    }
    within[open] <- (within[open] * 61.8) %% 1
  }
  if (column$kind == "number") on_lattice(column, points) else points
}

max_clashes <- 4

# A forecast of all that the cell could be in some `rows`, for a rule that the
# learners' own draws never meet. It heeds them little: a new value is as in the
# whole column, and with a tiny chance any number, even a time past the last.
broad_forecast <- function(step, column, forecast, rows) {
  values <- forecast$values[rows, , drop = FALSE]
  chances <- (forecast$chances[rows, , drop = FALSE] *
    !is.infinite(values))^broad_power
  each_row <- function(weights, low, high, shift = 0) {
    at <- rep(seq_along(rows), each = length(low))
    along <- rep_len(seq_along(low), length(at))
    shift <- rep_len(shift, length(rows))[at]
    new_forecast(at, c(weights), low[along] + shift, high[along] + shift)
  }
  half <- half_step(column)
  other <- other_kind(step)
  parts <- list(new_forecast(
    c(row(values)[, -other]),
    c(chances[, -other]),
    c(values[, -other]) - half,
    c(values[, -other]) + half
  ))
  if (!is.null(step$scale)) {
    levels <- step$scale$levels
    new <- if (is.null(levels)) {
      piece_segments(step$scale$column)
    } else {
      list(bin = seq_along(levels), share = 1, low = levels, high = levels)
    }
    weights <- outer(
      diff(step$scale$ends)[new$bin] * new$share,
      chances[, other]
    )
    parts$new <- each_row(weights, new$low, new$high, forecast$base[rows])
  }
  if (column$kind == "number") {
    ends <- c(column$lattice$min - half, column$lattice$max + half)
    edges <- c(ends, ends[2] + diff(ends) * c(0.01, 0.1, 1))
    weights <- rep(10^-c(9, 12, 15, 18), length(rows))
    parts$any <- each_row(weights, edges[-5], edges[-1])
  }
  join_forecasts(parts)
}

# It brings a chance of one in a million up to one in eight.
broad_power <- 0.15

from_scores <- function(scale, scores) {
  places <- stats::pnorm(scores)
  bins <- findInterval(places, scale$ends, all.inside = TRUE)
  if (is.null(scale$column)) {
    return(scale$levels[bins])
  }
  within <- (places - scale$ends[bins]) /
    (scale$ends[bins + 1] - scale$ends[bins])
  decode_number(scale$column, bins, within)
}

# Of a cell that training never saw.
least_cell_chance <- 1e-9

# The log of each point's chance, which for a number is a density.
log_chances_of <- function(step, column, forecast, points) {
  gaps <- less_base(points, if (is.null(step$base)) 0 else forecast$base)
  kind <- kind_of_cells(step, gaps)
  width <- if (column$kind == "number") position_length(column$lattice) else 1
  chances <- forecast$chances[cbind(seq_along(points), kind)]
  is_other <- kind == other_kind(step)
  chances <- chances / ifelse(is.na(points), 1, width)
  if (any(is_other) && !is.null(step$scale)) {
    densities <- density_of_gaps(step$scale, forecast$segments, gaps)
    chances[is_other] <- (chances * width * densities / step$scale$step)[
      is_other
    ]
  }
  repeats <- 1 + seq_along(step$repeats)
  repeated <- (forecast$chances * (forecast$values == points))[,
    repeats,
    drop = FALSE
  ]
  log(
    replace(chances, is.na(chances), 0) +
      rowSums(repeated, na.rm = TRUE) / width +
      least_cell_chance
  )
}

density_of_gaps <- function(scale, segments, gaps) {
  bins <- if (is.null(scale$column)) {
    match(gaps, scale$levels)
  } else {
    encode_number(scale$column, gaps)
  }
  ends <- stats::qnorm(scale$ends)
  chances <- segment_cdf(segments, ends[bins + 1]) -
    segment_cdf(segments, ends[bins])
  # The learner's tails end, and the column's do not.
  chances <- 0.995 * chances + 0.005 * diff(scale$ends)[bins]
  if (is.null(scale$column)) {
    chances
  } else {
    chances * exp(log_within(scale$column, gaps))
  }
}
