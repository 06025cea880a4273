# The units of a private model. Each row is widened by its unit's size, its
# position and its row before, and one joint model is of those rows. A unit is
# drawn a row at a time.

size_name <- "(rows of the unit)"

position_name <- "(position)"

place_names <- c(size_name, position_name)

lag_name <- function(name) sprintf("%s (row before)", name)

# `table` is sorted by `unit`, which numbers the units in order.
widen_rows <- function(table, unit, flat) {
  sizes <- tabulate(unit, max(unit, 0))
  position <- sequence(sizes)
  varying <- setdiff(names(table), flat$constant)
  before <- replace(seq_along(unit) - 1, position == 1, NA)
  lags <- stats::setNames(take_rows(table[varying], before), lag_name(varying))
  places <- stats::setNames(list(sizes[unit], position), place_names)
  with_columns(table, c(lags, places))
}

# Draws both tables of the database.
with_private_units <- function(step, drawn, count, run, request) {
  model <- open_energy(step$model)
  flat <- flat_of(drawn)
  draw <- function(given, count = 1, conditions = list()) {
    query <- drawing_query(
      model,
      given,
      "unknown",
      conditions,
      on_unseen = identity
    )
    draw_rows(model, run, query, count)
  }
  given <- request$given %||% new_table(list(), 1)
  given[[position_name]] <- 1L
  last <- draw(given, count, read_where(model, request$where))
  units <- last[flat$constant]
  sizes <- last[[size_name]]
  varying <- setdiff(flat$names, c(flat$id, flat$constant))
  parts <- list(last[varying])
  for (position in seq_len(max(sizes, 1))[-1]) {
    last <- take_rows(last, which(last[[size_name]] >= position))
    given <- with_columns(
      last[c(flat$constant, size_name)],
      stats::setNames(last[varying], lag_name(varying))
    )
    given[[position_name]] <- position
    last <- draw(given)
    parts <- c(parts, list(last[varying]))
  }
  at <- unlist(lapply(seq_along(parts), function(k) which(sizes >= k)))
  rows <- new_table(stack_tables(parts), length(at))
  drawn$tables <- list(units = units, rows = rows)
  drawn$links[[1]]$at <- at
  database_rows(drawn, rows_in_order(drawn, drawn$links[[1]]), "rows")
}

# The joint model's view of the rows of `newdata`, and where each now stands.
private_unit_rows <- function(model, newdata) {
  flat <- flat_of(model$schema)
  table <- read_new_table(newdata, flat$names, "newdata")
  check_unit_columns(table, flat$id, flat$time, "newdata")
  unit <- number_units(table[[flat$id]])
  rows <- do.call(order, c(list(unit), lapply(unname(table[flat$time]), xtfrm)))
  table <- table[setdiff(intersect(flat$names, names(table)), flat$id)]
  take_rows(widen_rows(take_rows(table, rows), unit[rows], flat), order(rows))
}

# Each row given its unit's size and own columns and its row before; and those
# given that the row is a first one.
private_units_log_lik <- function(model, newdata, na, run) {
  table <- private_unit_rows(model, newdata)
  joint <- open_energy(model$steps[[1]]$model)
  is_first <- table[[position_name]] == 1
  own <- setdiff(flat_of(model$schema)$names, flat_of(model$schema)$constant)
  later <- take_rows(without_column(table, own), which(!is_first))
  firsts <- take_rows(table[position_name], which(is_first))
  totals <- lapply(Filter(nrow, list(table, later, firsts)), function(rows) {
    total_log_lik(joint, run, rows, NULL, na)
  })
  total <- totals[[1]]
  total$estimate <- 2 *
    total$estimate -
    sum(vapply(totals, `[[`, 1, "estimate"))
  `[[<-`(total, "nobs", sum(is_first))
}
