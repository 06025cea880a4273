# Values for a table's gaps: one best guess, or `m` draws.
#
# Whether a rule skips a cell can depend on other gaps. So gates are filled
# first, and each follower then gets a value only where its gate is open.

# For each table, a list of each column's values for its `gaps`.
values_for_gaps <- function(model, run, table, gaps, m, is_balanced = FALSE) {
  model$rules <- Filter(function(rule) !rule$is_gap, model$rules)
  table <- with_constants_shared(model$rules, table)
  table <- without_outranked_cells(model, table)
  rows <- as.integer(sort(unique(unlist(gaps))))
  is_balanced <- is_balanced &&
    length(rows) > 1 &&
    length(rows) <= max_balanced_cells / length(table)
  origin <- rep(rows, each = if (is_balanced) num_balanced_draws else m %||% 1)
  known <- cells_of(model, with_implied(model, take_rows(table, origin)))
  if (is.null(m)) {
    known <- assuming_formulas(model, known)
  }
  cells <- fill_layers(
    model,
    for_rows(run, origin),
    known,
    names(gaps),
    is.null(m)
  )
  if (is.null(m) && length(model$rules) > 0) {
    cells <- mended_guesses(
      model,
      for_rows(run, origin),
      table,
      cells,
      known,
      names(gaps)
    )
  }
  if (is.null(m)) {
    cells <- with_absent_sources(
      model,
      for_rows(run, origin),
      table,
      cells,
      known
    )
  }
  cells <- with_trends(model, cells, known, is.null(m))
  if (is_balanced) {
    cells <- cells[names(gaps)]
    cells <- take_rows(cells, balanced_picks(cells, num_balanced_draws))
  }
  lapply(seq_len(m %||% 1), function(i) {
    values <- Map(
      function(x, at) x[(match(at, rows) - 1) * (m %||% 1) + i],
      cells[names(gaps)],
      gaps
    )
    one_for_each_key(model$rules, table, gaps, values)
  })
}

# A total that was typed as 1929 would make a missing part 1438, though it is
# declared to be at most 800. A found formula then gives way: its column counts
# as unknown in that row. A breach that is still implied gets a warning.
without_outranked_cells <- function(model, table) {
  formulas <- of_kind(model$rules, "computed")
  declared <- Filter(
    function(rule) rule$origin == "declared" && !is_inner(rule),
    of_kind(model$rules, "condition")
  )
  if (length(formulas) == 0 || length(declared) == 0) {
    return(table)
  }
  found <- Filter(function(formula) formula$origin == "found", formulas)
  given <- cells_of(model, table)
  cells <- cells_of(model, with_implied(model, table))
  implied_breaches <- function(rule, cells) {
    has_gap <- function(x) Reduce(`|`, lapply(x[rule$columns], is.na))
    which(has_gap(given) & !has_gap(cells) & breaks_rule(rule, cells))
  }
  for (rule in declared) {
    rows <- implied_breaches(rule, cells)
    if (length(rows) == 0) {
      next
    }
    loose <- setdiff(followers_of(rule$columns, found), rule$columns)
    for (name in intersect(loose, names(table))) {
      table[[name]] <- replace_cells(table[[name]], rows, NA)
    }
    cells <- cells_of(model, with_implied(model, table))
    rows <- implied_breaches(rule, cells)
    if (length(rows) > 0) warn_unmet_by_gaps(rule, rows)
  }
  table
}

fill_layers <- function(model, run, cells, names, is_guess) {
  watched <- setdiff(names(cells), names)
  done <- character()
  for (layer in gap_layers(model, names)) {
    cells <- fill_layer(model, run, cells, layer, watched, done, is_guess)
    done <- c(done, layer)
  }
  cells
}

gap_layers <- function(model, names) {
  gates <- lapply(stats::setNames(nm = names), function(name) {
    used <- c(name, sources_of(model$rules, name))
    setdiff(
      unlist(lapply(
        do.call(c, lapply(used, skip_rules_of, rules = model$rules)),
        `[[`,
        "columns"
      )),
      used
    )
  })
  lapply(graph_layers(gates, function(names) TRUE), function(at) names[at])
}

