# How the rows of a database hang together.

links_from <- function(links, child) {
  Filter(function(link) link$child == child, links)
}

# Its number among the links, or NULL.
owner_link <- function(database, name) {
  Position(
    function(link) link$child == name && !link$parent %in% database$public,
    database$links,
    nomatch = NULL
  )
}

# For each of a table's rows, its row in itself and in each table that owns it.
owner_rows <- function(
  database,
  name,
  rows = seq_len(nrow(database$tables[[name]]))
) {
  own <- stats::setNames(list(rows), name)
  owner <- owner_link(database, name)
  if (is.null(owner)) {
    return(own)
  }
  link <- database$links[[owner]]
  c(own, owner_rows(database, link$parent, link$at[rows]))
}

# The private table by whose rows a database is counted.
top_table <- function(database) {
  private <- setdiff(
    c(
      database$top,
      vapply(database$links, `[[`, "", "parent"),
      names(database$tables)
    ),
    database$public
  )
  names(rev(owner_rows(database, private[1], integer())))[1]
}

linking_columns <- function(database, name) {
  unlist(lapply(links_from(database$links, name), `[[`, "columns"))
}

# The columns that get new values: its keys, and any other that only names its
# rows. The rest of a key that holds a link, such as a line's number, is data.
key_columns <- function(database, name) {
  table <- database$tables[[name]]
  linking <- linking_columns(database, name)
  keys <- keys_of_table(database, name)
  keys <- unlist(Filter(function(key) !any(key %in% linking), keys))
  keys <- Filter(function(key) !inherits(table[[key]], time_classes), keys)
  names_rows <- function(x, name) {
    !anyDuplicated(unclass(x)) &&
      (is_text(x) &&
        length(x) > 30 &&
        (is_personal(name) || !is_misread_amount(x)) ||
        is_named_as_identifier(name) && length(x) > 2)
  }
  others <- names(table)[unlist(Map(names_rows, table, names(table)))]
  setdiff(c(keys, others), c(linking, database$time[[name]]))
}

keys_of_table <- function(database, name) {
  below <- Filter(function(link) link$parent == name, declared_links(database))
  Filter(
    length,
    c(
      lapply(below, `[[`, "keys"),
      list(database$primary_keys[[name]]),
      database$catalogue$unique[[name]]
    )
  )
}

value_columns <- function(database, name) {
  setdiff(
    names(database$tables[[name]]),
    c(
      linking_columns(database, name),
      database$fresh[[name]] %||% key_columns(database, name)
    )
  )
}

private_tables <- function(database) {
  setdiff(names(database$tables), database$public)
}

# The numbers of the links to a table from private ones.
links_to <- function(database, name) {
  which(vapply(
    database$links,
    function(link) link$parent == name && !link$child %in% database$public,
    NA
  ))
}

# The numbers of a table's links, but for its owner.
other_links <- function(database, name) {
  is_from <- vapply(database$links, function(link) link$child == name, NA)
  setdiff(which(is_from), owner_link(database, name))
}

# The name of a column that the model adds for a link.
hidden_name <- function(link, what) {
  sprintf("%s (%s)", link_label(link$child, link$columns), what)
}

count_label <- function(link, database) {
  if (is.null(flat_of(database))) {
    paste("rows of", in_table(link$child, link$columns[1]))
  } else {
    paste("rows for each", link$columns)
  }
}

# Sentences that list columns, with each count called by what it stands for, and
# no other hidden column.
without_hidden_names <- function(text, database) {
  text <- as.character(text)
  for (link in database$links) {
    count <- paste("the number of", count_label(link, database))
    text <- gsub(ticked(hidden_name(link, "count")), count, text, fixed = TRUE)
  }
  known <- c(unlist(lapply(database$tables, names)), names(database$tables))
  known <- setdiff(known, loose_hidden_names(database))
  found <- gregexpr("`[^`]*`(, )?", text)
  regmatches(text, found) <- lapply(regmatches(text, found), function(names) {
    bare <- sub("^`(.*)`(, )?$", "\\1", names)
    replace(names, grepl(")$", bare) & !bare %in% known[!is_na_kind(known)], "")
  })
  sub(", [.]$", ".", text[!grepl("[a-z] [.]$", text)])
}

count_rows <- function(database, link) {
  tabulate(as.integer(link$at), nrow(database$tables[[link$parent]]))
}

# A table's rows under a link, sorted by parent and then by the columns `by`.
rows_in_order <- function(database, link, by = database$time[[link$child]]) {
  columns <- lapply(unname(database$tables[[link$child]][by]), xtfrm)
  do.call(order, c(list(with_lone_rows(link$at)), columns))
}

# These rows of one table, with all that hangs from them.
database_rows <- function(database, rows, name = top_table(database)) {
  if (!is.null(database$weights) && name == top_table(database)) {
    database$weights <- database$weights[rows]
  }
  database$row_numbers <- database$row_numbers[rows]
  database$tables[[name]] <- take_rows(database$tables[[name]], rows)
  for (i in seq_along(database$links)) {
    link <- database$links[[i]]
    if (link$child == name) {
      database$links[[i]]$at <- link$at[rows]
    } else if (link$parent == name && length(link$at) > 0) {
      database$links[[i]]$at <- match(link$at, rows)
      kept <- which(link$at %in% c(NA, rows))
      database <- database_rows(database, kept, link$child)
    }
  }
  database
}

# The top table's `weights`, for each row of any table.
weights_under_top <- function(database, name, weights) {
  top <- owner_rows(database, name)[[top_table(database)]]
  if (is.null(weights) || is.null(top)) {
    return(rep(1, nrow(database$tables[[name]])))
  }
  replace(weights[top], is.na(top), mean(weights))
}

# For a message. A table with an `id` is one table to its user.
of_table <- function(database, name) {
  if (!is_one_table(database) && is.null(flat_of(database))) {
    paste0(" of ", ticked(name))
  }
}

# Refuses `count` rows of the top table, if any table would then pass the
# limits.
check_drawn_size <- function(database, count, what, sizes = database$sizes) {
  share <- count / sizes[[top_table(database)]]
  for (name in private_tables(database)) {
    check_size(
      round(share * sizes[[name]]),
      ncol(database$tables[[name]]),
      what
    )
  }
}

# Made-up columns are not meant to be like the real ones.
with_fresh <- function(database, columns) {
  for (name in names(columns)) {
    database$fresh[[name]] <- union(database$fresh[[name]], columns[[name]])
    database$given[columns[[name]]] <- NULL
  }
  database
}

loose_hidden_names <- function(database) {
  unlist(lapply(database$loose, function(link) {
    c(names(link$wanted), hidden_name(link, c("depth", "count")))
  }))
}

has_private_units <- function(model) model$steps[[1]]$kind == "units"
