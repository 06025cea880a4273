# From a computed column's value back to one of its inputs.

# A formula is taken to be monotone in each input, and its solutions are
# checked. Those that are not have a table (rule-lookup.R).
is_solvable <- function(rule, model, input) {
  !is_lookup(rule, model) &&
    column_named(model, rule$dependent)$kind == "number" &&
    column_named(model, input)$kind == "number"
}

# The range of an input in which a formula gives each row's value, as from
# solution_range().
formula_range <- function(rule, model, cells, input) {
  column <- column_named(model, input)
  column$prototype$type <- "double"
  solution_range(
    rule,
    list(rule$formula, as.symbol(rule$dependent)),
    column,
    cells_with(cells[c(rule$dependent, rule$inputs)], column),
    seq_along(cells[[1]]),
    slack = max(0.5 * 10^-(rule$digits %||% Inf), rule$slack / (1 + 1e-6))
  )
}

# The input's value where just one fits, and otherwise NA.
only_solution <- function(rule, model, cells, input) {
  column <- column_named(model, input)
  # Off a lattice, the noise of storage would only blur the one solution.
  is_noisy <- is.null(rule$digits) &&
    rule$origin == "found" &&
    column$lattice$step == 0
  sharp <- if (is_noisy) `[[<-`(rule, "slack", 0) else rule
  range <- formula_range(sharp, model, cells, input)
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
