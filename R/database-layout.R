# One table as a database, and back.
#
# With the ids `school` and `class`, a table of pupils becomes three: a row for
# each school with the columns that are constant within it, one for each class,
# and the `rows`. With one id those are the `units` and the `rows`, and with
# none, the one table is `data`.

check_unit_columns <- function(table, id, time, arg = "data") {
  if (is.null(id)) {
    fail_argument("`time` orders the rows of a unit, so it needs `id`.")
  }
  for (given in list(list("id", id), list("time", time))) {
    if (!is.null(given[[2]]) && !rlang::is_string(given[[2]])) {
      fail_argument(
        "`",
        given[[1]],
        "` must be a column's name, not ",
        describe(given[[2]]),
        "."
      )
    }
  }
  check_has_columns(table, c(id, time), arg)
  if (identical(id, time)) {
    fail_argument("`id` and `time` must be different columns.")
  }
  if (!all(is_known(table[[id]]))) {
    fail_table(
      "The id ",
      ticked(id),
      " is NA in row ",
      which_na(table[[id]])[1],
      " of `",
      arg,
      "`.",
      hint = "Drop such rows, or give each an id of its own."
    )
  }
  if (!is.null(time)) check_time(table[[time]], time)
}

# Such ids may be one unit typed twice, or two units.
check_id_case <- function(x, name) {
  ids <- if (is_text(x)) unique(key_text(list(x))) else character()
  twin <- anyDuplicated(lower_case(ids))
  if (twin > 0) {
    fail_column(
      "The id ",
      ticked(name),
      " has values that differ only in letter case, such as ",
      quoted(ids[lower_case(ids) == lower_case(ids[twin])], 2),
      ".",
      hint = "If they are one unit, use `toupper()`. If not, use `match(x, x)`."
    )
  }
}

number_units <- function(x) {
  text <- key_text(list(x))
  match(text, unique(text))
}

# For each id, and then for the rows themselves, the number of each row's unit.
# A class is known by its school too, as every school may have a class 1.
units_by_level <- function(table, ids) {
  numbers <- lapply(table[ids], number_units)
  units <- lapply(seq_along(ids), function(k) group_rows(numbers[seq_len(k)]))
  names <- if (length(ids) == 1) "units" else make.unique(c("rows", ids))[-1]
  names <- c(names, if (length(ids) == 0) "data" else "rows")
  stats::setNames(c(units, list(seq_len(nrow(table)))), names)
}

# A layout has the table's `names`, its `container`, its `id` and `time`, and
# the `constant` columns, each with the table that is its home. If NA is a
# state, one with gaps in only some of a unit's rows has `flags` for those.
learn_layout <- function(table, structure, na, container) {
  ids <- structure$id
  if (anyDuplicated(ids)) {
    fail_argument("`id` names ", ticked(ids[anyDuplicated(ids)]), " twice.")
  }
  check_layout_columns(table, structure)
  Map(check_id_case, table[ids], ids)
  units <- units_by_level(table, ids)
  homes <- gappy <- character()
  for (level in names(units)[seq_along(ids)]) {
    unit <- units[[level]]
    for (name in setdiff(names(table), c(ids, structure$time, names(homes)))) {
      x <- table[[name]]
      if (!anyDuplicated(unit) || has_one_value_within(x, unit)) {
        homes[[name]] <- level
        has_gaps <- any(unit[which_na(x)] %in% unit[is_known(x)])
        gappy <- c(gappy, name[has_gaps && na == "state"])
      }
    }
  }
  flags <- make.unique(c(names(table), sprintf("%s (gap)", gappy)))
  list(
    id = ids,
    time = structure$time,
    names = names(table),
    constant = as.character(names(homes)),
    homes = unname(homes),
    flags = stats::setNames(flags[-seq_along(table)], gappy),
    container = container
  )
}

check_layout_columns <- function(table, layout, arg = "data") {
  for (id in as.list(layout$id %||% list(NULL)[length(layout$time) > 0])) {
    check_unit_columns(table, id, layout$time, arg)
  }
}

as_database <- function(table, layout, arg = "data") {
  check_layout_columns(table, layout, arg)
  ids <- layout$id
  units <- units_by_level(table, ids)
  levels <- names(units)
  tables <- links <- list()
  for (k in seq_along(ids)) {
    unit <- units[[k]]
    firsts <- which(!duplicated(unit))
    own <- c(ids[k - 1:0], layout$constant[layout$homes == levels[k]])
    cells <- lapply(table[intersect(own, names(table))], function(x) {
      known <- which(is_known(x))
      rows <- known[match(seq_along(firsts), unit[known])]
      take_cells(x, ifelse(is.na(rows), firsts, rows))
    })
    tables[[levels[k]]] <- new_table(cells, length(firsts))
    links[[k]] <- list(
      child = levels[k + 1],
      columns = ids[k],
      parent = levels[k],
      keys = ids[k],
      at = unit[!duplicated(units[[k + 1]])],
      num_orphans = 0
    )
  }
  rows <- unclass(without_column(table, c(layout$constant, ids[-length(ids)])))
  gappy <- intersect(names(layout$flags), names(table))
  rows[layout$flags[gappy]] <- lapply(table[gappy], Negate(is_known))
  tables[[levels[length(levels)]]] <- new_table(rows, nrow(table))
  new_database(
    tables = tables,
    links = links,
    time = if (!is.null(ids)) list(rows = layout$time),
    fresh = stats::setNames(c(as.list(ids), list(character())), levels),
    layout = layout
  )
}

one_table <- function(table, container) {
  as_database(table, learn_layout(table, NULL, "state", container))
}

flatten_database <- function(database) {
  layout <- database$layout
  if (is.null(layout$id)) {
    return(database$tables[[1]])
  }
  rows <- owner_rows(database, "rows")
  parts <- Map(take_rows, database$tables[names(rows)], rows)
  cells <- do.call(c, lapply(rev(unname(parts)), unclass))
  for (name in names(layout$flags)) {
    gaps <- which(cells[[layout$flags[[name]]]])
    cells[[name]] <- take_cells(cells[[name]], replace(rows[[1]], gaps, NA))
  }
  new_table(cells[layout$names], length(rows[[1]]))
}

mention_repeated_times <- function(database, numbers) {
  time <- database$tables$rows[[flat_of(database)$time %||% ""]]
  if (is.null(time)) {
    return(invisible())
  }
  repeats <- which(duplicated(group_rows(list(database$links[[1]]$at, time))))
  if (length(repeats) > 0) {
    mention(
      counted(length(repeats), "row"),
      one_or_many(repeats, " repeats", " repeat"),
      " an earlier ",
      ticked(flat_of(database)$id),
      " and ",
      ticked(flat_of(database)$time),
      first_row_of(numbers[repeats]),
      ".",
      hint = "They keep their order, and drawn times may repeat too."
    )
  }
}

# A weight for each unit, from one for each row.
unit_weights <- function(weights, unit, numbers) {
  own <- weights[!duplicated(unit)]
  differs <- which(abs(weights - own[unit]) > 1e-8 * weights)
  if (length(differs) > 0) {
    fail_argument(
      "`weights` belong to units, but row ",
      numbers[differs[1]],
      " differs from its unit's first row.",
      hint = "Give each row its unit's weight."
    )
  }
  own
}
