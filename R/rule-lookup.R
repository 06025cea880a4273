# From the known values of lookups back to their sources. A year, a month and a
# day each leave a date many values, and together they leave it one. A fare
# leaves only a few pairs of stations. A lookup has no order along which
# allowed() could search, so all those with the same sources are solved at once,
# from a table of what the sources can be.

# A grouping, a remainder, a part of a date, or a value that is looked up.
is_lookup <- function(rule, model) {
  is_joint_lookup(rule$formula) ||
    length(rule$sources) == 1 &&
      (column_named(model, rule$dependent)$kind == "category" ||
        column_named(model, rule$sources)$kind == "category" ||
        any(
          c("findInterval", "match", "format", "%%") %in%
            all.names(rule$formula)
        ))
}

# If a rule is the first lookup of its sources, all of those. The grid must hold
# each source, whole or as parts such as a date's week and weekday.
lookups_led_by <- function(rule, model) {
  if (!is_lookup(rule, model)) {
    return(list())
  }
  lookups <- Filter(
    function(other) {
      identical(other$sources, rule$sources) && is_lookup(other, model)
    },
    of_kind(model$rules, "computed")
  )
  is_held <- setequal(ancestors_of(model$rules, rule$sources), rule$sources)
  lookups[is_held && lookups[[1]]$dependent == rule$dependent]
}

# Up to this many values of a source are all listed, which is 180 years of days.
max_listed_values <- 2^16

# Beyond that, each bin is listed by so many.
values_for_bin <- 64

# A larger table is thinned evenly. What it then misses is left to redrawing.
max_listed_rows <- 2^19

# Each combination of the sources' values, as the grid's `cells` with their
# `bins`, and as the `results` of each lookup and source. Combinations that have
# the same bins are in one `block`, of which each has its `share`.
lookup_table <- function(lookups, model) {
  sources <- lookups[[1]]$sources
  remembered(model, c("lookups", sources), {
    listed <- lapply(c(model$columns, model$computed)[sources], listed_values)
    sizes <- lengths(lapply(listed, `[[`, "masses"))
    rows <- seq(1, prod(sizes), length.out = min(prod(sizes), max_listed_rows))
    at <- asplit(arrayInd(round(rows), sizes), 2)
    table <- Map(function(x, at) take_cells(x$values, c(at)), listed, at)
    table <- new_table(table, length(rows))
    masses <- Reduce(`*`, Map(function(x, at) x$masses[c(at)], listed, at))
    parts <- Filter(
      function(rule) rule$dependent %in% sources,
      of_kind(model$rules, "computed")
    )
    cells <- unclass(without_computed(table, parts))
    bins <- Map(encode_column, model$columns[names(cells)], cells, "unknown")
    block <- group_rows(bins)
    results <- lapply(lookups, function(rule) {
      table[rule$state$name] <- rule$state$spec$offsets[1]
      is_unlisted <- is.na(evaluate_rule(rule, rule$formula, table))
      replace(unclass(computed_cells(rule, model, table)), is_unlisted, NA)
    })
    names(results) <- dependents_of(lookups)
    list(
      cells = cells,
      bins = bins,
      block = block,
      share = share_within(masses, block),
      results = c(results, lapply(table, unclass))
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
  known <- lapply(cells[lookups[[1]]$sources], unclass)
  num_unknown <- Reduce(`+`, lapply(known, is.na))
  wanted <- lapply(lookups, function(rule) {
    says_nothing <- num_unknown == 0 | count_unknown(rule, cells) != num_unknown
    says_nothing <- says_nothing | !needs_source(rule, cells, names(known)[1])
    replace(unclass(cells[[rule$dependent]]), says_nothing, NA)
  })
  rows <- which(Reduce(`|`, lapply(wanted, Negate(is.na))))
  wanted <- c(wanted, known)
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

# No date in training is in next year. Such a year is taken as the nearest one
# seen, like any number beyond its range, and so is a fee between two in a list.
# For each found lookup that a table so misses: the `rule`, those `rows`, and
# its column as `given` and as `nearest`.
lookups_beyond_range <- function(model, table) {
  beyond <- lapply(of_kind(model$rules, "computed"), function(rule) {
    column <- column_named(model, rule$dependent)
    if (
      rule$origin != "found" ||
        column$kind != "number" ||
        !is_lookup(rule, model)
    ) {
      return(NULL)
    }
    cells <- cells_of(model, table)
    numbers <- as_number(column, cells[[column$name]])
    nearest <- pmin(pmax(numbers, column$lattice$min), column$lattice$max)
    listed <- if (is.null(rule$state)) looked_up_values(rule$formula)
    if (is.numeric(listed)) {
      listed <- sort(unique(listed))
      nearest <- listed[findInterval(numbers, midpoints(listed)) + 1]
    }
    rows <- which(nearest != numbers & count_unknown(rule, cells) > 0)
    if (length(rows) > 0) {
      list(
        rule = rule,
        rows = rows,
        given = cells[[column$name]],
        nearest = replace_cells(
          cells[[column$name]],
          rows,
          from_number(column, nearest[rows])
        )
      )
    }
  })
  Filter(length, beyond)
}
