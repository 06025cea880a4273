# Cutting a column of numbers into bins.

# The distinct positions, each with its tallies and the interval that it stands
# for, which is as wide as the column's resolution.
find_support <- function(values, tallies, lattice) {
  positions <- to_position(lattice, values)
  if (lattice$step > 0) {
    positions <- round(positions)
  }
  # Values that differ only by rounding error are one.
  rounding <- if (lattice$step > 0) 0 * positions else 1e-13 * abs(positions)
  is_first <- c(TRUE, diff(positions) > 4 * rounding[-1])
  is_last <- c(is_first[-1], TRUE)
  gaps <- positions[is_first][-1] - utils::head(positions[is_last], -1)
  resolution <- if (lattice$step > 0 || length(gaps) == 0) 1 else min(gaps)
  # A fill value, such as 1e20, is too large for half a step to show.
  half <- pmax(
    resolution / 2,
    rounding,
    2e-16 * abs(positions) * (abs(positions) >= 2^52)
  )
  c(
    lapply(tallies, sum_by, cumsum(is_first), sum(is_first)),
    list(
      value = values[is_first],
      left = (positions - half)[is_first],
      right = (positions + half)[is_last]
    )
  )
}

# The bin of each distinct value. A frequent value has a bin to itself, and the
# others share bins of about equal weight, but for the tails. A bin ends at each
# distinct value of `gaps`, which lists the widest first, as far as there are
# bins to spare.
assign_bins <- function(weights, num_bins, gaps) {
  if (length(weights) <= num_bins) {
    return(seq_along(weights))
  }
  after_gap <- seq_along(weights) %in%
    (utils::head(gaps, (num_bins - 1) * 0.75) + 1)
  weights <- with_heavier_tails(weights)
  budget <- num_bins
  repeat {
    bins <- cumsum(quantile_starts(weights, budget) | after_gap)
    excess <- bins[length(bins)] - num_bins
    if (excess <= 0 || budget == 1) {
      return(bins)
    }
    budget <- max(budget - ceiling(excess / 2), 1)
  }
}

# Bins of equal weight would be so wide in the tails as to blur every relation.
with_heavier_tails <- function(weights) {
  place <- (cumsum(weights) - weights / 2) / sum(weights)
  weights * pmax(place * (1 - place), 2 / length(weights), 0.001)^-0.4
}

# Which distinct values start a bin.
quantile_starts <- function(weights, budget) {
  heavy <- logical(length(weights))
  repeat {
    size <- sum(weights[!heavy]) / max(budget - sum(heavy), 1)
    newly_heavy <- !heavy & weights > size
    if (!any(newly_heavy)) {
      break
    }
    heavy <- heavy | newly_heavy
  }
  light <- weights * !heavy
  slot <- floor((cumsum(light) - light / 2) / size)
  c(TRUE, diff(slot) != 0 | heavy[-1] | heavy[-length(heavy)])
}

# Bins meet halfway between their distinct values.
bin_edges <- function(support, bins, on_lattice) {
  middles <- halfway_after(support, which(diff(bins) != 0), on_lattice)
  c(support$left[1], middles, support$right[length(bins)])
}

halfway_after <- function(support, at, on_lattice) {
  middles <- support$right[at] / 2 + support$left[at + 1] / 2
  if (on_lattice) floor(middles) + 0.5 else middles
}

midpoints <- function(edges) edges[-1] - diff(edges) / 2

usual_num_bins <- function(num_rows) round(clamp(2.2 * num_rows^0.56, 8, 255))
