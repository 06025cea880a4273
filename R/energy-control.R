#' Computational settings for nrgboost()
#'
#' The defaults suit most tables. A setting left as `NULL` is chosen from the
#' data, and `summary()` shows the choice. `vignette("how-it-works")` says when
#' to change each. The *pool* is a sample of rows from the model so far: each
#' new tree learns where it differs from the data.
#'
#' @param ... Must be empty, so that every setting is named in full.
#' @param start String. `"learnt"` starts boosting from sharp trees, a pair
#'   term and interaction trees, which keep relations at their full strength.
#'   `"independent"` starts from independent columns, as the paper does.
#' @param num_model_samples Whole number, up to 33,554,432, or `NULL`. The size
#'   of the pool of model samples that each tree is fitted against. It is
#'   rounded up to a multiple of 256.
#' @param max_ratio_in_leaf Number from 1.01 to 100, or `NULL`. No leaf may hold
#'   more than this many times as much data as the model expects there. The
#'   paper's method has 2.
#' @param p_refresh Number from 0 to 1, or `NULL`. The least share of the pool
#'   that is renewed after each tree.
#' @param pool String. `"weighted"` keeps its samples, reweights them after each
#'   tree and moves a share by a Gibbs sweep. `"rejection"` is the paper's
#'   slower pool: it drops samples by rejection, and refills from chains that
#'   start at training rows.
#' @param num_chains,burn_in Whole numbers, for the rejection pool: how many
#'   chains refill it, and how many sweeps each discards first.
#' @param num_bins Whole number from 2 to 4,096, or `NULL`. The most bins for a
#'   column of numbers.
#' @param leaf_prior Number, or `NULL`. Rows added to both the data's and the
#'   model's count in a leaf, which shrinks the values of small leaves. Above
#'   0, a factor of many levels also needs more gain to be split. The paper's
#'   method has 0.
#' @param min_data_in_leaf Number. The fewest training rows in a leaf.
#' @param blind_gain Number, or `NULL`. A large node whose best split gains less
#'   than this, in rows, is cut near the median of a random column instead. The
#'   paper's method has 0.
#' @param column_share Number up to 1, or `NULL`. The chance that a split
#'   considers each column. The paper's method has 1.
#' @param uniform_mixture Number from 0.0001 to 1. The share of the
#'   uniform distribution in each column of the starting model. The paper's
#'   method has 0.1.
#' @returns A list of class `"nrg_control"`, for the `control` argument of
#'   [nrgboost()].
#' @family fitting
#' @examples
#' # The paper's method, with a small pool
#' paper <- nrg_control(
#'   pool = "rejection", num_model_samples = 4096, leaf_prior = 0,
#'   max_ratio_in_leaf = 2, blind_gain = 0, column_share = 1,
#'   uniform_mixture = 0.1, start = "independent"
#' )
#' nrgboost(faithful, num_trees = 20, control = paper)
#' @export
nrg_control <- function(
  ...,
  start = "learnt",
  num_model_samples = NULL,
  max_ratio_in_leaf = NULL,
  p_refresh = NULL,
  pool = "weighted",
  num_chains = 512,
  burn_in = 10,
  num_bins = NULL,
  leaf_prior = NULL,
  min_data_in_leaf = 0,
  blind_gain = NULL,
  column_share = NULL,
  uniform_mixture = 1e-4
) {
  check_no_dots(...)
  check_choice(start, c("learnt", "independent"))
  check_count(num_model_samples, 1, limits$pool, null_ok = TRUE)
  check_number(max_ratio_in_leaf, 1.01, 100, null_ok = TRUE)
  check_number(p_refresh, 0, 1, null_ok = TRUE)
  check_choice(pool, c("weighted", "rejection"))
  check_count(num_chains, 1, limits$pool)
  check_count(burn_in, 0, 1e5)
  check_count(num_bins, 2, limits$bins, null_ok = TRUE)
  check_number(leaf_prior, 0, 1e12, null_ok = TRUE)
  check_number(min_data_in_leaf, 0, 1e12)
  check_number(blind_gain, 0, 1e12, null_ok = TRUE)
  check_number(column_share, 0.001, 1, null_ok = TRUE)
  check_number(uniform_mixture, 1e-4, 1)
  structure(
    mget(setdiff(names(formals(nrg_control)), "..."), environment()),
    class = "nrg_control"
  )
}

# Checks again, as a control object is a list that users can edit.
check_control <- function(control) {
  if (!is.list(control) || is.data.frame(control)) {
    fail_argument(
      "`control` must come from `nrg_control()`, not ",
      describe(control),
      "."
    )
  }
  unclass(do.call(nrg_control, unclass(control), quote = TRUE))
}
