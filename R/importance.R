#' How much each column says about a target
#'
#' For each other column, the fall in the target's mean log density when that column
#' is unknown, in nats a row. Columns that carry the same information each score
#' low, as the model then reads it from the other.
#'
#' @inheritParams nrg_impute
#' @inheritParams predict.nrgboost
#' @param data A data frame or matrix, preferably of rows that the model has not
#'   seen. Up to 1,000 evenly spaced rows that have the target are used, with `NA` as
#'   a state.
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

importances <- function(model, run, table, target) {
  column <- column_to_predict(model, target, "log_density")
  check_has_columns(table, column$name, "data")
  mention_absent(model, table, arg = "data")
  rows <- which(!is.na(encode_column(column, table[[column$name]], "unknown")))
  if (length(rows) == 0) {
    fail_table(
      "`data` has no row with a known value of ",
      ticked(column$name),
      "."
    )
  }
  bins <- encode_table(
    model,
    with_implied(model, take_rows(table, rows[probe_rows(length(rows))])),
    "state"
  )
  if (is.null(stand_in_for(model, column))) {
    fail_argument(
      "A rule computes ",
      ticked(column$name),
      ", so only its inputs matter.",
      hint = "See `summary(fit)$rules`."
    )
  }
  inputs <- setdiff(
    intersect(names(table_columns(model)), names(table)),
    column$name
  )
  column <- stand_in_for(model, column)
  own <- bins[[column$name]]
  score_without <- function(hidden) {
    bins[hidden] <- list(NA * own)
    logs <- judge_cells(
      model,
      run,
      bins,
      column,
      FALSE,
      function(chances, errors, rows) {
        cbind(log(pmax(chances[cbind(seq_along(rows), own[rows])], 1e-9)), 0)
      }
    )
    mean(logs[, 1])
  }
  hidden <- lapply(unname(table_columns(model)[inputs]), function(input) {
    stand_in_for(model, input)$name
  })
  falls <- score_without(NULL) - vapply(hidden, score_without, 1)
  data.frame(column = inputs[order(-falls)], importance = falls[order(-falls)])
}
