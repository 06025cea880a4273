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

# The table that was read, with all such gaps filled. One may tell the next.
with_gaps_solved <- function(model, read) {
  always_holds <- function(rule) {
    is.null(rule$parts) || isTRUE(rule$state$exact_share == 1)
  }
  table <- read$table
  repeat {
    before <- table
    for (rule in Filter(always_holds, of_kind(model$walk$rules, "computed"))) {
      for (source in rule$sources) {
        table <- with_source_solved(rule, source, model, read, table)
      }
    }
    if (identical(table, before)) {
      return(table)
    }
  }
}

# A `source` is a column of the row itself, or its `lag()`.
with_source_solved <- function(rule, source, model, read, table) {
  walk <- model$walk
  code <- walk$codes[[source]] %||% as.symbol(source)
  back <- as.integer(is_lag(code))
  name <- all.vars(code)[1]
  needs <- columns_behind(walk$codes, rule$columns, TRUE)
  needs <- setdiff(needs, names(walk$codes))
  is_open <- length(code) == 1 + back &&
    name %in% walk_names(walk) &&
    all(needs %in% names(table)) &&
    anyNA(table[[name]])
  if (!is_open) {
    return(table)
  }
  cells <- cells_of(list(columns = walk$columns[needs]), table)
  frame <- frame_of_units(model, read, cells)
  cells <- with_context(frame, rule$columns)$cells[rule$columns]
  rows <- which(
    frame$position > back &
      is.na(cells[[source]]) &
      Reduce(`+`, lapply(cells, is.na)) == 1
  )
  columns <- walk$columns
  columns[[source]] <- `[[<-`(columns[[name]], "name", source)
  values <- solved_values(rule, columns, take_rows(cells, rows), source)
  is_solved <- !is.na(values)
  table[[name]] <- fill_column(
    table[[name]],
    read$sorted[rows[is_solved] - back],
    values[is_solved]
  )
  table
}

# A rounded formula leaves its source a little room. Within this share of the
# column's range, the middle serves for all.
solved_width <- 0.01

# The value of a `source` that meets a rule in each row, or NA.
solved_values <- function(rule, columns, cells, source) {
  formula <- rule$state$branches[[1]]$formula %||% rule$formula
  plain <- new_computed(rule$dependent, formula, rule$sources)
  plain[c("digits", "slack")] <- rule[c("digits", "slack")]
  model <- list(columns = columns)
  column <- columns[[source]]
  if (length(cells[[1]]) == 0 || !is_solvable(plain, model, source)) {
    return(logical())
  }
  lattice <- column$lattice
  range <- formula_range(plain, model, cells, source, widened_ends(column))
  ends <- lapply(range, from_position, lattice = lattice)
  cells[[source]] <- values_at(column, ends$low / 2 + ends$high / 2)
  is_wide <- ends$high - ends$low > solved_width * (lattice$max - lattice$min)
  is_unsolved <- is_wide | breaks_formula(plain, list(cells = cells))
  replace_cells(cells[[source]], which(is_unsolved), NA)
}
