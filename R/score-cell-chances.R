# The chances of one column's bins in each row, given the rest of the row.

# Calls judge(chances, errors, rows) on batches of rows, whose chances of the
# column's bins fit in memory, and binds the columns that it returns. A response
# model takes part if it has the rows' `cells`.
judge_cells <- function(
  model,
  run,
  bins,
  column,
  with_na,
  judge,
  cells = NULL
) {
  rows <- seq_along(bins[[1]])
  bins[[match(column$name, names(bins))]][] <- NA
  batches <- split(rows, (rows - 1) %/% (2^22 %/% column$num_bins))
  do.call(
    rbind,
    c(
      list(matrix(0, 0, 2)),
      lapply(unname(batches), function(rows) {
        chances <- predict_column(
          model,
          for_rows(run, rows),
          lapply(bins, `[`, rows),
          column,
          "bins",
          with_na = with_na,
          cells = if (!is.null(cells)) take_rows(cells, rows)
        )
        judge(chances, attr(chances, "mc_se") %||% (0 * chances), rows)
      })
    )
  )
}

# The log chance of each row's own bin, and its error.
log_chances_of_own <- function(model, run, bins, column, with_na) {
  own <- bins[[column$name]]
  judge_cells(
    model,
    run,
    bins,
    column,
    with_na,
    function(chances, errors, rows) {
      log_chances_at(chances, errors, own[rows])
    }
  )
}

log_chances_at <- function(chances, errors, bins) {
  at <- cbind(seq_along(bins), bins)
  cbind(log(pmax(chances[at], 1e-300)), errors[at] / pmax(chances[at], 1e-300))
}
