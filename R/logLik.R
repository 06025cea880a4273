#' Log-likelihood of a model
#'
#' The normalised log-likelihood, in the data's own units, so that it compares
#' with that of any other density model.
#'
#' @details
#' A category contributes a probability, and a number a density. A value that
#' repeats is spread over the column's resolution, which `summary()` shows: 1
#' for counts, 0.01 for cents. To compare with a package that treats such
#' numbers as continuous, add the same uniform noise within that resolution to
#' the data of both.
#'
#' The normalising constant, log Z, is exact where the grid of bins is small
#' enough to list, and for a density forest. Otherwise it is estimated when the
#' model is fitted, from 16 independent groups of chains that no tree was fitted
#' to. There is a warning if they disagree too much to be trusted. The estimate
#' then tends to be too low, and so the log-likelihood too high.
#'
#' # AIC
#'
#' `df` counts the free values in the starting model and the leaves, so that
#' [AIC()] and [BIC()] return a number. That number cannot rank models. Leaves
#' are shrunk, which makes the count too high, and splits are chosen from the
#' data, which makes it too low. Compare `logLik(fit, newdata)` on held-out rows
#' instead.
#'
#' @inheritParams predict.nrgboost
#' @param newdata A data frame or a matrix, whose unknown cells are summed out.
#'   `NULL` gives the value for all the rows that the model was given, with
#'   their weights and with `NA` as a state.
#' @param effort Number from 1 to 1,000. Above 1, log Z is estimated afresh for
#'   `newdata`, with that many times the work.
#' @returns An object of class `"logLik"`, with the attributes `nobs`, `df` and
#'   `se`. `se` is the Monte Carlo standard error of the total, not its sampling
#'   error, and is 0 where all is exact.
#' @examples
#' set.seed(1)
#' train <- sample(nrow(faithful), 200)
#' fit <- nrgboost(faithful[train, ])
#' logLik(fit, faithful[-train, ])
#' @export
logLik.nrgboost <- function(
  object,
  newdata = NULL,
  ...,
  num_trees = NULL,
  na = "unknown",
  effort = 1,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  model <- open_model(object, num_trees)
  run <- new_run(num_threads, effort = effort)
  if (is.null(newdata) && is.null(num_trees) && effort == 1) {
    total <- object$log_lik
    num_rows <- nobs(object)
  } else {
    table <- read_newdata(model, newdata)
    mention_absent(model, table)
    total <- total_log_lik(row_log_densities(model, run, table, na))
    num_rows <- nrow(table)
  }
  warn_if_untrusted(total$log_z_se)
  structure(
    total$estimate,
    nobs = num_rows,
    df = count_parameters(model),
    se = total$se,
    class = "logLik"
  )
}

warn_if_untrusted <- function(log_z_se) {
  if (log_z_se > max_trusted_se) {
    caution(
      "The estimate of log Z cannot be trusted: ",
      "its standard error is at least ",
      format(log_z_se, digits = 2),
      " nats a row, and the log-likelihood may be ",
      "too high.",
      hint = "Give `newdata` and a larger `effort`, such as 10."
    )
  }
}
