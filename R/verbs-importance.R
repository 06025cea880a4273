#' How much each column says about a target
#'
#' Ranks the columns by how much worse the target is predicted without each. The
#' measure is the fall in the target's mean log density when that column is
#' unknown.
#'
#' Columns that carry the same information each score low, as the model then
#' reads it from the other. `method = "shuffle"` instead shows how much the
#' model leans on a column, whatever else could stand in.
#'
#' @inheritParams nrg_impute
#' @param fit A model from [nrgboost()] or [density_forest()].
#' @inheritParams predict.nrgboost
#' @param data A data frame or matrix, preferably of rows that the model has not
#'   seen. Up to 1,000 evenly spaced rows that have the target are used, with
#'   `NA` as a state.
#' @param method String. `"sum_out"` makes the column unknown. `"shuffle"` gives
#'   each row another row's value of it.
#' @returns A data frame of `column`, `importance` and `se`, largest first. `se`
#'   is the standard error over the rows of `data`, for this fit.
#' @family imputing and predicting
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
  method = "sum_out",
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  check_choice(method, c("sum_out", "shuffle"))
  model <- open_model(fit)
  importances(
    model,
    new_run(num_threads),
    read_newdata(model, data, "data"),
    target,
    method
  )
}
