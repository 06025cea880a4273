#' Compare synthetic data with real data
#'
#' Reports how faithful synthetic rows are, and whether they copy real ones. It
#' takes any generator's output. Print the report and read its *flags* first:
#' they name what is wrong, if anything is. To measure copying, give a `holdout`
#' of real rows that the generator never saw.
#'
#' # Are the rows faithful?
#'
#' * **Columns and pairs.** The total variation distance between the real and
#'   the synthetic distribution, from 0 (alike) to 1 (disjoint). Numbers are cut
#'   at their deciles for a column, and at their quintiles for a pair. `noise`
#'   is the distance to expect between two real samples of these sizes.
#' * **Correlations and rare groups.** The rank correlation of each two numbers.
#'   For each level of at least 10 rows and under a tenth of them, its share,
#'   and each number's mean rank within it, in standard deviations. `noise` is
#'   the standard error of a difference.
#' * **Faults.** The comparison that a fit makes of itself: the shares of common
#'   values and of pairs of them, how often one column equals or exceeds
#'   another, times of day, and rank correlations, each against its standard
#'   error.
#' * **Units.** With `id` or `links`: unit sizes, the share of variance between
#'   units, the correlations at lag 1 and from first to last, and how often a
#'   level changes. The discriminator and the measures of copying then go by
#'   whole units.
#' * **Rules.** Those found in `real`, as by [nrg_rules()], and those declared,
#'   each with the rows that break it. A child's are sought in its context.
#' * **Discriminator.** Boosted trees learn to tell real rows from synthetic
#'   ones, on up to 20,000 of each, and are scored by AUC on other rows. 0.5 is
#'   perfect, and 1 means that every row gives itself away.
#'
#' # Do they disclose real ones?
#'
#' * **Exact copies.** The share of synthetic rows that equal a real row. Some
#'   are to be expected in a table of few categories, so compare it with the
#'   share for `holdout`.
#' * **Copying index.** For up to 2,000 synthetic rows, the nearest row is found
#'   among `real` and `holdout`. A column adds its difference in quantile to the
#'   distance, or 0 or 1 if it is a category. If `real` is a share s0 of the
#'   rows searched and is nearest for a share s, the index is
#'   (s - s0) / (1 - s0), with a tie counting as s0. 0 is ideal and a copier
#'   scores 1. It is noisy on small tables, and `print()` shows roughly by how
#'   much.
#' * **Membership.** The AUC of telling real rows from held-out ones by the
#'   distance to the nearest synthetic row, on up to 1,000 of each. 0.5 reveals
#'   nothing.
#' * **Keys.** A *replicated unique* is a real row whose `keys` are unique in
#'   both tables. An *attribute* is disclosed where all the synthetic rows with
#'   a person's keys share that person's value. Both are shares of the real
#'   rows, beside those of held-out rows, which show what follows from the
#'   population alone.
#'
#' # Flags
#'
#' A flag needs a difference beyond chance that also matters: an AUC over 0.75;
#' a distance over 0.1 plus 1.5 times its noise; a correlation off by 0.07, or
#' all by 8%; a group off by 0.5; more breaches than another real sample might
#' have, or any of a declared rule; a copying index over 0.4; a membership AUC
#' over 0.6; or exact copies 10 points commoner than in `holdout`. With under a
#' few hundred rows, much is missed. With no `holdout`, only exact copies can be
#' seen.
#'
#' # Privacy
#'
#' A clean report is no formal guarantee, and the report of a private release is
#' not itself private. These checks find copying. They do not bound what can be
#' learnt about any one person.
#'
#' @inheritParams nrgboost
#' @inheritParams nrg_impute
#' @param real A data frame or matrix: the rows that the generator was fitted
#'   to.
#' @param synthetic A data frame or matrix with the columns of `real`, or a
#'   result of [nrg_syn()]. Each of its copies is checked, and the one with most
#'   flags is reported. Its own `id`, `time` and `links` are then the defaults.
#' @param holdout A data frame or matrix of real rows that the generator never
#'   saw, or `NULL`. The copying index needs it.
#' @param rules An object from [nrg_rules()] or `validate::validator()`, or
#'   `NULL`.
#' @param keys Character vector of the columns that an intruder may know, or
#'   `NULL`.
#' @param tolerance Number from 0 to 1. A number counts as disclosed if it is
#'   guessed to within this share of itself.
#' @param x An object from `nrg_compare()`.
#' @returns A list of class `"nrg_compare"`, with:
#'   * the data frames `columns` and `rules`; for the 60 most related columns,
#'     `pairs` and `groups`; and for 40, `correlations`, on up to 5,000 rows;
#'   * the numbers `strength` (the share of it that clear correlations keep),
#'     `auc`, `copies`, `holdout_copies`, `real_duplicates` (the
#'     share of real rows that equal another), `copying_index` and
#'     `membership_auc`, which are `NA` where they cannot be measured;
#'   * the data frame `faults`, and with `id` or `links`, `units`, `links` and
#'     `tables`;
#'   * `risk`, a data frame of up to ten real rows or units that have a drawn
#'     one nearer than any real one. Its `ratio` is of those two distances, and
#'     its `baseline` is the ratio that held-out real rows reach as often;
#'   * with `keys`, `replicated_uniques` and the data frame `attributes`;
#'   * `flags`, a character vector of the problems found, named `fidelity`,
#'     `rules`, `copying` or `disclosure`.
#'
#'   `print()` and `plot()` return it invisibly.
#' @family synthetic data
#' @examples
#' set.seed(1)
#' train <- sample(nrow(quakes), 700)
#' fit <- nrgboost(quakes[train, ], num_trees = 50)
#' report <- nrg_compare(quakes[train, ], simulate(fit, 700), quakes[-train, ])
#' report
#' plot(report)
#' @export
nrg_compare <- function(
  real,
  synthetic,
  holdout = NULL,
  ...,
  id = NULL,
  time = NULL,
  links = NULL,
  public = NULL,
  rules = NULL,
  keys = NULL,
  tolerance = 0,
  seed = NULL,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  check_number(tolerance, 0, 1)
  run <- new_run(num_threads)
  structure <- list(id = id, time = time, links = links, public = public)
  if (inherits(synthetic, "nrg_syn") && all(lengths(structure) == 0)) {
    structure <- synthetic$structure
  }
  made_up <- if (inherits(synthetic, "nrg_syn")) synthetic$checks$fake
  roles <- if (inherits(synthetic, "nrg_syn")) synthetic$checks$design
  found <- NULL
  compare <- function(synthetic) {
    given <- list(real = real, synthetic = synthetic)
    given$holdout <- holdout
    given <- lapply(given, function(x) from_engine(rows_of_copy(x), structure))
    if (inherits(real, "survey.design")) {
      common <- Reduce(intersect, lapply(given, names))
      given <- lapply(given, `[`, setdiff(common, roles[-1]))
    }
    databases <- lapply(read_compared(given, structure), with_fresh, made_up)
    shown <- lapply(databases, shown_table_of)
    tables <- comparable_tables(shown$real, shown$synthetic, shown$holdout)
    check_column_names(keys, tables$real)
    found <<- found %||% database_rules(databases$real, rules)
    people <- unit_tables(databases[1:2], split_table(databases$real))
    report <- c(
      compare_disclosure(tables, keys, tolerance),
      list(
        rules = compare_rules(found, databases$synthetic),
        risk = rows_at_risk(people$real, list(people$synthetic), run)
      )
    )
    with_measures(report, databases, tables, run)
  }
  copies <- if (inherits(synthetic, "synds")) {
    copies_of(synthetic)
  } else {
    list(synthetic)
  }
  reports <- with_seed(seed, lapply(copies, compare))
  flags <- lapply(reports, `[[`, "flags")
  report <- reports[[which.max(lengths(flags))]]
  risks <- Map(
    function(x, i) with_columns(x$risk, list(copy = rep(i, nrow(x$risk)))),
    reports,
    seq_along(reports)
  )
  risk <- worst_first(do.call(rbind, risks), function(x) -x$ratio)
  report$risk <- utils::head(risk[!duplicated(risk$row), ], max_risky_rows)
  report$is_of_private <- !is.null(
    if (inherits(synthetic, "nrg_syn")) synthetic$checks$privacy
  )
  `class<-`(`[[<-`(report, "flags", flags_of_copies(flags)), "nrg_compare")
}

copies_of <- function(release) {
  if (release$m == 1) list(release$syn) else release$syn
}
