# Late columns (rule-late.R) in a table with an `id` whose cells are partly
# known. An unknown total follows from a unit's rows, and a known one tells the
# gaps in them.

# The `units` and `rows` as a database. Each row is of the unit `at`.
unit_database <- function(model, tables, at) {
  database <- model$schema
  database$tables <- Map(new_table, tables, c(max(at), length(at)))
  database$links[[1]]$at <- at
  database
}

# `tables` has `count` particles for each of these `units`, and for each of
# their `rows`. Their unknown late cells are worked out.
with_late_gaps <- function(model, tables, read, units, rows, count) {
  owner <- match(read$unit[read$sorted[rows]], units)
  known <- list(
    units = take_rows(read$counted, rep(units, each = count)),
    rows = take_rows(read$known, rep(rows, each = count))
  )
  at <- rep((owner - 1) * count, each = count) + seq_len(count)
  database <- unit_database(model, tables, at)
  for (step in model$late) {
    database <- with_late_formula(step, database)
    for (name in names(known[[step$table]])) {
      database$tables[[step$table]][[name]] <- fill_in(
        database$tables[[step$table]][[name]],
        tables[[step$table]][[name]],
        is_known(known[[step$table]][[name]])
      )
    }
  }
  database$tables
}

# The late steps of units whose columns are all in a `filled` table.
unit_totals <- function(model, filled) {
  Filter(
    function(step) {
      own <- setdiff(step$rule$columns, names(step$sources))
      step$table == "units" &&
        all(c(own, summarised_by(step)) %in% names(filled))
    },
    model$late
  )
}

summarised_by <- function(step) {
  unique(unlist(lapply(step$sources, function(source) all.vars(source$code))))
}

# For each unit of a `filled` table, the cells that a step's rule reads.
total_cells <- function(step, model, read, filled) {
  unit <- read$unit[read$sorted]
  rows <- with_columns(
    take_rows(filled, read$sorted),
    read$known[model$flat$time]
  )
  tables <- list(units = take_rows(rows, which(!duplicated(unit))), rows = rows)
  database <- unit_database(model, tables, unit)
  c(tables$units, cells_of_sources(step$sources, database, "units"))
}

# The table that was read, with the gaps filled that known totals tell.
with_totals_met <- function(model, read, filled) {
  table <- read$table
  for (step in unit_totals(model, filled)) {
    is_told <- is_known(read$units[[step$rule$dependent]])[read$unit]
    for (name in summarised_by(step)) {
      gaps <- which(is.na(table[[name]]) & !is.na(filled[[name]]) & is_told)
      column <- model$walk$columns[[name]]
      if (length(gaps) > 0 && identical(column$kind, "number")) {
        filled <- with_gaps_moved(step, model, read, filled, column, gaps)
        table[[name]] <- fill_column(table[[name]], gaps, filled[[name]][gaps])
      }
    }
  }
  table
}

# Moves each unit's last gap until its total holds, as the walk has steered the
# others towards it. What the column's range has no room for passes to the gap
# before. The first may leave that range, but an amount does not turn negative.
with_gaps_moved <- function(step, model, read, filled, column, gaps) {
  name <- column$name
  miss_of <- function(filled) {
    cells <- total_cells(step, model, read, filled)
    value <- evaluate_rule(step$rule, step$rule$formula, cells)
    misses <- as.double(cells[[step$rule$dependent]]) - as.double(value)
    misses * breaks_rule(step$rule, cells)
  }
  moved <- function(rows, points) {
    filled[[name]] <- replace_cells(
      filled[[name]],
      rows,
      values_at(column, points)
    )
    filled
  }
  span <- column$lattice$max - column$lattice$min
  gaps <- intersect(read$sorted, gaps)
  while (length(gaps) > 0) {
    last <- gaps[!duplicated(read$unit[gaps], fromLast = TRUE)]
    unit <- read$unit[last]
    points <- as_number(column, filled[[name]][last])
    misses <- miss_of(filled)[unit]
    slopes <- (misses - miss_of(moved(last, points + span))[unit]) / span
    is_open <- is.finite(misses / slopes) & misses != 0
    gaps <- setdiff(gaps[read$unit[gaps] %in% unit[is_open]], last)
    points <- points + misses / slopes
    points <- ifelse(
      unit %in% read$unit[gaps],
      within_range(column, points),
      pmax(points, if (column$lattice$min >= 0) 0 else -Inf)
    )
    filled <- moved(last[is_open], points[is_open])
  }
  filled
}

# A declared total that the `filled` gaps of some units do not give.
warn_of_unmet_totals <- function(model, read, filled) {
  for (step in unit_totals(model, filled)) {
    names <- c(step$rule$dependent, summarised_by(step))
    has_gap <- Reduce(`|`, lapply(read$table[names], is.na))
    is_broken <- breaks_rule(step$rule, total_cells(step, model, read, filled))
    rows <- which(has_gap & is_broken[read$unit])
    if (step$rule$origin == "declared" && length(rows) > 0) {
      warn_unmet_by_gaps(step$rule, rows)
    }
  }
}
