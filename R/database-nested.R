# Nested units, such as pupils in classes in schools, as linked tables: one for
# each id, with the columns that are constant within it, and the `rows`.

nested_database <- function(table, structure, container, constant = NULL) {
  ids <- structure$id
  if (anyDuplicated(ids)) {
    fail_argument("`id` names ", ticked(ids[anyDuplicated(ids)]), " twice.")
  }
  names <- c(make.unique(c("rows", ids))[-1], "rows")
  left <- setdiff(names(table), c(ids, structure$time))
  database <- list(time = list(rows = structure$time), fresh = list())
  above <- NULL
  for (k in seq_along(names)) {
    is_last <- k > length(ids)
    unit <- if (is_last) {
      seq_len(nrow(table))
    } else {
      check_id_case(table[[ids[k]]], ids[k])
      group_rows(lapply(table[ids[seq_len(k)]], number_units))
    }
    is_constant <- function(x) max(group_rows(list(unit, x))) == max(unit)
    own <- constant[[names[k]]] %||% names(Filter(is_constant, table[left]))
    left <- setdiff(left, own)
    first <- which(!duplicated(unit))
    columns <- c(ids[intersect(k - 1:0, seq_along(ids))], own)
    columns <- c(columns, if (is_last) structure$time)
    database$tables[[names[k]]] <- take_rows(table[columns], first)
    database$fresh[[names[k]]] <- if (is_last) character() else ids[k]
    database$nested$constant[[names[k]]] <- own
    if (k > 1) {
      link <- list(names[k], ids[k - 1], names[k - 1], ids[k - 1], above[first])
      link <- stats::setNames(link, c(link_fields, "at"))
      database$links <- c(database$links, list(link))
    }
    above <- unit
  }
  database$nested[c("id", "time", "names", "container")] <- list(
    ids,
    structure$time,
    names(table),
    container
  )
  database
}

unnest_database <- function(database) {
  rows <- owner_rows(database, "rows")
  parts <- Map(take_rows, database$tables[names(rows)], rows)
  cells <- do.call(c, lapply(rev(unname(parts)), unclass))
  new_table(cells[database$nested$names], length(rows[[1]]))
}
