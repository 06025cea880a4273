# Late formulas: columns that are worked out once other tables are drawn. Such
# are a parent's summary of its children, and in a table with a joint model, a
# copy of a public parent's column.
#
# An order's `total` is drawn first like any other column, as a *guide* to how
# dear its lines should be. Once those are drawn, it becomes their sum. Each
# late formula is a step with its `table`, its `rule` and that rule's `sources`.
# Its column may be NA for want of children, if it `needs_children`, or for no
# reason, if it `has_gaps`.

late_step <- function(table, rule, sources, database) {
  step <- new_step(
    kind = "formula",
    table = table,
    rule = rule,
    sources = sources[intersect(names(sources), rule$sources)]
  )
  is_empty <- are_childless(step, database)
  is_absent <- !is_known(database$tables[[table]][[rule$dependent]])
  step$has_gaps <- any(is_absent & !is_empty) || length(is_absent) == 0
  step$needs_children <- any(is_empty) && all(is_absent[is_empty])
  step
}

are_childless <- function(step, database) {
  links <- lapply(step$sources, function(x) if (is.null(x$path)) x$link)
  counts <- lapply(
    database$links[unlist(links)],
    count_rows,
    database = database
  )
  rep_len(
    length(counts) > 0 & Reduce(`+`, counts, 0) == 0,
    nrow(database$tables[[step$table]])
  )
}

find_late_formulas <- function(database, name, taken) {
  own <- database$tables[[name]][database$values[[name]]]
  if (ncol(own) == 0) {
    return(list())
  }
  sources <- c(
    do.call(c, lapply(links_to(database, name), summary_sources, database)),
    if (is.null(owner_link(database, name))) ancestor_sources(database, name)
  )
  sources <- named_apart(sources, names(database$tables[[name]]))
  given <- likely_sources(own, cells_of_sources(sources, database, name))
  if (length(given) == 0) {
    return(list())
  }
  table <- with_columns(own, given)
  training <- list(table = table, context = c(names(given), taken))
  views <- lapply(view_columns(table, training$context), with_blur)
  rules <- if (length(views) > 1) find_formulas(training, views, table, list())
  rules <- lapply(Filter(is_all_but_exact, rules), function(rule) {
    formula <- rule$state$branches[[1]]$formula %||% rule$formula
    plain <- new_computed(rule$dependent, formula, all.vars(formula))
    plain[c("digits", "slack")] <- list(rule$digits, late_slack(rule$digits))
    plain$shown <- substituted(
      plain$expr,
      lapply(sources, source_code, database)
    )
    with_exceptions(plain, table)
  })
  is_late <- function(rule) {
    any(rule$sources %in% names(given)) && rule$share >= nearly_all
  }
  lapply(
    inputs_first(Filter(is_late, rules)),
    late_step,
    table = name,
    sources,
    database
  )
}

is_all_but_exact <- function(rule) !isTRUE(rule$state$exact_share < 0.3)

# A total of rounded amounts may be off the rounded total by a little.
late_slack <- function(digits) {
  if (is.null(digits)) {
    0
  } else if (digits > 0) {
    2.5 * 10^-digits
  } else {
    0.500001
  }
}

source_code <- function(source, database) {
  if (is.null(source$summary)) {
    call(
      "$",
      as.symbol(table_of_source(source, database)),
      as.symbol(source$column)
    )
  } else {
    child <- as.symbol(database$links[[source$link]]$child)
    call("with", child, call(source$summary, source$code))
  }
}

# Products and sums by level are tried among this many of a child's numbers.
max_multiplied <- 6

# The summaries of a link's rows that a parent might hold.
summary_sources <- function(i, database) {
  link <- database$links[[i]]
  cells <- database$tables[[link$child]][database$values[[link$child]]]
  # A column that is the same in all a parent's rows follows the parent.
  cells <- Filter(
    function(x) anyDuplicated(link$at) && !has_one_value_within(x, link$at),
    cells[sort(names(cells), method = "radix")]
  )
  others <- setdiff(other_links(database, link$child), i)
  theirs <- ancestor_sources(database, link$child, others)
  theirs <- theirs[lengths(lapply(theirs, `[[`, "path")) == 1]
  numbers <- names(Filter(is_plain_number, cells))
  numbers <- c(
    numbers,
    names(Filter(
      is_plain_number,
      cells_of_sources(
        theirs[!are_guides(theirs, database)],
        database,
        link$child
      )
    ))
  )
  offer <- function(summaries, codes) {
    unlist(
      recursive = FALSE,
      lapply(codes, function(code) {
        lapply(
          summaries,
          summary_source,
          link = i,
          code = code,
          sources = theirs
        )
      })
    )
  }
  flags <- unlist(Map(
    function(x, name) lapply(counted_levels(x), among, name = name),
    cells,
    names(cells)
  ))
  sources <- c(
    offer("sum", c(list(1), flags, products_among(numbers, flags, cells))),
    offer(c("sum", "mean"), lapply(numbers, as.symbol)),
    offer(
      c("min", "max"),
      lapply(names(Filter(Negate(is_text), cells)), as.symbol)
    ),
    offer(c("first", "last"), lapply(names(cells), as.symbol)),
    offer(c("any", "mean"), flags),
    offer("max", lapply(flags, function(flag) call("as.numeric", flag)))
  )
  stats::setNames(
    sources,
    hidden_name(link, paste("summary", seq_along(sources)))
  )
}

