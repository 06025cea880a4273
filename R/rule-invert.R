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
formula_range <- function(rule, model, cells, input, ...) {
  column <- column_named(model, input)
  column$prototype$type <- "double"
  solution_range(
    rule,
    list(rule$formula, as.symbol(rule$dependent)),
    column,
    cells_with(cells[c(rule$dependent, rule$inputs)], column),
    seq_along(cells[[1]]),
    ...,
    slack = max(0.5 * 10^-(rule$digits %||% Inf), rule$slack / (1 + 1e-6))
  )
}

# The input's value where just one fits, and otherwise NA. It is sought beyond
# the training range only if none fits within it, as a formula may turn there.
only_solution <- function(rule, model, cells, input) {
  column <- column_named(model, input)
  is_whole <- column$lattice$step > 0
  # Off a lattice, the noise of storage would only blur the one solution.
  is_noisy <- is.null(rule$digits) && rule$origin == "found" && !is_whole
  sharp <- if (is_noisy) `[[<-`(rule, "slack", 0) else rule
  tolerance <- 1e-9 * (column$lattice$max - column$lattice$min) * !is_whole
  solve <- function(cells, ...) {
    range <- formula_range(sharp, model, cells, input, ...)
    numbers <- from_position(column$lattice, range$low / 2 + range$high / 2)
    is_point <- abs(range$high - range$low) <= tolerance
    cells[[input]] <- from_number(column, replace(numbers, !is_point, NA))
    is_broken <- breaks_formula(rule, list(cells = cells))
    list(
      values = replace_cells(cells[[input]], which(is_broken), NA),
      has_several = range$high - range$low > tolerance
    )
  }
  inside <- solve(cells)
  rows <- which(is.na(inside$values) & !inside$has_several)
  if (length(rows) == 0) {
    return(inside$values)
  }
  beyond <- solve(take_rows(cells, rows), ends = widened_ends(column))
  replace_cells(inside$values, rows, beyond$values)
}

# A new patient may weigh more than any in training, and their height and body
# mass index say how much. But no end passes 0, where a square or a ratio turns.
widened_ends <- function(column) {
  ends <- c(column$lattice$min, column$lattice$max)
  wide <- ends + c(-1, 1) * solved_spans * diff(ends)
  wide <- ifelse(wide * ends > 0, wide, ends / solved_spans)
  limit <- if (column$prototype$type == "integer") 2^31 - 1 else Inf
  pmin(pmax(wide, -limit), limit)
}

solved_spans <- 10

count_values <- function(column) {
  if (column$kind == "category") {
    0
  } else if (column$lattice$step == 0) {
    Inf
  } else {
    diff(range(column$edges))
  }
}
