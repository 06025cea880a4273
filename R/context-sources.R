# What a table's rows are given by other tables, in a fit and in a draw alike.
#
# A *source* follows a `path` of links from each row. There it reads a `column`,
# or takes a `summary` of some `code` over the rows under a `link`. That code
# may have `sources` of its own.

source_cells <- function(source, database, name) {
  rows <- seq_len(nrow(database$tables[[name]]))
  for (link in database$links[source$path]) {
    rows <- link$at[rows]
    name <- link$parent
  }
  if (is.null(source$summary)) {
    return(take_cells(database$tables[[name]][[source$column]], rows))
  }
  link <- database$links[[source$link]]
  sorted <- rows_in_order(database, link)
  frame <- list(
    cells = c(
      unclass(database$tables[[link$child]]),
      cells_of_sources(source$sources, database, link$child)
    ),
    position = sorted
  )
  x <- take_cells(code_cells(frame, source$code), sorted)
  size <- nrow(database$tables[[name]])
  take_cells(summarise_by(source$summary, x, link$at[sorted], size), rows)
}

cells_of_sources <- function(sources, database, name) {
  lapply(sources, source_cells, database, name)
}

summary_source <- function(link, summary, code, path = NULL, sources = NULL) {
  list(
    path = path,
    link = link,
    summary = summary,
    code = code,
    sources = sources[intersect(all.vars(code), names(sources))]
  )
}

# A child learns from this many of the tables that were drawn just before it
# under its parent, and from the counts of as many on either side. So many
# children cost no more than their number.
max_siblings <- 3

# The sources of all that a table's rows know of their ancestors by these
# `links`: their `database$offered` columns, and means of the owner's other
# children. A name that is taken gets ".1", and so on, the owner's first.
ancestor_sources <- function(
  database,
  name,
  links = c(owner_link(database, name), other_links(database, name)),
  num_siblings = max_siblings
) {
  owner <- intersect(owner_link(database, name), links)
  sources <- if (length(owner) > 0) owner_sources(database, name, num_siblings)
  paths <- lapply(sources, `[`, c("path", "column"))
  for (i in links) {
    further <- through_link(database, i, function(parent) {
      ancestor_sources(database, parent, num_siblings = 0)
    })
    is_new <- !lapply(further, `[`, c("path", "column")) %in% paths
    sources <- c(sources, further[is_new])
  }
  named_apart(sources, database$names[[name]])
}

owner_sources <- function(database, name, num_siblings) {
  i <- owner_link(database, name)
  if (is.null(i)) {
    return(list())
  }
  sources <- through_link(database, i, function(parent) {
    owner_sources(database, parent, num_siblings)
  })
  earlier <- names(database$tables)[seq_len(match(
    name,
    names(database$tables)
  ))]
  siblings <- Filter(
    function(j) database$links[[j]]$parent == database$links[[i]]$parent,
    unlist(lapply(setdiff(earlier, name), owner_link, database = database))
  )
  for (j in utils::tail(siblings, num_siblings)) {
    child <- database$links[[j]]$child
    numbers <- Filter(
      function(x) !is_category(x) || is.logical(x),
      database$tables[[child]][database$values[[child]]]
    )
    means <- lapply(names(numbers), function(column) {
      summary_source(j, "mean", call("as.numeric", as.symbol(column)), i)
    })
    sources <- c(
      sources,
      stats::setNames(means, in_table(child, names(numbers)))
    )
  }
  named_apart(sources, database$names[[name]])
}

# A parent's columns, and then the sources that beyond(parent) gives.
through_link <- function(database, i, beyond) {
  link <- database$links[[i]]
  beside <- links_to(database, link$parent)
  far <- beside[abs(seq_along(beside) - match(i, beside)) > max_siblings]
  columns <- setdiff(
    database$offered[[link$parent]],
    c(
      hidden_name(link, "count"),
      unlist(lapply(database$links[far], `[[`, "hidden"))
    )
  )
  own <- lapply(stats::setNames(nm = columns), function(x) list(column = x))
  lapply(c(own, beyond(link$parent)), function(source) {
    `[[<-`(source, "path", c(i, source$path))
  })
}

named_apart <- function(sources, taken) {
  names <- make.unique(c(taken, names(sources)))
  stats::setNames(as.list(sources), utils::tail(names, length(sources)))
}

# The table that a source reads.
table_of_source <- function(source, database) {
  database$links[[source$path[length(source$path)]]]$parent
}

# Whether each source is a column that is drawn only as a guide to its children,
# and is worked out from them afterwards.
are_guides <- function(sources, database) {
  vapply(
    sources,
    function(source) {
      !is.null(source$summary) ||
        source$column %in% database$guides[[table_of_source(source, database)]]
    },
    NA
  )
}
