# Computed columns: filling them in, and what a known one says of its inputs.

# The user's columns, in order. They are not the grid's: with `bmi == kg / m^2`
# that lacks `bmi`, and may have a hidden `bmi (state)` in its place.
table_columns <- function(model) {
  c(model$columns, model$computed)[model$column_names %||% names(model$columns)]
}

column_named <- function(model, name) c(model$columns, model$computed)[[name]]

# A rule's value in each row, in its column's type.
computed_cells <- function(rule, model, cells) {
  column <- column_named(model, rule$dependent)
  value <- evaluate_rule(rule, rule$formula, cells)
  if (is_joint_lookup(rule$formula) && !column$has_na && anyNA(value)) {
    # A kept age may need a fee that `min_count` left out of the price list, and
    # that too few rows have for a value of its own. It takes the middle one.
    listed <- sort(looked_up_values(rule$formula), method = "radix")
    value[is.na(value)] <- listed[ceiling(length(listed) / 2)]
  }
  if (column$kind == "category") {
    return(cast_column(column, value))
  }
  numbers <- in_units_of(from_number(column, numeric()), value) -
    as.double(column$offset %||% 0)
  digits <- rule$digits %||% if (column$prototype$type == "integer") 0
  if (!is.null(digits)) {
    numbers <- round(numbers, digits)
  } else if (rule$origin == "found" && rule$slack > 0) {
    numbers <- as_stored(column, numbers)
  }
  limit <- if (column$prototype$type == "integer") 2^31 else 1e300
  from_number(column, replace(numbers, !abs(numbers) < limit, NA))
}

# A quarter of the rows have one `tax`, and a `log_tax` that is its log to only
# seven digits. A computed log takes that very value, or it would be a new one.
as_stored <- function(column, numbers, share = 1e-6) {
  repeated <- sort(column$pieces$exact)
  middles <- repeated[-1] / 2 + repeated[-length(repeated)] / 2
  nearest <- repeated[findInterval(numbers, middles) + 1]
  reach <- share * max(abs(c(column$lattice$min, column$lattice$max)))
  rows <- which(abs(numbers - nearest) <= reach)
  replace(numbers, rows, nearest[rows])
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

# Fills in the cells that follow from the known ones: computed columns, their
# parts, and an input that only one value would fit. An NA is a state, and not
# unknown, in the columns named in `final`.
complete_cells <- function(model, cells, final = NULL) {
  rules <- of_kind(model$rules, "computed")
  for (rule in c(rules, rev(rules), rules)) {
    name <- rule$dependent
    cells <- with_parts(rule, model, cells, final)
    if (anyNA(cells[[name]]) && !(name %in% final && !is.null(rule$parts))) {
      is_open <- is.na(cells[[name]]) & count_unknown(rule, cells) == 0
      if (any(is_open)) {
        cells[[name]] <- fill_in(
          cells[[name]],
          computed_cells(rule, model, cells),
          is_open
        )
      }
    }
    cells <- with_solved_sources(rule, model, cells, final)
  }
  cells
}

with_parts <- function(rule, model, cells, final) {
  for (name in names(rule$parts)) {
    is_open <- is.na(cells[[name]]) & !is.na(cells[[rule$dependent]])
    if (any(is_open)) {
      values <- evaluate_rule(rule, rule$parts[[name]], cells)
      cells[[name]] <- fill_in(
        cells[[name]],
        settled_states(rule, model, values, cells, final),
        is_open
      )
    }
  }
  cells
}

# Take `net == pay - tip`, in a row that knows `net` and not `tip`. Whether the
# formula holds there is unknown too, so the state is NA. There are two
# exceptions. A code, such as a `net` of -999, is its own state. And a formula
# that never failed must hold, unless a rule may skip `tip` altogether.
settled_states <- function(rule, model, states, cells, final) {
  if (is.null(rule$state)) {
    return(states)
  }
  spec <- rule$state$spec
  has_unknown <- Reduce(
    `|`,
    lapply(cells[setdiff(rule$sources, final)], is.na),
    FALSE
  )
  is_open <- has_unknown &
    !states %in% spec$codes &
    branch_of(states, spec) != 1
  skips <- do.call(c, lapply(rule$sources, skip_rules_of, rules = model$rules))
  is_exact <- spec$is_strict &&
    length(spec$low) == 1 &&
    spec$low == spec$high &&
    length(skips) == 0
  if (is_joint_lookup(rule$formula)) {
    # A value that is in the list most likely comes from it, and no other can.
    is_listed <- plain_values(cells[[rule$dependent]]) %in%
      looked_up_values(rule$formula)
    return(replace(states, which(is_open & is_listed), spec$offsets[1]))
  }
  replace(states, which(is_open), if (is_exact) spec$offsets + spec$low else NA)
}

# The rows whose state, as far as it is known, may depend on a source.
needs_source <- function(rule, cells, source) {
  if (is.null(rule$state)) {
    return(TRUE)
  }
  uses <- vapply(
    rule$state$branches,
    function(branch) source %in% branch$sources,
    NA
  )
  !c(FALSE, uses)[branch_of(cells[[rule$state$name]], rule$state$spec) + 1] %in%
    FALSE
}

# For each row, how many of the inputs that its formula needs are NA.
count_unknown <- function(rule, cells) {
  counts <- lapply(rule$inputs, function(name) {
    is.na(cells[[name]]) &
      (!name %in% rule$sources | needs_source(rule, cells, name))
  })
  Reduce(`+`, counts)
}

# The table with all the cells that its known ones imply: `net` from `pay` and
# `tip`, or `tip` from `net` and `pay`, and the hidden parts of those. If only
# some rows tell an absent `tip`, its NA in the others must not pass for a
# state. So it stays absent, unless it is the `target`.
with_implied <- function(model, table, na = "unknown", target = NULL) {
  rules <- of_kind(model$rules, "computed")
  if (length(rules) == 0) {
    return(table)
  }
  can_be_na <- names(Filter(
    function(column) column$has_na,
    table_columns(model)
  ))
  final <- if (na == "state") intersect(names(table), can_be_na)
  cells <- complete_cells(model, cells_of(model, table), final)
  table <- unclass(table)
  # A part is there, if only as NA, when the column that it stands for is.
  present <- c(
    names(table),
    unlist(lapply(rules, function(rule) {
      if (rule$dependent %in% names(table)) names(rule$parts)
    }))
  )
  field <- function(name) unlist(lapply(rules, `[[`, name))
  partial <- Filter(
    function(name) {
      na == "state" &&
        anyNA(cells[[name]]) &&
        !all(sources_of(rules, name) %in% present)
    },
    setdiff(intersect(field("sources"), can_be_na), c(present, target))
  )
  hidden <- lapply(rules[field("dependent") %in% partial], `[[`, "parts")
  partial <- c(partial, names(unlist(hidden)))
  for (name in setdiff(c(field("dependent"), field("inputs")), partial)) {
    is_unseen <- is.na(cells[[name]]) &
      if (is.null(table[[name]])) FALSE else is_known(table[[name]])
    if (!any(is_unseen) && (name %in% present || !all(is.na(cells[[name]])))) {
      table[[name]] <- cells[[name]]
    }
  }
  new_table(table, length(cells[[1]]))
}

# As encode_table(), for a table from with_implied(). The part of a known value
# is never NA as a state.
encode_implied <- function(model, table, na, ...) {
  bins <- encode_table(model, table, na, ...)
  for (rule in of_kind(model$rules, "computed")) {
    for (name in intersect(names(rule$parts), names(table))) {
      bins[[name]][
        is.na(table[[name]]) & !is.na(table[[rule$dependent]] %||% TRUE)
      ] <- NA
    }
  }
  bins
}

# The rows in which a known computed cell still says something of unknown
# inputs, as a total of 45 does when neither of its parts is known.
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
        is.null(rule$parts)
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
  is_lost <- count_unknown(rule, draws$cells) == 0 &
    is.na(x) &
    is.null(rule$state)
  is_unmet <- is_given(draws, rule$dependent) & !is.na(x) & is.na(value)
  slack <- max(
    rule$slack,
    0.5 * 10^-(rule$digits %||% Inf),
    1e-13 * rule$state$spec$offsets
  )
  !rule$in_grid &
    (is_lost | is_unmet) |
    differs(plain_cells(x), value, slack) %in% TRUE
}

