#' Units and linked tables
#'
#' Keeps what rows share when they belong together. With `id`, the rows of a
#' table come in *units*, such as households or patients. With `links`,
#' [nrgboost()] and [nrg_syn()] model a whole database, in which each row of a
#' *child* table, such as an order, points to a row of a *parent* table, such as
#' a customer. `vignette("linked")` has examples.
#'
#' # The model
#'
#' A table with an `id` is taken as two: one row for each unit, with the columns
#' that never differ within a unit, and the other columns' rows.
#'
#' A table with no parents, or only `public` ones, has an ordinary model, which
#' also draws how many children each row has. `num_trees`, `max_leaves` and
#' `control` apply to those models only.
#'
#' A child's rows are drawn in turn under the parent of its first link. A row is
#' first matched to any further parent. Then each column is learnt from the
#' columns before it, with a formula's response last, and from the row's
#' *context*:
#'
#' * the columns of every parent and ancestor;
#' * the row's position, and the number of rows to come;
#' * the row before, and running means, extremes and counts of levels;
#' * the last value under the same key, such as the same laboratory test;
#' * the parent's own earlier levels of a large factor, such as its payees.
#'
#' In linked tables, a parent may have many series over the same times, as a
#' shop has its departments' weekly sales. Those are found, and drawn one after
#' another. A child of over 120,000 rows is learnt from that many, in whole
#' parents.
#'
#' # What draws keep
#'
#' * Keys are new, unique and of the same type. No row is an orphan. A link that
#'   is `NA` or empty text has no parent, and comes back as `NA`.
#' * Times are in order, and what never repeats under a parent does not.
#' * The rules that [nrg_rules()] finds in one table are found in a child too,
#'   and between a row and its context. So a balance runs on from the last one,
#'   a price is its product's, and nothing follows a death.
#' * A parent's count, sum, mean, least, greatest, first or last value of its
#'   children agrees with them.
#' * Declared rules hold. Where no further row can meet the rules, a parent's
#'   rows end early, with a warning if a twentieth are lost. A parent whose rows
#'   cannot meet a rule on them all is left out, with a warning.
#'
#' `summary()` lists the rules. In found ones, `row_number()` and `rows_left()`
#' count a parent's rows, and `last_known()`, `sum_before()`, `max_before()`,
#' `min_before()` and `union_before()` are over its earlier rows: those with the
#' same `by`, since `within` last changed.
#'
#' A link from a table to itself keeps its depths and its numbers of rows, and
#' never closes a circle. A cycle of tables is broken at a link that may be
#' `NA`. A key that is a date is modelled, and stays unique. An empty table
#' comes back as it is. Several `id`s nest, as classes do in schools. The fit
#' keeps how often each row of a `public` table is linked to, and draws follow
#' that.
#'
#' # The verbs
#'
#' * [simulate()][simulate.nrgboost] draws `nsim` units, or rows of the first
#'   link's parent, and other tables in proportion. It returns a table, a list
#'   of tables or a dm, as the model was given. `given` and `where` are about
#'   the units' own columns. If one of those is a total of the unit's rows,
#'   units are drawn until their rows agree with it. A given total that none
#'   reaches stays, beside the rows that come nearest, and a warning says so. If
#'   its rule was declared, that is an error.
#' * `summary()` returns data frames of the `tables`, `links` and `rules`, and
#'   `nobs()` counts units.
#'
#' These need a model with `id`, and `newdata` with its `id` and `time` columns.
#' If no training unit missed a visit, give a missed one as a row of `NA`, or
#' the answers after it may be far off. A warning points out an absent one only
#' where the time has a formula, such as `week == lag(week) + 1`. Answers stay
#' within the training range, unless a column moves in small steps and the
#' unit's last known value has passed that range already.
#'
#' * [predict()][predict.nrgboost] predicts a row's column from the unit's
#'   earlier rows and the rest of its own, and a unit's column from all its
#'   rows. Answers rest on 200 weighted draws times `effort`, so a mean is off
#'   by about a fourteenth of the row's spread. Unknown cells of the unit and of
#'   its earlier rows are drawn 100 times, which takes longer. It
#'   does not score rows, and has no `mc_se`.
#' * [logLik()][logLik.nrgboost] sums over units. With no `newdata` it is of the
#'   training rows, unweighted, unless they had unknown cells.
#' * [nrg_impute()] uses all of a unit's rows, and their number too. So give it
#'   whole units. An unknown total follows from the rows, and gaps in the rows
#'   add up to a known total.
#' * `plot(fit, data = , columns = )` draws the trajectories of real units
#'   beside drawn ones, for up to four numbers.
#'
#' @family fitting
#' @examples
#' set.seed(1)
#' fit <- nrgboost(as.data.frame(ChickWeight), id = "Chick", time = "Time")
#' fit
#' head(simulate(fit, 2))
#' plot(fit, data = ChickWeight)
#' @name nrgboost-linked
NULL
