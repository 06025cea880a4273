# Comparing a drawn database with the real one, each table in its context.

# A table's own columns, and its number of rows under each link to it.
counted_table <- function(database, name) {
  below <- database$links[links_to(database, name)]
  counts <- lapply(below, count_rows, database = database)
  names(counts) <- vapply(below, count_label, "", database)
  table <- database$tables[[name]]
  new_table(c(table[value_columns(database, name)], counts), nrow(table))
}

# With its parents' columns, so that relations across links are within rows.
joined_table <- function(
  database,
  name,
  links = links_from(database$links, name)
) {
  table <- counted_table(database, name)
  cells <- unclass(table)
  for (link in links) {
    parent <- take_rows(
      database$tables[[link$parent]][value_columns(database, link$parent)],
      link$at
    )
    if (is.null(flat_of(database))) {
      names(parent) <- in_table(link$parent, names(parent))
    }
    cells <- c(cells, parent)
  }
  new_table(
    stats::setNames(cells, make.unique(as.character(names(cells)))),
    nrow(table)
  )
}

# With the row before, and whether each row is its parent's last. A second
# private parent has few rows, and is too noisy to judge by.
table_in_context <- function(database, name) {
  owner <- database$links[owner_link(database, name)]
  public <- Filter(
    function(link) link$parent %in% database$public,
    links_from(database$links, name)
  )
  table <- joined_table(database, name, c(owner, public))
  own <- value_columns(database, name)
  if (length(owner) == 0 || length(own) == 0) {
    return(table)
  }
  context <- new_context(names(table))
  codes <- c(
    lapply(own, function(x) call("lag", as.symbol(x))),
    quote(rows_left() == 0)
  )
  names <- context_names(codes, context)
  rows <- rows_in_order(database, owner[[1]])
  frame <- known_frame(
    take_rows(table[own], rows),
    with_lone_rows(owner[[1]]$at)[rows],
    context$codes
  )
  with_columns(
    table,
    take_rows(with_context(frame, names)$cells[names], order(rows))
  )
}

# As find_faults(), over every private table. Rows of one unit are not
# independent, so together they count as one. With `has_gaps`, an NA in the real
# rows is unknown, so its column's shares cannot be compared.
database_faults <- function(
  real,
  drawn,
  weights = NULL,
  has_gaps = FALSE,
  least = 0
) {
  faults <- lapply(private_tables(real), function(name) {
    tables <- lapply(list(real, drawn), table_in_context, name)
    if (
      ncol(tables[[1]]) == 0 ||
        nrow(tables[[2]]) == 0 ||
        nrow(tables[[1]]) < least
    ) {
      return(NULL)
    }
    sides <- list(
      rows_for_units(real, name, weights),
      rows_for_units(drawn, name)
    )
    statistics <- share_statistics_of(
      take_rows(tables[[1]], sides[[1]]$rows),
      take_rows(tables[[2]], sides[[2]]$rows),
      rep(sides[[1]]$size / length(sides[[1]]$rows), length(sides[[1]]$rows)),
      num_drawn = sides[[2]]$size
    )
    faults <- faults_among(statistics, ncol(tables[[1]]))
    own <- names(counted_table(real, name))
    gappy <- if (has_gaps) names(Filter(anyNA, tables[[1]]))
    is_own <- faults$first %in% own | faults$second %in% own
    is_gappy <- faults$first %in% gappy | faults$second %in% gappy
    faults[is_own & (!is_gappy | faults$kind == "correlation"), ]
  })
  do.call(rbind, faults)
}

# Some `rows` of a table in which each unit has its weight's share, however many
# rows it has, and the effective `size` of those units.
rows_for_units <- function(database, name, weights = NULL) {
  unit <- with_lone_rows(rev(owner_rows(database, name))[[1]])
  own <- weights_under_top(database, name, weights)
  shuffled <- sample.int(length(unit))
  shares <- (own / tabulate(unit)[unit])[shuffled]
  list(
    rows = shuffled[rows_by_weight(shares, max_compared_rows)],
    size = sum(as_row_counts(own[!duplicated(unit)], "sampling"))
  )
}

# The statistics by which linked tables are flagged. Distances between rows take
# them as independent, so these go by whole units. Only the faults take weights.
linked_statistics <- function(databases, run, weights = NULL, least = 0) {
  real <- databases$real
  faults <- database_faults(real, databases$synthetic, weights, least = least)
  if (!is.null(weights)) {
    return(faults)
  }
  links <- unlist(lapply(names(real$tables), links_to, database = real))
  parts <- lapply(sort(links), link_statistics, databases[1:2])
  auc <- auc_statistic(unit_tables(databases[1:2]), run)
  do.call(rbind, c(list(faults, auc), parts))
}

# A fit's check of itself. The rules that it found hold in its draws, so they
# are sought here only if it was told to find none.
faults_of_database <- function(model, database, plan, run) {
  count <- nrow(database$tables[[top_table(database)]])
  rules <- lapply(rules_by_table(plan$rules, database), as_rules)
  has_detected <- all(vapply(rules, `[[`, NA, "detect"))
  # No share of so few units can be off by enough errors to be a fault.
  if (has_detected && count < fault_errors && !is.null(flat_of(database))) {
    return(NULL)
  }
  wanted <- clamp(
    count * max_compared_rows / max(model$schema$sizes),
    1,
    max(count, 500)
  )
  drawn <- silently(draw_database(model, ceiling(wanted), run))
  broken <- if (!has_detected) {
    rule_faults(compare_rules(database_rules(database, NULL), drawn))
  }
  rbind(
    broken,
    database_faults(database, drawn, database$weights, plan$na == "unknown")
  )
}
