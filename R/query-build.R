# The one way from rows, conditions and rules to a query: what is known of each
# row's variables.
#
# Beside its codes (query-codes.R), a query has `clashes`, which counts the
# cells of each row that were ignored, as they contradict a bundled column. Its
# `conflicts` say which bundles those are.

# `bins` is from encode_table(). Unknown cells of the columns named in `valued`
# are not NA. The `target` variable is never marked as known. With the rows'
# `cells`, a known computed cell restricts its input.
new_query <- function(
  model,
  bins,
  rules = list(),
  valued = NULL,
  target = 0,
  cells = NULL
) {
  num_rows <- length(bins[[1]])

  query <- list(
    bins = bins,
    cells = cells,
    valued = valued,
    weights = lapply(
      model$columns[intersect(valued, names(model$columns))],
      value_weights
    ),
    rules = rules,
    target = target,
    codes = matrix(free_code, num_rows, length(model$variables)),
    restrictions = list(),
    clashes = integer(num_rows)
  )
  # First come weights on columns' bins, and then the variables' codes.
  query <- with_columns_narrowed(model, query)
  query <- code_lone_columns(model, query)
  for (j in which(lengths(lapply(model$variables, `[[`, "columns")) > 1)) {
    query <- restrict_bundle(j, model, query)
  }
  for (rule in of_kind(rules, "computed")) {
    query <- restrict_input(rule, model, query)
  }
  query
}

code_lone_columns <- function(model, query) {
  weights <- query$weights[names(model$columns)]
  members <- lapply(model$variables, `[[`, "columns")
  for (j in which(lengths(members) == 1)) {
    bins <- query$bins[[members[[j]]]]
    code <- free_code
    if (!is.null(weights[[members[[j]]]])) {
      query$restrictions <- c(
        query$restrictions,
        list(as.double(weights[[members[[j]]]]))
      )
      code <- free_code - length(query$restrictions)
    }
    query$codes[, j] <- replace(bins - 1L, which_na(bins), code)
  }
  query
}

# The query for drawing the unknown cells of a table, under all the model's
# rules. `blank` marks, in any column, unknown cells that are NA as a state.
drawing_query <- function(
  model,
  table,
  na,
  conditions = list(),
  valued = NULL,
  blank = list(),
  on_unseen = warn_unseen
) {
  table <- with_implied(model, table, na)
  beyond <- lookups_beyond_range(model, table)
  for (x in beyond) {
    table[[x$rule$dependent]] <- x$nearest
  }
  bins <- encode_implied(model, table, na, on_unseen = on_unseen)
  for (column in Filter(
    function(column) column$has_na,
    model$columns[intersect(names(blank), names(model$columns))]
  )) {
    bins[[column$name]][
      blank[[column$name]] & is.na(bins[[column$name]])
    ] <- column$num_bins
  }
  cells <- cells_of(model, table)
  # A known value has a part that is not NA.
  for (rule in Filter(
    function(rule) {
      !is.null(rule$parts) && !anyNA(cells[[rule$dependent]]) && nrow(table) > 0
    },
    model$rules
  )) {
    valued <- c(valued, names(rule$parts))
  }
  rules <- rules_in_reach(model$rules, model, cells)
  query <- new_query(
    model,
    bins,
    c(lapply(rules, with_typed_slack, model, cells), conditions),
    valued,
    cells = cells
  )
  # An NA that is a state is as much given as any value.
  present <- intersect(names(cells), names(table))
  query$given <- Map(
    function(x, bins) if (is.null(bins)) !is.na(x) else !is.na(bins),
    cells[present],
    bins[present]
  )
  query$allowed_responses <- allowed_responses(model, query)
  query$beyond <- beyond
  query
}

# The query of `given` and `where`, which must be possible.
conditioned_query <- function(model, run, given, conditions, na) {
  query <- drawing_query(
    model,
    given,
    na,
    conditions,
    on_unseen = function(problem) {
      fail_column(
        problem,
        hint = "The model cannot draw rows with them in `given`."
      )
    }
  )
  for (conflict in query$conflicts) {
    report_conflict(conflict, query)
  }
  # A total that is only sometimes the monthly charge may well be another.
  rules <- Filter(
    function(rule) {
      rule$origin != "found" || !isFALSE(rule$state$spec$is_strict)
    },
    listed_rules(model$rules)
  )
  rules <- lapply(rules, with_typed_slack, model, query$cells)
  for (rule in c(conditions, rules)) {
    is_whole <- all_given(query, rule$columns)
    rows <- if (any(is_whole)) which(is_whole & breaks_rule(rule, query$cells))
    if (length(rows) > 0 && rule$type == "where") {
      fail_rule(rule_label(rule), " is false for row ", rows[1], " of `given`.")
    }
    if (length(rows) > 0) {
      caution(
        rule_label(rule),
        " is broken by ",
        rows_listed(rows),
        " of `given`."
      )
    }
  }
  point_out_unlikely(model, run, query$cells, query, "given", caution)
  query
}

# The data say nothing of a given number beyond their range, so a draw need not
# meet a condition that was found about it.
rules_in_reach <- function(rules, model, cells) {
  is_beyond <- function(name) {
    column <- model$columns[[name]]
    x <- if (identical(column$kind, "number")) as_number(column, cells[[name]])
    any(x < column$lattice$min | x > column$lattice$max, na.rm = TRUE)
  }
  Filter(
    function(rule) {
      rule$origin != "found" ||
        rule$type != "bound" ||
        !any(vapply(rule$columns, is_beyond, NA))
    },
    rules
  )
}
