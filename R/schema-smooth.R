# A smooth density for one patch of a number, and the tails beyond it.

# Smoothing moves no cell's count by more than this many standard errors.
most_smoothed_errors <- 2

# The weights of some cells of these widths, with their noise smoothed away. The
# log density is a smooth function of each cell's normal score, which makes a
# normal or a lognormal a parabola, whatever its scale.
smooth_weights <- function(weights, squares, widths) {
  rows_per_unit <- sum(weights) / sum(squares)
  if (length(weights) < 3 || !is.finite(rows_per_unit)) {
    return(weights)
  }
  counts <- weights * rows_per_unit
  place <- (cumsum(counts) - counts / 2 + 0.25) / (sum(counts) + 0.5)
  fit <- best_curve(counts, log(widths), place)
  deviances <- poisson_deviances(counts, fit$means)
  # As much of the rest is kept as is more than noise, and all of a stark
  # misfit.
  is_stark <- deviances > 14
  noise <- length(counts) - fit$size
  kept <- max(
    1 - (noise + sqrt(2 * noise)) / sum(deviances[!is_stark]),
    0,
    na.rm = TRUE
  )
  smoothed <- ifelse(is_stark, counts, fit$means + kept * (counts - fit$means))
  reach <- most_smoothed_errors * sqrt(counts + 1)
  smoothed <- pmin(pmax(smoothed, counts - reach), counts + reach)
  smoothed * sum(weights) / sum(smoothed)
}

poisson_deviances <- function(counts, means) {
  2 * (counts * log(pmax(counts, 1e-300) / means) - counts + means)
}

# Adds terms for as long as they pay for themselves.
best_curve <- function(counts, offsets, place) {
  score <- stats::qnorm(place)
  best <- list(means = counts, size = length(counts), cost = Inf)
  for (size in c(1, 3, 5, 9, 17, 33)) {
    if (size > 3 && (size > length(counts) / 2 || size > 4 * best$size)) {
      break
    }
    basis <- cbind(
      1,
      score,
      score^2,
      cos(pi * outer(place, seq_len(max(size - 3, 0))))
    )
    means <- poisson_means(
      basis[, seq_len(size), drop = FALSE],
      counts,
      offsets
    )
    cost <- sum(poisson_deviances(counts, means)) + 3 * size
    if (isTRUE(cost < best$cost)) {
      best <- list(means = means, size = size, cost = cost)
    }
  }
  best
}

# glm.fit() does this, but takes ten times as long for each of many columns.
poisson_means <- function(basis, counts, offsets) {
  logs <- log(counts + 0.1)
  for (iteration in 1:25) {
    means <- exp(logs)
    working <- logs - offsets + (counts - means) / means
    slopes <- solve_penalised(
      crossprod(basis * sqrt(means)),
      crossprod(basis, working * means),
      1e-9
    )
    step <- drop(basis %*% slopes) + offsets - logs
    logs <- pmin(pmax(logs + step, -30), 60)
    if (max(abs(step) * pmin(means, 1)) < 0.01) break
  }
  exp(logs)
}

# A tail falls as the distance to the power of minus one more than this.
tail_shape <- 4

# Beyond each end of a patch lies about one row's worth of probability, at the
# scale of its outermost values, unless the values crowd right up to that end.
# Each tail has its `bin`, its `weight`, the part of that which is `in_bin`, and
# the `side` that it falls to.
describe_tails <- function(support, bins, edges) {
  patches <- split(which(support$patch > 0), support$patch[support$patch > 0])
  patches <- unname(patches[lengths(patches) > 1])
  outermost <- c(
    lapply(patches, utils::head, 7),
    lapply(patches, function(at) utils::head(rev(at), 7))
  )
  end <- vapply(outermost, `[`, 1L, 1)
  side <- rep(c(-1, 1), each = length(patches))
  scale <- vapply(
    outermost,
    function(at) {
      depths <- abs(support$left[at] - support$left[at[length(at)]])
      sum(depths * support$count[at]) / sum(support$count[at])
    },
    1
  )
  one_row <- support$weight[end] / support$count[end]
  tails <- list(
    at = ifelse(side < 0, support$left[end], support$right[end]),
    side = side,
    scale = scale,
    bin = bins[end],
    weight = 0.7 * one_row * exp(1 - pmax(support$count[end], 1))
  )
  room <- abs(
    c(-Inf, edges[-c(1, length(edges))], Inf)[tails$bin + (side > 0)] - tails$at
  )
  tails$in_bin <- 1 - (1 + room / (tail_shape * scale))^-tail_shape
  lapply(tails, `[`, order(tails$at))
}

