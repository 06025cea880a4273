# Methods for the marginaleffects package. The model has no coefficients, so its
# estimates come with no standard errors.

#' @exportS3Method marginaleffects::get_coef
get_coef.nrgboost <- function(model, ...) NULL

#' @exportS3Method marginaleffects::set_coef
set_coef.nrgboost <- function(model, coefs, ...) model

#' @exportS3Method marginaleffects::get_vcov
get_vcov.nrgboost <- function(model, ...) NULL

#' @exportS3Method marginaleffects::get_predict
get_predict.nrgboost <- function(
  model,
  newdata,
  type = "response",
  ...,
  target = NULL
) {
  table <- as_table(newdata, "newdata")
  columns <- table_columns(open_model(model))
  target <- columns[[target_column(open_model(model), target)]]
  type <- type %||% "response"
  check_choice(type, c("response", "prob", "quantile", "cdf"))
  if (type == "response" && target$kind == "category") {
    type <- "prob"
  }
  passed <- list(...)
  passed <- passed[
    rlang::names2(passed) %in%
      c("probs", "at", "num_trees", "na", "effort", "num_threads")
  ]
  answer <- function(rows) {
    answers <- suppressMessages(rlang::exec(
      predict,
      model,
      rows,
      target$name,
      type,
      !!!passed
    ))
    as.matrix(
      if (is.data.frame(answers)) data.matrix(answers) else unclass(answers)
    )
  }
  values <- answer(table)
  is_slope <- grepl("[de]Y/[de]X", table[["contrast"]] %||% "")
  for (name in unique(table[["term"]][is_slope])) {
    rows <- which(is_slope & table[["term"]] == name)
    values[rows, ] <- interpolate(
      answer,
      take_rows(table, rows),
      columns[[name]]
    )
  }
  result <- data.frame(
    rowid = rep(table[["rowid"]] %||% seq_len(nrow(table)), ncol(values)),
    estimate = c(values)
  )
  if (ncol(values) > 1) {
    result$group <- factor(
      rep(colnames(values), each = nrow(values)),
      colnames(values)
    )
  }
  result
}

# Predictions are steps, whose slope is zero almost everywhere. So for slopes
# they are joined by straight lines between about ten values of the column.
interpolate <- function(answer, table, column) {
  bins <- findInterval(
    c(0.02, 1:9 / 10, 0.98),
    cumsum(column$masses %||% rep(1 / column$num_values, column$num_values))
  )
  knots <- bin_means(column)[unique(c(
    if (column$num_values <= 12) seq_len(column$num_values),
    bins + 1
  ))]
  x <- as_number(column, table[[column$name]])
  if (length(knots) < 2) {
    return(answer(table))
  }
  low <- findInterval(x, knots, all.inside = TRUE)
  at <- function(values) {
    answer(replace(table, column$name, list(as_statistic(column, values))))
  }
  share <- (x - knots[low]) / diff(knots)[low]
  (1 - share) * at(knots[low]) + share * at(knots[low + 1])
}
