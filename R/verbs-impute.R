#' Fill in missing values
#'
#' Replaces each `NA` with the model's best guess, or with draws from its
#' distribution given the rest of the row. `nrg_impute(data)` fits a model for
#' the purpose, with `na = "unknown"`, and imputes in one call.
#'
#' @details
#' The best guess is a number's conditional mean, rounded as the column is, or a
#' category's most probable level. Each cell is guessed by itself, except that
#' columns which determine one another agree, and rules hold. The guesses of a
#' row with over ten gaps come from 512 draws, and of gaps that a rule ties
#' together from 64 or more, each times `effort`.
#'
#' A gap is unknown, as with `na = "unknown"` in [predict.nrgboost()]: that a
#' cell is missing says nothing of the others.
#'
#' A draw fills a row's cells jointly. With `m = 1`, the draws of a table with
#' no `id` are balanced: each is still from its row's distribution, but they are
#' chosen so that their errors cancel in the columns' totals. That is left out
#' where the rows with gaps have over 100,000 cells.
#'
#' Draws from one fit understate uncertainty, because they treat the model as
#' known. For standard errors and confidence intervals, use
#' [mice.impute.nrgboost()], which refits the model for each imputation.
#'
#' @inheritParams predict.nrgboost
#' @inheritParams nrgboost
#' @param fit A model from [nrgboost()] or [density_forest()]; or a data frame,
#'   to fit and impute, and then no `newdata`.
#' @param data A data frame, as another name for such a `fit`.
#' @param newdata A data frame or a matrix. Columns that the model lacks are
#'   left alone, and those that `newdata` lacks are not added.
#' @param m Whole number of tables to draw, or `NULL` for one best guess.
#' @param seed Whole number, or `NULL`. With a seed, R's random state is left as
#'   it was.
#' @returns `newdata` with its observed cells and types unchanged and its `NA`
#'   filled in, or a list of `m` such tables. A cell stays `NA` only if a rule
#'   skips it or allows it no value, or its column had no values in training.
#' @family imputing and predicting
#' @examples
#' set.seed(1)
#' head(nrg_impute(airquality))
#'
#' fit <- nrgboost(airquality, na = "unknown", num_trees = 10)
#' gappy <- airquality[4:7, ]
#' nrg_impute(fit, gappy)
#' nrg_impute(fit, gappy, m = 2, seed = 1)
#' @export
nrg_impute <- function(
  fit,
  newdata,
  m = NULL,
  seed = NULL,
  ...,
  data = NULL,
  id = NULL,
  time = NULL,
  effort = 1,
  num_threads = getOption("nrgboost.num_threads", 2),
  future = FALSE
) {
  check_no_dots(...)
  if (!is.null(data) && !missing(fit)) {
    fail_argument(
      "`data` stands for `fit`, so give only one of them.",
      hint = "With a model, give the table as `newdata`."
    )
  }
  if (!is.null(data) || is.data.frame(fit) || is.matrix(fit)) {
    # As in `nrg_impute(data, 5)`.
    if (!missing(newdata) && !is_number(newdata)) {
      fail_argument("With `newdata`, `fit` must be a model, and not a table.")
    }
    m <- if (missing(newdata)) m else newdata
    check_count(m, 1, 1e6, null_ok = TRUE)
    newdata <- data %||% fit
    fit <- with_seed(seed, fit_to_impute(newdata, id, time, num_threads))
  } else if (!is.null(id %||% time)) {
    fail_argument("`id` and `time` are for a table. A model has its own.")
  }
  check_count(m, 1, 1e6, null_ok = TRUE)
  run <- new_run(num_threads, future = future, effort = effort)
  model <- open_fit(fit)
  completed <- with_seed(
    seed %||% if (is.null(m)) model$seed,
    if (is_one_table(model$schema)) {
      imputed_rows(open_model(fit), newdata, m, run, model$steps[[1]]$unique)
    } else {
      units <- open_units(model, "nrg_impute()")
      read <- read_units(units, newdata, "unknown")
      lapply(seq_len(m %||% 1), function(i) {
        imputed_units(units, newdata, read, !is.null(m), run)
      })
    }
  )
  if (is.null(m)) completed[[1]] else completed
}

# Columns that only name the rows say nothing of the others.
fit_to_impute <- function(data, id, time, num_threads) {
  table <- as_table(data, "data")
  is_left <- unlist(Map(is_identifier, table, names(table)))
  nrgboost(
    without_column(table, setdiff(names(table)[is_left], c(id, time))),
    id = id,
    time = time,
    na = "unknown",
    num_threads = num_threads
  )
}

imputed_rows <- function(fit, newdata, m, run, keys = list()) {
  table <- read_newdata(fit, newdata)
  check_size(
    nrow(table) * (m %||% 1),
    length(fit$columns),
    "`newdata` times `m`"
  )
  mention_absent(fit, table)
  encode_table(fit, table, "unknown")
  gaps <- gaps_of(fit, table)
  fills <- values_for_gaps(fit, run, table, gaps, m, isTRUE(m == 1))
  for (key in keys) {
    fills <- lapply(fills, with_key_unique, key, fit, run, table, gaps)
  }
  skipped <- names(Filter(anyNA, fills[[1]]))
  if (length(skipped) > 0) {
    mention(
      "Leaving NA in ",
      ticked(skipped),
      " where a rule skips the cell, or allows it no value."
    )
  }
  warn_of_doubts(run)
  lapply(fills, function(values) fill_gaps(newdata, table, gaps, values))
}
