# What conditions and known computed cells allow of a query's columns.

# A condition on one column, such as a calendar, shapes the values within its
# bins. Their chances stay as they are, unless a bin has no value that meets it.
narrow_condition <- function(rule, model, query) {
  column <- if (length(rule$columns) == 1) model$columns[[rule$columns]]
  if (is.null(column) || is_inner(rule)) {
    return(query)
  }
  test <- call("!", call("%in%", as_test(rule$expr), FALSE))
  term <- list(
    expr = test,
    label = rule_label(rule),
    env = rule_functions(),
    columns = column$name
  )
  narrowed <- narrow_column(
    query$narrowed[[column$name]] %||% column,
    list(term)
  )
  query$narrowed[[column$name]] <- narrowed$column
  if (any(narrowed$weights == 0)) {
    query$weights[[column$name]] <- (query$weights[[column$name]] %||% 1) *
      (narrowed$weights > 0)
  }
  query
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
    range <- solution_range(rule, model, cells, input)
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
