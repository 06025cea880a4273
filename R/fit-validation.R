# The rows that choose the number of trees.

# A table under this many rows cannot spare any.
min_rows_to_hold_out <- 20

# A table up to this many rows is refitted on all of them.
max_rows_to_refit <- 5000

# Returns the `model` and `sample` of encode_training(), the `validation` sample
# if any, whether that was `held_out` of the training rows, and whether to
# `refit`.
split_training <- function(training, validation, num_trees, num_bins) {
  if (is.data.frame(validation) || is.matrix(validation)) {
    encoded <- encode_training(training, num_bins)
    table <- as_table(validation, "validation")
    check_has_columns(
      table,
      unlist(lapply(training$rules, `[[`, "columns")),
      "validation"
    )
    held <- scorable_sample(
      encoded$model,
      without_computed(table, training$rules),
      "validation"
    )
    return(c(encoded, list(validation = held, held_out = FALSE, refit = FALSE)))
  }
  check_share_of_rows(validation)
  num_rows <- sum(training$weights)
  automatic <- is.null(validation) &&
    is.null(num_trees) &&
    num_rows >= min_rows_to_hold_out &&
    ncol(training$table) > 1
  share <- if (automatic) {
    clamp(5000 / num_rows, 0.01, 0.2)
  } else {
    validation %||% 0
  }
  c(
    if (share > 0) {
      hold_out(training, share, num_bins)
    } else {
      encode_training(training, num_bins)
    },
    list(held_out = TRUE, refit = automatic && num_rows <= max_rows_to_refit)
  )
}

# Bins and links are learnt without the held-out rows. So one row of each level,
# and each column's extremes, stay in, and weigh less to make up for that. Rows
# that contradict a link go back in.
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
    bins <- encode_table(
      encoded$model,
      take_rows(training$table, rows),
      "state",
      on_unseen = identity
    )
    query <- new_query(encoded$model, bins)
    unusable <- rows[!is_scorable(query)]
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
      validation = if (length(rows) > 0) {
        list(rows = query$codes, weights = held[rows])
      }
    )
  )
}

# The weight of each row that must stay in. In a short, wide table most rows are
# some column's extreme, so those are not kept.
pinned_rows <- function(training, keeps_extremes) {
  shuffled <- sample.int(length(training$weights))
  rows <- lapply(training$table, function(x) {
    cells <- category_cells(x)[shuffled]
    is_few <- is_category(x) || keeps_extremes && length(unique(cells)) <= 12
    values <- if (keeps_extremes && !is_few) as.double(cells)
    shuffled[c(
      if (is_few) which(!duplicated(cells)),
      which.min(values),
      which.max(values),
      match(NA, cells)
    )]
  })
  is_pinned <- seq_along(shuffled) %in% unlist(rows)
  is_pinned * if (shares_out_counts(training)) 1 else training$weights
}

# Whole weights count rows, so they are shared out as those rows would be.
# Copies of a row go together.
shares_out_counts <- function(training) {
  is.null(training$copies) && all(training$weights == round(training$weights))
}

# From 0 to 1: how far to follow what these validation rows say.
trust_in <- function(validation) {
  num_rows <- sum(validation$weights)
  num_rows / (num_rows + 60)
}

# A few rows can peak very early by chance, and too few trees cost more than too
# many. So their choice is pulled up, further if trees must learn every
# relation.
refit_num_trees <- function(model, found, validation) {
  trust <- trust_in(validation)
  usual <- model$validation$max_trees /
    if (model$settings$start == "learnt") 12 else 2
  max(found, round(max(found, 1)^trust * usual^(1 - trust)))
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
held_out_weights <- function(training, share, pinned) {
  weights <- training$weights
  if (sum(weights) < 2) {
    fail_argument("`validation` cannot hold out a share of one row.")
  }
  if (shares_out_counts(training)) {
    counts <- weights - pinned
    size <- min(
      max(round(share * sum(weights)), 1),
      floor(max(share, 0.5) * sum(counts)),
      1e7
    )
    rows <- findInterval(
      sample.int(sum(counts), size),
      cumsum(counts),
      left.open = TRUE
    ) +
      1
    return(as.double(tabulate(rows, length(weights))))
  }
  units <- training$copies %||% seq_along(weights)
  free <- setdiff(units, units[pinned > 0])
  size <- min(
    max(round(share * length(unique(units))), 1),
    floor(max(share, 0.5) * length(free))
  )
  is_crowd <- training$weight_type == "frequency" &
    weights > 2 * most_usual_copies(weights)
  weights *
    ifelse(
      is_crowd,
      share * (pinned == 0),
      units %in% free[sample.int(length(free), size)]
    )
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
  most <- round(clamp(6e4 / ncol(sample$rows), 1024, 4096))
  if (nrow(sample$rows) <= most) {
    return(sample)
  }
  # The same rows every time, so that two fits' scores compare.
  kept <- seq_len(nrow(sample$rows)) %in%
    with_seed(1, sample.int(nrow(sample$rows), most))
  reweighted(sample, sample$weights * kept)
}
