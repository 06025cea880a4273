# Holding rows out. A row and its copies stay together.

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
  is.null(training$copy) && all(training$weights == round(training$weights))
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
  units <- training$copy %||% seq_along(weights)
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
