#' Fit one model to a whole table
#'
#' Learns how all the columns of a table vary together. The one model then draws
#' synthetic rows with [simulate()][simulate.nrgboost], fills gaps with
#' [nrg_impute()], and predicts any column with [predict()][predict.nrgboost].
#' `nrgboost(data)` is usually all it takes. Write `nrgboost(y ~ ., data)` if
#' one column matters most.
#'
#' @details
#' The model is NRGBoost, a sum of trees that is the log density of a row, up to
#' a constant. `vignette("how-it-works")` has the method and the settings, and
#' [nrgboost-package] defines the terms.
#'
#' An explicit `num_trees` is exact unless `validation` is given, when it is the
#' most to try. With neither, up to a fifth of the rows are held out to choose
#' it, by how well each of their cells is predicted from the rest of its row.
#' Those rows are then used too: a table of up to 5,000 rows and 150,000 cells
#' is fitted afresh, and a larger one grows its last trees on all its rows.
#'
#' The fit then compares its own draws with the data, and warns of any large
#' difference, by column. [nrg_check()] lists the smaller ones.
#'
#' With a response, a *response model* is fitted too: a ridge fit and boosted
#' trees for its mean or its classes, and energy trees for its spread and shape.
#' Held-out rows choose how far to trust it against the joint model. The two
#' make one distribution, from which every verb answers: whichever inputs are
#' unknown, and whether the response is asked for, given or restricted. A factor
#' of over 30 levels gets no response model. Nor does a column that a formula
#' ties to others, or that all but repeats another.
#'
#' The fit takes its seed from R's generator, so [set.seed()] reproduces it, on
#' any number of threads. That holds for one build of R and of the package on
#' one kind of processor: others, such as those with fused multiply-add, round
#' differently.
#'
#' [nrgboost-data] describes the column types, missing values and limits.
#'
#' @param formula A formula that chooses columns, or the table itself.
#'   `~ a + b` and `~ . - id` model some columns. `y ~ .` adds a response
#'   model, and makes `y` the default target of `predict()`. Terms are plain
#'   column names.
#' @param data A data frame, tibble, data.table or matrix; a lazy table of
#'   dbplyr or Arrow; a named list of those with `links`; a dm; or a DBI
#'   connection. See [nrgboost-databases].
#' @param id String, the column that says which unit a row belongs to, such as a
#'   household or a patient; several, for nested units, the outermost first; or
#'   `NULL`. See [nrgboost-linked].
#' @param time String, the column that orders a unit's rows, or `NULL` to keep
#'   their order. For linked tables, a vector such as `c(orders = "placed")`.
#' @param links A list of formulas such as `orders$customer ~ customers$id`, or
#'   `NULL`. They are read, and never evaluated. `+` joins a compound key.
#' @param public Character vector of the tables that are used and returned as
#'   they are, or `NULL`.
#' @param ... Must be empty, so that every setting is named in full.
#' @param num_trees Whole number up to 100,000, or `NULL` to choose it.
#' @param max_leaves Whole number from 2 to 65,536, or `NULL` to choose it. The
#'   size of each tree.
#' @param shrinkage Number up to 1, or `NULL` to choose it. The share of each
#'   tree's best step that is taken.
#' @param validation A data frame of rows on which to stop early; or a number,
#'   the share of `data` to hold out for that, with 0 for none; or `NULL`.
#' @param weights Numeric vector with an element for each row, or `NULL`. With a
#'   formula it is looked up in `data` first, and `.` then leaves that column
#'   out. With `id`, a unit's rows share one weight. For linked tables, there is
#'   one for each row of the first link's parent.
#' @param weight_type String, or `NULL` for `"frequency"` if all weights are
#'   whole and `"sampling"` if not. A frequency weight of 2 means the row twice.
#'   Sampling weights, such as a survey's, say how much of the population a row
#'   stands for. Their scale does not matter, and the evidence goes by their
#'   effective number of rows.
#' @param focus `0` for the joint model alone, as in the paper. `NULL`, or any
#'   other number up to 1, adds the response model if the formula has a
#'   response. The number's size has no effect.
#' @param rules An object from [nrg_rules()] or `validate::validator()`, or
#'   `NULL` to use only the rules that are found in the data. For linked tables,
#'   a list of those by table.
#' @param min_count Whole number. No level, repeated value, bound, bin, rule or
#'   linked combination rests on fewer people. Rare levels are pooled, extremes
#'   are top-coded, rare values are blurred among their neighbours, and a
#'   message says what changed. See [nrg_syn()] for its limits.
#' @param na String. `"state"` makes `NA` a value to reproduce, which suits
#'   synthetic data. `"unknown"` takes it as a gap, missing at random, which
#'   suits [nrg_impute()]: the gaps are redrawn from the model, and it is
#'   refitted, two to five times. Cells that a rule skips stay `NA`.
#' @param fake Character vector of columns, as `"email"` or `"customers$email"`,
#'   to replace by made-up values of the same format. `NULL` finds identifiers
#'   and free text, and `character()` has none. See [nrgboost-databases].
#' @param privacy An object from [nrg_privacy()], for a differentially private
#'   model that may itself be published; or `NULL`.
#' @param control A list from [nrg_control()].
#' @param num_threads Whole number. The result does not depend on it.
#' @param verbose `TRUE` to show a progress bar on long fits, `FALSE` not to,
#'   or `NULL` to show one in interactive use only.
#' @param future `TRUE` to fit linked tables side by side on the current
#'   [future::plan()], with the same result, or `FALSE`.
#' @returns A list of class `"nrgboost"`, which [saveRDS()] keeps whole. With no
#'   `privacy`, it is as confidential as the data: see [nrgboost-data]. Its
#'   fields are internal: use [summary()][summary.nrgboost] to look inside.
#' @references Bravo, J. (2025). NRGBoost: Energy-Based Generative Boosted
#'   Trees. *International Conference on Learning Representations*.
#'   \doi{10.48550/arXiv.2410.03535}
#' @family fitting
#' @examples
#' set.seed(1)
#' fit <- nrgboost(Species ~ ., iris)
#' fit
#' predict(fit, iris[c(1, 51, 101), ])
#' simulate(fit, 3)
#' @export
nrgboost <- function(
  formula = NULL,
  data = NULL,
  ...,
  id = NULL,
  time = NULL,
  links = NULL,
  public = NULL,
  num_trees = NULL,
  max_leaves = NULL,
  shrinkage = NULL,
  validation = NULL,
  weights = NULL,
  weight_type = NULL,
  focus = NULL,
  rules = NULL,
  min_count = 1,
  na = "state",
  fake = NULL,
  privacy = NULL,
  control = nrg_control(),
  num_threads = getOption("nrgboost.num_threads", 2),
  verbose = NULL,
  future = FALSE
) {
  check_no_dots(...)
  check_count(min_count, 1, limits$rows)
  run <- new_run(num_threads, verbose, future)
  chosen <- read_settings(num_trees, max_leaves, shrinkage, focus, na, control)
  call <- named_call(match.call(), "nrgboost", formula)
  structure <- list(id = id, time = time, links = links, public = public)
  if (!is.null(privacy)) {
    given <- c(structure, mget(c("validation", "num_trees", "fake")))
    given$weights <- if (!is.null(substitute(weights))) TRUE
    both <- formula_and_data(formula, data)
    check_private(privacy, both$data, given)
    model <- fit_privately(
      both$formula,
      both$data,
      privacy,
      structure,
      rules,
      run
    )
    return(seal_model(model, "nrgboost", public_call(call, quote(nrgboost))))
  }
  faking <- list(columns = fake, min_count = min_count)
  weights <- rlang::enquo(weights)
  database <- read_input(formula, data, weights, structure, na, faking)
  is_alone <- is_one_table(database)
  if (isTRUE(focus > 0) && is.null(database$layout$target)) {
    fail_argument("`focus` needs a formula with a response, such as `y ~ .`.")
  }
  if (is.data.frame(validation) && !is_alone) {
    fail_argument(
      "With units or linked tables, `validation` is a share of the units."
    )
  }
  plan <- list(
    rules = rules,
    min_count = min_count,
    weight_type = weight_type,
    na = na,
    fit_energy = function(training, rules, run) {
      fit_boosted(training, rules, chosen, num_trees, validation, run, is_alone)
    }
  )
  model <- fit_database(database, plan, run)
  mention_changes(model$changes, min_count)
  seal_model(with_own_faults(model, database, plan, run), "nrgboost", call)
}

mention_changes <- function(changes, min_count) {
  if (length(changes) > 0) {
    mention(paste(
      c(paste0("For `min_count = ", min_count, "`:"), changes),
      collapse = "\n"
    ))
  }
}
