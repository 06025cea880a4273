# Cutting a column of numbers into bins.

# The distinct positions, each with its weight and the interval that it stands
# for, which is as wide as the column's resolution.
find_spots <- function(values, weights, lattice) {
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
  half <- pmax(resolution / 2, rounding)
  list(
    value = values[is_first],
    weight = diff(c(0, cumsum(weights)[is_last])),
    left = (positions - half)[is_first],
    right = (positions + half)[is_last]
  )
}

# The bin of each spot. A frequent value has a bin to itself, and the others
# share bins of about equal weight.
assign_bins <- function(weights, num_bins) {
  if (length(weights) <= num_bins) {
    return(seq_along(weights))
  }
  budget <- num_bins
  repeat {
    bins <- quantile_bins(weights, budget)
    excess <- bins[length(bins)] - num_bins
    if (excess <= 0 || budget == 1) {
      return(bins)
    }
    budget <- max(budget - ceiling(excess / 2), 1)
  }
}

quantile_bins <- function(weights, budget) {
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
  cumsum(c(TRUE, diff(slot) != 0 | heavy[-1] | heavy[-length(heavy)]))
}

# Bins meet halfway between their spots.
bin_edges <- function(spots, bins, on_lattice) {
  last <- which(diff(bins) != 0)
  middles <- (spots$right[last] + spots$left[last + 1]) / 2
  if (on_lattice) {
    middles <- floor(middles) + 0.5
  }
  c(spots$left[1], middles, spots$right[length(bins)])
}
