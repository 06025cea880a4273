# The rows that choose the number of trees.

# A table under this many rows cannot spare any.
min_rows_to_hold_out <- 20

# A table up to this many rows is refitted on all of them.
max_rows_to_refit <- 5000

# Returns the `data` to fit, the `validation` rows if any, whether those were
# `held_out` of the sample, and whether to `refit`.
split_sample <- function(model, sample, validation, num_trees) {
  num_rows <- sum(sample$weights)
  if (is.data.frame(validation) || is.matrix(validation)) {
    held <- scorable_sample(model, validation, "validation")
    return(list(
      data = sample,
      validation = held,
      held_out = FALSE,
      refit = FALSE
    ))
  }
  check_share_of_rows(validation)
  automatic <- is.null(validation) &&
    is.null(num_trees) &&
    num_rows >= min_rows_to_hold_out
  share <- if (automatic) {
    clamp(5000 / num_rows, 0.01, 0.2)
  } else {
    validation %||% 0
  }
  held <- held_out_weights(sample$weights, share)
  list(
    data = reweighted(sample, sample$weights - held),
    validation = if (share > 0) reweighted(sample, held),
    held_out = TRUE,
    refit = automatic && num_rows <= max_rows_to_refit
  )
}

# From 0 to 1: how far to follow what these validation rows say.
trust_in <- function(validation) {
  num_rows <- sum(validation$weights)
  num_rows / (num_rows + 60)
}

# A few rows can peak very early by chance, and too few trees cost far more than
# too many. So their choice is pulled up, towards half of the most allowed.
refit_num_trees <- function(found, max_trees, validation) {
  trust <- trust_in(validation)
  max(found, round(max(found, 1)^trust * (max_trees / 2)^(1 - trust)))
}

check_share_of_rows <- function(validation) {
  is_share <- is_number(validation) && validation >= 0 && validation < 1
  if (!is.null(validation) && !is_share) {
    fail_argument(
      "`validation` must be a data frame, or a share of the rows from 0 to ",
      "under 1, not ",
      describe(validation),
      "."
    )
  }
}

# A whole weight counts rows, so it is shared out as those rows would be.
held_out_weights <- function(weights, share) {
  if (share == 0) {
    return(0 * weights)
  }
  counts <- if (all(weights == round(weights))) {
    weights
  } else {
    rep(1, length(weights))
  }
  total <- sum(counts)
  if (total < 2) {
    fail_argument("`validation` cannot hold out a share of one row.")
  }
  picks <- sample.int(
    total,
    clamp(round(share * total), 1, min(total - 1, 1e7))
  )
  rows <- findInterval(picks, cumsum(counts), left.open = TRUE) + 1
  tabulate(rows, length(weights)) * weights / counts
}

reweighted <- function(sample, weights) {
  if (all(weights > 0)) {
    return(list(rows = sample$rows, weights = weights))
  }
  list(
    rows = sample$rows[weights > 0, , drop = FALSE],
    weights = weights[weights > 0]
  )
}

# Scoring a row costs as much as sweeping it, so only so many are scored.
thin_sample <- function(sample) {
  most <- round(clamp(1e5 / ncol(sample$rows), 1024, 8192))
  if (nrow(sample$rows) <= most) {
    return(sample)
  }
  # The same rows every time, so that two fits' scores compare.
  kept <- seq_len(nrow(sample$rows)) %in%
    with_seed(1, sample.int(nrow(sample$rows), most))
  reweighted(sample, sample$weights * kept)
}
