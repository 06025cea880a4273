# The gaps that a formula tells, in a table with an `id`.
#
# Under `change == level - lag(level)`, next year's row tells this year's level.
# No particle would hit that by chance, so it is filled in beforehand.

# The sorted rows of the `filled` columns, and what their units give them.
frame_of_units <- function(model, read, filled) {
  walk <- model$walk
  unit <- read$unit[read$sorted]
  cells <- unclass(take_rows(filled, read$sorted))
  cells[model$flat$time] <- read$known[model$flat$time]
  cells <- c(cells, take_rows(read$counted, unit))
  given <- lapply(model$sources, function(source) cells[[source$column]])
  cells <- c(
    cells[intersect(walk_names(walk), names(cells))],
    Filter(length, given)
  )
  known_frame(cells, unit, walk$codes, walk$columns)
}

# The walk's formulas that never failed, each as a `rule` with no state. A
# running total is `hours + lag(total)`, and plain `hours` in a row that
# `is_first`.
sure_formulas <- function(walk) {
  needs_lag <- function(branch) {
    any(vapply(walk$codes[branch$sources], is_lag, NA))
  }
  of_rule <- function(rule) {
    plain <- function(branch, is_first = FALSE) {
      made <- new_computed(rule$dependent, branch$formula, branch$sources)
      made[c("digits", "slack")] <- rule[c("digits", "slack")]
      list(rule = made, is_first = is_first, codes = rule$state$spec$codes)
    }
    if (is.null(rule$parts)) {
      return(list(plain(rule)))
    }
    state <- rule$state
    if (isTRUE(state$exact_share == 1)) {
      starts_afresh <- length(state$branches) == 2 &&
        !state$has_own &&
        all(state$spec$low == state$spec$high) &&
        needs_lag(state$branches[[1]])
      c(
        list(plain(state$branches[[1]])),
        if (starts_afresh) list(plain(state$branches[[2]], TRUE))
      )
    } else if (
      isTRUE(state$spec$is_strict) &&
        all(vapply(state$branches[-1], needs_lag, NA))
    ) {
      # A rate in two decimals gives the population only nearly. It still tells
      # the count far better than draws, of which none may come so near. Other
      # formulas that need the row before are no rivals in a first row.
      near <- plain(state$branches[[1]], length(state$branches) > 1)
      near$rule$slack <- max(abs(c(state$spec$low[1], state$spec$high[1])))
      list(near)
    }
  }
  do.call(c, lapply(of_kind(walk$rules, "computed"), of_rule))
}

# The table that was read, with all such gaps filled. One may tell the next.
with_gaps_solved <- function(model, read) {
  table <- read$table
  repeat {
    before <- table
    for (sure in sure_formulas(model$walk)) {
      for (source in sure$rule$sources) {
        told <- solved_source(sure, source, model, read, table)
        if (length(told$rows) > 0) {
          name <- told$name
          table[[name]] <- fill_column(table[[name]], told$rows, told$values)
        }
      }
    }
    if (identical(table, before)) {
      return(table)
    }
  }
}

# The mean of some logs is not the log of their mean. So a guess at `log_pay`
# gives way to the log of the guess at `pay`, as it does in a plain table.
with_guesses_computed <- function(model, read, filled) {
  for (sure in sure_formulas(model$walk)) {
    rule <- sure$rule
    name <- rule$dependent
    if (!name %in% names(filled) || !anyNA(read$table[[name]])) {
      next
    }
    needs <- columns_behind(model$walk$codes, rule$columns, TRUE)
    frame <- frame_of_units(model, read, filled)
    if (all(needs %in% c(names(frame$cells), names(model$walk$codes)))) {
      frame <- with_context(frame, rule$columns)
      values <- computed_cells(rule, frame, frame$cells)
      rows <- which(
        is.na(read$table[[name]])[read$sorted] &
          (frame$position == 1 | !sure$is_first) &
          !frame$cells[[name]] %in% c(NA, sure$codes) &
          !is.na(values) &
          breaks_formula(rule, frame)
      )
      filled[[name]] <- replace_cells(
        filled[[name]],
        read$sorted[rows],
        take_cells(values, rows)
      )
    }
  }
  filled
}

# A prediction of `hours` is what the row's own pay and wage make it.
with_forecast_solved <- function(forecast, model, read, name) {
  for (sure in sure_formulas(model$walk)) {
    told <- if (name %in% sure$rule$sources) {
      solved_source(sure, name, model, read, read$table, is_asked = TRUE)
    }
    if (length(told$rows) > 0) {
      forecast <- join_forecasts(list(
        forecast_at(forecast, !forecast$row %in% told$rows),
        new_forecast(told$rows, rep(1, length(told$rows)), told$low, told$high)
      ))
    }
  }
  forecast
}

# A `source` is a column of the row itself, or its `lag()`. Returns that
# column's `name`, and for some `rows` of the table, `values` between `low` and
# `high`. These are its gaps, or any rows if it `is_asked`.
solved_source <- function(sure, source, model, read, table, is_asked = FALSE) {
  walk <- model$walk
  rule <- sure$rule
  code <- walk$codes[[source]] %||% as.symbol(source)
  back <- as.integer(is_lag(code))
  name <- all.vars(code)[1]
  needs <- columns_behind(walk$codes, rule$columns, TRUE)
  needs <- setdiff(needs, names(walk$codes))
  is_open <- length(code) == 1 + back &&
    name %in% walk_names(walk) &&
    all(needs %in% c(names(table), if (is_asked) name)) &&
    (is_asked || anyNA(table[[name]]))
  if (!is_open) {
    return(NULL)
  }
  cells <- cells_of(list(columns = walk$columns[needs]), table)
  frame <- frame_of_units(model, read, cells)
  cells <- with_context(frame, rule$columns)$cells[rule$columns]
  rows <- which(
    frame$position > back &
      (frame$position == 1 | !sure$is_first) &
      (is.na(cells[[source]]) | is_asked) &
      !Reduce(`|`, lapply(cells[names(cells) != source], is.na))
  )
  columns <- walk$columns
  columns[[source]] <- `[[<-`(columns[[name]], "name", source)
  solved <- solved_values(rule, columns, take_rows(cells, rows), source)
  c(list(name = name, rows = read$sorted[rows[solved$at] - back]), solved)
}

# The rows `at` which a rule leaves its `source` next to no room, and that room.
solved_values <- function(rule, columns, cells, source) {
  model <- list(columns = columns)
  column <- columns[[source]]
  if (length(cells[[1]]) == 0 || !is_solvable(rule, model, source)) {
    return(NULL)
  }
  lattice <- column$lattice
  range <- formula_range(rule, model, cells, source, widened_ends(column))
  ends <- lapply(range, from_position, lattice = lattice)
  holds_at <- function(points) {
    cells[[source]] <- values_at(column, rep_len(points, length(ends$low)))
    !breaks_formula(rule, list(cells = cells))
  }
  middles <- ends$low / 2 + ends$high / 2
  is_wide <- ends$high - ends$low > solved_width * (lattice$max - lattice$min)
  # With no hours at all, `hours / staff` is 0 whatever the staff.
  is_idle <- holds_at(lattice$min) & holds_at(lattice$max)
  at <- which(!is_wide & !is_idle & holds_at(middles))
  list(
    at = at,
    values = values_at(column, middles[at]),
    low = pmin(ends$low, ends$high)[at] - half_step(column),
    high = pmax(ends$low, ends$high)[at] + half_step(column)
  )
}
