# Small tools for numbers and counts.

sum_by <- function(weights, groups, num_groups) {
  if (all(weights == 1)) {
    return(as.double(tabulate(groups, num_groups)))
  }
  every_group <- seq_len(num_groups)
  as.vector(rowsum(c(weights, numeric(num_groups)), c(groups, every_group)))
}

clamp <- function(x, low, high) min(max(x, low), high)

# Numbers the distinct rows of some vectors of counts, from 1. NA counts as 0.
number_patterns <- function(vectors) {
  if (length(vectors) > 0 && all(lengths(vectors) == 1)) {
    return(1L)
  }
  pattern <- 0L
  for (x in vectors) {
    x[is.na(x)] <- 0L
    size <- max(x, 0L) + 1L
    # Integers hash faster, where they can hold the result.
    fits <- (max(pattern, 0) + 1) * size < 2^31
    joined <- pattern * (if (fits) size else as.double(size)) + x
    pattern <- match(joined, unique(joined))
  }
  pattern
}

# A few evenly spaced rows, which rule most relations out cheaply.
probe_rows <- function(num_rows) {
  unique(round(seq(1, num_rows, length.out = 1000)))
}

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
