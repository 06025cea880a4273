# Columns of numbers: their bins, and the distribution within each bin.
#
# `breaks` are the edges of the pieces, as positions on the `lattice`. `pieces`
# lists those that hold data, with their bin, their share of it, the lowest and
# highest position that may be drawn, and the exact value of a point mass.

# `masses` are the bins' smoothed shares, and `walls` the bins after which there
# is a gap or a heavy point mass. `tails` fall away from the ends of the data,
# each with its `share` of a bin.

# Where there are no values and no tail, a piece has this share of its bin. It
# keeps densities finite, and is never drawn from.
thin_share <- 1e-6

# `rows` is from weigh_rows(). `barred` has ranges that must not be drawn, and
# no bin or patch crosses any of `splits`.
learn_number <- function(
  numbers,
  rows,
  num_bins,
  barred = NULL,
  min_count = 1,
  splits = NULL
) {
  values <- sort(unique(numbers))
  tallies <- lapply(rows, sum_by, findInterval(numbers, values), length(values))
  is_discrete <- length(values) <= 256 && stats::median(tallies$count) >= 3
  # A few repeated values, such as 4, 6 and 8, are no evidence of a step.
  lattice <- find_lattice(values, length(values) >= if (is_discrete) 6 else 3)
  support <- find_support(values, tallies, lattice)
  support$stretch <- findInterval(support$value, splits)
  support <- mark_patches(support, lattice)
  gaps <- union(which(diff(support$stretch) > 0), gaps_between_patches(support))
  bins <- assign_bins(support$weight, num_bins, gaps)
  if (min_count > 1) {
    bins <- cut_into_runs(
      sum_by(support$count, bins, max(bins)),
      integer(max(bins)),
      min_count - 1e-6
    )[bins]
  }
  edges <- bin_edges(support, bins, lattice$step > 0)
  cut <- cut_into_pieces(
    support,
    edges,
    barred_positions(barred, lattice),
    lattice
  )
  masses <- sum_by(cut$pieces$share, cut$pieces$bin, max(bins))
  cut$pieces$share <- cut$pieces$share / masses[cut$pieces$bin]
  tails <- describe_tails(support, bins, edges)
  masses <- masses + sum_by(tails$weight * tails$in_bin, tails$bin, max(bins))
  tails$share <- tails$weight / masses[tails$bin]
  tails$weight <- NULL
  is_lone_mass <- tabulate(bins) == 1 &
    masses > 0.04 * sum(masses) &
    tabulate(bins[support$patch == 0], max(bins))
  list(
    kind = "number",
    lattice = lattice,
    edges = edges,
    breaks = cut$breaks,
    pieces = cut$pieces,
    tails = tails,
    fences = describe_fences(support),
    masses = masses / sum(masses),
    walls = seq_along(masses) %in%
      bins[gaps] |
      is_lone_mass |
      c(is_lone_mass[-1], TRUE),
    num_values = length(edges) - 1L,
    ordered = TRUE
  )
}

barred_positions <- function(barred, lattice) {
  if (is.null(barred)) {
    return(list(left = numeric(), right = numeric()))
  }
  ends <- matrix(to_position(lattice, as.double(barred)), ncol = 2)
  if (lattice$step == 0) {
    return(list(left = ends[, 1], right = ends[, 2]))
  }
  list(
    left = ceiling(ends[, 1] - 1e-9) - 0.5,
    right = floor(ends[, 2] + 1e-9) + 0.5
  )
}

share_within <- function(weights, groups) {
  weights / sum_by(weights, groups, max(groups, 0))[groups]
}

# A value outside the training range belongs to the nearest bin.
encode_number <- function(column, numbers) {
  positions <- to_position(column$lattice, numbers)
  findInterval(positions, column$edges, all.inside = TRUE)
}

# Where each piece starts, on a scale on which bin b runs from b to b + 1.
piece_starts <- function(pieces) {
  before <- cumsum(pieces$share) - pieces$share
  pieces$bin + before - before[match(pieces$bin, pieces$bin)]
}

