#' @section Where to start:
#' * **To publish synthetic data,** call [nrg_syn()], and judge the result with
#'   [nrg_compare()]. For households, patients or a database, see
#'   [nrgboost-linked] and [nrgboost-databases]. For a formal guarantee, see
#'   [nrg_privacy()].
#' * **To fill gaps,** call [nrg_impute()]. For
#'   standard errors, use it within mice: see [mice.impute.nrgboost()].
#' * **To predict,** fit `nrgboost(y ~ ., data)` and call
#'   [predict()][predict.nrgboost].
#' * **To see whether a model can be trusted,** call [nrg_check()].
#'
#' `vignette("nrgboost")` is a tour.
#' @section Terms:
#' * A *draw* is a synthetic row, sampled from the model.
#' * *Held-out* rows are real rows that the model did not learn from.
#' * A *unit* is what several rows belong to, such as a household or a patient.
#' * A *rule* is a relation that every row obeys, such as a total.
#' * A *fault* is a share or a correlation in which draws differ from the data
#'   by more than chance.
#' * The *copying index* is 0 if draws lie no nearer to the training rows than
#'   to held-out ones, and 1 if they are copies.
#' * A *bin* is a range of a number's values, or one level of a category.
#' * A row's *energy* is its log density plus a constant, which is called *log
#'   Z*. Both are in *nats*, which are units of natural logarithm.
#' * A *sweep* redraws each cell of a row in turn, given the others. A *chain*
#'   is one row under repeated sweeps.
#' * *Monte Carlo error* is how far a sampled answer may be from the model's
#'   exact one. It leaves out the model's own error.
#' @section Options:
#' * `nrgboost.num_threads`: the default of every `num_threads` argument. It is
#'   2 unless set. No more threads are used than the machine has, and only one
#'   in a forked process.
#' * `nrgboost.kernel`: `"auto"` uses AVX-512 or AVX2 instructions where they
#'   are available, `"avx2"` at most the latter, and `"portable"` neither. The
#'   results are the same.
#' * `nrgboost.max_fitted_rows` and `nrgboost.chunk_rows`: see
#'   [nrgboost-databases].
#' * `marginaleffects_model_classes`: loading the package adds `"nrgboost"` to
#'   it.
#' @section Conditions:
#' Every error has the class `nrgboost_error`, and one for its kind:
#' `nrgboost_error_argument`, `_table`, `_column`, `_rule`, `_limit`,
#' `_package`, `_model` or `_memory`. All but the last two are also
#' `nrgboost_error_input`. Warnings are `nrgboost_warning`, and messages
#' `nrgboost_message`.
#' @aliases NULL nrgboost-package
#' @importFrom rlang %||%
#' @importFrom stats logLik nobs predict simulate
#' @useDynLib nrgboost, .registration = TRUE
"_PACKAGE"

#' Column types, missing values and limits
#'
#' What [nrgboost()] and [density_forest()] accept, and what comes back.
#'
#' # Columns
#'
#' Numbers, integers, logicals, text, factors, ordered factors, `Date`,
#' `POSIXct`, `difftime`, bit64's `integer64` and haven's labelled vectors all
#' come back as they went in, with their levels, time zone, units and labels. So
#' does a tibble or a data.table. A labelled vector is a category if every value
#' has a label, and a number otherwise. It is matched by its codes, and SPSS's
#' and Stata's kinds of missing value come back as they went in. Durations and
#' the units package's columns are converted to the units of training. Text may
#' be in any encoding. Lists, matrices, and classes that keep more than one
#' value for a row are refused.
#'
#' Numbers keep their look: whole numbers, fixed decimals or a fixed step, the
#' observed bounds, gaps too wide to be chance, and values that repeat more than
#' chance would have them, such as zeros, a cap or -999. Between those the
#' density is smooth. It falls gradually beyond the data, so it is finite
#' everywhere, but no value is drawn there. Copies of a whole row, as from a
#' bootstrap, are no evidence that its values repeat.
#'
#' A level that training did not use keeps its label, has probability 0 and is
#' never drawn.
#'
#' # Missing values
#'
#' In training data, `NA` is a state of its column, so synthetic rows reproduce
#' its rate and pattern, unless you fit with `na = "unknown"`. `NaN` counts as
#' `NA`, and `Inf` is an error. In `newdata`, an `NA` means what it meant in
#' training. In `given`, and to [nrg_impute()], it is a cell to fill.
#'
#' # Columns that determine one another
#'
#' A city and its country, a one-hot group, or a copy of a column are modelled
#' as one variable, so the relation holds in every synthetic row. `summary()`
#' shows them under `linked_to`. A relation is linked only if it has no
#' exception, and too many rows to be chance. A new row that breaks one is
#' predicted from its finest column, and its density is cut by a factor of 1e9.
#' [nrg_rules()] covers totals, groupings, skip rules and the like.
#'
#' # Signs of a misread file
#'
#' Numbers or dates that arrive as text, a wrong separator, stray spaces, empty
#' rows, a row of totals, levels that differ only in case or Unicode form, and
#' identifiers each get a message that names the cause. Text that is all but
#' unique is replaced by made-up values: see [nrgboost-databases]. An identifier
#' that is a number is noticed only by its name, such as `id` or the `X` of
#' [read.csv()]. If digits are codes, make them a factor. Rows that share an
#' identifier are taken to be independent, unless you name it as `id`: see
#' [nrgboost-linked].
#'
#' # Limits
#'
#' | What | At most |
#' |---|---|
#' | Rows | 100,000,000, and 2,147,483,647 cells |
#' | Columns | 5,000 |
#' | Columns, with `privacy` | 500 |
#' | Levels in use in a column | 4,096 |
#' | Bins for a number | 4,096 |
#' | Leaves in a tree | 65,536 |
#' | Trees | 100,000; a fit stops if their largest leaves sum to 4,096 nats |
#' | Features of the pair term | 600, shared among the columns |
#' | Columns that a sharp tree tries | 200 |
#' | Pool of model samples | 33,554,432, and 2,147,483,647 cells |
#'
#' # What a saved model holds
#'
#' Unless it was fitted with `privacy`, treat it as being as confidential as the
#' data. It has no copy of the table,
#' not even in its call. But it holds each column's levels, bounds, bin edges
#' and repeated values, the combinations of linked columns, and any rule that
#' looks a value up, which together can amount to whole rows. Its trees and
#' stored samples also lie closer to training rows than to others. `min_count`
#' removes what rests on few rows.
#'
#' A checksum detects a damaged or edited model. Later versions of the package
#' will load it, and predict the same.
#'
#' @family fitting
#' @name nrgboost-data
#' @examples
#' visits <- data.frame(
#'   day = as.Date("2024-01-01") + 0:59,
#'   fee = rep(c(0, 0, 12.5, 20, NA), 12),
#'   clinic = factor(rep(c("north", "south"), 30), c("south", "north", "east"))
#' )
#' str(simulate(nrgboost(visits), 5))
NULL
