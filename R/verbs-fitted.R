#' Fitted values and residuals
#'
#' A model does not keep its training rows, so these need `data`.
#'
#' @inheritParams predict.nrgboost
#' @param data A data frame or matrix.
#' @param ... Further arguments to [predict()][predict.nrgboost].
#' @returns A vector with an element for each row of `data`. A residual is the
#'   observed value less its conditional mean, and is for numbers and dates
#'   only.
#' @family imputing and predicting
#' @examples
#' fit <- nrgboost(dist ~ speed, cars, num_trees = 10)
#' head(fitted(fit, cars))
#' head(residuals(fit, cars))
#' @importFrom stats fitted residuals
#' @export
fitted.nrgboost <- function(object, data = NULL, target = NULL, ...) {
  predict(
    object,
    read_newdata(open_model(object), data, "data"),
    target = target,
    type = "response",
    ...
  )
}

#' @rdname fitted.nrgboost
#' @export
residuals.nrgboost <- function(object, data = NULL, target = NULL, ...) {
  if ("type" %in% ...names()) {
    fail_argument(
      "`residuals()` takes no `type`: a residual is the value less its mean."
    )
  }
  model <- open_model(object)
  table <- read_newdata(model, data, "data")
  column <- column_to_predict(model, target, "response")
  if (column$kind != "number") {
    fail_argument(
      "Residuals are for numbers, and ",
      ticked(column$name),
      " holds categories."
    )
  }
  check_has_columns(table, column$name, "data")
  observed_values(column, table) - fitted(object, table, target, ...)
}

observed_values <- function(column, table) {
  as_statistic(column, as_number(column, table[[column$name]]))
}
