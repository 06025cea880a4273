# How much each row counts as evidence.
# A row and its *copies*, as from a bootstrap or from filling its gaps several
# times, count as one, and are held out together.

# Numbers the rows so that copies of one row have the same number. NULL if there
# are none, or if equal rows are chance and not copies.
find_copies <- function(table, counts) {
  rows <- group_rows(table)
  repeats <- max(rows) < length(rows) || any(counts > 1)
  if (repeats && !has_few_cells(table, max(rows))) {
    # A row that is far commoner than most, such as a blank one, is many
    # people's.
    sizes <- tabulate(rows)
    turn <- sequence(sizes)[order(order(rows))]
    group_rows(list(rows, (turn - 1L) %/% as.integer(most_usual_copies(sizes))))
  }
}

# Copying repeats all rows about as often. Among small counts, chance repeats
# some rows many times and others hardly.
are_chance_repeats <- function(table) {
  rows <- group_rows(table)
  sizes <- stats::quantile(tabulate(rows), c(0.1, 0.9), names = FALSE)
  sizes[1] <= 3 && sizes[2] >= 10 * sizes[1]
}

most_usual_copies <- function(sizes) {
  2 * stats::quantile(sizes, 0.95, names = FALSE, type = 1)
}

# For each row: its `weight`; its `count` as evidence that its values repeat;
# and its `square`, which sums to the variance of a sum of weights. Copies count
# as one row, unless there are far more of them than most rows have.
weigh_rows <- function(training) {
  weight <- training$weights
  is_sampled <- identical(training$weight_type, "sampling")
  count <- if (is_sampled) rep(1, length(weight)) else weight
  if (is.null(training$copy)) {
    return(list(weight = weight, count = count, square = weight^2 / count))
  }
  copy <- match(training$copy, unique(training$copy))
  sizes <- sum_by(count, copy, max(copy))
  worth <- pmax(sizes / most_usual_copies(sizes), 1)
  list(
    weight = weight,
    count = count * (worth / sizes)[copy],
    square = weight * (sum_by(weight, copy, max(copy)) / worth)[copy]
  )
}

# How many people each row is. In doubt, it is one.
counts_of <- function(training) {
  if (training$weight_type == "sampling" || isTRUE(training$is_type_doubtful)) {
    rep(1 / (training$num_fillings %||% 1), length(training$weights))
  } else {
    training$weights
  }
}

# Up to `most` rows, each as often as its weight says, so that they need none.
rows_by_weight <- function(weights, most) {
  is_even <- all(weights == weights[1])
  is_whole <- all(weights == round(weights))
  count <- min(
    if (is_even) {
      length(weights)
    } else if (is_whole) {
      sum(weights)
    } else {
      Inf
    },
    most
  )
  findInterval((seq_len(count) - 0.5) / count * sum(weights), cumsum(weights)) +
    1L
}

# Weights that add up to more are scaled down, though every row is kept.
max_searched_rows <- 50000

# The rows as a table that needs no weights. A frequency weight repeats its row,
# and copies count once.
evidence_table <- function(training, with_copies = FALSE) {
  counts <- counts_of(training)
  is_copy <- !with_copies &&
    !is.null(training$copy) &&
    !are_chance_repeats(training$table)
  if (is_copy) {
    counts <- 1 * !duplicated(training$copy)
  }
  scale <- min(max(max_searched_rows, length(counts)) / sum(counts), 1)
  counts <- ceiling(counts * scale - 1e-9)
  if (all(counts == 1)) {
    training$table
  } else {
    take_rows(training$table, rep(seq_along(counts), counts))
  }
}
