#' A synthetic release of a table
#'
#' Makes synthetic rows to share in place of confidential ones. It fits, draws
#' and checks in one call, with controls on what the rows disclose. The result
#' also works in the synthpop package. `vignette("release")` has an example.
#'
#' @details
#' More trees give more faithful rows, but also rows that lie nearer to real
#' ones. The *copying index* measures that, from 0 for none to 1 for copies; see
#' [nrg_compare()]. So a fifth of the rows, up to 5,000, are first held out, and
#' choose the most trees that keep the index safely under `max_copying`. If that
#' is under half of the trees that fit best, smaller trees are used, which copy
#' less for their fidelity.
#'
#' Each of the `m` copies is then drawn from a fit of its own to all the rows,
#' so that the errors of fitting average out. The copies are what synthpop calls
#' simple (`proper = FALSE`), and its combining rules apply as they are.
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
#' @param m Whole number of copies.
#' @param k Whole number of rows in each copy. With `id` or `links`, it counts
#'   units, as do `min_count` and `max_copying`.
#' @param keep Character vector of columns that are released as they are, `NA`
#'   included, or `NULL`. The others are drawn given them. If `k` is not the
#'   number of rows, their rows are sampled. A column that is computed from a
#'   kept one may go beyond its own top code.
#' @param strata Character vector of columns, or `NULL`. Each combination of
#'   their values gets its own model and its own share of the rows, and needs 20
#'   of them.
#' @param max_copying Number from 0 to 1. The highest copying index to allow.
#' @param ... Settings for [nrgboost()], such as `max_leaves` or `control`.
#'   `num_trees` is the most to use. `future = TRUE` fits the copies on the
#'   current [future::plan()], with the same result.
#' @param weights Numeric vector with an element for each row, or `NULL`. If
#'   they look like sampling weights, `min_count` counts rows, even when they
#'   are whole.
#' @param x,object An object from `nrg_syn()`.
#' @returns A list of class `c("nrg_syn", "synds")`. `syn` is a data frame, or a
#'   list of `m` of them. `checks` has the `copying` index, the `changes` that
#'   `min_count` made, the discriminator's mean `auc`, the `flags` of all
#'   copies, singly and pooled, and `risk`. That is a data frame of up to ten
#'   real rows or units, among up to 5,000, that have a drawn one nearer than
#'   any real one. Its `ratio` is of those two distances, and its `baseline` is
#'   the ratio that held-out real rows reach as often. Keep it private. The
#'   other fields are synthpop's. It holds no model. `summary()` gives a page
#'   for a disclosure board.
#' @family synthetic data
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
  weights = NULL,
  id = NULL,
  time = NULL,
  links = NULL,
  public = NULL
) {
  check_count(m, 1, 1000)
  check_count(min_count, 1, limits$rows)
  check_number(max_copying, 0, 1)
  plan <- list(
    m = m,
    keep = keep,
    strata = strata,
    rules = rules,
    min_count = min_count,
    max_copying = max_copying,
    settings = release_settings(...)
  )
  structure <- list(id = id, time = time, links = links, public = public)
  seed <- seed %||% draw_seed()
  release <- with_seed(
    seed,
    saying_each_once(
      if (any(lengths(structure) > 0) || is_linked_data(data)) {
        count <- if (!missing(k)) k
        check_count(count, 1, limits$rows, null_ok = TRUE, arg = "k")
        database <- read_input(
          NULL,
          data,
          rlang::new_quosure(weights),
          structure,
          plan$settings$na %||% "state"
        )
        release_database(database, count, plan)
      } else {
        release_rows(as_table(data, "data"), weights, k, plan)
      }
    )
  )
  if (release$checks$copying > max_copying) {
    release$checks$flags <- c(
      release$checks$flags,
      copying = paste0(
        "The copying index is over its limit of ",
        max_copying,
        ", even with no trees."
      )
    )
  }
  as_synds(release, plan, seed, without_data(match.call()))
}

release_rows <- function(table, weights, k, plan) {
  check_training_table(table)
  check_unique_names(names(table), names(table), "data")
  check_count(k, 1, limits$rows)
  check_column_names(plan$keep, table, "keep")
  check_column_names(plan$strata, table, "strata")
  if (all(names(table) %in% c(plan$keep, plan$strata))) {
    fail_argument("`keep` and `strata` leave no column to synthesise.")
  }
  weights <- read_weights(rlang::quo(weights), table, look_in_table = FALSE)
  is_counted <- mention_release_weights(table, weights, k, plan)
  table[] <- lapply(table, without_private_levels)
  release <- release_table(table, weights, k, plan)
  c(
    release,
    list(
      sizes = c(if (is_counted) sum(weights) else nrow(table), k),
      codes = lapply(table, negative_codes)
    )
  )
}

as_synds <- function(release, plan, seed, call) {
  names <- names(release$copies[[1]])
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
      n = release$sizes[1],
      k = release$sizes[2],
      cont.na = release$codes %||% by_column(rep(list(NA), length(names))),
      drop.not.used = FALSE,
      drop.pred.only = FALSE,
      seed = seed,
      obs.vars = names,
      checks = c(
        release$checks,
        plan[c("min_count", "max_copying", "keep", "strata")]
      )
    ),
    class = c("nrg_syn", "synds")
  )
}
