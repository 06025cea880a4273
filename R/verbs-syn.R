#' A synthetic release of a table
#'
#' Fits, checks and draws in one call, with controls on what the release
#' discloses. The result also works in the synthpop package.
#' `vignette("release")` has an example.
#'
#' @details
#' A fifth of the rows, up to 5,000, are first held out. They choose the number
#' of trees, which is then lowered until the copying index of [nrg_compare()] is
#' at most `max_copying`. If that halves it, smaller trees are used, which copy
#' less for their fidelity. Each copy is drawn from a fit of its own to all the
#' rows, so that the errors of fitting average out. The copies are what synthpop
#' calls simple (`proper = FALSE`), and its combining rules apply as they are.
#'
#' # What the controls do not do
#'
#' There is no formal privacy guarantee, such as differential privacy.
#'
#' * `min_count` does not hide what is true of a group. If all 50 people of a
#'   village have a disease, so will the synthetic ones. Nor does it count
#'   combinations of three or more columns.
#' * `max_copying` bounds an average, measured with noise on a fit to most of
#'   the rows. It does not protect any one unusual person.
#' * Neither applies to `keep` and `strata`, whose real values are released.
#' * Several copies disclose more than one.
#'
#' @inheritParams nrgboost
#' @inheritParams nrg_impute
#' @param data A data frame or matrix.
#' @param m Whole number of copies.
#' @param k Whole number of rows in each copy.
#' @param keep Character vector of columns that are released as they are, `NA`
#'   included, or `NULL`. The others are drawn given them. If `k` is not the
#'   number of rows, their rows are sampled. A column that is computed from a
#'   kept one may go beyond its own top code.
#' @param strata Character vector of columns, or `NULL`. Each combination of
#'   their values gets its own model and its own share of the rows, and needs 20
#'   of them.
#' @param max_copying Number from 0 to 1. The highest copying index to allow.
#' @param ... Settings for [nrgboost()], such as `max_leaves` or `control`.
#'   `num_trees` is the most to use.
#' @param weights Numeric vector with an element for each row, or `NULL`. If
#'   they look like sampling weights, `min_count` counts rows, even when they
#'   are whole.
#' @param x An object from `nrg_syn()`.
#' @returns A list of class `c("nrg_syn", "synds")`. `syn` is a data frame, or a
#'   list of `m` of them. `checks` has the `copying` index, the `changes` that
#'   `min_count` made, and the discriminator's `auc` and the `flags` for the
#'   first copy. The other fields are synthpop's. It holds no model. `print()`
#'   returns it invisibly.
#' @examples
#' release <- nrg_syn(iris, seed = 1, num_trees = 20)
#' release
#' head(release$syn)
#' @export
nrg_syn <- function(
  data,
  m = 1,
  k = nrow(data),
  keep = NULL,
  strata = NULL,
  rules = NULL,
  min_count = 5,
  max_copying = 0.1,
  seed = NULL,
  ...,
  weights = NULL
) {
  table <- as_table(data, "data")
  check_training_table(table)
  check_unique_names(names(table), names(table), "data")
  check_count(m, 1, 1000)
  check_count(k, 1, limits$rows)
  check_count(min_count, 1, limits$rows)
  check_number(max_copying, 0, 1)
  check_column_names(keep, table)
  check_column_names(strata, table)
  if (all(names(table) %in% c(keep, strata))) {
    fail_argument("`keep` and `strata` leave no column to synthesise.")
  }
  plan <- list(
    m = m,
    keep = keep,
    strata = strata,
    rules = rules,
    min_count = min_count,
    max_copying = max_copying,
    settings = release_settings(...)
  )
  weights <- read_weights(rlang::quo(weights), table, look_in_table = FALSE)
  seed <- seed %||% draw_seed()
  release <- with_seed(
    seed,
    saying_each_once(release_table(table, weights, k, plan))
  )
  as_synds(release, table, plan, seed, without_data(match.call()))
}

as_synds <- function(release, table, plan, seed, call) {
  names <- names(table)
  by_column <- function(values) stats::setNames(values, names)
  is_drawn <- !names %in% plan$keep
  structure(
    list(
      call = call,
      m = plan$m,
      syn = if (plan$m == 1) release$copies[[1]] else release$copies,
      method = by_column(ifelse(is_drawn, "nrgboost", "")),
      visit.sequence = by_column(seq_along(names))[order(is_drawn)],
      predictor.matrix = matrix(
        is_drawn * (1 - diag(length(names))),
        length(names),
        dimnames = list(names, names)
      ),
      smoothing = by_column(character(length(names))),
      proper = FALSE,
      n = nrow(table),
      k = nrow(release$copies[[1]]),
      cont.na = by_column(rep(list(NA), length(names))),
      drop.not.used = FALSE,
      drop.pred.only = FALSE,
      seed = seed,
      obs.vars = names,
      checks = c(release$checks, plan[c("min_count", "max_copying", "keep")])
    ),
    class = c("nrg_syn", "synds")
  )
}

#' @rdname nrg_syn
#' @export
print.nrg_syn <- function(x, ...) {
  checks <- x$checks
  lines <- c(
    paste0(
      "Copying index ",
      decimals(checks$copying, 2),
      ", with a limit of ",
      checks$max_copying,
      ". Discriminator AUC ",
      decimals(checks$auc, 2),
      ", where 0.5 is perfect."
    ),
    if (checks$min_count > 1) {
      paste0(
        "No level, repeated value or bound rests on under ",
        checks$min_count,
        " rows."
      )
    },
    checks$changes,
    if (length(checks$keep) > 0) {
      paste0("Real values are released in ", ticked(checks$keep, 20), ".")
    },
    if (length(checks$flags) > 0) {
      paste("Problem:", checks$flags)
    } else {
      "The first copy shows no fault of fidelity."
    },
    "There is no formal privacy guarantee."
  )
  writeLines(c(
    paste0(
      "Synthetic release: ",
      counted(x$m, "copy", "copies"),
      " of ",
      counted(x$k, "row"),
      ", from ",
      counted(x$n, "real row")
    ),
    strwrap(lines, indent = 2, exdent = 4)
  ))
  invisible(x)
}
