#' @section Options:
#' * `nrgboost.num_threads`: the default of every `num_threads` argument. It is
#'   2 unless set. No more threads are used than the machine has, and only one
#'   in a forked process or without OpenMP.
#' * `nrgboost.kernel`: `"auto"` uses AVX2 instructions where they are
#'   available, and `"portable"` never does.
#' @section Conditions:
#' Every error has the class `nrgboost_error`, and one for its kind:
#' `nrgboost_error_argument`, `_table`, `_column`, `_rule`, `_limit`, `_package`,
#' `_model` or `_memory`. All but the last two are also `nrgboost_error_input`.
#' Warnings are `nrgboost_warning`, and messages `nrgboost_message`.
#' @aliases NULL nrgboost-package
#' @keywords internal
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
#' has a label, and a number otherwise. It is matched by its codes, and its own
#' kinds of missing value come back as plain `NA`. List and matrix columns are
#' refused.
#'
#' Numbers keep their look: whole numbers, fixed decimals or a fixed step, the
#' observed bounds, and values that repeat often, such as zeros, a cap or -999.
#' A gap too wide to be chance, or a tail beyond the values, has a millionth of
#' its bin's probability. That keeps every density finite, and is never drawn
#' from. A column of a few, often repeated values gets no new ones.
#'
#' A level that training did not use keeps its label, has probability 0 and is
#' never drawn.
#'
#' # Missing values
#'
#' In training data, `NA` is a state of its column, so synthetic rows reproduce
#' its rate and pattern. `NaN` counts as `NA`, and `Inf` is an error. In
#' `newdata` and `given`, `NA` means unknown unless you pass `na = "state"`.
#'
#' If a column is `NA` exactly when one other column has certain values, that
#' skip rule holds in every synthetic row. The trees learn it nearly, and the
#' few draws that break it have that cell redrawn. Predictions and densities use
#' the rule only as far as the trees learnt it.
#'
#' # Columns that determine one another
#'
#' A city and its country, a one-hot group, or a copy of a column are modelled
#' as one variable, so the relation holds in every synthetic row. `summary()`
#' shows them under `linked_to`. A relation is linked only if it has no
#' exception, and too many rows to be chance. A new row that breaks one is
#' predicted from its finest column, and its density is cut by a factor of 1e9.
#' A total of other columns is only approximated. So is a grouping of a number,
#' such as a date's year, wherever a bin of the number straddles two groups.
#' Leave such columns out, and compute them afterwards.
#'
#' # Signs of a misread file
#'
#' Numbers or dates that arrive as text, a wrong separator, stray spaces, empty
#' rows and identifiers each get a message that names the cause. An identifier
#' that is a number is noticed only by its name, such as `id` or the `X` of
#' [read.csv()]. If digits are codes, make them a factor.
#'
#' # Limits
#'
#' | What | At most |
#' |---|---|
#' | Rows | 100,000,000, and 2,147,483,647 cells |
#' | Columns | 5,000 |
#' | Levels in use in a column | 4,096 |
#' | Bins for a number | 4,096 |
#' | Leaves in a tree | 65,536 |
#' | Trees | 100,000; a fit stops if their largest leaves sum to 2,048 nats |
#' | Pool of model samples | 33,554,432, and 2,147,483,647 cells |
#'
#' # What a saved model holds
#'
#' No training rows, not even in its call. It does hold each column's levels,
#' bounds, bin edges and frequent values, and some synthetic rows from which
#' chains start. A checksum detects a damaged or edited model. Later versions of
#' the package will load it, and predict the same.
#'
#' @name nrgboost-data
#' @examples
#' visits <- data.frame(
#'   day = as.Date("2024-01-01") + 0:59,
#'   fee = rep(c(0, 0, 12.5, 20, NA), 12),
#'   clinic = factor(rep(c("north", "south"), 30), c("south", "north", "east"))
#' )
#' str(simulate(nrgboost(visits), 5))
NULL
