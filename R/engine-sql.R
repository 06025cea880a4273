# The SQL that makes a drawn database's tables. DBI quotes every name.

sql_names <- function(con, names) toString(DBI::dbQuoteIdentifier(con, names))

foreign_key <- function(link, con) {
  sprintf(
    "FOREIGN KEY (%s) REFERENCES %s (%s)",
    sql_names(con, link$columns),
    sql_names(con, link$parent),
    sql_names(con, link$keys)
  )
}

# A declared type is used where it is of the same engine, and is plain words.
column_types <- function(con, name, table, catalogue) {
  types <- vapply(table, DBI::dbDataType, "", dbObj = con)
  declared <- if (identical(catalogue$engine, class(con)[1])) {
    catalogue$types[[name]]
  }
  is_plain <- grepl("^[A-Za-z0-9 ]*([(][0-9, ]+[)])?$", declared) &
    declared != "ARRAY"
  replace(types, names(declared)[is_plain], declared[is_plain])
}

create_table <- function(con, name, table, schema) {
  is_linked <- !is.null(schema$containers)
  links <- if (is_linked) links_from(declared_links(schema), name)
  keys <- if (is_linked) unique(keys_of_table(schema, name))
  primary <- schema$primary_keys[[name]] %||% keys[1][[1]]
  keys <- Filter(function(key) !setequal(key, primary), keys)
  # Only SQLite takes a link to a row that is yet to be written.
  is_loose <- vapply(links, is_loose_link, NA, schema)
  parts <- c(
    paste(
      DBI::dbQuoteIdentifier(con, names(table)),
      column_types(con, name, table, schema$catalogue)
    ),
    if (!is.null(primary)) sprintf("PRIMARY KEY (%s)", sql_names(con, primary)),
    sprintf("UNIQUE (%s)", vapply(keys, sql_names, "", con = con)),
    vapply(links[!is_loose], foreign_key, "", con),
    if (is_sqlite(con)) {
      sprintf(
        "%s DEFERRABLE INITIALLY DEFERRED",
        vapply(links[is_loose], foreign_key, "", con)
      )
    }
  )
  sprintf("CREATE TABLE %s (%s)", sql_names(con, name), toString(parts))
}

is_loose_link <- function(link, schema) {
  order <- c(names(schema$tables), names(schema$aside))
  match(link$parent, order) >= match(link$child, order)
}

# DuckDB cannot add a key to a table that it has, so there such links hold, but
# are not declared.
loose_constraints <- function(con, schema) {
  if (is_sqlite(con) || inherits(con, "duckdb_connection")) {
    return(character())
  }
  links <- Filter(function(x) is_loose_link(x, schema), declared_links(schema))
  vapply(
    links,
    function(link) {
      paste(
        "ALTER TABLE",
        sql_names(con, link$child),
        "ADD",
        foreign_key(link, con)
      )
    },
    ""
  )
}