# Adds the tails to the log densities of positions, given their bins.
with_tails <- function(column, positions, log_densities) {
  tails <- column$tails
  if (length(tails$at) == 0) {
    return(log_densities)
  }
  bins <- findInterval(positions, column$edges, all.inside = TRUE)
  in_tails <- pmin(
    sum_by(tails$share * tails$in_bin, tails$bin, column$num_values),
    0.999
  )
  log_densities <- log_densities + log1p(-in_tails[bins])
  below <- findInterval(positions, tails$at)
  for (side in c(1, -1)) {
    tail <- below + (side < 0)
    at <- which(
      c(0, tails$side, 0)[tail + 1] == side &
        c(0, tails$bin, 0)[tail + 1] == bins
    )
    distance <- abs(positions[at] - tails$at[tail[at]])
    added <- log(tails$share[tail[at]]) +
      log_tail_density(distance, tails$scale[tail[at]], column$lattice$step > 0)
    log_densities[at] <- pmax(log_densities[at], added) +
      log1p(exp(-abs(log_densities[at] - added)))
  }
  log_densities
}

# Lomax's distribution. A point of a lattice has the mass of its whole step.
log_tail_density <- function(distance, scale, on_lattice) {
  reach <- tail_shape * scale
  if (!on_lattice) {
    return(-log(scale) - (tail_shape + 1) * log1p(distance / reach))
  }
  near <- pmax(distance - 0.5, 0)
  log(-expm1(-tail_shape * log1p(1 / (reach + near)))) -
    tail_shape * log1p(near / reach)
}

# A fence stands where this many rows, or this share of them, lie beyond it.
fence_rows <- 5
fence_share <- 0.01

# For each end of the column: where its fence stands, the `share` of rows beyond
# it, and the `scale` on which rows thin out before it. No few wild values can
# move it.
describe_fences <- function(support) {
  total <- sum(support$count)
  share <- max(fence_rows / total, fence_share)
  place_of <- function(shares) {
    support$left[findInterval(shares * total, cumsum(support$count)) + 1]
  }
  if (share <= 0.1) {
    at <- place_of(c(share, 1 - share))
    step <- min(support$right - support$left)
    list(
      at = at + c(0, step),
      share = share,
      scale = pmax(
        abs(at - place_of(c(4 * share, 1 - 4 * share))) / log(4),
        diff(at) / 20,
        step
      )
    )
  }
}

# Minus the log of the chance of a value this far beyond a fence, or 0 up to
# the `least` distance. A fit
# gives a lone training value a bin and a density of its own, and this is how
# surprising it would have been without them.
surprise_beyond_fences <- function(column, numbers) {
  fences <- column$fences
  if (is.null(fences)) {
    return(numeric(length(numbers)))
  }
  positions <- to_position(column$lattice, numbers)
  # Fences that close in on one heap say nothing of the other values' spread.
  least <- least_fence_scale(column) / position_length(column$lattice)
  scale <- pmax(fences$scale, if (diff(fences$at) < 4 * least) least else 0)
  distance <- pmax(
    (fences$at[1] - positions) / scale[1],
    (positions - fences$at[2]) / scale[2]
  )
  surprise_beyond(distance, fences$share)
}

# Of a value that is a `distance` past a fence, in units of its scale, with a
# `share` of the rows beyond it. It is 0 for one that is not far.
surprise_beyond <- function(distance, share, least = tail_shape) {
  surprise <- tail_shape * log1p(pmax(distance, 0) / tail_shape) - log(share)
  ifelse((distance > least) %in% TRUE, surprise, 0)
}

# Half the median distance from a column's median, of the values that differ
# from it. Where nearly all capital gains are 0, an ordinary gain is then not
# far.
least_fence_scale <- function(column) {
  if (column$num_values < 2) {
    return(0)
  }
  masses <- column$masses %||% rep(1, column$num_values)
  middle_of <- function(masses) which.max(cumsum(masses) >= sum(masses) / 2)
  middle <- middle_of(masses)
  gaps <- abs(bin_means(column) - bin_means(column)[middle])[-middle]
  sort(gaps)[middle_of(masses[-middle][order(gaps)])] / 2
}
