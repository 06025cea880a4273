# Links that cannot be drawn parent first: from a table to itself, or one of a
# cycle. Such a *loose* link is made once all tables are drawn.
#
# Until then it is hidden columns. A row has its *depth*, which is 0 if its link
# is NA and else one more than its parent's, and it has some of that parent's
# columns as its *wants*. A parent has its number of rows. A row is matched
# among the parents one step less deep, so no chain of links can close.

# Moves such links from the database's `links` to its `loose` ones.
with_loose_links <- function(database) {
  links <- database$links
  is_loose <- vapply(links, function(link) link$child == link$parent, NA)
  may_be_na <- function(link) {
    anyNA(link$at) ||
      all(in_table(link$child, link$columns) %in% database$catalogue$nullable)
  }
  has_gaps <- vapply(links, function(link) anyNA(link$at), NA)
  for (i in order(!has_gaps, -seq_along(links))) {
    is_cycle <- leads_to(links[!is_loose], links[[i]]$parent, links[[i]]$child)
    is_loose[i] <- is_loose[i] || is_cycle && may_be_na(links[[i]])
  }
  is_public <- vapply(links, `[[`, "", "child") %in% database$public
  database$links <- links[!is_loose]
  database$loose <- links[is_loose & !is_public]
  database$implied <- lapply(links[is_loose & is_public], `[`, link_fields)
  database
}

leads_to <- function(links, from, to) {
  to %in% upstream_of(link_graph(links), from)
}

loose_columns <- function(database, name) {
  unlist(lapply(links_from(database$loose, name), `[[`, "columns"))
}

# A row whose links run in a circle, or to itself, counts as a root.
depths_of <- function(link) {
  depths <- 1L * !is.na(link$at)
  if (link$child != link$parent) {
    return(depths)
  }
  above <- link$at
  for (round in seq_len(ceiling(log2(length(above) + 1)) + 1)) {
    rows <- which(!is.na(above))
    depths[rows] <- pmin(depths[rows] + depths[above[rows]], length(above))
    above[rows] <- above[above[rows]]
  }
  replace(depths, !is.na(above), 0L)
}

with_loose_columns <- function(database) {
  for (i in seq_along(database$loose)) {
    link <- database$loose[[i]]
    depths <- depths_of(link)
    link$at[depths == 0] <- NA
    link$wanted <- loose_wants(database, link)
    link$within <- shared_ancestor(database, link)
    link$is_single <- !anyDuplicated(link$at, incomparables = NA)
    wants <- take_rows(database$tables[[link$parent]][link$wanted], link$at)
    names(wants) <- names(link$wanted)
    wants[[hidden_name(link, "depth")]] <- depths
    database$tables[[link$child]] <- with_columns(
      database$tables[[link$child]],
      wants
    )
    counts <- count_rows(database, link)
    database$tables[[link$parent]][[hidden_name(link, "count")]] <- counts
    database$loose[[i]] <- link[names(link) != "at"]
  }
  database
}

# The columns in which a row is clearly like its parent, in standard errors.
loose_wants <- function(database, link) {
  rows <- which(!is.na(link$at))
  is_self <- link$child == link$parent && length(rows) >= least_people
  columns <- if (is_self) value_columns(database, link$parent)
  likeness <- function(x) {
    x <- if (is_category(x)) group_rows(list(x)) else rank(plain_numbers(x))
    both <- cbind(x[rows], x[link$at[rows]])
    if (is.integer(x)) {
      chance <- sum(tabulate(both[, 1], max(x)) * tabulate(both[, 2], max(x))) /
        length(rows)^2
      return((mean(both[, 1] == both[, 2]) - chance) / (1 - chance))
    }
    abs(suppressWarnings(stats::cor(both[, 1], both[, 2])))
  }
  scores <- vapply(database$tables[[link$parent]][columns], likeness, 1) *
    sqrt(length(rows))
  most <- min(sum(scores > 4, na.rm = TRUE), max_loose_wants)
  columns <- as.character(columns)[utils::head(order(-scores), most)]
  stats::setNames(columns, hidden_name(link, sprintf("its %s", columns)))
}

# The table, if any, in which both ends always have the same row.
shared_ancestor <- function(database, link) {
  own <- owner_rows(database, link$child)
  theirs <- owner_rows(database, link$parent, link$at)
  Find(
    function(name) all(own[[name]] == theirs[[name]], na.rm = TRUE),
    intersect(names(own), names(theirs))
  )
}

# One column may be the key of two parents. If one parent's keys are all the
# other's too, that parent links to the other, and the second link is `implied`.
without_shared_links <- function(database) {
  labels <- vapply(
    database$links,
    function(x) link_label(x$child, x$columns),
    ""
  )
  if (!anyDuplicated(labels)) {
    return(database)
  }
  both <- which(labels == labels[anyDuplicated(labels)])[1:2]
  for (pair in list(both, rev(both))) {
    ends <- database$links[pair]
    between <- stats::setNames(
      c(ends[[1]][c("parent", "keys")], ends[[2]][c("parent", "keys")]),
      link_fields
    )
    joined <- join_link(between, database$tables, TRUE)
    fields <- lapply(database$links, `[`, link_fields)
    is_new <- !any(vapply(fields, identical, NA, between))
    is_cycle <- leads_to(database$links, between$parent, between$child)
    if (joined$num_orphans == 0 && !is_cycle) {
      joined$is_undeclared <- TRUE
      database$implied <- c(database$implied, fields[pair[2]])
      database$links <- c(database$links[-pair[2]], if (is_new) list(joined))
      return(without_shared_links(database))
    }
  }
  fail_argument(
    ticked(labels[both[1]]),
    " links to two tables, and neither has all the other's keys.",
    hint = "Keep one of the two links."
  )
}

# Every link that the user gave.
declared_links <- function(database) {
  links <- Filter(function(link) is.null(link$is_undeclared), database$links)
  lapply(c(links, database$loose, database$implied), `[`, link_fields)
}

# A table with no rows is set `aside`, and comes back as it was.
without_empty_tables <- function(database) {
  is_empty <- vapply(database$tables, nrow, 1L) == 0
  if (all(is_empty)) {
    fail_table("No table has any rows.")
  }
  is_cut <- vapply(
    database$links,
    function(link) any(is_empty[c(link$child, link$parent)]),
    NA
  )
  database$aside <- lapply(database$tables[is_empty], droplevels)
  cut <- lapply(database$links[is_cut], `[`, link_fields)
  database$implied <- c(database$implied, cut)
  database$links <- database$links[!is_cut]
  database$tables <- database$tables[!is_empty]
  database$public <- intersect(database$public, names(database$tables))
  database
}

# More would blur the match on each.
max_loose_wants <- 3
