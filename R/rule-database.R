# The rules of a database: which table each belongs to, and which come late.

# The database with only its value columns. For each table it has the user's
# `names`, those of its `values`, and those `offered` to its children.
with_values_only <- function(database) {
  by_table <- stats::setNames(nm = names(database$tables))
  database$names <- lapply(database$tables, names)
  database$values <- lapply(by_table, value_columns, database = database)
  database$offered <- database$values
  database$tables <- Map(
    function(table, names) new_table(unclass(table)[names], nrow(table)),
    database$tables,
    database$values
  )
  database
}

# The user's `rules` as a list by private table.
rules_by_table <- function(rules, database) {
  private <- private_tables(database)
  if (!is.null(database$layout)) {
    return(rules_by_level(as_rules(rules), database))
  }
  is_by_table <- is.list(rules) &&
    !is.object(rules) &&
    all(rlang::names2(rules) %in% private)
  if (!is.null(rules) && !is_by_table) {
    fail_argument(
      "`rules` must be a list by private table, as in `list(",
      private[1],
      " = nrg_rules(...))`."
    )
  }
  rules
}

# A rule of a class's columns and its school's is the class's. One that names
# any other column, or speaks of other rows, is the rows'.
rules_by_level <- function(rules, database) {
  layout <- database$layout
  levels <- names(database$tables)
  homes <- vapply(
    rules$rules,
    function(rule) {
      names <- intersect(all.vars(rule$expr), layout$names)
      at <- match(layout$homes[match(names, layout$constant)], levels)
      is_of_rows <- anyNA(at) || has_call(rule$expr, is_across_rows)
      if (is_of_rows) length(levels) else max(at, 1L)
    },
    1L
  )
  lapply(stats::setNames(seq_along(levels), levels), function(k) {
    new_rules(rules$rules[homes == k], rules$detect)
  })
}

# Adds each table's written `rules`, the `late` steps, and the `guides` that
# those work out.
with_rules_placed <- function(database, rules) {
  given <- rules_by_table(rules, database)
  private <- stats::setNames(nm = private_tables(database))
  written <- lapply(private, function(name) as_rules(given[[name]]))
  database$rules <- lapply(written, function(x) new_rules(list(), x$detect))
  database$late <- list()
  for (name in private) {
    for (rule in written[[name]]$rules) {
      is_met <- function(term) is_met_by_fakes(database, term, name)
      for (term in Filter(Negate(is_met), split_conjunction(rule$expr))) {
        database <- with_unique_key(database, term, name) %||%
          with_rule_placed(database, list(expr = term, env = rule$env), name)
      }
    }
  }
  searched <- Filter(function(name) written[[name]]$detect, rev(private))
  for (name in if (length(database$links) > 0) searched) {
    found <- find_late_formulas(
      database,
      name,
      late_columns(database$late, name)
    )
    database$late <- c(database$late, found)
  }
  for (step in database$late) {
    is_on_it <- function(rule) step$rule$dependent %in% all.vars(rule$expr)
    for (rule in Filter(is_on_it, database$rules[[step$table]]$rules)) {
      database <- with_rule_passed_on(database, rule, step)
    }
  }
  # Children come first, as a total may itself be totalled.
  tables <- vapply(database$late, `[[`, "", "table")
  database$late <- database$late[order(-match(tables, private))]
  database$guides <- lapply(private, late_columns, late = database$late)
  database
}

# Made-up values that never repeat meet `is_unique()` by themselves. No other
# rule of a table with no owner can heed a made-up column.
is_met_by_fakes <- function(database, term, name) {
  formats <- if (is.null(owner_link(database, name))) database$formats[[name]]
  faked <- formats[intersect(all.vars(term), names(formats))]
  is_met <- rlang::is_call(term, "is_unique") &&
    any(vapply(faked, `[[`, NA, "is_unique"))
  if (length(faked) > 0 && !is_met) {
    fail_rule(
      rule_label(list(expr = term)),
      " names ",
      ticked(names(faked)),
      ", whose values are made up.",
      hint = "To model it, leave it out of `fake`, as in `fake = character()`."
    )
  }
  is_met
}

