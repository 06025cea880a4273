# A column's cells as *points*, which is how learners and forecasts take them: a
# number, or the bin of a category.

# A column's values as a learner takes them: numbers, or a factor of its bins.
column_points <- function(column, x) {
  if (column$kind == "number") {
    return(as_number(column, x))
  }
  bins <- encode_column(column, x, "unknown")
  structure(
    as.integer(bins),
    levels = as.character(seq_len(column$num_values)),
    class = "factor"
  )
}

column_input <- function(column, x) {
  points <- column_points(column, x)
  if (column$ordered) as.double(unclass(points)) else points
}

half_step <- function(column) {
  if (column$kind == "number" && column$lattice$step > 0) {
    position_length(column$lattice) / 2
  } else {
    0
  }
}

# The column's value at some points of its segments.
values_at <- function(column, points) {
  if (column$kind == "category") {
    return(decode_category(column, points))
  }
  from_number(column, on_lattice(column, points))
}

on_lattice <- function(column, points) {
  lattice <- column$lattice
  if (lattice$step == 0) {
    return(points)
  }
  nearest <- from_position(
    lattice,
    round((points * lattice$scale - lattice$origin) / lattice$step)
  )
  # An extreme may lie off the lattice.
  for (end in c(lattice$min, lattice$max)) {
    nearest[which(abs(points - end) < 1e-6 * position_length(lattice))] <- end
  }
  nearest
}

# The log density of each value within its bin, which is 0 for a category or NA.
log_within <- function(column, x) {
  within <- if (column$kind == "number") {
    log_density_within(column, as_number(column, x))
  } else {
    numeric(length(x))
  }
  replace(within, is.na(within), 0)
}

# Adds what turns a column's points into a learner's input: the `knots` of a
# number's normal scores, or the `common` levels of a category.
with_scores <- function(column, x) {
  points <- as.double(unclass(column_points(column, x)))
  if (column$kind == "category") {
    counts <- tabulate(points, column$num_values)
    column$common <- order(-counts)[seq_len(clamp(column$num_values - 1, 0, 4))]
    return(column)
  }
  sorted <- sort(c(points, column$lattice$min))
  at <- unique(sorted[ceiling(length(sorted) * stats::pnorm(seq(-4, 4, 0.1)))])
  ranks <- findInterval(at, sorted) + findInterval(at, sorted, left.open = TRUE)
  column$knots <- list(x = at, y = stats::qnorm(ranks / 2 / length(sorted)))
  column
}

# A number's normal score, or a factor of bins.
as_score <- function(column, points) {
  if (column$kind == "number") {
    return(interpolated(column$knots$x, column$knots$y, points, FALSE))
  }
  structure(
    as.integer(points),
    levels = as.character(seq_len(column$num_values)),
    class = "factor"
  )
}