# Rules may also skip cells of the `watched` columns, which are in no layer. An
# NA that is left in the layers that are `done` is final.
fill_layer <- function(model, run, cells, layer, watched, done, is_guess) {
  names <- union(layer, sources_of(model$rules, layer))
  skipped <- lapply(
    stats::setNames(nm = union(names, watched)),
    is_left_blank,
    rules = model$rules,
    cells = cells
  )
  for (rule in Filter(function(rule) !is.null(rule$parts), model$rules)) {
    skipped[names(rule$parts)] <- list(is_left_blank(
      model$rules,
      cells,
      rule$dependent
    ))
  }
  skipped[done] <- lapply(cells[done], is.na)
  is_open <- lapply(stats::setNames(nm = names), function(name) {
    is.na(cells[[name]]) & !skipped[[name]]
  })
  rows <- which(Reduce(`|`, is_open))
  table <- take_rows(cells, rows)
  blank <- lapply(skipped, `[`, rows)
  filled <- if (is_guess) {
    guess_cells(model, for_rows(run, rows), table, lapply(is_open, `[`, rows))
  } else {
    draw_gaps(model, for_rows(run, rows), table, names, blank)
  }
  for (name in intersect(names, names(filled))) {
    open <- is_open[[name]][rows]
    cells[[name]] <- replace_cells(
      cells[[name]],
      rows[open],
      unclass(filled[[name]])[open]
    )
  }
  complete_cells(model, cells)
}

# The columns `names` get a value, unless the rules allow them none.
#
# Where NA is a state, asking for all values at once would answer for complete
# cases only: if those who give no age seldom vote, too many would vote. So a
# first draw may leave NA, and a second one fills what it left. A row in which
# those two come to a dead end is drawn at once after all.
draw_gaps <- function(model, run, table, names, blank) {
  filled <- table
  is_stuck <- logical(length(table[[1]]))
  shown <- intersect(names, names(table_columns(model)))
  is_open <- function() {
    gaps <- Map(
      function(x, is_blank) is.na(x) & !is_blank,
      filled[shown],
      blank[shown]
    )
    Reduce(`|`, gaps, FALSE)
  }
  draw <- function(cells, rows, valued, on_failure) {
    blank <- lapply(blank, `[`, rows)
    cells <- take_rows(cells, rows)
    query <- drawing_query(model, cells, "unknown", list(), valued, blank)
    query$is_imputing <- TRUE
    report <- function(rule, at, count) on_failure(rule, rows[at])
    drawn <- draw_rows(
      model,
      for_rows(run, rows),
      query,
      1,
      on_failure = report
    )
    filled[shown] <<- Map(
      replace_cells,
      filled[shown],
      list(rows),
      drawn[shown]
    )
  }
  rows <- seq_along(is_stuck)
  if (has_na_states(model, shown)) {
    note <- function(rule, rows) is_stuck[rows] <<- TRUE
    draw(table, rows, NULL, note)
    draw(filled, which(is_open() & !is_stuck), names, note)
    rows <- which(is_open() | is_stuck)
  }
  draw(table, rows, names, function(rule, rows) {
    warn_unmet_by_gaps(rule, unique(for_rows(run, rows)$row_numbers))
  })
  filled[shown]
}

has_na_states <- function(model, names) {
  columns <- table_columns(model)[intersect(names, names(table_columns(model)))]
  !identical(model$settings$na, "unknown") &&
    any(vapply(columns, `[[`, NA, "has_na"))
}

warn_unmet_by_gaps <- function(rule, rows) {
  caution(
    rule_label(rule),
    " could not be met in ",
    rows_listed(rows),
    ".",
    hint = "The known cells may leave no way to meet it, or no likely one."
  )
}

# The NA of each column that the model has values for.
gaps_of <- function(model, table) {
  fillable <- Filter(
    function(column) column$num_values > 0,
    table_columns(model)
  )
  Filter(
    length,
    lapply(unclass(table)[intersect(names(fillable), names(table))], which_na)
  )
}

fill_gaps <- function(newdata, table, gaps, values) {
  for (name in names(gaps)) {
    j <- match(name, names(table))
    filled <- fill_column(table[[j]], gaps[[name]], values[[name]])
    if (is.matrix(newdata)) {
      newdata[, j] <- if (is.factor(filled)) as.character(filled) else filled
    } else {
      newdata[[j]] <- filled
    }
  }
  if (inherits(newdata, "data.table")) {
    newdata <- data.table::copy(newdata)
    # Its key and indices describe the order of the rows before they were
    # filled.
    data.table::setindex(newdata, NULL)
    if (any(data.table::key(newdata) %in% names(gaps))) {
      data.table::setkey(newdata, NULL)
    }
  }
  newdata
}
