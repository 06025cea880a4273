# From states of the grid to columns of the training data's types.

# `fixed` has, for any column, values to keep, with NA where there is none.
# `narrowed` has, for any column, a version of it to draw from instead.
decode_states <- function(model, states, fixed = list(), narrowed = list()) {
  cells <- vector("list", length(model$columns))
  for (j in seq_along(model$variables)) {
    variable <- model$variables[[j]]
    cells[variable$columns] <- decode_variable(
      model$columns[variable$columns],
      variable,
      states[, j] + 1L,
      fixed,
      narrowed
    )
  }
  stats::setNames(cells, names(model$columns))
}

# Bundled numbers share their place within their bins, so that a copy of a
# column stays a copy. Columns with a constraint go first, and set that place.
decode_variable <- function(
  columns,
  variable,
  states,
  fixed,
  narrowed,
  within = stats::runif(length(states))
) {
  cells <- vector("list", length(columns))
  rank <- 2 *
    names(columns) %in% names(fixed) +
    names(columns) %in% names(narrowed)
  for (member in order(-rank)) {
    column <- columns[[member]]
    bins <- variable$bins[, member]
    runs_backwards <- bins[1] >
      bins[min(column$num_values + 1, length(bins) + 1) - 1]
    orient <- function(x) if (isTRUE(runs_backwards)) 1 - x else x
    drawn <- decode_column(
      narrowed[[column$name]] %||% column,
      bins[states],
      orient(within)
    )
    cells[[member]] <- keep_fixed(drawn, fixed[[column$name]])
    if (rank[member] > 0 && length(columns) > 1 && column$kind == "number") {
      place <- orient(place_within(column, as_number(column, cells[[member]])))
      within <- ifelse(is.na(place), within, place)
    }
  }
  cells
}

keep_fixed <- function(drawn, fixed) {
  if (is.null(fixed)) {
    return(drawn)
  }
  replace_cells(drawn, !is.na(fixed), fixed[!is.na(fixed)])
}
