# Values for a table's gaps: one best guess, or `m` draws.
#
# Whether a rule skips a cell can depend on other gaps. So gates are filled
# first, and each follower then gets a value only where its gate is open.

# For each table, a list of each column's values for its `gaps`.
values_for_gaps <- function(model, run, table, gaps, m, is_balanced = FALSE) {
  model$rules <- Filter(function(rule) !rule$is_gap, model$rules)
  table <- with_constants_shared(model$rules, table)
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
      without_absent_conditions(model, table, cells),
      for_rows(run, origin),
      cells,
      known,
      names(gaps)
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

# The columns `valued` get a value, unless the rules allow them none.
draw_gaps <- function(model, run, table, valued, blank) {
  query <- drawing_query(model, table, "unknown", list(), valued, blank)
  query$is_imputing <- TRUE
  draw_rows(model, run, query, 1, on_failure = function(rule, rows, count) {
    caution(
      rule_label(rule),
      " cannot be met in ",
      rows_listed(unique(for_rows(run, rows)$row_numbers)),
      ", given the known cells."
    )
  })
}

# Past this many gaps in a row, one set of draws serves them all.
max_lone_guesses <- 10

# The noise of so many draws adds a 64th to a guess's squared error.
draws_for_guess <- 64

# Whether a rule ties some of each row's gaps together, as when a total is known
# and its parts are not, or both ends of a stay are missing.
have_tied_gaps <- function(model, table) {
  ties <- lapply(of_type(model$rules, "bound"), function(rule) {
    Reduce(`+`, lapply(table[rule$columns], is.na)) > 1
  })
  Reduce(`|`, ties, loose_rows(model, table))
}

# Each cell is predicted by itself, unless its row has tied gaps or very many.
# A computed one follows from the others' guesses.
guess_cells <- function(model, run, table, is_open) {
  filled <- table
  is_open <- is_open[intersect(names(is_open), names(model$columns))]
  is_crowded <- Reduce(`+`, is_open, 0) > max_lone_guesses |
    have_tied_gaps(model, table)
  crowded <- which(is_crowded)
  count <- draws_for_guess * round(run$effort)
  size <- max(2^21 %/% (count * length(table)), 1)
  states <- lapply(split(crowded, seq_along(crowded) %/% size), function(rows) {
    query <- drawing_query(
      model,
      take_rows(table, rows),
      "unknown",
      valued = names(is_open),
      on_unseen = identity
    )
    query$is_averaged <- TRUE
    cells <- draw_cells(model, run, query, seq_along(rows), count, 2)$cells
    table_states(
      model,
      new_table(cells[names(model$columns)], length(cells[[1]]))
    )
  })
  states <- do.call(rbind, states)
  for (column in model$columns[names(is_open)]) {
    x <- filled[[column$name]]
    rows <- which(is_open[[column$name]] & !is_crowded)
    if (length(rows) > 0) {
      x <- replace_cells(
        x,
        rows,
        guess_column(model, for_rows(run, rows), take_rows(table, rows), column)
      )
    }
    at <- which(is_open[[column$name]][crowded])
    if (length(at) > 0) {
      x <- replace_cells(
        x,
        crowded[at],
        guess_from_states(model, states, count, column)[at]
      )
    }
    filled[[column$name]] <- x
  }
  filled
}

# `states` has `count` draws of each row in turn.
guess_from_states <- function(model, states, count, column) {
  place <- locate_column(model, column$name)
  size <- length(place$bins)
  row <- (seq_len(nrow(states)) - 1) %/% count
  counts <- matrix(
    tabulate(row * size + states[, place$variable] + 1, size * (max(row) + 1)),
    size
  )
  counts <- counts *
    (place$bins <= column$num_values) +
    1e-9 * (place$bins <= column$num_values)
  if (
    column$kind == "number" && !column$name %in% names(table_columns(model))
  ) {
    return(from_number(
      column,
      c(bin_quantiles(unname(rowsum(counts, place$bins)), column, 0.5))
    ))
  }
  if (column$kind == "number" && model$variables[[place$variable]]$ordered) {
    return(as_guess(
      column,
      colSums(counts * c(bin_means(column), 0)[place$bins]) / colSums(counts)
    ))
  }
  decode_column(column, place$bins[bin_mode(counts)], 0.5)
}

guess_column <- function(model, run, table, column) {
  place <- locate_column(model, column$name)
  variable <- model$variables[[place$variable]]
  if (
    length(variable$columns) == 1 || variable$ordered && nrow(variable$bins) > 2
  ) {
    is_visible <- column$name %in% names(table_columns(model))
    if (is_visible) {
      return(predict_rows(
        model,
        run,
        table,
        column,
        "guess",
        NULL,
        "unknown",
        FALSE
      ))
    }
    # A mean of states of different kinds would mean nothing.
    bins <- encode_table(model, table, "unknown")
    predict_state <- function(...) {
      predict_column(model, run, bins, column, ..., cells = table)
    }
    return(
      if (column$kind == "number") {
        from_number(column, c(predict_state("quantile", 0.5)))
      } else {
        predict_state("guess")
      }
    )
  }
  # Bundled categories share their likeliest state, so that they agree.
  valued <- names(model$columns)[variable$columns]
  query <- new_query(
    model,
    encode_table(model, table, "unknown"),
    valued = valued,
    target = place$variable
  )
  query <- with_known_cells(query, model, table)
  state <- c(whole_conditionals(
    model,
    run,
    query,
    place$variable,
    list(bin_mode)
  ))
  decode_column(column, pmin(place$bins[state], column$num_values), 0.5)
}

# A column that the table lacks gets no guess, and its NA is no breach of a
# rule.
without_absent_conditions <- function(model, table, cells) {
  absent <- setdiff(names(table_columns(model)), names(table))
  absent <- Filter(function(name) anyNA(cells[[name]]), absent)
  model$rules <- Filter(
    function(rule) rule$kind != "condition" || !any(rule$columns %in% absent),
    model$rules
  )
  model
}

# Guesses made one at a time can break a rule together. A row that cannot be
# mended is drawn.
mended_guesses <- function(model, run, cells, known, valued) {
  count <- length(cells[[1]])
  query <- drawing_query(model, new_table(known, count), "unknown")
  query$valued <- valued
  query$is_imputing <- TRUE
  draws <- new_draws(cells, query, seq_len(count))
  draws$given <- lapply(known, Negate(is.na))
  draws$is_guess <- TRUE
  draws <- mend_conditions(model, run, mend_formulas(model, run, draws))
  rows <- which(Reduce(`|`, breaches_of(draws), FALSE))
  drawn <- fill_layers(
    model,
    for_rows(run, rows),
    unclass(take_rows(known, rows)),
    valued,
    FALSE
  )
  Map(replace_cells, draws$cells, list(rows), drawn[names(draws$cells)])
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

# The best guess of a formula's one unknown source is the value that meets it,
# if it nearly always holds.
assuming_formulas <- function(model, cells) {
  for (rule in Filter(
    function(rule) isTRUE(rule$state$exact_share >= 0.9),
    model$rules
  )) {
    name <- rule$state$name
    rows <- which(is.na(cells[[name]]) & !is.na(cells[[rule$dependent]]))
    tried <- unclass(take_rows(cells, rows))
    tried[[name]][] <- rule$state$spec$offsets[1]
    tried <- complete_cells(model, tried)
    is_solved <- count_unknown(rule, tried) == 0
    cells <- Map(
      replace_cells,
      cells,
      list(rows[is_solved]),
      take_rows(tried, which(is_solved))
    )
  }
  cells
}
