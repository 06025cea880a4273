#' Tidy a model, for broom
#'
#' Methods for the generics that broom and the generics package export.
#'
#' @param x A model from [nrgboost()] or [density_forest()].
#' @param data,newdata A data frame or matrix to add columns to. One of the two
#'   is needed, as the model keeps no rows.
#' @param target String, the column to predict, or `NULL` for the response of
#'   the model's formula, if it has one.
#' @param ... For `augment()`, further arguments to
#'   [predict()][predict.nrgboost], other than `type`. Otherwise ignored.
#' @returns A tibble. `tidy()` has a row for each column, as in
#'   [summary()][summary.nrgboost]. `glance()` has one row for the model.
#'   `augment()` adds `.log_density` and, if there is a target, `.fitted`, with
#'   `.resid` for an observed number.
#' @examplesIf requireNamespace("generics", quietly = TRUE)
#' fit <- nrgboost(Petal.Width ~ ., iris, num_trees = 30)
#' generics::tidy(fit)
#' generics::glance(fit)
#' generics::augment(fit, head(iris))
#' @exportS3Method generics::tidy
tidy.nrgboost <- function(x, ...) {
  in_container(column_table(open_model(x)), "tbl_df")
}

#' @rdname tidy.nrgboost
#' @exportS3Method generics::glance
glance.nrgboost <- function(x, ...) {
  log_lik <- logLik(x)
  row <- data.frame(
    num_trees = length(x$trees),
    max_leaves = x$settings$max_leaves,
    num_columns = length(table_columns(x)),
    logLik = c(log_lik),
    logLik_se = attr(log_lik, "se"),
    df = attr(log_lik, "df"),
    nobs = nobs(x)
  )
  in_container(row, "tbl_df")
}

#' @rdname tidy.nrgboost
#' @exportS3Method generics::augment
augment.nrgboost <- function(
  x,
  data = NULL,
  newdata = NULL,
  target = NULL,
  ...
) {
  check_model(x)
  table <- read_newdata(x, newdata %||% data, "data")
  target <- target %||% x$target
  added <- list()
  if (!is.null(target)) {
    added$.fitted <- predict(x, table, target, "response", ...)
    observed <- unclass(table)[[target]]
    if (table_columns(x)[[target]]$kind == "number" && !all(is.na(observed))) {
      column <- table_columns(x)[[target]]
      observed <- as_statistic(column, as_number(column, observed))
      added$.resid <- observed - added$.fitted
    }
  }
  added$.log_density <- predict(x, table, NULL, "log_density", ...)
  table[names(added)] <- added
  in_container(table, "tbl_df")
}
