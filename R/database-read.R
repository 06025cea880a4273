# Linked tables, read and checked.

is_linked_data <- function(x) {
  inherits(x, c("dm", "DBIConnection")) ||
    is.list(x) && !is.object(x) && any(vapply(x, is_any_table, NA))
}

read_database <- function(data, links, time, public, arg = "data") {
  declared <- if (inherits(data, "dm")) {
    read_dm(data)
  } else {
    attr(data, "declared")
  }
  given <- tables_of(data, arg)
  tables <- Map(as_table, given, names(given))
  Map(check_linked_table, tables, names(tables))
  Map(check_was_split, given, names(given))
  links <- (if (is.null(links)) declared$links) %||% read_links(links)
  for (link in links[duplicated(links)]) {
    fail_argument(
      "`links` has the link from ",
      ticked(link_label(link$child, link$columns)),
      " twice."
    )
  }
  if (!is.null(public)) {
    lapply(public, function(public) check_choice(public, names(tables)))
  }
  database <- new_database(
    tables = tables,
    links = lapply(links, join_link, tables, FALSE),
    public = public,
    containers = lapply(given, container_of),
    primary_keys = declared$primary_keys,
    catalogue = declared$catalogue
  )
  if (isTRUE(declared$catalogue$has_no_order)) {
    database$links <- owners_first(database$links)
  }
  database <- without_empty_tables(with_loose_links(database))
  database <- without_shared_links(database)
  names <- parents_first(names(database$tables), database$links)
  database$tables <- database$tables[names]
  check_public(database)
  database$time <- read_times(time, database)
  database$fresh <- lapply(stats::setNames(nm = names), function(name) {
    union(key_columns(database, name), loose_columns(database, name))
  })
  database
}

# A catalogue lists links in no useful order. Rows belong to a parent that they
# always have, that is no mere category, and by which they are stored.
owners_first <- function(links) {
  merit <- function(link) {
    size <- vctrs::vec_unique_count(link$at)
    runs <- sum(diff(link$at) != 0, na.rm = TRUE) + 1
    4 * (size >= least_people) - 2 * anyNA(link$at) + size / max(runs, size)
  }
  links[order(-vapply(links, merit, 1))]
}

check_linked_table <- function(table, name) {
  check_named_columns(table, name)
  check_unique_names(names(table), names(table), name)
  check_columns(table, in_table(name, names(table)))
}

in_table <- function(table, columns) sprintf("%s$%s", table, columns)

tables_of <- function(data, arg) {
  tables <- if (inherits(data, "dm")) {
    dm_tables(data)
  } else {
    data
  }
  names <- rlang::names2(tables)
  if (
    !is.list(tables) ||
      is.data.frame(tables) ||
      !all(nzchar(names)) ||
      anyDuplicated(names)
  ) {
    fail_table("`", arg, "` must be a list of tables, each with its own name.")
  }
  lapply(tables, collect_table)
}

link_fields <- c("child", "columns", "parent", "keys")

read_links <- function(links) {
  if (rlang::is_formula(links)) {
    links <- list(links)
  }
  if (!is.list(links)) {
    fail_link("`links` must be a list of formulas, not ", describe(links), ".")
  }
  lapply(unname(links), function(link) {
    if (is.list(link) && identical(names(link), link_fields)) {
      return(link)
    }
    sides <- if (rlang::is_formula(link, lhs = TRUE)) {
      lapply(as.list(link)[-1], read_link_side)
    }
    is_sound <- length(sides) == 2 &&
      all(lengths(sides) > 0) &&
      ncol(sides[[1]]) == ncol(sides[[2]])
    if (!is_sound) {
      fail_link("`links` has ", ticked(deparse1(link)), ", which is no link.")
    }
    list(
      child = sides[[1]][1, 1],
      columns = sides[[1]][2, ],
      parent = sides[[2]][1, 1],
      keys = sides[[2]][2, ]
    )
  })
}

fail_link <- function(...) {
  fail_argument(
    ...,
    hint = paste0(
      "Write a link as `orders$customer ~ customers$id`, and join the ",
      "columns of a compound key with `+`."
    )
  )
}

# A table's name over each column's, or NULL.
read_link_side <- function(expr) {
  if (rlang::is_call(expr, "+", n = 2)) {
    sides <- lapply(as.list(expr)[-1], read_link_side)
    both <- do.call(cbind, sides)
    return(if (all(lengths(sides) > 0) && all(both[1, ] == both[1, 1])) both)
  }
  if (rlang::is_call(expr, "$") && !is.call(expr[[2]])) {
    cbind(c(as.character(expr[[2]]), as.character(expr[[3]])))
  }
}

