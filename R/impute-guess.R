# The best guess of each gap: its mean or its likeliest level, given its row.

# Past this many gaps in a row, one set of draws serves them all.
max_lone_guesses <- 10

# So many draws make a guess. A row with very many gaps has a call of its own,
# so that its guess depends on no other row. Rows with tied gaps may be half of
# a table, so they are drawn together, and their noise adds a 64th to a guess's
# squared error. A few such rows share the draws of `least_tied_rows`.
draws_for_guess <- c(crowded = 512, tied = 64)
least_tied_rows <- 32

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
  crowded <- which(Reduce(`+`, is_open, 0) > max_lone_guesses)
  tied <- setdiff(which(have_tied_gaps(model, table)), crowded)
  shares <- c(1, max(least_tied_rows %/% max(length(tied), 1), 1))
  counts <- draws_for_guess * shares * round(run$effort)
  size <- max(2^21 %/% (counts[["tied"]] * length(table)), 1)
  draw <- function(rows, count) {
    states_for_guesses(
      model,
      run,
      take_rows(table, rows),
      names(is_open),
      count
    )
  }
  states <- c(
    lapply(crowded, draw, counts[["crowded"]]),
    lapply(split(tied, seq_along(tied) %/% size), draw, counts[["tied"]])
  )
  states <- do.call(rbind, states)
  drawn <- c(crowded, tied)
  owner <- rep(seq_along(drawn), rep(counts, lengths(list(crowded, tied))))
  for (column in model$columns[names(is_open)]) {
    x <- filled[[column$name]]
    rows <- setdiff(which(is_open[[column$name]]), drawn)
    if (length(rows) > 0) {
      part <- take_rows(table, rows)
      guesses <- guess_column(model, for_rows(run, rows), part, column)
      x <- replace_cells(x, rows, guesses)
    }
    at <- which(is_open[[column$name]][drawn])
    if (length(at) > 0) {
      guesses <- guess_from_states(model, states, owner, column)
      x <- replace_cells(x, drawn[at], unclass(guesses)[at])
    }
    filled[[column$name]] <- x
  }
  with_bundles_agreeing(model, filled, is_open)
}

# A mean of 1.4 affairs and a chance of 0.3 of any would give a count of 1 and a
# flag of 0. So the columns that a number fixes follow its guess.
with_bundles_agreeing <- function(model, cells, is_open) {
  for (variable in Filter(function(x) x$ordered, model$variables)) {
    columns <- model$columns[variable$columns]
    names <- names(columns)
    for (k in which(names %in% names(is_open))[-1]) {
      rows <- which(is_open[[names[1]]] & is_open[[names[k]]])
      leading <- encode_column(
        columns[[1]],
        take_cells(cells[[names[1]]], rows),
        "unknown"
      )
      bins <- variable$bins[match(leading, variable$bins[, 1]), k]
      values <- decode_column(columns[[k]], bins, 0.5)
      is_told <- !is.na(values)
      cells[[names[k]]] <- replace_cells(
        cells[[names[k]]],
        rows[is_told],
        unclass(values)[is_told]
      )
    }
  }
  cells
}

# Where NA is a state, only this share of a guess's draws have a value in every
# gap, for the sake of a column that is nearly always NA. The others are free,
# as complete cases may differ from the rest (see draw_gaps()).
complete_draw_share <- 1 / 16

# The grid's states in `count` draws for each row of a table in turn.
states_for_guesses <- function(model, run, table, names, count) {
  if (!has_na_states(model, names)) {
    return(drawn_states(model, run, table, names, count))
  }
  num_complete <- ceiling(complete_draw_share * count)
  counts <- c(num_complete, count - num_complete)
  states <- Map(
    drawn_states,
    list(model),
    list(run),
    list(table),
    list(names, NULL),
    counts
  )
  owner <- unlist(lapply(counts, function(x) {
    rep(seq_len(nrow(table)), each = x)
  }))
  do.call(rbind, states)[order(owner), , drop = FALSE]
}

drawn_states <- function(model, run, table, valued, count) {
  query <- drawing_query(
    model,
    table,
    "unknown",
    valued = valued,
    on_unseen = identity
  )
  query$is_averaged <- query$rejects <- TRUE
  rows <- seq_len(nrow(table))
  draws <- with_seed(model$seed, draw_cells(model, run, query, rows, count, 2))
  # Draws that miss a known cell give way to those of their row that do not.
  costs <- costs_of_draws(draws)
  picks <- lapply(split(seq_along(costs), draws$origin), function(at) {
    rep_len(at[costs[at] == min(costs[at])], count)
  })
  table_states(
    model,
    take_rows(draws$cells[names(model$columns)], unlist(picks))
  )
}

# A guess for each `owner` of some rows of states.
guess_from_states <- function(model, states, owner, column) {
  place <- locate_column(model, column$name)
  size <- length(place$bins)
  cells <- (owner - 1) * size + states[, place$variable] + 1
  counts <- matrix(tabulate(cells, size * max(owner)), size)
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
  variable <- model$variables[[place$variable]]
  if (column$kind == "number" && (variable$ordered || is_crossed(variable))) {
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
    length(variable$columns) == 1 ||
      is_crossed(variable) ||
      variable$ordered && nrow(variable$bins) > 2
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

# Guesses made one at a time can break a rule together. A row that cannot be
# mended is drawn. A column that the `table` lacks gets no guess, and its NA is
# no breach of a rule.
mended_guesses <- function(model, run, table, cells, known, valued) {
  absent <- setdiff(names(table_columns(model)), names(table))
  absent <- Filter(function(name) anyNA(cells[[name]]), absent)
  is_judged <- function(rule) !any(rule$columns %in% absent)
  model$rules <- Filter(
    function(rule) rule$kind != "condition" || is_judged(rule),
    model$rules
  )
  count <- length(cells[[1]])
  query <- drawing_query(model, new_table(known, count), "unknown")
  query$rules <- Filter(is_judged, query$rules)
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

# A fee follows from the guess of its tariff, so that the two agree. If the
# table has no column of tariffs, the mean over all of them is the better guess.
with_absent_sources <- function(model, run, table, cells, known) {
  for (name in intersect(names(formula_graph(model$rules)), names(table))) {
    absent <- setdiff(ancestors_of(model$rules, name), names(table))
    absent <- intersect(absent, names(table_columns(model)))
    is_loose <- Reduce(`|`, lapply(known[absent], is.na), FALSE)
    rows <- which(is_loose & is.na(known[[name]]) & !is.na(cells[[name]]))
    if (length(rows) > 0) {
      guesses <- predict_rows(
        model,
        for_rows(run, rows),
        take_rows(known, rows),
        column_named(model, name),
        "guess",
        NULL,
        "unknown",
        FALSE
      )
      cells[[name]] <- replace_cells(cells[[name]], rows, guesses)
    }
  }
  cells
}
