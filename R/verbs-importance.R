#' How much each column says about a target
#'
#' For each other column, the fall in the target's mean log density when that
#' column is unknown, in nats a row. Columns that carry the same information
#' each score low, as the model then reads it from the other.
#'
#' @inheritParams nrg_impute
#' @inheritParams predict.nrgboost
#' @param data A data frame or matrix, preferably of rows that the model has not
#'   seen. Up to 1,000 evenly spaced rows that have the target are used, with
#'   `NA` as a state.
#' @returns A data frame of `column` and `importance`, largest first.
#' @examples
#' set.seed(1)
#' fit <- nrgboost(iris, num_trees = 20)
#' nrg_importance(fit, iris, "Petal.Width")
#' @export
nrg_importance <- function(
  fit,
  data,
  target = NULL,
  ...,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  model <- open_model(fit)
  importances(
    model,
    new_run(num_threads),
    read_newdata(model, data, "data"),
    target
  )
}
