#' Log-likelihood of a model
#'
#' Measures how well a model describes some rows, best held-out ones. It is
#' normalised and in the data's own units, so it compares with the
#' log-likelihood of any other density model.
#'
#' @details
#' A category contributes a probability, and a number a density. A value that
#' repeats is spread over the column's resolution, which `summary()` shows: 1
#' for counts, 0.01 for cents. To compare with a package that treats such
#' numbers as continuous, add the same uniform noise within that resolution to
#' the data of both.
#'
#' The normalising constant, log Z, is exact where the grid of bins is small
#' enough to list, and for a density forest. Otherwise it is estimated when
#' first needed, always with the same result, from 16 independent groups of
#' chains that no tree was fitted to. There is a warning if they disagree too
#' much to be trusted. The estimate then tends to be too low, and so the
#' log-likelihood too high.
#'
#' # AIC
#'
#' `df` counts the free values in the starting model and the leaves, so that
#' [AIC()] and [BIC()] return a number. That number cannot rank models, and a
#' message says so. Leaves are shrunk, which makes the count too high, and
#' splits are chosen from the data, which makes it too low. Compare
#' `logLik(fit, newdata)` on held-out rows instead.
#'
#' @inheritParams predict.nrgboost
#' @param newdata A data frame or a matrix, whose unknown cells are summed out.
#'   A private model needs it.
#'   `NULL` gives the value for all the rows that the model was given, with
#'   their weights and with `NA` as a state.
#' @param target String, for the conditional log-likelihood of that column given
#'   the others, over the rows of `newdata` that have it; or `NULL` for whole
#'   rows. A model with an `id` takes only `NULL`.
#' @param effort Number from 1 to 1,000. Above 1, log Z and sampled rows get
#'   that many times the work. It needs `newdata`.
#' @param x An object from `logLik()`.
#' @param k Number, as for [AIC()].
#' @returns An object of class `"logLik"`, with the attributes `nobs`, `df` and
#'   `se`. `se` is the Monte Carlo standard error of the total, not its sampling
#'   error, and is 0 where all is exact.
#' @family checking a model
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
  target = NULL,
  num_trees = NULL,
  na = "state",
  effort = 1,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  check_choice(na, c("unknown", "state"))
  run <- new_run(num_threads, effort = effort)
  model <- open_fit(object)
  is_stored <- is.null(newdata %||% num_trees %||% target %||% model$privacy) &&
    effort == 1
  if (is_one_table(model$schema)) {
    model <- open_model(object, num_trees)
    total <- if (is_stored) {
      c(training_log_lik(model, run), nobs = nobs(object))
    } else {
      table <- read_newdata(model, newdata)
      mention_absent(model, table, except = target)
      total_log_lik(model, run, table, target, na)
    }
    total$df <- count_parameters(model)
    if (is.null(target)) mention_computed(model)
  } else if (has_private_units(model)) {
    check_unused(target = target, num_trees = num_trees)
    total <- private_units_log_lik(model, newdata, na, run)
  } else {
    units <- open_units(model, "logLik()")
    check_unused(target = target, num_trees = num_trees)
    total <- (if (is.null(newdata)) model$log_lik) %||%
      units_log_lik(units, newdata, na, run)
  }
  warn_if_untrusted(total$log_z_se)
  warn_of_doubts(run)
  structure(
    total$estimate,
    nobs = total$nobs,
    df = total$df %||% NA_real_,
    se = total$se,
    class = c("nrg_logLik", "logLik")
  )
}

#' @rdname logLik.nrgboost
#' @export
print.nrg_logLik <- function(x, ...) {
  NextMethod()
  if (attr(x, "se") > 0) {
    writeLines(paste("Monte Carlo error:", format(attr(x, "se"), digits = 2)))
  }
  invisible(x)
}

#' @rdname logLik.nrgboost
#' @importFrom stats AIC BIC
#' @export
AIC.nrgboost <- function(object, ..., k = 2) {
  mention_no_ranking("AIC")
  NextMethod()
}

#' @rdname logLik.nrgboost
#' @export
BIC.nrgboost <- function(object, ...) {
  mention_no_ranking("BIC")
  NextMethod()
}

mention_no_ranking <- function(name) {
  mention(
    name,
    " cannot rank these models, and often ranks them backwards.",
    hint = "Compare `logLik(fit, newdata)` on held-out rows."
  )
}