# With `allows_orphans`, an orphan's `at` is NA, and the link counts them.
join_link <- function(link, tables, allows_orphans) {
  for (name in setdiff(c(link$child, link$parent), names(tables))) {
    fail_argument(
      "`links` names the table ",
      ticked(name),
      ", which is not among ",
      ticked(names(tables)),
      "."
    )
  }
  check_has_columns(tables[[link$child]], link$columns, link$child)
  check_has_columns(tables[[link$parent]], link$keys, link$parent)
  columns <- tables[[link$child]][link$columns]
  keys <- tables[[link$parent]][link$keys]
  labels <- list(
    ticked(in_table(link$child, link$columns)),
    ticked(in_table(link$parent, link$keys))
  )
  Map(check_key_types, columns, keys, MoreArgs = list(labels))
  wanted <- key_text(columns)
  there <- key_text(keys)
  if (anyNA(there) || anyDuplicated(there)) {
    fail_table(
      "The key ",
      labels[[2]],
      if (anyNA(there)) {
        paste0(" is NA in row ", which.max(is.na(there)))
      } else {
        paste0(" repeats ", quoted(there[anyDuplicated(there)]))
      },
      "."
    )
  }
  link$at <- match(wanted, there)
  if (!anyDuplicated(lower_case(there))) {
    lost <- which(is.na(link$at))
    link$at[lost] <- match(lower_case(wanted[lost]), lower_case(there))
  }
  # A file's empty cell is read as "" in a column of text, and links to nothing.
  orphans <- which(is.na(link$at) & grepl("[^\t]", wanted, useBytes = TRUE))
  if (length(orphans) > 0 && !allows_orphans) {
    fail_table(
      labels[[1]],
      " has ",
      counted(length(orphans), "value"),
      " that ",
      labels[[2]],
      " lacks, such as ",
      quoted(wanted[orphans[1]]),
      " in row ",
      orphans[1],
      ".",
      hint = "Add the parent, drop the row, or make its link NA."
    )
  }
  c(link, num_orphans = length(orphans))
}

check_key_types <- function(column, key, labels) {
  type_of <- function(x) {
    if (is.logical(x) || inherits(x, time_classes)) class(x)[1] else "code"
  }
  if (type_of(column) != type_of(key) && any(is_known(column))) {
    fail_table(
      labels[[1]],
      " and ",
      labels[[2]],
      " are of different types: ",
      class(column)[1],
      " and ",
      class(key)[1],
      ", as in ",
      quoted(format(column[is_known(column)][1])),
      " and ",
      quoted(format(key[1])),
      "."
    )
  }
}

# One string for each row, whatever type its key came in, or NA.
key_text <- function(columns) {
  texts <- lapply(unname(columns), function(x) {
    is_number <- !is_text(x) && !inherits(x, "integer64")
    text <- if (is_number) {
      sprintf("%.17g", as.double(unclass(x)))
    } else {
      trim(as_utf8(x))
    }
    replace(text, which_na(x), NA)
  })
  replace(
    do.call(paste, c(texts, sep = "\t")),
    Reduce(`|`, lapply(texts, is.na)),
    NA
  )
}

lower_case <- function(text) {
  is_valid <- validUTF8(text)
  replace(text, is_valid, tolower(text[is_valid]))
}

# Each child needs its parents (utils-graph.R).
link_graph <- function(links) {
  stats::setNames(
    lapply(links, `[[`, "parent"),
    vapply(links, `[[`, "", "child")
  )
}

parents_first <- function(names, links) {
  edges <- link_graph(links)
  graph <- lapply(stats::setNames(nm = names), function(name) {
    unlist(edges[names(edges) == name])
  })
  names[graph_order(graph, function(names) {
    fail_argument(
      "`links` go in a cycle, of which no link is ever NA, among ",
      ticked(names),
      ".",
      hint = paste0(
        "A parent is drawn before its children. Drop one link of the ",
        "cycle, and its column."
      )
    )
  })]
}

check_public <- function(database) {
  for (link in database$links) {
    if (link$child %in% database$public && !link$parent %in% database$public) {
      fail_argument(
        "`public` has ",
        ticked(link$child),
        " but not its parent ",
        ticked(link$parent),
        ", whose keys would be new."
      )
    }
  }
  if (all(names(database$tables) %in% database$public)) {
    fail_argument("`public` leaves no table to model.")
  }
}

read_times <- function(time, database) {
  if (!is.null(time) && !(is.character(time) && rlang::is_named(time))) {
    fail_argument(
      "`time` must name a column for a table, as in `c(orders = \"placed\")`."
    )
  }
  for (name in names(time)) {
    if (is.null(owner_link(database, name))) {
      fail_argument(
        "`time` names ",
        ticked(name),
        ", which is no table with a private parent."
      )
    }
    check_has_columns(database$tables[[name]], time[[name]], name)
    check_time(
      database$tables[[name]][[time[[name]]]],
      in_table(name, time[[name]])
    )
  }
  as.list(time)
}

check_time <- function(x, name) {
  if (is_category(x) && !is.factor(x)) {
    fail_table(
      "The time ",
      ticked(name),
      " must be numbers, dates or a factor, not ",
      class(x)[1],
      "."
    )
  }
  if (!all(is_known(x))) {
    fail_table(
      "The time ",
      ticked(name),
      " is NA in row ",
      which_na(x)[1],
      ", so its rows have no order."
    )
  }
}