# Such as price times count, perhaps less a discount, or the amounts of one
# kind.
products_among <- function(numbers, flags, cells) {
  numbers <- lapply(utils::head(numbers, max_multiplied), as.symbol)
  pairs <- if (length(numbers) > 1) {
    utils::combn(numbers, 2, function(x) joined("*", x), simplify = FALSE)
  }
  is_rate <- function(x) is_plain_number(x) && all(x >= 0 & x < 1, na.rm = TRUE)
  rates <- lapply(names(Filter(is_rate, cells)), function(name) {
    bquote((1 - .(as.symbol(name))))
  })
  times <- function(codes, factors) {
    unlist(lapply(codes, function(x) {
      lapply(factors, function(y) call("*", x, y))
    }))
  }
  flags <- lapply(utils::head(flags, max_few_values), function(x) call("(", x))
  c(pairs, times(pairs, utils::head(rates, 2)), times(numbers, flags))
}

# A formula's source moves with its column. Each column keeps the few that do so
# most, as the search would be lost among so many that are alike.
likely_sources <- function(own, given) {
  likeness <- function(y, x) {
    if (is_category(x) || is_category(y)) {
      is_alike <- is_category(x) == is_category(y)
      return(is_alike * mean(plain_values(x) == plain_values(y), na.rm = TRUE))
    }
    numbers <- lapply(list(x, y), function(x) as.double(plain_cells(x)))
    both <- which(is.finite(numbers[[1]] + numbers[[2]]))
    suppressWarnings(abs(stats::cor(numbers[[1]][both], numbers[[2]][both]))) +
      mean(numbers[[1]][both] == numbers[[2]][both])
  }
  best <- lapply(own, function(x) {
    scores <- vapply(given, likeness, 1, x)
    utils::head(order(-scores), min(sum(scores > 0.5, na.rm = TRUE), 3))
  })
  given[sort(unique(unlist(best)))]
}

# A declared equation between a lone column and summaries, as a late step; or
# NULL. `sources` are those that the rule's table, `name`, is given.
declared_late_step <- function(term, database, name, sources) {
  sides <- if (rlang::is_call(term, "==", n = 2)) as.list(term)[-1]
  alone <- Position(is.symbol, sides)
  if (is.na(alone) || !has_call(term, is_summary) || has_call(term, is_lag)) {
    return(NULL)
  }
  i <- owner_link(database, name)
  dependent <- as.character(sides[[alone]])
  outside <- row_level_columns(term)
  is_owners <- function(source) {
    identical(source$path, i) && is.null(source$summary)
  }
  of_owner <- all(outside %in% names(Filter(is_owners, sources)))
  is_own <- dependent %in%
    setdiff(database$values[[name]], all.vars(sides[[3 - alone]]))
  if (!of_owner && !is_own) {
    return(NULL)
  }
  used <- if (of_owner) list() else sources
  formula <- with_calls_changed(sides[[3 - alone]], is_summary, function(call) {
    label <- hidden_name(database$links[[i]], paste("summary", length(used)))
    code <- call[rlang::names2(call) != "na.rm"][[2]]
    path <- if (!of_owner) i
    used[[label]] <<- summary_source(
      i,
      rlang::call_name(call),
      code,
      path,
      sources
    )
    as.symbol(label)
  })
  if (of_owner) {
    columns <- lapply(sources[outside], function(x) as.symbol(x$column))
    formula <- substituted(formula, columns)
    dependent <- sources[[dependent]]$column
    name <- database$links[[i]]$parent
  }
  rule <- new_computed(dependent, formula, all.vars(formula), "declared")
  rule$shown <- term
  rule$slack <- 1e-8
  cells <- with_columns(
    database$tables[[name]],
    cells_of_sources(used, database, name)
  )
  late_step(name, with_exceptions(rule, cells), used, database)
}

# Sets a late column where it has a value, and then the step's `followers`,
# which are the rules that compute others from it.
with_late_formula <- function(step, database) {
  before <- database$tables[[step$table]]
  cells <- c(
    unclass(before),
    cells_of_sources(step$sources, database, step$table)
  )
  for (rule in c(list(step$rule), step$followers)) {
    is_late <- identical(rule, step$rule)
    cells[names(rule$parts)] <- lapply(
      rule$parts,
      evaluate_rule,
      rule = rule,
      cells = before
    )
    value <- evaluate_rule(rule, rule$formula, cells)
    x <- cells[[rule$dependent]]
    if (!is_category(x)) {
      value <- rounded_to(in_units_of(x, value), rule$digits)
    }
    rows <- which(
      (is_known(x) | is_late & !step$has_gaps) & has_finite_value(value)
    )
    x <- fill_column(x, rows, value[rows])
    is_blank <- is_late & step$needs_children & are_childless(step, database)
    cells[[rule$dependent]] <- take_cells(
      x,
      replace(seq_along(x), is_blank, NA)
    )
  }
  database$tables[[step$table]] <- new_table(cells[names(before)], nrow(before))
  database
}
