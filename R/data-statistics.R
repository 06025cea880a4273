# The one table in which drawn rows are compared with real ones. A fit's
# warning, nrg_check(), nrg_compare() and a release's flags are all views of it.
#
# A *statistic* is a row: its `kind`, its `first` and `second` column, a
# `label`, its `real` and `drawn` value, and the `error` of their difference.

# A fault is this many errors off. Among the thousands of statistics of a
# table, chance seldom reaches that.
fault_errors <- 4.2

# How far off each kind must be. A `fault` is worth listing, and a `large` one
# would change an analysis, so a fit warns of it. A comparison flags one that is
# past both `least` and its `margin` plus some `errors`, on the `side` that is
# bad, or on either if that is 0.
statistic_kinds <- utils::read.table(
  header = TRUE,
  text = "
                fault large least margin errors side
    value       0.018 0.045 0.045 0      4.2     0
    pair        0.018 0.045 0.045 0      4.2     0
    order       0.018 0.045 0.045 0      4.2     0
    correlation 0.09  0.14  0.07  0      4.2     0
    strength    Inf   Inf   0.08  0      2.5    -1
    distance    Inf   Inf   0     0.1    1.5     1
    group       Inf   Inf   0.5   0      4.2     0
    unit        Inf   Inf   0     0.1    3       0
    cardinality Inf   Inf   0     0.05   1.5    -1
    orphans     Inf   Inf   0     0      0       1
    auc         Inf   Inf   0     0.25   1       1
    unmet       0     0     Inf   0      0       0
  "
)

statistics_fields <- list(
  kind = NULL,
  first = NULL,
  second = NULL,
  label = NULL,
  real = NULL,
  drawn = NULL,
  error = NULL, # which takes the real rows as the truth
  sample_error = NULL, # where they are a sample too, a few of which can sway it
  is_large = NULL,
  errors = NULL # the difference, in units of its `error`
)

# There is a row for each of `first`, to which the others are recycled.
new_statistics <- function(
  kind,
  first,
  second = first,
  label = first,
  real,
  drawn,
  error,
  sample_error = error
) {
  stopifnot(kind %in% rownames(statistic_kinds))
  gaps <- abs(real - drawn)
  columns <- c(
    list(kind, first, second, label, real, drawn, error, sample_error),
    list(gaps > statistic_kinds[kind, "large"], gaps / error)
  )
  columns <- lapply(columns, rep_len, length(first))
  names(columns) <- names(statistics_fields)
  table <- new_table(columns, length(first))
  `class<-`(table, c("nrgboost_statistics", "data.frame"))
}

bars_of <- function(statistics) {
  lapply(
    statistic_kinds,
    `[`,
    match(statistics$kind, rownames(statistic_kinds))
  )
}

# The statistics that differ, the worst first. The pairs of a table with many
# columns are the most related of many, some only by chance, so they need more.
faults_among <- function(statistics, num_columns) {
  screened <- max(num_columns / column_budgets[["compared"]], 1)^2
  bar <- sqrt(fault_errors^2 + 3 * log(screened) * (statistics$kind != "value"))
  gaps <- abs(statistics$real - statistics$drawn)
  at <- which(statistics$errors > bar & gaps > bars_of(statistics)$fault)
  worst_first(statistics[at, ], function(x) 1e6 * x$is_large + x$errors)
}

# Those that a comparison flags, the worst first.
flagged_among <- function(statistics) {
  bars <- bars_of(statistics)
  gaps <- statistics$drawn - statistics$real
  gaps <- ifelse(bars$side == 0, abs(gaps), bars$side * gaps)
  bar <- pmax(bars$least, bars$margin + bars$errors * statistics$sample_error)
  worst_first(statistics[which(gaps > bar), ], function(x) x$errors)
}

# Some statistics as a plain data frame. `...` gives each column its name, as in
# `distance = "drawn"`.
view_statistics <- function(statistics, ...) {
  columns <- stats::setNames(unclass(statistics)[c(...)], names(c(...)))
  new_table(columns, nrow(statistics))
}
