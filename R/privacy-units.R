# Units in a private fit. What is learnt of them is paid for, and their rows are
# then widened as in walk-private-units.R.

# The share of the budget for finding `max_rows`, and for the units' own
# columns.
unit_share <- 0.03

# The noise grows with the rows that a unit may give, so no more are taken
# unasked.
max_found_rows <- 32

# A query's view of the units. Ids are not tidied, as that could join two
# people.
vault_units <- function(vault, flat) group_rows(vault$table[flat$id])

# The noisy number of units, and the size that nine in ten do not pass.
buy_sizes <- function(curator, flat) {
  edges <- c(1:6, 8, 10, 12, 16, 20, 24, max_found_rows)
  rho <- unit_share * curator$rho
  counts <- ask_curator(
    curator,
    "Sizes of units",
    "counts",
    rho,
    1,
    function(vault) {
      unit <- vault_units(vault, flat)
      sizes <- pmin(tabulate(unit, max(unit, 0)), max_found_rows)
      tabulate(findInterval(sizes, edges, left.open = TRUE) + 1, length(edges))
    }
  )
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
      counts <- ask_curator(curator, what, "counts", rho, 1, function(vault) {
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
  vault$table <- widen_rows(table, unit[rows], flat)
  vault$table[[size_name]] <- pmin(vault$table[[size_name]], most)
}

# The columns of the widened rows, from those of the plain ones.
widened_columns <- function(columns, flat, most) {
  varying <- setdiff(names(columns), flat$constant)
  lags <- lapply(columns[varying], function(column) {
    column[c("name", "has_na")] <- list(lag_name(column$name), TRUE)
    `[[<-`(column, "num_bins", column$num_values + 1L)
  })
  places <- lapply(stats::setNames(nm = place_names), function(name) {
    private_column(integer(), name, c(1, most), NULL)
  })
  c(columns, stats::setNames(lags, lag_name(varying)), places)
}
