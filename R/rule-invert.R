# From a computed column's value back to one of its inputs.

# A formula is taken to be monotone in each input, and its solutions are
# checked. Those that are not have a table (rule-lookup.R).
is_solvable <- function(rule, model, input) {
  !is_lookup(rule, model) &&
    column_named(model, rule$dependent)$kind == "number" &&
    column_named(model, input)$kind == "number"
}

# For each row, the `low` and `high` positions of an input between which the
# formula gives the row's value. On a lattice these are whole, and `low` may
# pass `high`.
solution_range <- function(rule, model, cells, input) {
  column <- column_named(model, input)
  lattice <- column$lattice
  wanted <- as.double(unclass(cells[[rule$dependent]]))
  on_lattice <- lattice$step > 0
  column$prototype$type <- "double"
  value_at <- function(positions) {
    cells[[input]] <- from_number(column, from_position(lattice, positions))
    in_units_of(
      cells[[rule$dependent]],
      evaluate_rule(rule, rule$formula, cells)
    )
  }
  ends <- lapply(
    round_if(to_position(lattice, c(lattice$min, lattice$max)), on_lattice),
    rep,
    length(wanted)
  )
  sign <- ifelse(value_at(ends[[2]]) >= value_at(ends[[1]]), 1, -1)
  slack <- max(0.5 * 10^-(rule$digits %||% Inf), rule$slack / (1 + 1e-6)) +
    2e-13 * abs(wanted)
  # The last position at which `is_before` holds, and the one after.
  bisect <- function(is_before) {
    low <- ends[[1]] - on_lattice
    high <- ends[[2]] + on_lattice
    for (step in seq_len(
      if (on_lattice) ceiling(log2(high[1] - low[1])) else 60
    )) {
      middle <- round_if(low / 2 + high / 2, on_lattice)
      before <- is_before(sign * (value_at(middle) - wanted)) %in% TRUE
      is_open <- middle > low & middle < high
      low <- ifelse(is_open & before, middle, low)
      high <- ifelse(is_open & !before, middle, high)
    }
    list(low, high)
  }
  list(
    low = bisect(function(excess) excess < -slack)[[2]],
    high = bisect(function(excess) excess <= slack)[[1]]
  )
}

# The input's value where just one fits, and otherwise NA.
only_solution <- function(rule, model, cells, input) {
  column <- column_named(model, input)
  range <- solution_range(rule, model, cells, input)
  tolerance <- if (column$lattice$step > 0) {
    0
  } else {
    1e-9 * (column$lattice$max - column$lattice$min)
  }
  numbers <- from_position(column$lattice, range$low / 2 + range$high / 2)
  cells[[input]] <- from_number(
    column,
    replace(numbers, abs(range$high - range$low) > tolerance, NA)
  )
  replace_cells(
    cells[[input]],
    which(breaks_formula(rule, list(cells = cells))),
    NA
  )
}

count_values <- function(column) {
  if (column$kind == "category") {
    0
  } else if (column$lattice$step == 0) {
    Inf
  } else {
    diff(range(column$edges))
  }
}
