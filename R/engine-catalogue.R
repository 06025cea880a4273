# The keys and types that a database declares, as read_dm() gives a dm's.
#
# The catalogue also has each table's SQL `types`, the `nullable` columns, and
# the `engine` that those types are of.

read_catalogue <- function(con, tables) {
  read <- if (is_sqlite(con)) sqlite_catalogue else standard_catalogue
  found <- lapply(read(con, tables), function(x) x[x$tab %in% tables, ])
  keys <- found$keys
  keys <- unname(split(keys, group_rows(keys[c("tab", "name", "kind")])))
  of_kind <- function(kind) Filter(function(key) key$kind[1] == kind, keys)
  by_table <- function(keys) {
    split(lapply(keys, `[[`, "col"), vapply(keys, function(x) x$tab[1], ""))
  }
  primary <- lapply(by_table(of_kind("PRIMARY KEY")), `[[`, 1)
  columns <- found$columns
  # SQL's names ignore letter case, and a link may be declared in another.
  spelt <- function(names, among) among[match(tolower(names), tolower(among))]
  links <- lapply(of_kind("FOREIGN KEY"), function(key) {
    parent <- spelt(key$parent[1], tables)
    theirs <- spelt(key$parent_col, columns$col[columns$tab %in% parent])
    theirs <- if (anyNA(theirs)) primary[[parent]] else theirs
    list(child = key$tab[1], columns = key$col, parent = parent, keys = theirs)
  })
  list(
    links = unique(Filter(function(link) length(link$keys) > 0, links)),
    primary_keys = primary,
    catalogue = list(
      is_dm = FALSE,
      has_no_order = TRUE,
      unique = by_table(of_kind("UNIQUE")),
      types = split(stats::setNames(columns$type, columns$col), columns$tab),
      nullable = in_table(columns$tab, columns$col)[columns$nullable == 1],
      engine = class(con)[1]
    )
  )
}

is_sqlite <- function(con) inherits(con, "SQLiteConnection")

sqlite_catalogue <- function(con, tables) {
  from <- "FROM sqlite_master AS t,"
  fetch <- function(...) DBI::dbGetQuery(con, paste(...))
  list(
    columns = fetch(
      "SELECT t.name AS tab, c.name AS col, c.type,",
      "NOT c.\"notnull\" AS nullable",
      from,
      "pragma_table_info(t.name) AS c WHERE t.type = 'table'"
    ),
    keys = fetch(
      "SELECT t.name AS tab, '' AS name, 'PRIMARY KEY' AS kind, c.name AS col,",
      "NULL AS parent, NULL AS parent_col, c.pk AS place",
      from,
      "pragma_table_info(t.name) AS c WHERE t.type = 'table' AND c.pk > 0",
      "UNION ALL SELECT t.name, i.name, 'UNIQUE', c.name, NULL, NULL, c.seqno",
      from,
      "pragma_index_list(t.name) AS i, pragma_index_info(i.name) AS c",
      "WHERE t.type = 'table' AND i.\"unique\" AND i.origin != 'pk'",
      "AND NOT i.partial AND c.name IS NOT NULL",
      "UNION ALL SELECT t.name, CAST(f.id AS TEXT), 'FOREIGN KEY', f.\"from\",",
      "f.\"table\", f.\"to\", f.seq",
      from,
      "pragma_foreign_key_list(t.name) AS f WHERE t.type = 'table'",
      "ORDER BY 1, 3, 2, 7"
    )
  )
}

# By the information schema of the SQL standard.
standard_catalogue <- function(con, tables) {
  fetch <- function(...) DBI::dbGetQuery(con, paste(...))
  same <- function(a, b, what = "constraint") {
    sprintf(
      "%s.constraint_name = %s.%s_name AND %s.constraint_schema = %s.%s_schema",
      a,
      b,
      what,
      a,
      b,
      what
    )
  }
  list(
    columns = fetch(
      "SELECT table_name AS tab, column_name AS col, CASE",
      "WHEN character_maximum_length IS NOT NULL",
      "THEN CONCAT(data_type, '(', character_maximum_length, ')')",
      "WHEN data_type = 'numeric' AND numeric_precision IS NOT NULL",
      "THEN CONCAT('numeric(', numeric_precision, ',', numeric_scale, ')')",
      "ELSE data_type END AS type, is_nullable = 'YES' AS nullable",
      "FROM information_schema.columns WHERE table_schema = current_schema()"
    ),
    keys = fetch(
      "SELECT k.table_name AS tab, k.constraint_name AS name,",
      "c.constraint_type AS kind, k.column_name AS col,",
      "p.table_name AS parent, p.column_name AS parent_col",
      "FROM information_schema.key_column_usage k",
      "JOIN information_schema.table_constraints c ON",
      same("k", "c"),
      "AND k.table_name = c.table_name",
      "LEFT JOIN information_schema.referential_constraints r ON",
      same("k", "r"),
      "LEFT JOIN information_schema.key_column_usage p ON",
      same("p", "r", "unique_constraint"),
      "AND p.ordinal_position = k.ordinal_position",
      "WHERE k.table_schema = current_schema()",
      "ORDER BY 1, 3, 2, k.ordinal_position"
    )
  )
}

# Views are left out, as their rows are other tables'.
base_tables <- function(con) {
  DBI::dbGetQuery(
    con,
    if (is_sqlite(con)) {
      paste(
        "SELECT name FROM sqlite_master",
        "WHERE type = 'table' AND substr(name, 1, 7) != 'sqlite_'"
      )
    } else {
      paste(
        "SELECT table_name FROM information_schema.tables",
        "WHERE table_type = 'BASE TABLE' AND table_schema = current_schema()",
        "ORDER BY 1"
      )
    }
  )[[1]]
}

# SQLite keeps times as text.
time_formats <- c(
  "%Y-%m-%d",
  "%Y-%m-%d %H:%M:%S",
  "%Y-%m-%dT%H:%M:%S",
  "%Y-%m-%d %H:%M:%S.000"
)

time_format_of <- function(x) {
  known <- if (is.character(x)) x[!is.na(x)]
  if (length(known) > 0 && all(grepl("^[0-9]{4}-", known, useBytes = TRUE))) {
    is_exact <- function(format) {
      identical(
        format(as.POSIXct(known, "UTC", format = format), format),
        known
      )
    }
    Find(is_exact, time_formats)
  }
}

as_time <- function(text, format) {
  times <- as.POSIXct(text, "UTC", format = format)
  is_daily <- all(as.double(times) %% 86400 == 0, na.rm = TRUE)
  if (is_daily) as.Date(times) else times
}
