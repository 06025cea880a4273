#' A synthetic release of a table or a database
#'
#' Makes synthetic rows to share in place of confidential ones. It fits, draws
#' and checks in one call, with controls on what the rows disclose. The result
#' holds no model, seed or list of people at risk, and also works in the
#' synthpop package. `vignette("release")` has an example.
#'
#' @details
#' # What the controls do
#'
#' `min_count` counts *people*, not rows: a value in 50 orders from 3 customers
#' counts as 3. With several parents that are not `public`, the least counts. A
#' parent table of under 20 rows is a category instead, if its child has other
#' people or children of its own; `summary()` says whose rows were counted. In
#' one table, copies of a record count once. Weights count only if
#' `weight_type = "frequency"` is given. Levels and value labels with less
#' support are pooled or dropped, unused ones too. Extremes are coded to round
#' numbers, and other rare numbers are blurred.
#'
#' The *copying index* says how much nearer drawn rows lie to the real ones than
#' to fresh rows from the same population, from 0 for none to 1 for copies. It
#' is estimated by a second fit that leaves a fifth of the people out. The model
#' keeps the most trees that hold it under `max_copying`. If none do, its
#' weaker relations are shrunk. If that fails too, there is a warning.
#'
#' Each of the `m` copies is drawn from a fit of its own to all the rows, so
#' that the errors of fitting average out. The copies are what synthpop calls
#' simple (`proper = FALSE`). [with.nrg_syn()] pools an analysis over them. With
#' `privacy`, all copies share one fit and one budget.
#'
#' # What they do not do
#'
#' Only `privacy` gives a formal guarantee. Without it:
#'
#' * `min_count` does not hide what is true of a group. If all 50 people of a
#'   village have a disease, so will the synthetic ones. Nor does it count
#'   combinations of three or more columns.
#' * `max_copying` bounds an average. It does not protect any one unusual
#'   person: [nrg_compare()] lists those most at risk.
#' * Neither applies to `keep`, `strata` and `public`, which are released as
#'   they are.
#' * Several copies disclose more than one.
#'
#' @inheritParams nrgboost
#' @param data As for [nrgboost()], or a design from `survey::svydesign()`. Its
#'   weights, strata and clusters are then drawn too, and `syn` is a design.
#' @param m Whole number of copies.
#' @param k Whole number of rows in each copy. With `id` or `links`, it counts
#'   units, as do `min_count` and `max_copying`. With `privacy`, the default is
#'   a noisy count.
#' @param keep Character vector of columns that are released as they are, `NA`
#'   included, or `NULL`. The others are drawn given them. If `k` is not the
#'   number of rows, their rows are sampled. A column that is computed from a
#'   kept one may go beyond its own top code.
#' @param strata Character vector of columns, or `NULL`. Each combination of
#'   their values gets its own model and its own share of the rows, and needs 20
#'   of them.
#' @param max_copying Number from 0 to 1. The highest copying index to allow.
#' @param seed Whole number, or `NULL`. With a seed, R's random state is left as
#'   it was. Keep it secret: the release does not store it.
#' @param ... Settings for [nrgboost()], such as `max_leaves` or `control`.
#'   `num_trees` is the most to use. `future = TRUE` fits the copies on the
#'   current [future::plan()], with the same result.
#' @param weights Numeric vector with an element for each row, or `NULL`. The
#'   release then stands for the population, and its `n` is the effective one.
#'   Unlike in [nrgboost()], whole weights are a survey's too, unless the table
#'   is one of counts or `weight_type` says otherwise.
#' @param into A DBI connection, or a string that names a folder for Parquet
#'   files; or `NULL`. See [nrgboost-databases].
#' @param x,object An object from `nrg_syn()`.
#' @returns A list of class `c("nrg_syn", "synds")`. `syn` is a data frame, or a
#'   list of `m` of them. `checks` has the `copying` index and its
#'   `copying_error`, the `changes` that `min_count` made, the discriminator's
#'   mean `auc`, and the `flags` of all copies, singly and pooled; or else
#'   `privacy`. The other fields are synthpop's. It holds no model. `summary()`
#'   and [nrg_report()] give a page for a disclosure board.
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
  public = NULL,
  fake = NULL,
  privacy = NULL,
  into = NULL
) {
  check_count(m, 1, 1000)
  check_count(min_count, 1, limits$rows)
  check_number(max_copying, 0, 1)
  plan <- mget(c("m", "keep", "strata", "rules", "min_count", "max_copying"))
  plan$k <- if (!missing(k)) k
  check_count(plan[["k"]], 1, limits$rows, null_ok = TRUE, arg = "k")
  plan$settings <- settings <- release_settings(...)
  plan$run <- new_run(settings$num_threads, settings$verbose, settings$future)
  plan$structure <- list(id = id, time = time, links = links, public = public)
  plan <- c(plan, mget(c("weights", "fake", "privacy", "into")))
  check_into(into, m, data)
  make <- if (!is.null(privacy)) {
    release_privately
  } else if (inherits(data, c("survey.design", "svyrep.design"))) {
    release_design
  } else {
    release_data
  }
  release <- with_seed(seed, saying_each_once(make(data, plan)))
  as_synds(release, plan, public_call(match.call(), quote(nrg_syn)))
}

as_synds <- function(release, plan, call) {
  first <- rows_of_copy(release$copies[[1]])
  first <- if (is.data.frame(first)) first else data.frame()
  names <- names(first)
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
      cont.na = lapply(unclass(first)[names], negative_codes),
      drop.not.used = FALSE,
      drop.pred.only = FALSE,
      obs.vars = names,
      structure = release$structure,
      checks = c(
        release$checks,
        plan[c("min_count", "max_copying", "keep", "strata")]
      )
    ),
    class = c("nrg_syn", "synds")
  )
}

rows_of_copy <- function(copy) {
  if (inherits(copy, "survey.design")) copy$variables else copy
}