# A modelled number never leaves its training range, so nor does a computed one.
# A plain function of one column, such as its log, has that column's limits. If
# `min_count` capped the log a little lower, all rows at the cap would be lost.
range_conditions <- function(computed, rules) {
  plain <- Filter(
    function(rule) length(rule$inputs) == 1,
    of_kind(rules, "computed")
  )
  numbers <- Filter(
    function(column) {
      column$kind == "number" &&
        !column_inherits(column, "integer64") &&
        !column$name %in% dependents_of(plain)
    },
    computed
  )
  lapply(unname(numbers), function(column) {
    x <- call("as.numeric", as.symbol(column$name))
    margin <- 1e-9 * (column$lattice$max - column$lattice$min)
    expr <- call(
      "in_range",
      x,
      column$lattice$min - margin,
      column$lattice$max + margin
    )
    new_condition(expr, column$name, column$name, "range", shown = NULL)
  })
}

# Fills in a source that only one value would fit, such as `tip` once `net` and
# `pay` are known.
with_solved_sources <- function(rule, model, cells, final) {
  name <- rule$dependent
  for (input in Filter(
    function(input) anyNA(cells[[input]]),
    setdiff(rule$sources, if (!is.null(rule$state)) final)
  )) {
    rows <- which(
      is.na(cells[[input]]) &
        !is.na(cells[[name]]) &
        count_unknown(rule, cells) == 1 &
        needs_source(rule, cells, input)
    )
    if (length(rows) > 0 && is_solvable(rule, model, input)) {
      only <- only_solution(rule, model, take_rows(cells, rows), input)
      cells[[input]] <- replace_cells(cells[[input]], rows, only)
    }
  }
  cells
}
