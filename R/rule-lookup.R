# From the known values of lookups back to their source. A year, a month and a
# day each leave a date many values, and together they leave it one. So all the
# lookups of a source are solved at once, from a table of its values.

# A grouping, a remainder, a part of a date, or a value that is looked up.
is_lookup <- function(rule, model) {
  length(rule$sources) == 1 &&
    (column_named(model, rule$dependent)$kind == "category" ||
      column_named(model, rule$sources)$kind == "category" ||
      any(
        c("findInterval", "match", "format", "%%") %in% all.names(rule$formula)
      ))
}

# If a rule is the first lookup of its source, all of those. The grid must hold
# the source, whole or as parts such as a date's week and weekday.
lookups_led_by <- function(rule, model) {
  if (!is_lookup(rule, model)) {
    return(list())
  }
  rules <- of_kind(model$rules, "computed")
  lookups <- Filter(
    function(other) {
      identical(other$sources, rule$sources) && is_lookup(other, model)
    },
    rules
  )
  own <- Find(function(other) other$dependent == rule$sources, rules)
  is_held <- rule$sources %in% names(model$columns) || length(own$sources) == 0
  lookups[is_held && lookups[[1]]$dependent == rule$dependent]
}

# Up to this many values of a source are all listed, which is 180 years of days.
max_listed_values <- 2^16

# Beyond that, each bin is listed by so many.
values_for_bin <- 64

# The source's values, as the grid's `cells` with their `bins`, and the
# `results` of each lookup. Values that have the same bins are in one `block`,
# of which each has its `share`.
lookup_table <- function(lookups, model) {
  column <- column_named(model, lookups[[1]]$sources)
  remembered(model, c("lookups", column$name), {
    listed <- listed_values(column)
    table <- new_table(list(listed$values), length(listed$values))
    names(table) <- column$name
    parts <- Filter(
      function(rule) !rule$in_grid && rule$dependent == column$name,
      of_kind(model$rules, "computed")
    )
    cells <- unclass(without_computed(table, parts))
    bins <- Map(encode_column, model$columns[names(cells)], cells, "unknown")
    block <- group_rows(bins)
    results <- lapply(lookups, function(rule) {
      table[rule$state$name] <- rule$state$spec$offsets[1]
      unclass(computed_cells(rule, model, table))
    })
    totals <- sum_by(listed$masses, block, max(block))
    list(
      cells = cells,
      bins = bins,
      block = block,
      share = listed$masses / totals[block],
      results = stats::setNames(results, dependents_of(lookups))
    )
  })
}

# The `values`, with `masses` that compare within a bin.
listed_values <- function(column) {
  count <- count_values(column)
  if (column$kind == "number" && count <= max_listed_values) {
    first <- round(to_position(column$lattice, column$lattice$min))
    numbers <- from_position(column$lattice, first + seq_len(count) - 1)
    masses <- exp(log_density_within(column, numbers))
    return(list(values = from_number(column, numbers), masses = masses))
  }
  size <- if (column$kind == "number") values_for_bin else 1
  bins <- rep(seq_len(column$num_values), each = size)
  values <- decode_column(column, bins, (seq_len(size) - 0.5) / size)
  list(values = values, masses = rep(1, length(bins)))
}

# For each set of `rows` that know the same lookups' values, the `options` in
# the table that give those. `cells` has NA for a value that is unknown.
lookup_options <- function(lookups, model, cells) {
  source <- lookups[[1]]$sources
  wanted <- lapply(lookups, function(rule) {
    says_nothing <- !is.na(cells[[source]]) |
      count_unknown(rule, cells) != 1 |
      !needs_source(rule, cells, source)
    replace(unclass(cells[[rule$dependent]]), says_nothing, NA)
  })
  rows <- which(Reduce(`|`, lapply(wanted, Negate(is.na))))
  if (length(rows) == 0) {
    return(list())
  }
  results <- lookup_table(lookups, model)$results
  sets <- split(rows, group_rows(lapply(wanted, `[`, rows)))
  lapply(unname(sets), function(rows) {
    options <- seq_along(results[[1]])
    for (k in which(!vapply(wanted, function(x) is.na(x[rows[1]]), NA))) {
      options <- options[which(results[[k]][options] == wanted[[k]][rows[1]])]
    }
    list(rows = rows, options = options)
  })
}

# For each option, the `share` of its block that the options make up. The chains
# can weigh only one column's bins by that, so each also has the `most` of any
# block in its bin of the first column.
option_shares <- function(table, options) {
  share <- stats::ave(table$share[options], table$block[options], FUN = sum)
  first <- table$bins[[1]][options]
  list(share = share, most = stats::ave(share, first, FUN = max))
}
