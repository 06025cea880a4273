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
  check_model(object)
  check_choice(type, prediction_types)
  engine <- new_engine(object, num_threads, num_trees, future = future)
  table <- read_newdata(object, newdata)
  if (type %in% row_types) {
    if (!is.null(target)) {
      fail(
        "`type = ",
        quoted(type),
        "` scores whole rows, and takes no `target`."
      )
    }
    mention_absent(object, table)
    score <- if (type == "energy") row_energies else row_log_densities
    return(as.double(score(object, engine, table, na)$estimate))
  }
  column <- object$columns[[target_column(object, target)]]
  check_predictable(column, type)
  check_probs(probs)
  mention_absent(object, table, except = column$name)
  bins <- encode_table(object, table, na, skip = column$name)
  with_na <- na == "state" && type %in% c("prob", "distribution")
  predict_column(object, engine, bins, column, type, probs, with_na)
}

row_types <- c("log_density", "energy")
prediction_types <- c("response", "prob", "quantile", "distribution", row_types)

target_column <- function(model, target) {
  names <- names(model$columns)
  target <- target %||% model$target %||% if (length(names) == 1) names
  if (is.null(target)) {
    fail(
      "`target` is needed, as the model was fitted with no response.",
      hint = paste0("Name one of its columns: ", quoted(names), ".")
    )
  }
  if (rlang::is_string(target, setdiff(prediction_types, names))) {
    fail(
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
    fail("Column ", name, " was all NA in training, so it cannot be predicted.")
  }
  if (type == "prob" && column$kind == "number") {
    fail(
      "`type = \"prob\"` is for categories, and ",
      name,
      " holds numbers.",
      hint = "Use `type = \"distribution\"`, or fit it as a factor."
    )
  }
  if (type == "quantile" && column$kind == "category") {
    fail(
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
    fail("`probs` must be numbers from 0 to 1.")
  }
}

# `bins` says what is known of every column, and nothing of the target. The type
# "guess" is a response that the column itself could hold, and "bins" is the
# bare matrix of chances.
predict_column <- function(
  model,
  engine,
  bins,
  column,
  type,
  probs = NULL,
  with_na = FALSE
) {
  place <- locate_column(model, column$name)
  weights <- stats::setNames(
    list(if (!with_na) value_weights(column)),
    column$name
  )
  query <- new_query(model, bins, weights, target = place$variable)
  is_point <- type %in% c("response", "guess")
  answer <- if (is_point && column$kind == "number") {
    conditional_means(
      engine,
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
    conditionals(engine, query, place$variable, summary)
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
