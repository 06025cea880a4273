# The rows that choose the number of trees.

# A table under this many rows cannot spare any.
min_rows_to_hold_out <- 20

# Every table ends by training on all its rows. Up to this size, it is refitted.
# A larger one goes on from its trial, which takes half the time.
max_rows_to_refit <- 5000
max_cells_to_refit <- 30 * max_rows_to_refit

# Returns the `model` and `sample` of encode_training(), the `validation` sample
# if any, whether that was `held_out` of the training rows, and the `ending`
# that brings those rows back in. The trial may grow a `trial_share` of the
# trees.
split_training <- function(training, validation, num_trees, num_bins) {
  if (is.data.frame(validation)) {
    encoded <- encode_training(training, num_bins)
    held <- usable_sample(encoded$model, validation, "validation")
    return(c(
      encoded,
      list(
        validation = held,
        held_out = FALSE,
        ending = "none",
        trial_share = 1
      )
    ))
  }
  check_share_of_rows(validation)
  num_rows <- sum(training$weights)
  automatic <- is.null(validation) &&
    is.null(num_trees) &&
    num_rows >= min_rows_to_hold_out &&
    ncol(training$table) > 1
  share <- if (automatic) {
    default_held_out_share(num_rows)
  } else {
    validation %||% 0
  }
  ending <- if (!automatic) {
    "none"
  } else if (
    num_rows <=
      min(max_rows_to_refit, max_cells_to_refit / ncol(training$table))
  ) {
    "refit"
  } else {
    "continue"
  }
  c(
    if (share > 0) {
      hold_out(training, share, num_bins)
    } else {
      encode_training(training, num_bins)
    },
    list(
      held_out = TRUE,
      ending = ending,
      trial_share = if (ending == "continue") 0.8 else 1
    )
  )
}

# A fifth of a small table, and from 2,500 rows on a share that falls. By the
# size at which refitting stops, the start hardly misses them.
default_held_out_share <- function(num_rows) {
  clamp(10 / sqrt(num_rows) * (1 - 0.3 * ramp(num_rows, 2500, 5000)), 0.01, 0.2)
}

# Bins and bundles are learnt without the held-out rows. So one row of each
# level, and each column's extremes, stay in, and weigh less to make up for
# that. Rows that contradict a bundle go back in.
hold_out <- function(training, share, num_bins) {
  pinned <- pinned_rows(
    training,
    sum(training$weights) > 20 * ncol(training$table)
  )
  held <- held_out_weights(training, share, pinned)
  kept <- training$weights - held
  rate <- sum(held) / max(sum(training$weights - pinned), 1e-300)
  repeat {
    encoded <- encode_training(training_rows(training, kept), num_bins)
    rows <- which(held > 0)
    states <- table_states(encoded$model, take_rows(training$table, rows))
    unusable <- rows[!stats::complete.cases(states)]
    if (length(unusable) == 0) {
      break
    }
    kept[unusable] <- training$weights[unusable]
    held[unusable] <- 0
  }
  encoded$sample$weights <- (kept - rate * pinned)[kept > 0]
  c(
    encoded,
    list(
      held_rows = rows[kept[rows] == 0],
      validation = if (length(rows) > 0) {
        list(rows = states, weights = held[rows])
      }
    )
  )
}

# From 0 to 1: how far to follow what these validation rows say.
trust_in <- function(validation) {
  num_rows <- sum(validation$weights)
  num_rows / (num_rows + 60)
}

# A few rows can peak very early by chance, and too few trees cost more than too
# many. So their choice is pulled up, further if trees must learn every
# relation.
refit_num_trees <- function(model, validation) {
  found <- length(model$trees)
  trust <- trust_in(validation)
  usual <- model$validation$max_trees /
    if (model$settings$start == "learnt") 12 else 2
  max(found, round(max(found, 1)^trust * usual^(1 - trust)))
}

# Scoring a row costs as much as sweeping it, so only so many are scored.
thin_sample <- function(sample) {
  most <- round(clamp(6e4 / ncol(sample$rows), 1024, 4096))
  if (nrow(sample$rows) <= most) {
    return(sample)
  }
  # The same rows every time, so that two fits' scores compare.
  kept <- seq_len(nrow(sample$rows)) %in%
    with_seed(1, sample.int(nrow(sample$rows), most))
  reweighted(sample, sample$weights * kept)
}
