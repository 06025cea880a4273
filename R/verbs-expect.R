#' The probability of an event, or the mean of an expression
#'
#' Answers questions such as "what share of smokers over 60 are underweight?" It
#' averages an expression over draws from the model, leaving out those in which
#' it is `NA`. The answer is the same on every call, and R's random state is
#' left alone.
#'
#' @inheritParams nrg_impute
#' @param fit A model from [nrgboost()] or [density_forest()], with no `id` or
#'   `links`.
#' @inheritParams simulate.nrgboost
#' @param formula A one-sided formula, such as `~ bmi > 30 & diabetic`, that
#'   gives a logical or a number for each row.
#' @param effort Number from 1 to 1,000. Each row of `given` gets 4,096 times
#'   this many draws.
#' @returns A data frame with a row for each row of `given`, or one row: the
#'   `estimate`, and its Monte Carlo standard error `se`. That error leaves out
#'   the model's own, which comes from its training rows and from the samples
#'   that the fit kept, so it is no basis for a confidence interval. For an
#'   effect's sampling error, refit on bootstrap samples, as
#'   `marginaleffects::inferences(method = "boot")` does.
#' @family imputing and predicting
#' @examples
#' set.seed(1)
#' fit <- nrgboost(iris, num_trees = 20)
#' nrg_expect(fit, ~ Petal.Length > 5)
#' species <- data.frame(Species = c("setosa", "virginica"))
#' nrg_expect(fit, ~ Petal.Length / Petal.Width, given = species)
#' @export
nrg_expect <- function(
  fit,
  formula,
  given = NULL,
  where = NULL,
  ...,
  na = "unknown",
  effort = 1,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  model <- open_model(fit)
  run <- new_run(num_threads, effort = effort)
  if (
    missing(formula) ||
      !isTRUE(tryCatch(
        rlang::is_formula(formula, lhs = FALSE),
        error = identity
      ))
  ) {
    fail_argument(
      "`formula` must be a one-sided formula, such as `~ age > 60`."
    )
  }
  given <- read_given(open_fit(fit)$schema, given)
  query <- conditioned_query(model, run, given, read_where(model, where), na)
  query$is_averaged <- TRUE
  passed <- given[!names(given) %in% names(table_columns(model))]
  count <- draws_per_batch * round(16 * effort)
  answers <- vapply(
    seq_len(nrow(given)),
    function(row) {
      rows <- with_seed(
        model$seed,
        draw_rows(model, run, query, count, rows = row)
      )
      mean_with_error(values_of(
        formula,
        c(rows, take_rows(passed, rep(row, count)))
      ))
    },
    numeric(2)
  )
  if (anyNA(answers[1, ])) {
    caution(
      "`formula` has no mean for ",
      rows_listed(which(is.na(answers[1, ]))),
      ": its draws are all NA, or some are infinite."
    )
  }
  if (any(answers[1, ] %in% 0:1)) {
    mention_found_zeros(
      model$rules,
      c(all.vars(formula), all.vars(where), names(given))
    )
  }
  data.frame(estimate = answers[1, ], se = answers[2, ])
}

values_of <- function(formula, rows) {
  values <- tryCatch(
    eval(formula[[2]], rows, environment(formula)),
    error = function(e) {
      fail_argument("`formula` could not be evaluated: ", conditionMessage(e))
    }
  )
  if (
    !typeof(values) %in% c("logical", "integer", "double") ||
      is.factor(values) ||
      length(values) != length(rows[[1]])
  ) {
    fail_argument("`formula` must give a logical or a number for each row.")
  }
  as.double(values)
}

mean_with_error <- function(values) {
  count <- sum(!is.na(values))
  estimate <- if (count > 0) mean(values, na.rm = TRUE) else NA_real_
  deviations <- replace(values - estimate, is.na(values), 0)
  batches <- colSums(matrix(deviations, draws_per_batch))
  # An event that no draw shows may still have a chance of about one in them
  # all.
  unseen <- all(values %in% c(0, 1, NA)) && all(deviations == 0)
  c(estimate, sqrt(max(sum(batches^2), sum(deviations^2), unseen)) / count)
}