# The quantile `within` of each bin.
decode_number <- function(column, bins, within) {
  pieces <- column$pieces
  starts <- piece_starts(pieces)
  within <- pmin.int(within, 1 - 1e-12)
  # A narrowed column can lack its first bins, which mending tries in vain.
  piece <- pmax.int(findInterval(bins + within, starts), 1L)
  along <- pmin.int((bins - starts[piece] + within) / pieces$share[piece], 1)
  low <- pieces$low[piece]
  width <- pieces$high[piece] - low
  if (column$lattice$step > 0) {
    positions <- low + pmin.int(floor(pmax.int(along, 0) * (width + 1)), width)
  } else {
    positions <- low + pmax.int(along, 0) * width
  }
  piece_values(column$lattice, positions, pieces$exact[piece])
}

piece_values <- function(lattice, positions, exact) {
  numbers <- pmin.int(
    pmax.int(from_position(lattice, positions), lattice$min),
    lattice$max
  )
  numbers[!is.na(exact)] <- exact[!is.na(exact)]
  numbers
}

# The inverse of decode_number(): how far through its bin each number is.
place_within <- function(column, numbers) {
  pieces <- column$pieces
  positions <- to_position(column$lattice, numbers)
  piece <- pmax(findInterval(positions, column$breaks[pieces$index]), 1)
  pad <- if (column$lattice$step > 0) 0.5 else 0
  along <- (positions - pieces$low[piece] + pad) /
    (pieces$high[piece] - pieces$low[piece] + 2 * pad)
  along <- ifelse(is.nan(along), 0.5, pmin(pmax(along, 0), 1))
  place <- piece_starts(pieces)[piece] + along * pieces$share[piece]
  pmin(pmax(place - encode_number(column, numbers), 0), 1)
}

bin_means <- function(column) {
  pieces <- column$pieces
  middles <- piece_values(
    column$lattice,
    (pieces$low + pieces$high) / 2,
    pieces$exact
  )
  as.vector(rowsum(pieces$share * middles, pieces$bin))
}

# The log density of each number given its bin, in the data's own units.
log_density_within <- function(column, numbers) {
  breaks <- column$breaks
  last <- length(breaks)
  bins <- c(1L, findInterval(breaks[-last], column$edges), column$num_values)
  shares <- rep(thin_share, last + 1)
  shares[column$pieces$index + 1] <- column$pieces$share
  # Far beyond the data, the density falls as 1 / distance^2.
  reach <- breaks[last] - breaks[1]
  log_densities <- log(share_within(shares, bins)) -
    log(c(reach, diff(breaks), reach))
  positions <- to_position(column$lattice, numbers)
  beyond <- pmin(
    pmax(breaks[1] - positions, positions - breaks[last], 0),
    1e307
  )
  inside <- log_densities[findInterval(positions, breaks) + 1] -
    2 * (log(reach + beyond) - log(reach))
  with_tails(column, positions, inside) - log(position_length(column$lattice))
}

# The nearest value that has the column's look.
round_to_column <- function(column, numbers) {
  if (column$lattice$step == 0) {
    return(piece_values(column$lattice, numbers, NA))
  }
  nearest <- round(to_position(column$lattice, numbers))
  rounded <- from_position(column$lattice, nearest)
  decode_number(
    column,
    encode_number(column, rounded),
    place_within(column, rounded)
  )
}

# The share of their bin that the lattice's positions from `low` to `high` have.
share_between <- function(column, low, high) {
  pieces <- column$pieces
  ends <- c(rbind(pieces$low - 1, pieces$high))
  totals <- c(rbind(cumsum(pieces$share) - pieces$share, cumsum(pieces$share)))
  up_to <- stats::approxfun(ends, totals, rule = 2, ties = min)
  up_to(high) - up_to(low - 1)
}

# The share of each bin that is at or below a position.
shares_up_to_position <- function(column, position) {
  pieces <- column$pieces
  along <- if (column$lattice$step > 0) {
    (floor(position + 1e-7) - pieces$low + 1) / (pieces$high - pieces$low + 1)
  } else {
    (position - pieces$low) / (pieces$high - pieces$low)
  }
  along[is.nan(along)] <- 1
  sum_by(pieces$share * pmin(pmax(along, 0), 1), pieces$bin, column$num_values)
}
