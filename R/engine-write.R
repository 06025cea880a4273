# Writing drawn tables `into` a database or a folder of Parquet files.
#
# A *sink* has add(name, table), finish(), which returns the lazy tables, and
# undo(). Nothing of it is seen before it finishes.

check_into <- function(into, m = 1, data = NULL) {
  if (is.null(into)) {
    return(invisible())
  }
  if (!inherits(into, "DBIConnection") && !rlang::is_string(into)) {
    fail_argument(
      "`into` must be a DBI connection or a folder's name, not ",
      describe(into),
      "."
    )
  }
  if (m > 1) {
    fail_argument("`into` takes one copy, so `m` must be 1.")
  }
  check_installed(if (is.character(into)) "arrow" else "dbplyr", "for `into`")
  # A clash is best found before a long fit.
  if (inherits(data, "DBIConnection")) {
    check_not_there(into, base_tables(data))
  }
}

check_not_there <- function(into, names) {
  is_there <- if (is.character(into)) {
    file.exists(file.path(into, folder_name(names)))
  } else {
    tolower(names) %in% tolower(DBI::dbListTables(into))
  }
  if (any(is_there)) {
    fail_argument(
      "`into` already has ",
      ticked(names[is_there]),
      ", and no table is ever overwritten."
    )
  }
}

# No table's name can lead out of the folder.
folder_name <- function(names) {
  names <- vapply(names, utils::URLencode, "", reserved = TRUE, repeated = TRUE)
  sub("^[.]", "%2E", unname(names))
}

# A drawn database's tables, parents first, as the source stored them.
stored_tables <- function(drawn, into) {
  drawn$catalogue$is_dm <- FALSE
  tables <- as_given(drawn)
  formats <- drawn$source$formats
  if (is.data.frame(tables)) {
    name <- drawn$source$name %||% "data"
    tables <- stats::setNames(list(tables), name)
    formats <- stats::setNames(list(formats$data), name)
  } else {
    tables <- tables[union(names(drawn$tables), names(tables))]
  }
  Map(
    function(table, name) {
      table <- as_table(table, name)
      if (!is.character(into)) {
        table <- with_columns(
          table,
          lapply(Filter(is.factor, table), as.character)
        )
      }
      with_columns(
        table,
        Map(format, table[names(formats[[name]])], formats[[name]])
      )
    },
    tables,
    names(tables)
  )
}

# Calls fill(add), where add(drawn, skipped) writes a drawn database.
write_database <- function(into, schema, fill) {
  sink <- NULL
  on.exit(if (!is.null(sink)) sink$undo())
  fill(function(drawn, skipped = NULL) {
    tables <- stored_tables(drawn, into)
    if (is.null(sink)) {
      check_not_there(into, names(tables))
      sink <<- if (is.character(into)) {
        folder_sink(into)
      } else {
        database_sink(into)
      }
      sink$start(tables, schema)
    }
    for (name in setdiff(names(tables), skipped)) {
      sink$add(name, tables[[name]])
    }
  })
  tables <- sink$finish()
  sink <- NULL
  if (is.null(schema$containers)) {
    tables[[1]]
  } else {
    tables[names(schema$containers)]
  }
}

write_whole <- function(into, drawn) {
  write_database(into, drawn, function(add) add(drawn))
}

folder_sink <- function(folder) {
  draft <- tempfile(".draft", folder)
  names <- character()
  count <- 0
  list(
    start = function(tables, schema) {
      names <<- stats::setNames(folder_name(names(tables)), names(tables))
      if (!all(vapply(file.path(draft, names), dir.create, NA, FALSE, TRUE))) {
        fail_argument("`into` cannot be written to: ", quoted(folder), ".")
      }
    },
    add = function(name, table) {
      count <<- count + 1
      file <- sprintf("part-%07d.parquet", count)
      arrow::write_parquet(table, file.path(draft, names[[name]], file))
    },
    finish = function() {
      file.rename(file.path(draft, names), file.path(folder, names))
      unlink(draft, recursive = TRUE)
      lapply(names, function(name) arrow::open_dataset(file.path(folder, name)))
    },
    undo = function() unlink(draft, recursive = TRUE)
  )
}

database_sink <- function(con) {
  DBI::dbBegin(con)
  names <- later <- character()
  list(
    start = function(tables, schema) {
      names <<- names(tables)
      for (name in names) {
        DBI::dbExecute(con, create_table(con, name, tables[[name]], schema))
      }
      later <<- loose_constraints(con, schema)
    },
    add = function(name, table) {
      if (nrow(table) > 0) DBI::dbAppendTable(con, DBI::Id(table = name), table)
    },
    finish = function() {
      lapply(later, DBI::dbExecute, conn = con)
      DBI::dbCommit(con)
      lapply(stats::setNames(nm = names), lazy_table, con = con)
    },
    undo = function() DBI::dbRollback(con)
  )
}
