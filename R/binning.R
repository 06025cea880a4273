# Cutting a column of numbers into bins, and each bin into pieces.
#
# Trees see only bins. Within a bin the density is constant on each piece, and
# pieces follow the data: a point mass, a gap or a thinning tail gets its own.

# A split of a piece must raise the training log-likelihood by this many nats.
piece_min_gain <- 7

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

plogp <- function(weight, width) {
  score <- weight * log(weight / pmax.int(width, 0))
  score[weight <= 0] <- 0
  score
}

# The cuts, found greedily, within the interval that holds spots `index`.
piece_cuts <- function(spots, index, from, to, depth = 0) {
  if (length(index) == 0 || depth > 20) {
    return(NULL)
  }
  here <- lapply(spots, `[`, index)
  cuts <- best_cuts(here, from, to)
  if (length(cuts) == 0) {
    return(NULL)
  }
  edges <- c(from, cuts, to)
  piece <- findInterval((here$left + here$right) / 2, edges, all.inside = TRUE)
  c(
    cuts,
    unlist(lapply(seq_along(edges[-1]), function(i) {
      piece_cuts(spots, index[piece == i], edges[i], edges[i + 1], depth + 1)
    }))
  )
}

# One cut beside a spot, or two around the heaviest, or none.
best_cuts <- function(spots, from, to) {
  total <- sum(spots$weight)
  through <- cumsum(spots$weight)
  cuts <- c(spots$left, spots$right)
  below <- c(through - spots$weight, through)
  above <- pmax.int(total - below, 0)
  # A lone value is no evidence of a spike, however narrow.
  denser <- ifelse(below / (cuts - from) > above / (to - cuts), below, above)
  usable <- which(cuts > from & cuts < to & denser >= 2)
  scores <- (plogp(below, cuts - from) + plogp(above, to - cuts))[usable]
  needed <- plogp(total, to - from) + piece_min_gain
  spike <- spike_cuts(spots, from, to)
  if (spike$score > max(scores, needed)) {
    return(spike$cuts)
  }
  if (any(scores > needed)) cuts[usable[which.max(scores)]]
}

spike_cuts <- function(spots, from, to) {
  top <- which.max(spots$weight)
  weight <- spots$weight[top]
  cuts <- c(spots$left[top], spots$right[top])
  inner <- cuts[cuts > from & cuts < to]
  width <- cuts[2] - cuts[1]
  score <- plogp(weight, width) +
    plogp(sum(spots$weight[-top]), to - from - width)
  if (length(spots$weight) == 1 && weight >= 4) {
    score <- Inf
  }
  list(
    cuts = inner,
    score = if (weight >= 2 && length(inner) > 0) score else -Inf
  )
}

# The edges of all pieces. In a discrete column every value is a point mass.
piece_breaks <- function(spots, bins, edges, is_discrete) {
  cuts <- if (is_discrete) {
    c(spots$left, spots$right)
  } else {
    Map(
      piece_cuts,
      split(seq_along(bins), bins),
      edges[-length(edges)],
      edges[-1],
      MoreArgs = list(spots = spots)
    )
  }
  sort(unique(c(edges, unlist(cuts, use.names = FALSE))))
}