# A table with no rows to walk through keeps `is_unique()` as a key. NULL for
# any other rule.
with_unique_key <- function(database, term, name) {
  if (
    rlang::is_call(term, "is_unique") && is.null(owner_link(database, name))
  ) {
    key <- all.vars(term)
    check_has_columns(database$tables[[name]], key, name)
    database$unique[[name]] <- c(database$unique[[name]], list(key))
    database
  }
}

# If an order's `total` is the sum of its lines' `price`, then `total <= limit`
# must bind those lines too, as `sum(price) <= limit`.
with_rule_passed_on <- function(database, rule, step) {
  summaries <- lapply(step$sources, function(source) {
    if (isTRUE(source$summary %in% rule_summaries) && is.null(source$path)) {
      child <- database$links[[source$link]]$child
      call(
        source$summary,
        with_table_named(source$code, child, database$values[[child]])
      )
    }
  })
  formula <- call("(", substituted(step$rule$formula, summaries))
  rule$expr <- substituted(
    rule$expr,
    stats::setNames(list(formula), step$rule$dependent)
  )
  is_plain <- all(lengths(summaries) > 0) && !rlang::is_call(rule$expr, "==")
  if (
    is_plain && table_summarised(rule$expr, database, step$table) != step$table
  ) {
    database <- with_rule_placed(database, rule, step$table)
  }
  database
}

late_columns <- function(late, name) {
  steps <- Filter(function(step) step$table == name, late)
  dependents_of(lapply(steps, `[[`, "rule"))
}

with_rule_placed <- function(database, rule, name) {
  home <- table_summarised(rule$expr, database, name)
  owner <- owner_link(database, home)
  if (!is.null(owner)) {
    sources <- ancestor_sources(database, home)
    if (home != name) {
      rule$expr <- with_table_named(rule$expr, name, database$values[[name]])
    }
    rule$expr <- with_sources_named(rule$expr, database, home, sources)
    keys <- database$links[[owner]]$columns
    rule$expr <- with_constants(
      rule,
      c(database$values[[home]], names(sources), keys)
    )
    late <- declared_late_step(rule$expr, database, home, sources)
    if (!is.null(late)) {
      return(`[[<-`(database, "late", c(database$late, list(late))))
    }
  }
  database$rules[[home]]$rules <- c(database$rules[[home]]$rules, list(rule))
  database
}

# A parent's rule may summarise one of its children, and is then the child's.
table_summarised <- function(expr, database, name) {
  inside <- setdiff(
    all.vars(expr),
    c(row_level_columns(expr), database$values[[name]])
  )
  is_summarised <- function(child) {
    owner <- database$links[owner_link(database, child)]
    length(owner) > 0 &&
      owner[[1]]$parent == name &&
      any(c(child, database$values[[child]]) %in% inside)
  }
  Find(is_summarised, private_tables(database)) %||% name
}

is_column_of <- function(code, tables) {
  rlang::is_call(code, "$") && as.character(code[[2]])[1] %in% tables
}

# `table$column` for each of these columns outside a summary.
with_table_named <- function(expr, table, columns) {
  with_calls_changed(
    expr,
    function(code) {
      is.symbol(code) || is_summary(code) || rlang::is_call(code, "$")
    },
    function(code) {
      is_own <- is.symbol(code) && as.character(code) %in% columns
      if (is_own) call("$", as.symbol(table), code) else code
    }
  )
}

# From `table$column` to the name that the rows of `name` know it by.
with_sources_named <- function(expr, database, name, sources) {
  labels <- vapply(
    sources,
    function(x) in_table(table_of_source(x, database), x$column %||% ""),
    ""
  )
  known <- c(names(sources), database$names[[name]])
  labels <- c(labels, in_table(name, database$names[[name]]))
  with_calls_changed(
    expr,
    function(code) is_column_of(code, names(database$tables)),
    function(code) {
      label <- in_table(as.character(code[[2]]), as.character(code[[3]]))
      if (!label %in% labels) {
        fail_rule(
          "A rule of ",
          ticked(name),
          " names ",
          ticked(label),
          ", which is no column of it or of an ancestor."
        )
      }
      as.symbol(known[match(label, labels)])
    }
  )
}
