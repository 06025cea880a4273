# What conditions and known computed cells allow of a query's columns.

# Each column that has conditions of its own gets `weights` on its bins, and a
# `narrowed` version of itself to draw from. A `where` weighs each bin by the
# share of it that is left. A rule, such as "weekdays only", was true of the
# training rows, so a bin keeps its chance unless it has no such value at all.
with_columns_narrowed <- function(model, query) {
  conditions <- Filter(Negate(is_inner), of_kind(query$rules, "condition"))
  for (is_where in c(FALSE, TRUE)[length(conditions) > 0]) {
    rules <- Filter(function(x) (x$type == "where") == is_where, conditions)
    for (name in unique(stats::na.omit(lone_sources(model, rules)))) {
      own <- rules[lone_sources(model, rules) %in% name]
      column <- query$narrowed[[name]] %||% model$columns[[name]]
      narrowed <- if (is_where) {
        narrow_column(model, column, own)
      } else {
        key <- c("narrowed", name, length(own))
        remembered(model, key, narrow_column(model, column, own))
      }
      query$narrowed[[name]] <- narrowed$column
      weights <- if (is_where) narrowed$weights else narrowed$weights > 0
      if (is_where || !all(weights)) {
        query$weights[[name]] <- (query$weights[[name]] %||% 1) * weights
      }
    }
  }
  query
}

# For each rule, the one column of the grid that decides it, or NA. If a decade
# is computed from a year, that of `decade == 1990` is the year.
lone_sources <- function(model, rules) {
  graph <- formula_graph(model$rules)
  vapply(
    rules,
    function(rule) {
      names <- sources_of(model$rules, rule$columns, graph)
      if (length(names) == 1) names else NA_character_
    },
    ""
  )
}

# The cells_at() of allowed() for such a column: its own values, and those that
# are computed from them alone.
cells_following <- function(model, column) {
  function(points, rows) {
    cells <- stats::setNames(list(values_at(column, points)), column$name)
    for (rule in of_kind(model$rules, "computed")) {
      if (all(rule$inputs %in% names(cells))) {
        cells[[rule$dependent]] <- computed_cells(rule, model, cells)
      }
    }
    cells
  }
}

# Returns the `weights`, each the share of a bin that meets the rules, and a
# `column` that draws only from those shares.
narrow_column <- function(model, column, rules) {
  kept <- allowed(
    rules,
    column,
    forecast_of_pieces(column),
    cells_following(model, column),
    is_thorough = TRUE
  )
  bins <- piece_segments(column)$bin[kept$row]
  if (length(bins) == 0) {
    declared <- Filter(function(rule) rule$origin == "declared", rules)
    if (length(declared) > 0) {
      fail_to_narrow(column, declared)
    }
    return(list(weights = rep(1, column$num_bins), column = column))
  }
  weights <- sum_by(kept$weight, bins, column$num_bins)
  if (column$kind == "number") {
    kept$weight <- kept$weight / weights[bins]
    column$pieces <- as_pieces(column, kept)
  }
  list(weights = pmin(weights, 1), column = column)
}

fail_to_narrow <- function(column, rules) {
  labels <- vapply(rules, rule_label, "")
  fail_rule(
    paste(c(labels[1], sub("The", "with the", labels[-1])), collapse = ", "),
    if (length(labels) > 1) ",",
    " cannot be met.",
    hint = if (column$kind == "number") {
      paste0(
        "The model draws ",
        if (!column$has_na) "no NA there, and ",
        "no value outside the training range or in a gap within it.",
        if (rules[[1]]$type == "where") " `given` can fix any number."
      )
    } else {
      paste0("Its levels are ", quoted(column$labels[column$used], 10), ".")
    }
  )
}

# Keeps the one unknown input of a known computed cell to the bins that could
# give it.
restrict_input <- function(rule, model, query) {
  cells <- query$cells
  if (is.null(cells) || rule$in_grid) {
    return(query)
  }
  if (is_lookup(rule, model)) {
    return(restrict_by_lookups(lookups_led_by(rule, model), model, query))
  }
  for (input in intersect(rule$sources, names(model$columns))) {
    rows <- which(
      is.na(cells[[input]]) &
        !is.na(cells[[rule$dependent]]) &
        count_unknown(rule, cells) == 1 &
        needs_source(rule, cells, input)
    )
    if (length(rows) == 0) {
      next
    }
    known <- take_rows(cells[c(rule$dependent, rule$inputs)], rows)
    pattern <- group_rows(known)
    weights <- input_weights(
      rule,
      model,
      take_rows(known, which(!duplicated(pattern))),
      input
    )
    for (k in seq_along(weights)) {
      query <- restricted_to(
        model,
        query,
        rows[pattern == k],
        input,
        weights[[k]]
      )
    }
  }
  query
}

input_weights <- function(rule, model, cells, input) {
  column <- model$columns[[input]]
  if (is_solvable(rule, model, input)) {
    range <- formula_range(rule, model, cells, input)
    up_to <- function(position) shares_up_to_position(column, position)
    Map(
      function(low, high) {
        c(
          pmax(up_to(high) - up_to(low - (column$lattice$step > 0)), 0),
          if (column$has_na) 0
        )
      },
      range$low,
      range$high
    )
  }
}

restrict_by_lookups <- function(lookups, model, query) {
  sets <- if (length(lookups) > 0) lookup_options(lookups, model, query$cells)
  table <- if (length(sets) > 0) lookup_table(lookups, model)
  for (set in sets) {
    shares <- option_shares(table, set$options)$most
    for (name in names(table$bins)) {
      bins <- table$bins[[name]][set$options]
      weights <- numeric(model$columns[[name]]$num_bins)
      weights[bins[!is.na(bins)]] <- shares[!is.na(bins)]
      query <- restricted_to(model, query, set$rows, name, weights)
      shares[] <- 1
    }
  }
  query
}
