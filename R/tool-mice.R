#' Multiple imputation with mice
#'
#' Makes `method = "nrgboost"` available to [mice::mice()] once this package is
#' attached. Each time mice visits a column, trees are fitted to that column's
#' conditional distribution on a fresh Bayesian bootstrap of the rows where it
#' is observed, and its missing values are drawn from them. So the imputations
#' are proper: they reflect the model's own uncertainty, as [nrg_impute()]'s do
#' not.
#'
#' mice does not pass its `where` and `ignore` arguments on to a method of this
#' kind. Do not use them with it: `where` fails, and `ignore` has no effect, so
#' that the rows it marks are still learnt from.
#'
#' @param data A data frame, with `NA` in the columns to impute.
#' @param type Named numeric vector, a row of mice's predictor matrix, or
#'   `NULL`. Columns with 0 are not used as predictors.
#' @param formula A formula from mice's `formulas`, or `NULL`.
#' @param format String. Its presence asks mice for the whole data frame, and
#'   its value is ignored.
#' @param num_trees,max_leaves Whole numbers, or `NULL` to choose them from the
#'   number of rows. Pass them to `mice()`.
#' @param ... Ignored: mice passes on the arguments meant for other methods.
#' @returns A named list with the imputed values of each column.
#' @examplesIf requireNamespace("mice", quietly = TRUE)
#' imputed <- mice::mice(
#'   airquality,
#'   method = "nrgboost", m = 2, maxit = 1, seed = 1, printFlag = FALSE
#' )
#' summary(mice::pool(with(imputed, lm(Ozone ~ Temp))))
#' @export
mice.impute.nrgboost <- function(
  data,
  type = NULL,
  formula = NULL,
  format = "imputes",
  num_trees = NULL,
  max_leaves = NULL,
  ...
) {
  check_count(num_trees, 1, limits$trees, null_ok = TRUE)
  check_count(max_leaves, 2, limits$leaves, null_ok = TRUE)
  table <- as_table(data, "data")
  roles <- mice_roles(table, type, formula)
  gaps <- lapply(unclass(table)[roles$targets], is.na)
  # The columns of a block are drawn in turn, twice, so each sees the others.
  for (target in rep(roles$targets, min(length(roles$targets), 2))) {
    used <- table[union(roles$predictors, roles$targets)]
    table[[target]][gaps[[target]]] <- draw_proper(
      used,
      target,
      gaps[[target]],
      num_trees,
      max_leaves
    )
  }
  Map(`[`, unclass(table)[roles$targets], gaps)
}

# mice does not name the columns that it wants. It blanks them, and leaves them
# out of the predictors or puts them on the formula's left.
mice_roles <- function(table, type, formula) {
  imputable <- names(table)[vapply(
    table,
    function(x) anyNA(x) && !all(is.na(x)),
    NA
  )]
  if (!is.null(formula)) {
    mentioned <- all.vars(formula[[length(formula)]])
    return(list(
      targets = intersect(imputable, all.vars(formula[[2]])),
      predictors = if ("." %in% mentioned) {
        names(table)
      } else {
        intersect(names(table), mentioned)
      }
    ))
  }
  predictors <- if (is.null(type)) names(table) else names(type)[type != 0]
  targets <- setdiff(imputable, predictors)
  list(
    targets = if (length(targets) > 0) targets else imputable,
    predictors = predictors
  )
}

draw_proper <- function(table, target, is_gap, num_trees, max_leaves) {
  observed <- take_rows(table, which(!is_gap))
  weights <- stats::rexp(nrow(observed))
  settings <- imputation_settings(nrow(observed))
  settings$max_leaves <- max_leaves %||% settings$max_leaves
  run <- new_run(getOption("nrgboost.num_threads", 2))
  model <- fit_conditional(
    observed,
    target,
    settings,
    num_trees %||% settings$num_trees,
    run,
    weights = weights / mean(weights)
  )
  chances <- predict_conditional(model, take_rows(table, which(is_gap)), run)
  drawn <- draw_from_rows(chances, seq_len(sum(is_gap)))
  decode_column(model$columns[[target]], drawn, stats::runif(sum(is_gap)))
}
