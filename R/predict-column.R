# One column's conditional distribution, and summaries of it.

# `bins` says what is known of every column, and nothing of the target. The type
# "guess" is a response that the column itself could hold, and "bins" is the
# bare matrix of chances. `at` has the probabilities of quantiles, or the points
# of a distribution function. A response model takes part if it has the `cells`.
predict_column <- function(
  model,
  run,
  bins,
  column,
  type,
  at = NULL,
  with_na = FALSE,
  cells = NULL
) {
  answer <- answer_from_grid(
    model,
    run,
    target_query(model, bins, column, with_na, cells),
    column,
    type,
    at
  )
  shape_answers(answer, column, type, at, with_na, run$mc_se)
}

target_query <- function(model, bins, column, with_na, cells = NULL) {
  target <- if (!is.null(model$columns[[column$name]])) {
    locate_column(model, column$name)$variable
  } else {
    0
  }
  query <- new_query(
    model,
    bins,
    valued = if (!with_na) column$name,
    target = target
  )
  with_known_cells(query, model, cells, column$name)
}

# A bare matrix with a row for each row, and after its columns any errors.
answer_from_grid <- function(model, run, query, column, type, at) {
  place <- locate_column(model, column$name)
  summary <- list(summarise_states, place$bins, statistic_of(type), column, at)
  if (asks_for_mean(type, column)) {
    values <- c(bin_means(column), 0)[place$bins]
    if (is.null(query$known)) {
      return(conditional_means(model, run, query, place$variable, values))
    }
    summary <- list(weigh_values, values)
  }
  finer <- if (!is.null(column$coarse)) column
  whole_conditionals(model, run, query, place$variable, summary, finer)
}

asks_for_mean <- function(type, column) {
  type %in% c("response", "guess") && column$kind == "number"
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
