# One column's conditional distribution, and summaries of it.

# `bins` says what is known of every column, and nothing of the target. The type
# "guess" is a response that the column itself could hold, and "bins" is the
# bare matrix of chances.
predict_column <- function(
  model,
  run,
  bins,
  column,
  type,
  probs = NULL,
  with_na = FALSE
) {
  place <- locate_column(model, column$name)
  query <- new_query(
    model,
    bins,
    valued = if (!with_na) column$name,
    target = place$variable
  )
  is_point <- type %in% c("response", "guess")
  answer <- if (is_point && column$kind == "number") {
    conditional_means(
      model,
      run,
      query,
      place$variable,
      c(bin_means(column), 0)[place$bins]
    )
  } else {
    statistic <- if (type == "quantile") bin_quantiles else bin_chances
    summary <- list(
      summarise_states,
      place$bins,
      if (is_point) bin_mode else statistic,
      column,
      probs
    )
    conditionals(model, run, query, place$variable, summary)
  }
  if (type == "bins") {
    answer
  } else {
    shape_prediction(answer, column, type, probs, with_na)
  }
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
  through <- chances
  for (bin in seq_len(ncol(chances))[-1]) {
    through[, bin] <- through[, bin - 1] + chances[, bin]
  }
  rows <- seq_len(nrow(chances))
  quantiles <- lapply(probs, function(prob) {
    wanted <- max(prob, 1e-300) * through[, ncol(through)]
    at <- cbind(rows, rowSums(through < wanted) + 1)
    within <- 1 - (through[at] - wanted) / chances[at]
    decode_number(column, at[, 2], pmax(within, 0))
  })
  matrix(unlist(quantiles), ncol = length(probs))
}

shape_prediction <- function(answer, column, type, probs, with_na) {
  is_number <- column$kind == "number"
  if (type %in% c("response", "guess")) {
    as_value <- if (type == "guess") as_guess else as_statistic
    restore <- if (is_number) as_value else decode_category
    return(restore(column, answer[, 1]))
  }
  if (type == "quantile") {
    colnames(answer) <- paste0(signif(100 * probs, 7), "%")
    return(as_statistic(column, answer))
  }
  values <- answer[, seq_len(column$num_values), drop = FALSE]
  absent <- if (with_na && column$has_na) cbind(`NA` = answer[, ncol(answer)])
  if (is_number) {
    return(with_bin_edges(cbind(values, absent), column))
  }
  chances <- matrix(0, nrow(answer), length(column$labels))
  chances[, column$used] <- values
  colnames(chances) <- column$labels
  cbind(chances, absent)
}

with_bin_edges <- function(chances, column) {
  structure(
    chances,
    edges = as_statistic(column, from_position(column$lattice, column$edges)),
    means = as_statistic(column, bin_means(column))
  )
}

as_guess <- function(column, means) {
  from_number(column, round_to_column(column, means))
}
