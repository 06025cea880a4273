# Tables that an engine holds: a DBI connection, or lazy tables of dbplyr or
# Arrow. What is too large to fit whole is sampled there, in whole units.

# More rows than this add little to a fit, and much to its time and memory.
max_fitted_rows <- function() getOption("nrgboost.max_fitted_rows", 2e5)

# The data in memory, with its `declared` keys. Its `source` has the `top` table
# and its true `size` if it is a sample, the `name` of a lone table, and the
# `formats` of times that were text.
from_engine <- function(data, structure) {
  declared <- NULL
  if (inherits(data, "DBIConnection")) {
    check_installed("dbplyr", "to read a database")
    names <- stats::setNames(nm = base_tables(data))
    if (length(names) == 0) {
      fail_table("The database in `data` has no table.")
    }
    declared <- read_catalogue(data, unname(names))
    data <- lapply(names, function(name) lazy_table(data, name))
  } else if (
    inherits(data, "dm") && any(vapply(dm_tables(data), is_lazy, NA))
  ) {
    declared <- read_dm(data)
    data <- dm_tables(data)
  } else if (is_lazy(data)) {
    return(lone_from_engine(data, structure$id[1]))
  }
  if (is.object(data) || !is.list(data) || !any(vapply(data, is_lazy, NA))) {
    return(data)
  }
  links <- (if (is.null(structure$links)) declared$links) %||%
    read_links(structure$links)
  sample <- sampled_tables(data, links, structure$public)
  read <- Map(with_read_types, sample$tables, names(data))
  source <- c(sample[-1], list(formats = lapply(read, attr, "formats")))
  structure(read, declared = declared, source = source)
}

lazy_table <- function(con, name) dplyr::tbl(con, DBI::Id(table = name))

count_lazy <- function(table) {
  as.double(collect_table(dplyr::count(dplyr::ungroup(table)))[[1]])
}

lone_from_engine <- function(table, id) {
  size <- count_lazy(table)
  source <- list(
    name = if (inherits(table, "tbl_lazy")) dbplyr::remote_name(table)
  )
  if (size > max_fitted_rows() && !is.null(id)) {
    units <- sampled_keys(table, id, max_fitted_rows() / size)
    table <- rows_with_keys(table, id, units)
    source$size <- attr(units, "size")
  } else if (size > max_fitted_rows()) {
    table <- dplyr::slice_sample(table, n = max_fitted_rows())
    source$size <- size
  }
  table <- with_read_types(collect_table(table), "data")
  source$formats <- list(data = attr(table, "formats"))
  `attr<-`(table, "source", source)
}

# A `share` of the distinct values of a key, and how many there are.
sampled_keys <- function(table, key, share) {
  keys <- collect_table(dplyr::distinct(dplyr::select(
    table,
    dplyr::all_of(key)
  )))
  count <- clamp(ceiling(share * nrow(keys)), 5 * least_people, nrow(keys))
  rows <- order(keys[[1]], method = "radix")[sort(sample.int(
    nrow(keys),
    count
  ))]
  `attr<-`(take_rows(keys, rows), "size", nrow(keys))
}

# The engine filters by the key's first column, and R by the whole of it.
rows_with_keys <- function(table, columns, keys) {
  wanted <- unique(keys[[1]])
  rows <- collect_table(dplyr::filter(
    table,
    !!as.symbol(columns[1]) %in% !!wanted
  ))
  rows <- take_rows(rows, which(key_text(rows[columns]) %in% key_text(keys)))
  # An engine's threads return rows in any order.
  take_rows(rows, order(match(key_text(rows[columns]), key_text(keys))))
}

# The largest table's largest root is sampled, with all that hangs from it.
sampled_tables <- function(tables, links, public) {
  sizes <- vapply(tables, count_lazy, 1)
  links <- Filter(
    function(link) !leads_to(links, link$parent, link$child),
    Filter(function(link) !link$parent %in% public, links)
  )
  top <- names(which.max(replace(sizes, public, 0)))
  share <- max_fitted_rows() / sizes[[top]]
  if (share >= 1) {
    return(list(tables = lapply(tables, collect_table)))
  }
  while (length(above <- links_from(links, top)) > 0) {
    parents <- vapply(above, `[[`, "", "parent")
    if (max(sizes[parents]) * share < least_people) {
      break
    }
    top <- parents[which.max(sizes[parents])]
  }
  key <- Find(function(link) link$parent == top, links)$keys
  tables[[top]] <- if (is.null(key)) {
    collect_table(dplyr::slice_sample(tables[[top]], n = max_fitted_rows()))
  } else {
    rows_with_keys(tables[[top]], key, sampled_keys(tables[[top]], key, share))
  }
  cut <- top
  for (name in setdiff(parents_first(names(tables), links), top)) {
    for (link in Filter(
      function(x) x$parent %in% cut,
      links_from(links, name)
    )) {
      keys <- tables[[link$parent]][link$keys]
      tables[[name]] <- rows_with_keys(tables[[name]], link$columns, keys)
      cut <- union(cut, name)
    }
  }
  list(
    tables = lapply(tables, collect_table),
    top = top,
    size = sizes[[top]],
    cut = cut
  )
}

# Times that are text become times, with their `formats`. Pictures and other
# blobs cannot be modelled, and are left empty.
with_read_types <- function(table, name) {
  container <- container_of(table)
  table <- as_table(table, name)
  blobs <- names(Filter(is.list, table))
  if (length(blobs) > 0) {
    mention(
      "Leaving ",
      ticked(in_table(name, blobs)),
      " empty: ",
      one_or_many(blobs, "it is", "they are"),
      " binary."
    )
    table[blobs] <- NA
  }
  formats <- Filter(length, lapply(table, time_format_of))
  table <- with_columns(table, Map(as_time, table[names(formats)], formats))
  `attr<-`(in_container(table, container), "formats", formats)
}
