# A real database's rules in a synthetic one.

# The rules that a fit would hold to, in groups. Each has its `table`, the
# `sources` and the `codes` of its context, and the table's real `size`.
database_rules <- function(database, rules) {
  database <- silently(with_rules_placed(with_values_only(database), rules))
  private <- private_tables(database)
  groups <- c(
    silently(lapply(private, table_rules, database)),
    lapply(database$late, function(step) {
      list(table = step$table, sources = step$sources, rules = list(step$rule))
    }),
    unlist(lapply(private, rules_between_parents, database), recursive = FALSE)
  )
  lapply(groups, function(group) {
    group$rules <- listed_rules(c(list(), group$rules))
    c(group, size = nrow(database$tables[[group$table]]))
  })
}

table_rules <- function(name, database) {
  table <- database$tables[[name]]
  if (ncol(table) == 0) {
    return(list(table = name))
  }
  if (is.null(owner_link(database, name))) {
    return(list(
      table = name,
      rules = rules_of(new_training(table), database$rules[[name]])
    ))
  }
  sources <- ancestor_sources(database, name)
  child <- read_child(
    database,
    name,
    names(table),
    sources,
    database$time[[name]]
  )
  context <- new_context(c(names(child$cells), names(child$given)))
  rules <- child_rules(child, database$rules[[name]], context)$rules
  list(
    table = name,
    rules = rules,
    sources = sources,
    codes = context$codes,
    is_child = TRUE
  )
}

rules_between_parents <- function(name, database) {
  owner <- owner_link(database, name)
  links <- if (!is.null(owner) && database$rules[[name]]$detect) {
    other_links(database, name)
  }
  lapply(links, function(i) {
    found <- match_conditions(
      database,
      i,
      ancestor_sources(database, name, owner, 0)
    )
    offers <- lapply(found$offers, function(source) {
      `[[<-`(source, "path", c(i, source$path))
    })
    list(
      table = name,
      rules = found$conditions,
      sources = c(found$sources, offers)
    )
  })
}

# A data frame of the rules in `groups`, and how many rows of the real and the
# synthetic table break each.
compare_rules <- function(groups, synthetic) {
  synthetic <- with_values_only(synthetic)
  synthetic$weights <- NULL
  tables <- lapply(groups, function(group) {
    table <- rule_table(group$rules)
    code <- vapply(group$rules, function(rule) as_code(rule$shown), "")
    breaches <- count_group_breaches(group, synthetic)
    each <- function(x) rep(x, nrow(table))
    data.frame(
      table[c("rule", "origin")],
      real = table$exceptions,
      synthetic = vapply(
        table$rule,
        function(x) max(breaches[code == x]),
        1L,
        USE.NAMES = FALSE
      ),
      table = each(group$table),
      real_rows = each(group$size),
      synthetic_rows = each(nrow(synthetic$tables[[group$table]]))
    )
  })
  do.call(rbind, tables)
}

count_group_breaches <- function(group, database) {
  name <- group$table
  table <- database$tables[[name]]
  if (length(group$rules) == 0 || nrow(table) == 0) {
    return(integer(length(group$rules)))
  }
  frame <- if (isTRUE(group$is_child)) {
    child <- read_child(
      database,
      name,
      names(table),
      group$sources,
      database$time[[name]]
    )
    child_frame(child, group$codes)
  } else {
    list(cells = c(table, cells_of_sources(group$sources, database, name)))
  }
  vapply(
    group$rules,
    function(rule) sum(breaks_rule(rule, cells_for_rule(rule, frame))),
    1L
  )
}

# A found rule held in one sample, so another real one may break it a few times.
broken_rules <- function(rules) {
  is_strict <- rules$origin == "declared" & rules$real == 0
  allowed <- stats::qnbinom(
    1e-3 / max(nrow(rules), 1),
    1.5 * rules$real + 3,
    rules$real_rows / (rules$real_rows + rules$synthetic_rows),
    lower.tail = FALSE
  )
  rules[rules$synthetic > allowed * !is_strict, ]
}

# The broken rules, as faults.
rule_faults <- function(rules) {
  rules <- broken_rules(rules)
  new_statistics(
    "unmet",
    rules$rule,
    label = sprintf("The rule `%s` holds", cli::ansi_strtrim(rules$rule, 120)),
    real = 1 - rules$real / rules$real_rows,
    drawn = 1 - rules$synthetic / rules$synthetic_rows,
    error = 0
  )
}
