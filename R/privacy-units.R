# Units in a private fit. Each row is widened by its unit's size, its position
# and its row before, and one joint model is fitted to those rows. A unit is
# then drawn a row at a time.

size_name <- "(rows of the unit)"
position_name <- "(position)"

lag_name <- function(name) sprintf("%s (row before)", name)

# The share of the budget for finding `max_rows`, and for the units' own columns.
unit_share <- 0.03

# The noise grows with the rows that a unit may give, so no more are taken
# unasked.
max_found_rows <- 32

# A query's view of the units. Rows with no id are one unit's.
vault_units <- function(vault, flat) {
  ids <- key_text(vault$table[flat$id])
  match(ids, unique(ids))
}

# The noisy number of units, and the size that nine in ten do not pass.
buy_sizes <- function(curator, flat) {
  edges <- c(1:6, 8, 10, 12, 16, 20, 24, max_found_rows)
  rho <- unit_share * curator$rho
  counts <- ask(curator, "Sizes of units", "counts", rho, 1, function(vault) {
    unit <- vault_units(vault, flat)
    sizes <- pmin(tabulate(unit, max(unit, 0)), max_found_rows)
    tabulate(findInterval(sizes, edges, left.open = TRUE) + 1, length(edges))
  })
  clear <- counts * (counts > 2.5 * attr(counts, "sd"))
  list(
    num_units = max(sum(counts), 1),
    most = edges[which.max(cumsum(clear) >= 0.9 * sum(clear))]
  )
}

# The columns that vary within hardly any unit.
buy_constant <- function(curator, flat, names) {
  rho <- unit_share * curator$rho / length(names)
  Filter(
    function(name) {
      what <- paste0("Whether `", name, "` varies in a unit")
      counts <- ask(curator, what, "counts", rho, 1, function(vault) {
        unit <- vault_units(vault, flat)
        pairs <- group_rows(list(unit, vault$table[[name]]))
        is_several <- tabulate(unit, max(unit, 0)) > 1
        varies <- tabulate(unit[!duplicated(pairs)], max(unit, 0)) > 1
        tabulate(varies[is_several] + 1, 2)
      })
      noise <- attr(counts, "sd")
      counts[2] < 3 * noise && counts[1] > 6 * noise
    },
    names
  )
}

# Replaces the vault's rows by each unit's first `most`, widened. A unit's rows
# depend on no other unit.
widen_vault <- function(vault, flat, most) {
  unit <- vault_units(vault, flat)
  times <- lapply(unname(vault$table[flat$time]), function(x) {
    if (is_text(x)) as_utf8(x) else plain_numbers(x)
  })
  rows <- do.call(order, c(list(unit), times, method = "radix"))
  rows <- rows[sequence(tabulate(unit, max(unit, 0))) <= most]
  table <- take_rows(without_column(vault$table, flat$id), rows)
  vault$table <- widened(table, unit[rows], flat)
  vault$table[[size_name]] <- pmin(vault$table[[size_name]], most)
}

# `table` is sorted by `unit`, which numbers the units in order.
widened <- function(table, unit, flat) {
  sizes <- tabulate(unit, max(unit, 0))
  position <- sequence(sizes)
  varying <- setdiff(names(table), flat$constant)
  before <- replace(seq_along(unit) - 1, position == 1, NA)
  lags <- stats::setNames(take_rows(table[varying], before), lag_name(varying))
  places <- stats::setNames(list(sizes[unit], position), place_names)
  with_columns(table, c(lags, places))
}

place_names <- c(size_name, position_name)

# The columns of the widened rows, from those of the plain ones.
widened_columns <- function(columns, flat, most) {
  varying <- setdiff(names(columns), flat$constant)
  lags <- lapply(columns[varying], function(column) {
    column[c("name", "has_na")] <- list(lag_name(column$name), TRUE)
    `[[<-`(column, "num_bins", column$num_values + 1)
  })
  places <- lapply(stats::setNames(nm = place_names), function(name) {
    private_column(integer(), name, c(1, most), NULL)
  })
  c(columns, stats::setNames(lags, lag_name(varying)), places)
}

# Draws both tables of the database.
with_private_units <- function(step, drawn, count, run, ask) {
  model <- open_energy(step$model)
  flat <- drawn$flat
  draw <- function(given, count = 1, conditions = list()) {
    query <- drawing_query(model, given, "unknown", conditions, on_unseen = identity)
    draw_rows(model, run, query, count)
  }
  given <- ask$given %||% new_table(list(), 1)
  given[[position_name]] <- 1L
  last <- draw(given, count, read_where(model, ask$where))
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
  flat <- model$schema$flat
  table <- read_new_table(newdata, flat$names, "newdata")
  check_unit_columns(table, flat$id, flat$time, "newdata")
  unit <- number_units(table[[flat$id]])
  rows <- do.call(order, c(list(unit), lapply(unname(table[flat$time]), xtfrm)))
  table <- table[setdiff(intersect(flat$names, names(table)), flat$id)]
  take_rows(widened(take_rows(table, rows), unit[rows], flat), order(rows))
}

has_private_units <- function(model) model$steps[[1]]$kind == "units"

# Each row given its unit's size and own columns and its row before; and those
# given that the row is a first one.
private_units_log_lik <- function(model, newdata, na, run) {
  table <- private_unit_rows(model, newdata)
  joint <- open_energy(model$steps[[1]]$model)
  is_first <- table[[position_name]] == 1
  own <- setdiff(model$schema$flat$names, model$schema$flat$constant)
  later <- take_rows(without_column(table, own), which(!is_first))
  firsts <- take_rows(table[position_name], which(is_first))
  totals <- lapply(Filter(nrow, list(table, later, firsts)), function(rows) {
    total_log_lik(joint, run, rows, NULL, na)
  })
  total <- totals[[1]]
  total$estimate <- 2 * total$estimate - sum(vapply(totals, `[[`, 1, "estimate"))
  `[[<-`(total, "nobs", sum(is_first))
}
