#' Compare synthetic data with real data
#'
#' Reports how faithful synthetic rows are, and whether they copy real ones. It
#' takes any generator's output.
#'
#' @details
#' * **Columns and pairs.** The total variation distance between the real and
#'   the synthetic distribution, from 0 (alike) to 1 (disjoint). Numbers are cut
#'   at their deciles for a column, and at their quintiles for a pair. `noise`
#'   is the distance to expect between two real samples of these sizes.
#' * **Discriminator.** Boosted trees learn to tell real rows from synthetic
#'   ones, on up to 20,000 of each, and are scored by AUC on other rows. 0.5 is
#'   perfect, and 1 means that every row gives itself away.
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
#'
#' Fidelity is flagged if the AUC is over 0.75, or a distance is over 0.1 plus
#' 1.5 times its noise. Copying is flagged if the index is over 0.4, or exact
#' copies are 10 points commoner than in `holdout`. The limits of the AUC and
#' the index widen for few rows. With under a few hundred, the discriminator
#' misses much.
#'
#' # Privacy
#'
#' Synthetic data carries no formal privacy guarantee, and a clean report does
#' not give it one. These checks find copying. They do not bound what can be
#' learnt about any one person.
#'
#' @inheritParams nrg_impute
#' @param real A data frame or matrix: the rows that the generator was fitted
#'   to.
#' @param synthetic A data frame or matrix with the columns of `real`.
#' @param holdout A data frame or matrix of real rows that the generator never
#'   saw, or `NULL`. The copying index needs it.
#' @param x An object from `nrg_compare()`.
#' @returns A list of class `"nrg_compare"`, with the data frames `columns` and
#'   `pairs` (of the first 50 columns); the numbers `auc`, `copies`,
#'   `holdout_copies`, `real_duplicates` (the share of real rows that equal
#'   another) and `copying_index`, which are `NA` where they cannot be
#'   measured; and `flags`, a character vector of problems found, named
#'   `fidelity` or `copying`. `print()` and `plot()` return it invisibly.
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
  seed = NULL,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  run <- new_run(num_threads)
  tables <- comparable_tables(real, synthetic, holdout)
  report <- with_seed(
    seed,
    c(
      table_distances(tables$real, tables$synthetic),
      list(
        auc = discriminator_auc(tables$real, tables$synthetic, run),
        copies = share_copied(tables$synthetic, tables$real),
        real_duplicates = share_repeated(tables$real),
        holdout_copies = share_copied(tables$holdout, tables$real),
        copying_index = copying_index(tables, run),
        num_rows = vapply(tables, nrow, integer(1))
      )
    )
  )
  structure(
    c(report, list(flags = comparison_flags(report))),
    class = "nrg_compare"
  )
}

# The tables with plain columns: doubles, and factors with shared levels.
comparable_tables <- function(real, synthetic, holdout) {
  tables <- list(real = real, synthetic = synthetic)
  tables$holdout <- holdout
  tables <- Map(as_table, tables, names(tables))
  names <- names(tables$real)
  for (arg in names(tables)) {
    check_unique_names(names(tables[[arg]]), names, arg)
    check_has_columns(
      tables[[arg]],
      names,
      arg,
      hint = "Every column of `real` is compared, so drop the others from it."
    )
    if (nrow(tables[[arg]]) == 0 || length(names) == 0) {
      fail_table("`", arg, "` is empty.")
    }
  }
  columns <- lapply(stats::setNames(nm = names), function(name) {
    comparable_columns(lapply(tables, `[[`, name), name)
  })
  lapply(stats::setNames(nm = names(tables)), function(arg) {
    new_table(lapply(columns, `[[`, arg), nrow(tables[[arg]]))
  })
}

comparable_columns <- function(versions, name) {
  lapply(versions, check_plain_column, name)
  if (!is_text(versions$real) && !is.logical(versions$real)) {
    column <- list(name = name, prototype = prototype_of(versions$real))
    return(lapply(versions, as_number, column = column))
  }
  labels <- lapply(versions, as_utf8)
  lapply(labels, factor, levels = unique(unlist(labels)))
}

# Widened by about two standard errors.
auc_limit <- function(num_rows) min(0.75 + 1 / sqrt(num_rows), 0.95)

# Roughly the standard error: from the draws, and from where the holdout's rows
# happen to lie. NA with no holdout.
copying_noise <- function(num_rows) {
  num_probes <- min(num_rows[["synthetic"]], max_probes)
  unname(sqrt((num_rows[["real"]] / num_probes + 1) / num_rows["holdout"]))
}

comparison_flags <- function(report) {
  c(
    character(),
    fidelity = fidelity_flag(report),
    copying = copying_flag(report)
  )
}

fidelity_flag <- function(report) {
  if (isTRUE(report$auc > auc_limit(min(report$num_rows[1:2])))) {
    return("Synthetic rows are easy to tell from real ones.")
  }
  # On a small table the discriminator has too few rows to learn from.
  is_far <- function(table) table$distance > 1.5 * table$noise + 0.1
  far <- c(
    report$columns$column[is_far(report$columns)],
    pair_labels(report$pairs)[is_far(report$pairs)]
  )
  if (length(far) > 0) {
    paste0("The distribution is far from the real one for ", ticked(far), ".")
  }
}

pair_labels <- function(pairs) paste(pairs$first, "&", pairs$second)

copying_flag <- function(report) {
  expected_copies <- if (is.na(report$holdout_copies)) {
    report$real_duplicates
  } else {
    report$holdout_copies
  }
  index_limit <- min(0.4 + 2 * copying_noise(report$num_rows), 0.9)
  if (
    isTRUE(report$copying_index > index_limit) ||
      report$copies > expected_copies + 0.1
  ) {
    "Synthetic rows copy real ones, or lie too close to them."
  }
}
