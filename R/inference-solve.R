# From a computed column's value back to one of its inputs.

# Keeps the one unknown input of a known computed cell to the bins that could
# give it.
restrict_input <- function(rule, model, query) {
  cells <- query$cells
  for (input in if (!is.null(cells) && !rule$in_grid) {
    intersect(rule$inputs, names(model$columns))
  }) {
    rows <- which(
      is.na(cells[[input]]) &
        !is.na(cells[[rule$dependent]]) &
        count_unknown(rule, cells) == 1
    )
    if (length(rows) == 0) {
      next
    }
    known <- take_rows(cells[c(rule$dependent, rule$inputs)], rows)
    pattern <- number_patterns(lapply(known, function(x) {
      match(unclass(x), unclass(x))
    }))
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
  if (is_tabled(rule, model)) {
    table <- solution_table(rule, model)
    return(lapply(unclass(cells[[rule$dependent]]), function(value) {
      tabulate(table$bins[table$values %in% value], column$num_bins) /
        sum(table$bins == 1)
    }))
  }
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

# Sets an unknown input so that a given computed cell is met. Where it had not
# been kept to its solutions, the draw's weight becomes their probability.
solve_given <- function(rule, model, run, draws) {
  is_open <- is_given(draws, rule$dependent) & !all_given(draws, rule$inputs)
  if (!any(is_open)) {
    return(draws)
  }
  num_free <- Reduce(
    `+`,
    lapply(rule$inputs, function(name) !is_given(draws, name))
  )
  free <- model$columns[intersect(rule$inputs, names(model$columns))]
  for (column in free[order(-vapply(free, count_values, 1))]) {
    rows <- which(is_open & !is_given(draws, column$name))
    if (length(rows) > 0 && is_tabled(rule, model)) {
      draws <- solve_from_table(rule, model, draws, rows)
    } else if (length(rows) > 0 && is_solvable(rule, model, column$name)) {
      draws <- solve_by_range(
        rule,
        model,
        run,
        draws,
        rows,
        column,
        num_free[rows] > 1
      )
    }
    is_open[rows] <- FALSE
  }
  recomputed(model, draws, rule$inputs)
}

# A value that fits, from the bin that was drawn if it has any.
solve_from_table <- function(rule, model, draws, rows) {
  column <- model$columns[[rule$inputs]]
  rows <- rows[breaks_formula(rule, draws_at(draws, rows))]
  table <- solution_table(rule, model)
  bins <- encode_column(column, draws$cells[[column$name]], "unknown")[rows]
  wanted <- unclass(draws$cells[[rule$dependent]])[rows]
  for (alike in split(
    seq_along(rows),
    number_patterns(list(bins, match(wanted, wanted)))
  )) {
    options <- which(
      table$values %in% wanted[alike[1]] & table$bins %in% bins[alike[1]]
    )
    if (length(options) > 0) {
      picks <- options[sample.int(
        length(options),
        length(alike),
        replace = TRUE
      )]
      draws$cells[[column$name]] <- replace_cells(
        draws$cells[[column$name]],
        rows[alike],
        unclass(table$inputs)[picks]
      )
    }
  }
  draws
}

solve_by_range <- function(
  rule,
  model,
  run,
  draws,
  rows,
  column,
  needs_weight
) {
  part <- draws_at(draws, rows)
  is_moved <- needs_weight | breaks_formula(rule, part)
  range <- solution_range(rule, model, part$cells, column$name)
  on_lattice <- column$lattice$step > 0
  size <- pmax(range$high - range$low + on_lattice, 0)
  offsets <- stats::runif(length(rows)) * size
  numbers <- piece_values(
    column$lattice,
    range$low + if (on_lattice) floor(offsets) else offsets,
    NA
  )
  values <- from_number(column, numbers)
  draws$cells[[column$name]] <- replace_cells(
    draws$cells[[column$name]],
    rows[is_moved],
    unclass(values)[is_moved]
  )
  if (any(needs_weight)) {
    weighed <- rows[needs_weight]
    bins <- encode_table(
      model,
      take_rows(draws$cells[names(model$columns)], weighed),
      "state",
      on_unseen = identity
    )
    logs <- log_chances_of_own(model, run, bins, column, TRUE)[, 1] +
      log_density_within(column, numbers[needs_weight])
    draws$log_weights[weighed] <- draws$log_weights[weighed] +
      logs +
      log(size[needs_weight])
  }
  draws
}

mend_computed <- function(rule, model, run, draws) {
  name <- rule$dependent
  values <- computed_cells(rule, model, draws$cells)
  is_set <- !is_given(draws, name)
  if (rule$in_grid) {
    is_set <- is_set & !is.na(values) & !is.na(draws$cells[[name]])
  }
  if (!name %in% draws$query$valued) {
    values <- replace_cells(
      values,
      which(stats::runif(length(values)) < rule$na_rate),
      NA
    )
  }
  draws$cells[[name]] <- fill_in(draws$cells[[name]], values, is_set)
  solve_given(rule, model, run, draws)
}

# Brings computed cells up to date with their inputs. A gap stays one.
recomputed <- function(model, draws, changed) {
  for (rule in of_kind(model$rules, "computed")) {
    if (any(rule$inputs %in% changed)) {
      values <- computed_cells(rule, model, draws$cells)
      x <- draws$cells[[rule$dependent]]
      is_gap <- if (rule$in_grid) {
        is.na(x) | is.na(values)
      } else {
        is.na(x) & rule$na_rate > 0
      }
      draws$cells[[rule$dependent]] <- fill_in(
        x,
        values,
        !is_given(draws, rule$dependent) & !is_gap
      )
      changed <- c(changed, rule$dependent)
    }
  }
  draws
}
