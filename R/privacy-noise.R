# Exact random noise, from the system's secure generator.
#
# Floating-point noise leaks through its low bits, so these use whole numbers
# alone (Canonne, Kamath and Steinke, 2020). R's own generator plays no part.

# A whole number from 0 to under each of `bounds`, which are at most 2^48.
secure_below <- function(bounds) {
  values <- rep(NA_real_, length(bounds))
  while (length(open <- which(is.na(values))) > 0) {
    bytes <- matrix(as.integer(openssl::rand_bytes(6 * length(open))), 6)
    drawn <- colSums(bytes * 256^(0:5))
    is_fair <- drawn < 2^48 - 2^48 %% bounds[open]
    values[open[is_fair]] <- (drawn %% bounds[open])[is_fair]
  }
  values
}

# TRUE with the chance exp(-numerators / denominator), for fractions up to 1.
exp_trials_to_one <- function(numerators, denominator) {
  turns <- rep(1, length(numerators))
  open <- seq_along(numerators)
  while (length(open) > 0) {
    goes_on <- secure_below(rep(denominator, length(open))) < numerators[open] &
      secure_below(turns[open]) == 0
    open <- open[goes_on]
    turns[open] <- turns[open] + 1
  }
  turns %% 2 == 1
}

# The same for any fractions.
exp_trials <- function(numerators, denominator) {
  is_true <- exp_trials_to_one(numerators %% denominator, denominator)
  wholes <- numerators %/% denominator
  while (length(open <- which(is_true & wholes > 0)) > 0) {
    is_true[open] <- exp_trials_to_one(rep(1, length(open)), 1)
    wholes <- wholes - 1
  }
  is_true
}

# A standard deviation is a whole number of these parts of a row.
noise_parts <- 16

# Up to `count` draws of the discrete Laplace law, of scale parts / noise_parts.
some_laplace <- function(count, parts) {
  low <- secure_below(rep(parts, count))
  low <- low[exp_trials_to_one(low, parts)]
  high <- 0 * low
  open <- seq_along(low)
  while (length(open) > 0) {
    open <- open[exp_trials_to_one(rep(1, length(open)), 1)]
    high[open] <- high[open] + 1
  }
  sizes <- (low + parts * high) %/% noise_parts
  signs <- 2 * secure_below(rep(2, length(sizes))) - 1
  (signs * sizes)[sizes > 0 | signs > 0]
}

discrete_gaussian <- function(count, parts) {
  values <- numeric()
  while (length(values) < count) {
    tried <- some_laplace(3 * (count - length(values)) + 8, parts)
    is_kept <- exp_trials((noise_parts * abs(tried) - parts)^2, 2 * parts^2)
    values <- c(values, tried[is_kept])
  }
  values[seq_len(count)]
}

# One of some whole `scores`, with a chance that grows as exp(score / divisor).
exponential_choice <- function(scores, divisor) {
  repeat {
    tried <- secure_below(rep(length(scores), length(scores) + 16)) + 1
    is_kept <- exp_trials(max(scores) - scores[tried], divisor)
    if (any(is_kept)) {
      return(tried[which.max(is_kept)])
    }
  }
}
