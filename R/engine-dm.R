# A dm's keys, in and out.
#
# Beside its links and `primary_keys`, a database has a `catalogue` of what its
# source declared: each table's `unique` keys, the tables whose key is an
# `autoincrement`, and what each link does `on_delete`.

read_dm <- function(dm) {
  primary <- dm::dm_get_all_pks(dm)
  foreign <- dm::dm_get_all_fks(dm)
  unique <- dm::dm_get_all_uks(dm)
  unique <- unique[unique$kind == "explicit UK", ]
  list(
    links = lapply(seq_len(nrow(foreign)), function(i) {
      list(
        child = foreign$child_table[i],
        columns = as.character(foreign$child_fk_cols[[i]]),
        parent = foreign$parent_table[i],
        keys = as.character(foreign$parent_key_cols[[i]])
      )
    }),
    primary_keys = stats::setNames(
      lapply(primary$pk_col, as.character),
      primary$table
    ),
    catalogue = list(
      is_dm = TRUE,
      unique = split(lapply(unique$uk_col, as.character), unique$table),
      autoincrement = primary$table[primary$autoincrement],
      on_delete = stats::setNames(
        foreign$on_delete,
        unlist(Map(link_label, foreign$child_table, foreign$child_fk_cols))
      )
    )
  )
}

dm_tables <- function(dm) {
  if (inherits(dm, "dm_zoomed")) {
    fail_table(
      "`data` is a zoomed dm.",
      hint = "End the zoom with `dm_update_zoomed()` or `dm_discard_zoomed()`."
    )
  }
  dm::dm_get_tables(dm)
}

link_label <- function(child, columns) {
  in_table(child, paste(columns, collapse = "+"))
}

as_dm <- function(tables, database) {
  check_installed("dm", "to return a dm")
  catalogue <- database$catalogue
  dm <- dm::as_dm(tables)
  for (name in names(tables)) {
    for (key in database$primary_keys[names(database$primary_keys) == name]) {
      is_automatic <- name %in% catalogue$autoincrement
      dm <- rlang::inject(dm::dm_add_pk(
        dm,
        !!name,
        !!key,
        autoincrement = is_automatic
      ))
    }
    for (key in catalogue$unique[[name]]) {
      dm <- rlang::inject(dm::dm_add_uk(dm, !!name, !!key))
    }
  }
  for (link in declared_links(database)) {
    action <- as.list(catalogue$on_delete)[[link_label(
      link$child,
      link$columns
    )]]
    dm <- rlang::inject(dm::dm_add_fk(
      dm,
      !!link$child,
      !!link$columns,
      !!link$parent,
      !!link$keys,
      on_delete = action %||% "no_action"
    ))
  }
  dm
}
