# One column's conditional distribution, and summaries of it.

# `bins` says what is known of every column, and nothing of the target. The type
# "guess" is a response that the column itself could hold, and "bins" is the
# bare matrix of chances. `at` has the probabilities of quantiles, or the points
# of a distribution function.
predict_column <- function(
  model,
  run,
  bins,
  column,
  type,
  at = NULL,
  with_na = FALSE
) {
  answer <- answer_from_grid(
    model,
    run,
    target_query(model, bins, column, with_na),
    column,
    type,
    at
  )
  shape_answers(answer, column, type, at, with_na, run$mc_se)
}

target_query <- function(model, bins, column, with_na) {
  target <- if (!is.null(model$columns[[column$name]])) {
    locate_column(model, column$name)$variable
  } else {
    0
  }
  new_query(model, bins, valued = if (!with_na) column$name, target = target)
}

# A bare matrix with a row for each row, and after its columns any errors.
answer_from_grid <- function(model, run, query, column, type, at) {
  place <- locate_column(model, column$name)
  if (type %in% c("response", "guess") && column$kind == "number") {
    return(conditional_means(
      model,
      run,
      query,
      place$variable,
      c(bin_means(column), 0)[place$bins]
    ))
  }
  summary <- list(summarise_states, place$bins, statistic_of(type), column, at)
  conditionals(model, run, query, place$variable, summary)
}

statistic_of <- function(type) {
  switch(
    type,
    quantile = bin_quantiles,
    cdf = bin_cdf,
    guess = bin_mode,
    bin_chances
  )
}

shape_answers <- function(answer, column, type, at, with_na, has_errors) {
  shape <- function(x) shape_prediction(x, column, type, at, with_na)
  if (!has_errors) {
    return(shape(answer))
  }
  is_error <- seq_len(ncol(answer)) > ncol(answer) / 2
  values <- answer[, !is_error, drop = FALSE]
  errors <- answer[, is_error, drop = FALSE]
  errors <- if (type == "response") {
    errors[cbind(seq_len(nrow(values)), max.col(values, "first"))]
  } else if (type %in% c("prob", "distribution")) {
    as_bare_matrix(shape(errors))
  } else {
    errors
  }
  `attr<-`(shape(values), "mc_se", errors)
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

shape_point <- function(answer, column, type) {
  if (column$kind == "number") {
    return((if (type == "guess") as_guess else as_statistic)(
      column,
      answer[, 1]
    ))
  }
  decode_category(
    column,
    if (type == "guess") answer[, 1] else max.col(answer, "first")
  )
}

shape_quantiles <- function(answer, column, probs) {
  colnames(answer) <- paste0(signif(100 * probs, 7), "%")
  if (column$kind == "number") {
    return(as_statistic(column, answer))
  }
  levels <- decode_category(column, answer)
  `attributes<-`(levels, c(attributes(answer), attributes(levels)))
}

shape_prediction <- function(answer, column, type, at, with_na) {
  switch(
    type,
    bins = answer,
    response = ,
    guess = shape_point(answer, column, type),
    quantile = shape_quantiles(answer, column, at),
    cdf = `colnames<-`(answer, as.character(at)),
    shape_chances(answer, column, with_na)
  )
}

shape_chances <- function(answer, column, with_na) {
  values <- answer[, seq_len(column$num_values), drop = FALSE]
  absent <- if (with_na && column$has_na) cbind(`NA` = answer[, ncol(answer)])
  if (column$kind == "number") {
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
