#' Add trees to a fitted model, or fit it again
#'
#' `nrg_add_trees()` continues a fit, with the same bins and settings.
#' [update()] fits a model again with some arguments changed, as it does for
#' [lm()]. `formula()` lists a model's columns.
#'
#' @inheritParams nrgboost
#' @inheritParams nrg_impute
#' @param fit A model from [nrgboost()] or [density_forest()].
#' @param data A data frame or matrix: the training rows again, as the model
#'   does not keep them.
#' @param num_trees Whole number. How many trees to add, or with `validation`
#'   the most to try.
#' @param validation A data frame of rows on which to stop early, or `NULL`.
#'   Density forests do not use it.
#' @param weights Numeric vector with an element for each row, or `NULL`. It is
#'   looked up in `data` first.
#' @param x A model from [nrgboost()] or [density_forest()].
#' @returns `nrg_add_trees()` returns a model whose first trees are those of
#'   `fit`. `formula()` returns a formula, with a response if the model has one.
#' @family fitting
#' @examples
#' set.seed(1)
#' fit <- nrgboost(Species ~ ., iris, num_trees = 10)
#' nrg_add_trees(fit, iris, 20)
#' formula(update(fit, . ~ . - Sepal.Width))
#' @export
nrg_add_trees <- function(
  fit,
  data,
  num_trees,
  ...,
  validation = NULL,
  weights = NULL,
  num_threads = getOption("nrgboost.num_threads", 2),
  verbose = NULL
) {
  check_no_dots(...)
  model <- open_model(fit)
  if (!is.null(fit$privacy)) {
    fail_argument("More trees would read the data again, and void `privacy`.")
  }
  check_count(num_trees, 1, limits$trees - length(model$trees))
  run <- new_run(num_threads, verbose)
  table <- read_newdata(model, data, "data")
  missing_weights <- missing(weights)
  weights <- read_weights(rlang::enquo(weights), table, look_in_table = TRUE)
  if (!is.null(fit$call$weights) && missing_weights) {
    fail_argument("The model was fitted with `weights`, so give them again.")
  }
  if (isTRUE(model$settings$min_count > 1)) {
    fail_argument(
      "Trees cannot be added to a model with `min_count`.",
      hint = "Fit it again with a larger `num_trees`."
    )
  }
  training <- new_training(table, weights, model$settings$weight_type)
  if (identical(model$settings$na, "unknown")) {
    table <- filled_tables(model, run, table, 1)[[1]]
  }
  sample <- scorable_sample(model, table, "data", training$weights)
  total <- length(model$trees) + num_trees
  held <- if (!is.null(validation)) {
    scorable_sample(model, validation, "validation")
  }
  model <- backend_of(model)$add_trees(model, sample, held, total, run)
  model$checksum <- NULL
  training$table <- table[intersect(names(table_columns(model)), names(table))]
  model$faults <- faults_of_fit(model, training, run)
  grown <- open_fit(fit)
  grown$format <- model_format
  grown$steps[[1]]$model <- finish_energy(model, training, run)
  grown$schema$sizes[[1]] <- grown$steps[[1]]$model$num_rows
  seal_model(with_own_faults(grown, grown$schema), class(fit), fit$call)
}

#' @rdname nrg_add_trees
#' @importFrom stats formula
#' @export
formula.nrgboost <- function(x, ...) {
  x <- open_model(x)
  inputs <- lapply(setdiff(names(table_columns(x)), x$target), as.symbol)
  sum <- Reduce(function(left, right) call("+", left, right), inputs) %||% 1
  rlang::new_formula(
    if (!is.null(x$target)) as.symbol(x$target),
    sum,
    globalenv()
  )
}
