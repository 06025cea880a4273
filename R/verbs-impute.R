#' Fill in missing values
#'
#' Replaces each `NA` with the model's best guess, or with draws from its
#' distribution given the rest of the row. `newdata` may be the training data.
#' If that has gaps, fit it with `nrgboost(na = "unknown")`, which imputes best.
#'
#' @details
#' The best guess is a number's conditional mean, rounded as the column is, or a
#' category's most probable level. Each cell is guessed by itself, except that
#' columns which determine one another agree. A draw
#' fills a row's cells jointly.
#'
#' Draws from one fit understate uncertainty, because they treat the model as
#' known. For standard errors and confidence intervals, use
#' [mice.impute.nrgboost()], which refits the model for each imputation.
#'
#' @inheritParams predict.nrgboost
#' @param fit A model from [nrgboost()] or [density_forest()].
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
  effort = 1,
  num_threads = getOption("nrgboost.num_threads", 2),
  future = FALSE
) {
  check_no_dots(...)
  check_count(m, 1, 1e6, null_ok = TRUE)
  run <- new_run(num_threads, future = future, effort = effort)
  model <- opened(fit)
  completed <- with_seed(
    seed %||% if (is.null(m)) model$seed,
    if (is_one_table(model$schema)) {
      imputed_rows(open_model(fit), newdata, m, run)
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

imputed_rows <- function(fit, newdata, m, run) {
  table <- read_newdata(fit, newdata)
  check_size(
    nrow(table) * (m %||% 1),
    length(fit$columns),
    "`newdata` times `m`"
  )
  mention_absent(fit, table)
  encode_table(fit, table, "unknown")
  gaps <- gaps_of(fit, table)
  fills <- values_for_gaps(fit, run, table, gaps, m)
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
