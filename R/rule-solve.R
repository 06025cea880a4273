# From a computed column's value back to one of its inputs.

# A grouping or a lookup is solved from a table of its one input's values. Any
# other formula is taken to be monotone in each input, and its solutions are
# checked.
is_tabled <- function(rule, model) {
  column <- column_named(model, rule$dependent)
  length(rule$inputs) == 1 &&
    rule$inputs %in% names(model$columns) &&
    (column$kind == "category" ||
      model$columns[[rule$inputs]]$kind == "category" ||
      any(
        c("findInterval", "match", "format", "%%") %in% all.names(rule$formula)
      ))
}

is_solvable <- function(rule, model, input) {
  !is_tabled(rule, model) &&
    column_named(model, rule$dependent)$kind == "number" &&
    column_named(model, input)$kind == "number"
}

# For each row, the `low` and `high` positions of an input between which the
# formula gives the row's value. On a lattice these are whole, and `low` may
# pass `high`.
solution_range <- function(rule, model, cells, input) {
  column <- column_named(model, input)
  lattice <- column$lattice
  wanted <- as.double(unclass(cells[[rule$dependent]]))
  on_lattice <- lattice$step > 0
  column$prototype$type <- "double"
  value_at <- function(positions) {
    cells[[input]] <- from_number(column, from_position(lattice, positions))
    in_units_of(
      cells[[rule$dependent]],
      evaluate_rule(rule, rule$formula, cells)
    )
  }
  ends <- lapply(
    round_if(to_position(lattice, c(lattice$min, lattice$max)), on_lattice),
    rep,
    length(wanted)
  )
  sign <- ifelse(value_at(ends[[2]]) >= value_at(ends[[1]]), 1, -1)
  slack <- max(0.5 * 10^-(rule$digits %||% Inf), rule$slack / (1 + 1e-6)) +
    2e-13 * abs(wanted)
  # The last position at which `is_before` holds, and the one after.
  bisect <- function(is_before) {
    low <- ends[[1]] - on_lattice
    high <- ends[[2]] + on_lattice
    for (step in seq_len(
      if (on_lattice) ceiling(log2(high[1] - low[1])) else 60
    )) {
      middle <- round_if(low / 2 + high / 2, on_lattice)
      before <- is_before(sign * (value_at(middle) - wanted)) %in% TRUE
      is_open <- middle > low & middle < high
      low <- ifelse(is_open & before, middle, low)
      high <- ifelse(is_open & !before, middle, high)
    }
    list(low, high)
  }
  list(
    low = bisect(function(excess) excess < -slack)[[2]],
    high = bisect(function(excess) excess <= slack)[[1]]
  )
}

round_if <- function(x, whole) if (whole) round(x) else x

# The input's value where just one fits, and otherwise NA.
only_solution <- function(rule, model, cells, input) {
  column <- column_named(model, input)
  range <- solution_range(rule, model, cells, input)
  tolerance <- if (column$lattice$step > 0) {
    0
  } else {
    1e-9 * (column$lattice$max - column$lattice$min)
  }
  numbers <- from_position(column$lattice, range$low / 2 + range$high / 2)
  cells[[input]] <- from_number(
    column,
    replace(numbers, abs(range$high - range$low) > tolerance, NA)
  )
  replace_cells(
    cells[[input]],
    which(breaks_formula(rule, list(cells = cells))),
    NA
  )
}

# Some values of each bin of a tabled rule's input, and the computed value of
# each.
solution_table <- function(rule, model) {
  column <- model$columns[[rule$inputs]]
  per_bin <- if (column$kind == "number") 64 else 1
  bins <- rep(seq_len(column$num_values), each = per_bin)
  cells <- stats::setNames(
    list(decode_column(column, bins, (seq_len(per_bin) - 0.5) / per_bin)),
    column$name
  )
  list(
    bins = bins,
    inputs = cells[[1]],
    values = unclass(computed_cells(rule, model, cells))
  )
}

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

count_values <- function(column) {
  if (column$kind == "category") {
    0
  } else if (column$lattice$step == 0) {
    Inf
  } else {
    diff(range(column$edges))
  }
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
    column,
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
