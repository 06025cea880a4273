# Small tools for numbers and counts.

sum_by <- function(values, groups, count) {
  groups <- as.integer(groups)
  values <- rep_len(as.double(values), length(groups))
  .Call(ffi_sum_by, list(values = values, groups = groups, count = count))
}

clamp <- function(x, low, high) min(max(x, low), high)

# A few evenly spaced rows, which rule most relations out cheaply.
probe_rows <- function(num_rows) {
  unique(round(seq(1, num_rows, length.out = 1000 * (num_rows > 0))))
}

# rowSums() would check its argument, which a walk does for every row.
row_sums <- function(x) .rowSums(x, dim(x)[1], dim(x)[2])

row_cumsums <- function(x) {
  for (j in seq_len(ncol(x))[-1]) {
    x[, j] <- x[, j - 1] + x[, j]
  }
  x
}

# Down each column of a matrix.
running_sums <- function(x) t(row_cumsums(t(x)))

# From 0 at `from` to 1 at `to`, evenly in the log of `x`.
ramp <- function(x, from, to) clamp(log(x / from) / log(to / from), 0, 1)

as_bare_matrix <- function(x) `attributes<-`(x, list(dim = dim(x)))

# Numbers runs of neighbours in one stretch. What is left over joins the run
# before it.
cut_into_runs <- function(totals, stretch, least) {
  run <- integer(length(totals))
  left <- stats::ave(totals, stretch, FUN = function(x) rev(cumsum(rev(x))))
  held <- Inf
  for (i in seq_along(totals)) {
    starts <- i == 1 ||
      stretch[i] != stretch[i - 1] ||
      held >= least && left[i] >= least
    held <- totals[i] + if (starts) 0 else held
    run[i] <- starts
  }
  cumsum(run)
}

round_if <- function(x, whole) if (whole) round(x) else x

# The one solver of penalised least squares and of Newton's steps: the vector
# that maximises slope' b - b' (curvature + diag(penalty)) b / 2.
solve_penalised <- function(curvature, slope, penalty) {
  solve(curvature + diag(penalty, nrow(curvature)), slope, tol = 0)
}

# The number with the fewest digits that is over `low` and at most `high`.
roundest_between <- function(low, high) {
  options <- c(0, signif(low / 2 + high / 2, 1:15), high)
  options[options > low & options <= high][1]
}

# Numbers the distinct rows of some columns, from 1 in the order in which they
# come. NA is a value like any other.
group_rows <- function(columns) {
  c(vctrs::vec_group_id(bare_table(columns)))
}

bare_table <- function(columns) {
  cells <- lapply(unname(columns), function(x) {
    if (inherits(x, "integer64")) as.character(x) else as.vector(unclass(x))
  })
  vctrs::new_data_frame(stats::setNames(cells, seq_along(cells)))
}

# As approx(), but with a choice of which side of a jump.
interpolated <- function(x, y, points, takes_first) {
  if (length(x) == 0) {
    return(0 * seq_along(points))
  }
  at <- findInterval(points, x, left.open = takes_first)
  low <- pmax.int(at, 1)
  high <- pmin.int(at + 1, length(x))
  along <- replace((points - x[low]) / (x[high] - x[low]), high == low, 0)
  y[low] + along * (y[high] - y[low])
}

# One column number for each of `rows`, drawn with that row's chances.
draw_from_rows <- function(chances, rows) {
  cumulative <- cumsum(t(chances))
  ends <- c(0, cumulative[seq_len(nrow(chances)) * ncol(chances)])
  points <- ends[rows] +
    stats::runif(length(rows)) * (ends[rows + 1] - ends[rows])
  findInterval(points, cumulative, left.open = TRUE) %% ncol(chances) + 1L
}

resampled <- function(weights, count) {
  places <- (seq_len(count) - stats::runif(1)) / count * sum(weights)
  pmin(findInterval(places, cumsum(weights)) + 1L, length(weights))
}

# Places from 0 to 1 that fall evenly, as the multiples of an irrational number
# do. Each `stream` has a number of its own.
even_places <- function(steps, stream) (steps * sqrt(4 * stream + 2)) %% 1

# Stata and many databases keep a number in single precision, to 7 digits.
is_single_precision <- function(x) {
  x <- as.double(x)
  identical(readBin(writeBin(x, raw(), size = 4), "double", length(x), 4), x)
}
