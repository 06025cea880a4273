# The look of a column of numbers: whole, with fixed decimals, on a fixed step,
# or continuous.
#
# On a lattice, the value at whole position k is (origin + k * step) / scale. A
# continuous column has step 0, and its positions are its values.

# `values` are distinct and sorted. With `may_step`, the step may be more than
# one in the last decimal place.
find_lattice <- function(values, may_step) {
  # A cap or a sentinel, such as 5.00001 or -999, need not be on the lattice.
  inner <- if (length(values) >= 20) values[-c(1, length(values))] else values
  # Nor need a fill value, such as 1e20, which would hide the others' decimals.
  sizes <- abs(inner[inner != 0])
  inner <- inner[
    abs(inner) <= 1e7 * sort(c(sizes, Inf))[max(length(sizes) %/% 2, 1)]
  ]
  lattice <- decimal_lattice(inner, may_step) %||%
    fraction_lattice(inner) %||%
    list(origin = 0, step = 0, scale = 1)
  c(lattice, list(min = values[1], max = values[length(values)]))
}

is_whole <- function(x) all(abs(x - round(x)) <= 1e-14 * max(abs(x)))

decimal_lattice <- function(values, may_step) {
  probe <- values[unique(round(seq(1, length(values), length.out = 50)))]
  for (scale in 10^(0:15)) {
    if (max(abs(probe)) * scale > if (scale == 1) 2^52 else 1e11) {
      return(NULL)
    }
    if (is_on_scale(probe, scale) && is_on_scale(values, scale)) {
      ticks <- round(values * scale)
      step <- if (may_step) max(common_divisor(diff(ticks)), 1) else 1
      return(list(origin = ticks[1], step = step, scale = scale))
    }
  }
  NULL
}

# Past 1e11 the tolerance for rounding error would swallow real fractions.
is_on_scale <- function(values, scale) {
  ticks <- values * scale
  if (max(abs(ticks)) > 1e11) all(ticks == round(ticks)) else is_whole(ticks)
}

common_divisor <- function(numbers) {
  numbers <- unique(numbers[numbers > 0])
  while (length(numbers) > 1) {
    smallest <- min(numbers)
    rest <- unique(numbers %% smallest)
    numbers <- c(smallest, rest[rest > 0])
  }
  sum(numbers)
}

# Steps with no short decimal, such as 1/3 or 1/255.
fraction_lattice <- function(values) {
  span <- values[length(values)] - values[1]
  gaps <- diff(values)
  gaps <- gaps[gaps > span * 1e-12]
  if (length(gaps) < 3) {
    return(NULL)
  }
  num_steps <- round(span / min(gaps))
  positions <- (values - values[1]) / span * num_steps
  if (num_steps <= 1e5 && all(abs(positions - round(positions)) < 1e-7)) {
    list(origin = values[1], step = span / num_steps, scale = 1)
  }
}

to_position <- function(lattice, numbers) {
  if (lattice$step == 0) {
    return(numbers)
  }
  positions <- (numbers * lattice$scale - lattice$origin) / lattice$step
  # An extreme that is off the lattice takes the next position outwards.
  ends <- (c(lattice$min, lattice$max) * lattice$scale - lattice$origin) /
    lattice$step
  outwards <- c(floor(ends[1] + 1e-4), ceiling(ends[2] - 1e-4))
  for (end in which(ends != outwards)) {
    positions[which(positions == ends[end])] <- outwards[end]
  }
  positions
}

from_position <- function(lattice, positions) {
  if (lattice$step == 0) {
    return(positions)
  }
  (lattice$origin + positions * lattice$step) / lattice$scale
}

# The length of one position, in the data's units.
position_length <- function(lattice) {
  if (lattice$step == 0) 1 else lattice$step / lattice$scale
}

# How many decimals some numbers have, or NULL if they are continuous.
digits_of <- function(values) {
  values <- sort(unique(as.double(unclass(values))))
  lattice <- if (length(values) > 0 && all(is.finite(values))) {
    decimal_lattice(values, may_step = FALSE)
  }
  if (!is.null(lattice)) log10(lattice$scale)
}
