# Telling a number's point masses and true gaps from chance.
#
# The values that are not point masses lie on patches, with true gaps between.

# How unlikely by chance a finding must be, as the log of its probability.
log_rarity_needed <- function(num_tests) -max(7, log(10 * num_tests))

# Adds each distinct value's `patch`, which is 0 for a point mass.
mark_patches <- function(support, lattice) {
  is_mass <- is_point_mass(support, lattice) |
    is_heap_by_gap(support, lattice) |
    is_negative_code(support)
  spread <- lapply(support, `[`, !is_mass)
  # Point masses take up room in which no other value could have been seen.
  taken <- cumsum((support$right - support$left) * is_mass)[!is_mass]
  spread[c("left", "right")] <- lapply(
    spread[c("left", "right")],
    `-`,
    taken * (lattice$step > 0 && max(taken, 0) < 2^40)
  )
  support$patch <- integer(length(is_mass))
  support$patch[!is_mass] <- cumsum(c(
    1L,
    is_true_gap(spread) | diff(spread$stretch) > 0
  ))[seq_len(sum(!is_mass))]
  support
}

# A value that repeats more than its neighbours suggest. Where most of the
# lattice near it is unused, any repeat is more than that.
is_point_mass <- function(support, lattice) {
  size <- length(support$count)
  tested <- which(support$count >= 1.99)
  if (lattice$step == 0 || length(tested) == 0) {
    return(seq_len(size) %in% tested)
  }
  rate_towards <- function(side) {
    end <- pmin(pmax(tested + 5 * side, 1), size)
    used <- abs(end - tested) /
      pmax(abs(support$left[end] - support$left[tested]), 1)
    -log1p(-pmin(used, 1))
  }
  around <- pmax(
    c(0, support$count)[tested],
    c(support$count, 0)[tested + 1],
    3
  )
  rate <- pmin(pmax(rate_towards(-1), rate_towards(1)), around)
  chance <- stats::ppois(
    support$count[tested] - 2,
    rate,
    lower.tail = FALSE,
    log.p = TRUE
  )
  seq_len(size) %in% tested[chance < log_rarity_needed(size)]
}

# Spread out, a value with this share of the rows would be missed.
least_heap_share <- 0.05

# Two in five have 12 years of school, and nobody has 13. Too few distinct rows
# may leave that gap in doubt, but 13 must not get half of the heap.
is_heap_by_gap <- function(support, lattice) {
  has_gap <- support$left[-1] > utils::head(support$right, -1)
  lattice$step > 0 &
    support$count >= least_lone_count &
    support$weight >= least_heap_share * sum(support$weight) &
    (c(FALSE, has_gap) | c(has_gap, FALSE))
}

# A few whole negative values, such as -8 and -9, below a crowd of others.
is_negative_code <- function(support) {
  negative <- support$value < 0
  first <- sum(negative) + 1
  if (first == 1 || first > 6 || length(negative) < first + 10) {
    return(logical(length(negative)))
  }
  codes <- support$value[negative]
  usual_step <- diff(support$value[first + c(0, 10)]) /
    sum(support$count[first + 1:10])
  widest <- max(diff(support$value[seq_len(first)]))
  are_codes <- all(codes %in% c(-9:-1, -11 * 6:9, -98:-97)) &&
    widest > 1 &&
    (widest > 5 * usual_step || max(support$value) > 100 * max(-codes))
  negative & are_codes
}

# For each distinct value but the last, whether the empty stretch after it is
# too wide to be chance, if the density were the same as among a few distinct
# values on either side.
is_true_gap <- function(support) {
  size <- length(support$count)
  at <- seq_len(max(size - 1, 0))
  width <- pmax(support$left[at + 1] - support$right[at], 0)
  through <- c(0, cumsum(support$count))
  chance <- 0
  for (most in c(2, 5, 12)) {
    # Tails thin out, so near an end only the nearest distinct values are a
    # guide.
    reach <- pmin(most, pmin(at, size - at) + 2)
    low <- pmax(at - reach, 1)
    high <- pmin(at + 1 + reach, size)
    span <- (support$right[at] - support$left[low]) +
      (support$right[high] - support$left[at + 1])
    count <- pmax(through[high + 1] - through[low] - 2, 0)
    chance <- pmin(chance, -count * log1p(width / span), na.rm = TRUE)
  }
  chance < log_rarity_needed(size) - 1
}

# The distinct values after which there is a true gap, the widest first. Between
# point masses, that is a stretch far wider than those beside it.
gaps_between_patches <- function(support) {
  size <- length(support$patch)
  at <- seq_len(size - 1)
  before <- cummax(support$patch)[at]
  after <- rev(cummin(rev(replace(
    support$patch,
    support$patch == 0,
    size + 1
  ))))[at + 1]
  width <- support$left[at + 1] - support$right[at]
  at_shore <- before != after &
    (support$patch[at] > 0 | support$patch[at + 1] > 0)
  support$count[] <- 1
  gaps <- which(width > 0 & (at_shore | before != after & is_true_gap(support)))
  gaps[order(-width[gaps])]
}
