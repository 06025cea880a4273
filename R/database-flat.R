# A table with an `id` as a database of two tables: its `units`, with the
# columns that are constant within them, and its `rows`.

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

# What flatten_database() needs. A constant column with gaps in only some of a
# unit's rows has a flag for those, if NA is a state.
learn_flat <- function(table, id, time, na, container) {
  check_unit_columns(table, id, time)
  check_id_case(table[[id]], id)
  unit <- number_units(table[[id]])
  others <- unclass(table)[setdiff(names(table), c(id, time))]
  constant <- names(Filter(
    function(x) !anyDuplicated(unit) || has_one_value_within(x, unit),
    others
  ))
  gappy <- names(Filter(
    function(x) na == "state" && any(unit[which_na(x)] %in% unit[is_known(x)]),
    others[constant]
  ))
  flags <- utils::tail(
    make.unique(c(names(table), sprintf("%s (gap)", gappy))),
    length(gappy)
  )
  list(
    id = id,
    time = time,
    names = names(table),
    constant = constant,
    flags = stats::setNames(flags, gappy),
    container = container
  )
}

as_database <- function(table, flat, arg = "data") {
  check_unit_columns(table, flat$id, flat$time, arg)
  unit <- number_units(table[[flat$id]])
  constant <- intersect(c(flat$id, flat$constant), names(table))
  units <- lapply(table[constant], function(x) {
    known <- which(is_known(x))
    first <- known[match(seq_len(max(unit, 0)), unit[known])]
    take_rows(
      list(x),
      ifelse(is.na(first), match(seq_along(first), unit), first)
    )[[1]]
  })
  rows <- unclass(without_column(table, flat$constant))
  gappy <- intersect(names(flat$flags), names(table))
  rows[flat$flags[gappy]] <- lapply(table[gappy], Negate(is_known))
  list(
    tables = list(
      units = new_table(units, max(unit, 0)),
      rows = new_table(rows, nrow(table))
    ),
    links = list(list(
      child = "rows",
      columns = flat$id,
      parent = "units",
      keys = flat$id,
      at = unit,
      num_orphans = 0
    )),
    time = list(rows = flat$time),
    fresh = list(units = flat$id, rows = character()),
    flat = flat
  )
}

flatten_database <- function(database) {
  flat <- database$flat
  rows <- database$tables$rows
  cells <- c(
    take_rows(database$tables$units[flat$constant], database$links[[1]]$at),
    rows
  )
  for (name in names(flat$flags)) {
    gaps <- which(rows[[flat$flags[[name]]]])
    cells[[name]] <- take_rows(
      cells[name],
      replace(seq_len(nrow(rows)), gaps, NA)
    )[[1]]
  }
  new_table(cells[flat$names], nrow(rows))
}

mention_repeated_times <- function(database, numbers) {
  time <- database$tables$rows[[database$flat$time %||% ""]]
  if (is.null(time)) {
    return(invisible())
  }
  repeats <- which(duplicated(group_rows(list(database$links[[1]]$at, time))))
  if (length(repeats) > 0) {
    mention(
      counted(length(repeats), "row"),
      one_or_many(repeats, " repeats", " repeat"),
      " an earlier ",
      ticked(database$flat$id),
      " and ",
      ticked(database$flat$time),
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
