#' Predict any column, or score whole rows
#'
#' @details
#' Columns of `newdata` are matched by name, and levels by label. An `NA`, an
#' absent column or an unseen level is unknown, and is summed out. That is exact
#' for one unknown column, and wherever the unknown cells have up to 1,024
#' combinations. Otherwise the answer is a Monte Carlo average, whose random
#' numbers come from the model and the row alone: it never depends on the other
#' rows or on R's random state.
#'
#' A prediction is for a value that is not missing. If the target had `NA` in
#' training, `type = "prob"` or `"distribution"` with `na = "state"` adds a last
#' column for the chance of that.
#'
#' @param object A model from [nrgboost()] or [density_forest()].
#' @param newdata A data frame or a matrix. Its values of the target are
#'   ignored.
#' @param target String, the column to predict. `NULL` means the response of the
#'   model's formula.
#' @param type String:
#'   * `"response"`: the conditional mean of a number or date, or the most
#'     probable level of a factor.
#'   * `"prob"`: the probability of each level.
#'   * `"quantile"`: quantiles of a number or date.
#'   * `"distribution"`: the probability of each of the target's bins.
#'   * `"log_density"`: the normalised log density of each whole row, in the
#'     data's own units. Low values mark outliers. It is finite everywhere, and
#'     falls outside the training range.
#'   * `"energy"`: the log probability of the row's bins, up to a constant.
#' @param ... Must be empty.
#' @param probs Numeric vector of probabilities, for `type = "quantile"`.
#' @param num_trees Whole number, to use only the first so many trees, or `NULL`
#'   for all.
#' @param na String. `"unknown"` sums an `NA` out. `"state"` takes it as
#'   observed to be missing, in the columns that had `NA` in training.
#' @param num_threads Whole number. The result does not depend on it.
#' @param future `TRUE` to run chunks of the work on the current
#'   [future::plan()], with the same result, or `FALSE`.
#' @returns A vector with an element for each row of `newdata`; for `"prob"`,
#'   `"quantile"` and `"distribution"`, a matrix with a row for each. The
#'   distribution of a number has the attributes `"edges"`, the edges of its
#'   bins, and `"means"`, the mean value within each.
#' @examples
#' set.seed(1)
#' fit <- nrgboost(iris, num_trees = 50)
#' flowers <- iris[c(1, 51, 101), ]
#' predict(fit, flowers, "Species", type = "prob")
#' predict(fit, flowers, "Petal.Width", type = "quantile")
#' predict(fit, flowers, type = "log_density")
#'
#' # Missing inputs are summed out
#' flowers$Petal.Length <- NA
#' predict(fit, flowers, "Species")
#' @export
predict.nrgboost <- function(
  object,
  newdata,
  target = NULL,
  type = "response",
  ...,
  probs = c(0.05, 0.5, 0.95),
  num_trees = NULL,
  na = "unknown",
  num_threads = getOption("nrgboost.num_threads", 2),
  future = FALSE
) {
  check_no_dots(...)
  model <- open_model(object, num_trees)
  check_choice(type, prediction_types)
  run <- new_run(num_threads, future = future)
  table <- read_newdata(model, newdata)
  if (type %in% row_types) {
    if (!is.null(target)) {
      fail_argument(
        "`type = ",
        quoted(type),
        "` scores whole rows, and takes no `target`."
      )
    }
    mention_absent(model, table)
    score <- if (type == "energy") row_energies else row_log_densities
    return(as.double(score(model, run, table, na)$estimate))
  }
  column <- model$columns[[target_column(model, target)]]
  check_predictable(column, type)
  check_probs(probs)
  mention_absent(model, table, except = column$name)
  bins <- encode_table(model, table, na, skip = column$name)
  with_na <- na == "state" && type %in% c("prob", "distribution")
  predict_column(model, run, bins, column, type, probs, with_na)
}

row_types <- c("log_density", "energy")
prediction_types <- c("response", "prob", "quantile", "distribution", row_types)

target_column <- function(model, target) {
  names <- names(model$columns)
  target <- target %||% model$target %||% if (length(names) == 1) names
  if (is.null(target)) {
    fail_argument(
      "`target` is needed, as the model was fitted with no response.",
      hint = paste0("Name one of its columns: ", quoted(names), ".")
    )
  }
  if (rlang::is_string(target, setdiff(prediction_types, names))) {
    fail_argument(
      "`target` must be a column, not ",
      quoted(target),
      ".",
      hint = paste0("Did you mean `type = ", quoted(target), "`?")
    )
  }
  check_choice(target, names)
  match(target, names)
}

check_predictable <- function(column, type) {
  name <- ticked(column$name)
  if (column$num_values == 0) {
    fail_argument(
      "Column ",
      name,
      " was all NA in training, so it cannot be predicted."
    )
  }
  if (type == "prob" && column$kind == "number") {
    fail_argument(
      "`type = \"prob\"` is for categories, and ",
      name,
      " holds numbers.",
      hint = "Use `type = \"distribution\"`, or fit it as a factor."
    )
  }
  if (type == "quantile" && column$kind == "category") {
    fail_argument(
      "`type = \"quantile\"` is for numbers, and ",
      name,
      " holds categories.",
      hint = "Use `type = \"prob\"`."
    )
  }
}

check_probs <- function(probs) {
  if (
    !is.numeric(probs) ||
      length(probs) == 0 ||
      !isTRUE(all(probs >= 0 & probs <= 1))
  ) {
    fail_argument("`probs` must be numbers from 0 to 1.")
  }
}
