# Computed columns: filling them in, and what a known one says of its inputs.

# The user's columns, in order. The grid lacks computed ones, and may have
# differences.
table_columns <- function(model) {
  c(model$columns, model$computed)[model$column_names %||% names(model$columns)]
}

column_named <- function(model, name) c(model$columns, model$computed)[[name]]

# A rule's value in each row, in its column's type.
computed_cells <- function(rule, model, cells) {
  column <- column_named(model, rule$dependent)
  value <- evaluate_rule(rule, rule$formula, cells)
  if (column$kind == "category") {
    return(cast_column(column, value))
  }
  numbers <- in_units_of(from_number(column, numeric()), value) -
    as.double(column$offset %||% 0)
  digits <- rule$digits %||% if (column$prototype$type == "integer") 0
  if (!is.null(digits)) {
    numbers <- round(numbers, digits)
  }
  limit <- if (column$prototype$type == "integer") 2^31 else 1e300
  from_number(column, replace(numbers, !abs(numbers) < limit, NA))
}

# Every column of the model, in its training type, with NA where it is unknown.
cells_of <- function(model, table) {
  lapply(c(model$columns, model$computed), function(column) {
    cast_column(column, unclass(table)[[column$name]] %||% rep(NA, nrow(table)))
  })
}

fill_in <- function(x, values, where = is.na(x)) {
  rows <- which(where)
  replace_cells(x, rows, unclass(values)[rows])
}

# Fills in the cells that follow from the known ones: computed columns,
# differences, and an input that only one value would fit.
completed <- function(model, cells) {
  rules <- of_kind(model$rules, "computed")
  for (rule in c(rules, rev(rules), rules)) {
    name <- rule$dependent
    if (!is.null(rule$difference)) {
      gaps <- evaluate_rule(rule, rule$difference$formula, cells)
      cells[[rule$difference$name]] <- fill_in(
        cells[[rule$difference$name]],
        gaps
      )
    }
    if (anyNA(cells[[name]])) {
      cells[[name]] <- fill_in(
        cells[[name]],
        computed_cells(rule, model, cells),
        is.na(cells[[name]]) & count_unknown(rule, cells) == 0
      )
    }
    for (input in Filter(function(input) anyNA(cells[[input]]), rule$inputs)) {
      rows <- which(
        is.na(cells[[input]]) &
          !is.na(cells[[name]]) &
          count_unknown(rule, cells) == 1
      )
      if (length(rows) > 0 && is_solvable(rule, model, input)) {
        only <- only_solution(rule, model, take_rows(cells, rows), input)
        cells[[input]] <- replace_cells(cells[[input]], rows, only)
      }
    }
  }
  cells
}

count_unknown <- function(rule, cells) {
  Reduce(`+`, lapply(cells[rule$inputs], is.na))
}

# The table with what its computed columns imply for the grid's.
with_implied <- function(model, table) {
  rules <- of_kind(model$rules, "computed")
  if (length(rules) == 0) {
    return(table)
  }
  cells <- completed(model, cells_of(model, table))
  table <- unclass(table)
  for (name in unique(unlist(lapply(rules, function(rule) {
    c(rule$dependent, rule$inputs)
  })))) {
    is_unseen <- is.na(cells[[name]]) &
      if (is.null(table[[name]])) FALSE else is_known(table[[name]])
    is_absent <- is.null(table[[name]]) &&
      all(is.na(cells[[name]])) &&
      !is_blank_difference(rules, name, table)
    if (!any(is_unseen) && !is_absent) {
      table[[name]] <- cells[[name]]
    }
  }
  new_table(table, length(cells[[1]]))
}

# A difference is there, if only as NA, when the column that it replaces is.
is_blank_difference <- function(rules, name, table) {
  any(vapply(
    rules,
    function(rule) {
      identical(rule$difference$name, name) && rule$dependent %in% names(table)
    },
    NA
  ))
}

# The rows in which a known computed cell still says something of unknown
# inputs.
loose_rows <- function(model, cells) {
  is_loose <- lapply(of_kind(model$rules, "computed"), function(rule) {
    !rule$in_grid &
      !is.na(cells[[rule$dependent]]) &
      count_unknown(rule, cells) > 0
  })
  Reduce(`|`, is_loose, logical(length(cells[[1]])))
}

# How many formulas each row of a table breaks.
count_breaches <- function(model, table, of = names(table)) {
  rules <- Filter(
    function(rule) {
      rule$dependent %in%
        of &&
        all(rule$columns %in% names(table)) &&
        is.null(rule$difference)
    },
    of_kind(model$rules, "computed")
  )
  cells <- if (length(rules) > 0) cells_of(model, table)
  Reduce(`+`, lapply(rules, breaks_rule, cells), 0)
}

# A formula also fails where it has no finite value, or none for a given cell.
breaks_formula <- function(rule, draws) {
  x <- draws$cells[[rule$dependent]]
  value <- evaluate_rule(rule, rule$formula, draws$cells)
  is_lost <- !rule$in_grid &
    count_unknown(rule, draws$cells) == 0 &
    is.na(x) &
    rule$na_rate == 0
  is_unmet <- !rule$in_grid & is_given(draws, rule$dependent) & is.na(value)
  is_far <- if (is.null(rule$difference)) {
    FALSE
  } else {
    breaks_rule(rule, draws$cells)
  }
  is_lost |
    is_far |
    is_unmet |
    differs(
      plain_cells(x),
      value,
      max(rule$slack, 0.5 * 10^-(rule$digits %||% Inf))
    ) %in%
      TRUE
}
