# New keys for drawn tables, and the containers that users gave.

# How to number a key so that no real value comes back: from a round number
# beyond them all, or after a `prefix` that none starts with.
learn_key <- function(x, name) {
  text <- key_text(list(x))
  numbers <- suppressWarnings(as.double(text))
  if (!anyNA(numbers)) {
    last <- 10^ceiling(log10(max(numbers, 1) + 1))
    # Long codes leave room below them.
    return(list(
      last = if (last > 1e9) 0 else last,
      skipped = numbers[numbers < 1e8 & last > 1e9]
    ))
  }
  prefix <- paste0(name, "_")
  while (any(startsWith(text, prefix), na.rm = TRUE)) {
    prefix <- paste0(prefix, "_")
  }
  list(prefix = prefix)
}

# The keys after the first `done`, in the chunk of this `number`.
new_keys <- function(key, count, done = 0, number = 1) {
  if (!is.null(key$shapes)) {
    return(made_up(key, count, number))
  }
  places <- done + seq_len(count)
  if (!is.null(key$prefix)) {
    return(sprintf("%s%0*d", key$prefix, nchar(as.integer(count)), places))
  }
  skipped <- sort(unique(key$skipped[key$skipped >= 1 & key$skipped %% 1 == 0]))
  key$last + places + findInterval(places - 1, skipped - seq_along(skipped))
}

# Keys of any type as that of `like`, a column with no rows.
as_key_like <- function(x, like) {
  if (identical(class(x), class(like)) || is.logical(like) && all(is.na(x))) {
    return(x)
  }
  text <- key_text(list(x))
  if (is.factor(like)) {
    return(`class<-`(factor(text, unique(text[!is.na(text)])), class(like)))
  }
  if (inherits(like, "integer64")) {
    return(bit64::as.integer64(text))
  }
  `attributes<-`(as.vector(text, typeof(like)), attributes(like))
}

# The table with no rows. Only its `keys` keep their types, and no label.
blank_table <- function(table, keys) {
  cells <- lapply(table, function(x) logical())
  cells[keys] <- lapply(take_rows(table[keys], integer()), function(x) {
    if (is.factor(x)) droplevels(x) else `attr<-`(x, "labels", NULL)
  })
  new_table(cells, 0)
}

# All that a draw needs of a database, and none of its private rows.
schema_of <- function(database) {
  schema <- new_database(database[intersect(
    names(schema_fields),
    names(database)
  )])
  schema$sizes <- vapply(database$tables, nrow, 1L)
  schema$links <- lapply(database$links, function(link) {
    if (link$child %in% database$public) {
      link
    } else {
      link[intersect(c(link_fields, "is_undeclared"), names(link))]
    }
  })
  schema$tables <- database$tables
  for (name in private_tables(database)) {
    table <- database$tables[[name]]
    keys <- database$fresh[[name]]
    formats <- database$formats[[name]]
    numbered <- setdiff(keys, c(names(formats), loose_columns(database, name)))
    schema$keys[[name]] <- c(Map(learn_key, table[numbered], numbered), formats)
    schema$tables[[name]] <- blank_table(
      table,
      c(keys, linking_columns(database, name))
    )
  }
  schema
}

# From drawn values, and the links' `at`, to tables as the user has them.
# Earlier chunks have `done` so many rows of each table.
with_keys <- function(drawn, schema, done = 0 * schema$sizes, number = 1) {
  drawn$tables[schema$public] <- schema$tables[schema$public]
  for (name in private_tables(schema)) {
    blank <- schema$tables[[name]]
    size <- nrow(drawn$tables[[name]])
    cells <- unclass(drawn$tables[[name]])
    for (key in names(schema$keys[[name]])) {
      keys <- new_keys(schema$keys[[name]][[key]], size, done[[name]], number)
      cells[[key]] <- as_key_like(keys, blank[[key]])
    }
    # Where links share a column, the first one's value stands.
    for (link in rev(links_from(drawn$links, name))) {
      keys <- take_rows(drawn$tables[[link$parent]][link$keys], link$at)
      cells[link$columns] <- Map(as_key_like, keys, blank[link$columns])
    }
    cells[loose_columns(schema, name)] <- list(rep(NA, size))
    drawn$tables[[name]] <- new_table(cells[names(blank)], size)
  }
  for (link in Filter(function(x) !x$child %in% schema$public, drawn$loose)) {
    keys <- drawn$tables[[link$parent]][link$keys]
    keys <- take_rows(keys, link$at)
    keys <- Map(as_key_like, keys, schema$tables[[link$child]][link$columns])
    drawn$tables[[link$child]][link$columns] <- keys
  }
  drawn
}

as_given <- function(database) {
  for (name in names(database$integer64)) {
    table <- database$tables[[name]]
    wide <- lapply(table[database$integer64[[name]]], bit64::as.integer64)
    database$tables[[name]] <- with_columns(table, wide)
  }
  as_wanted <- function(table, container) {
    table <- without_column(table, loose_hidden_names(database))
    in_container(without_na_kinds(table), container)
  }
  if (!is.null(database$layout)) {
    return(as_wanted(flatten_database(database), database$layout$container))
  }
  tables <- Map(
    as_wanted,
    c(database$tables, database$aside)[names(database$containers)],
    database$containers
  )
  is_dm <- database$catalogue$is_dm %||% !is.null(database$primary_keys)
  if (is_dm) as_dm(tables, database) else tables
}
