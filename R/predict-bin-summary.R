# Summaries of the chances of a column's bins. Each takes a matrix with the bins
# in rows, and returns one with a row for each of its columns.

statistic_of <- function(type) {
  switch(
    type,
    quantile = bin_quantiles,
    cdf = bin_cdf,
    guess = bin_mode,
    bin_chances
  )
}

# Sums the chances of a variable's states into those of one column's bins.
summarise_states <- function(chances, bins, statistic, column, probs) {
  if (!identical(bins, seq_along(bins))) {
    chances <- unname(rowsum(chances, bins))
  }
  statistic(chances, column, probs)
}

bin_chances <- function(chances, column, probs) t(chances)

bin_mode <- function(chances, column, probs) cbind(max.col(t(chances), "first"))

bin_quantiles <- function(chances, column, probs) {
  chances <- t(chances)[, seq_len(column$num_values), drop = FALSE]
  through <- row_cumsums(chances)
  rows <- seq_len(nrow(chances))
  quantiles <- lapply(probs, function(prob) {
    wanted <- max(prob, 1e-300) * through[, ncol(through)]
    at <- cbind(
      rows,
      if (prob < 1) {
        rowSums(through < wanted) + 1
      } else {
        max.col(chances > 0, "last")
      }
    )
    if (column$kind == "category") {
      return(at[, 2])
    }
    within <- 1 - (through[at] - wanted) / chances[at]
    decode_number(column, at[, 2], pmax(within, 0))
  })
  matrix(unlist(quantiles), ncol = length(probs))
}

bin_cdf <- function(chances, column, at) {
  shares <- lapply(seq_along(at), function(i) {
    pmin(
      colSums(chances * c(shares_up_to(column, at[i]), if (column$has_na) 0)),
      1
    )
  })
  matrix(unlist(shares), ncol = length(at))
}

# The share of each bin that is at most a value of the column.
shares_up_to <- function(column, value) {
  if (column$kind == "category") {
    return(column$used <= match_labels(as.character(value), column$labels))
  }
  shares_up_to_position(
    column,
    to_position(column$lattice, as_number(column, value))
  )
}
