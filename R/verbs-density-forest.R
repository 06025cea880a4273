#' Fit a density forest
#'
#' An alternative to [nrgboost()] for when the likelihood, predictions and draws
#' must all be exact, with no Monte Carlo error. It is usually less faithful.
#'
#' @details
#' A forest averages the densities of its trees. Each is grown on a bootstrap
#' sample, with a random subset of the columns at each split. A leaf's density
#' is its share of the rows, P, over its share of the volume, V. A share of
#' 0.001 is spread evenly, so that no row has zero density. These are the other
#' tree models of Bravo (2025).
#'
#' @inheritParams nrgboost
#' @param criterion String. Splits maximise the sum over leaves of P log(P / V)
#'   for `"kl"`, or of P^2 / V for `"ise"`. `"random"` cuts the fullest leaf at
#'   the midpoint of a random column, which is known as RFDE.
#' @param num_trees Whole number up to 100,000.
#' @param min_data_in_leaf Number, or `NULL`. The fewest training rows in a
#'   leaf. `NULL` is 0, or 3 for `"ise"`, which would otherwise spend its leaves
#'   on single rows.
#' @param column_share Number up to 1. The chance that a split considers each
#'   column.
#' @param num_bins Whole number from 2 to 4,096, or `NULL` to choose it. The
#'   most bins for a column of numbers.
#' @returns A list of class `c("density_forest", "nrgboost")`, with the same
#'   methods as a boosted model.
#' @family fitting
#' @examples
#' set.seed(1)
#' forest <- density_forest(Species ~ ., iris)
#' predict(forest, iris[c(1, 51, 101), ])
#' simulate(forest, 3)
#' logLik(forest)
#' @export
density_forest <- function(
  formula = NULL,
  data = NULL,
  ...,
  criterion = "kl",
  num_trees = 100,
  max_leaves = NULL,
  min_data_in_leaf = NULL,
  column_share = 0.5,
  num_bins = NULL,
  weights = NULL,
  weight_type = NULL,
  rules = NULL,
  num_threads = getOption("nrgboost.num_threads", 2),
  verbose = NULL
) {
  check_no_dots(...)
  check_choice(criterion, forest_criteria)
  check_count(num_trees, 1, limits$trees)
  check_count(max_leaves, 2, limits$leaves, null_ok = TRUE)
  check_number(min_data_in_leaf, 0, 1e12, null_ok = TRUE)
  check_number(column_share, 0.001, 1)
  check_count(num_bins, 2, limits$bins, null_ok = TRUE)
  run <- new_run(num_threads, verbose)
  database <- read_input(formula, data, rlang::enquo(weights))
  fit_energy <- function(training, rules, run) {
    num_rows <- sum(training$weights)
    settings <- list(
      criterion = criterion,
      max_leaves = max_leaves %||% default_forest_leaves(num_rows),
      min_data_in_leaf = min_data_in_leaf %||% if (criterion == "ise") 3 else 0,
      column_share = column_share,
      num_bins = num_bins %||% default_num_bins(num_rows, ncol(training$table))
    )
    grow <- function(training) grow_forest(training, settings, num_trees, run)
    model <- fit_on_mended_rows(training, run, function(training) {
      fit_with_rules(training, rules, grow)
    })
    model$faults <- faults_of_fit(model, model$shown, run)
    model
  }
  plan <- list(
    rules = rules,
    min_count = 1,
    weight_type = weight_type,
    fit_energy = fit_energy
  )
  seal_model(
    with_own_faults(fit_database(database, plan, run), database, plan, run),
    c("density_forest", "nrgboost"),
    named_call(match.call(), "density_forest", formula)
  )
}
