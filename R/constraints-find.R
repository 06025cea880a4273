# The rules of a training table: those declared, and those that its rows show.
#
# There are three searches: for a linear relation, for a function of one column,
# and for an empty region. The first two propose formulas, which then pass one
# gate (constraints-formula-gate.R). All count their evidence in nats.

# A found rule must be e^20 times likelier than chance. Among the millions that
# a search could propose, chance seldom comes near that.
min_evidence <- 20

# The evidence in seeing only `seen` of some `trials`, each with this `chance`.
# Overwhelming evidence may come out as Inf, of which pbinom() warns.
evidence_of_few <- function(seen, trials, chance) {
  -suppressWarnings(stats::pbinom(seen, trials, chance, log.p = TRUE))
}

# `banned` has the columns that no found rule may compute or mend.
rules_of <- function(training, rules, banned = character()) {
  written <- as_rules(rules)
  declared <- lapply(
    declare_rules(written$rules, training$table, training$context),
    with_exceptions,
    training$unprotected %||% training$table
  )
  found <- if (written$detect) {
    find_rules(training, declared, c(banned, training$context))
  }
  rules <- c(declared, lapply(found, with_exceptions, training$table))
  computed <- inputs_first(of_kind(rules, "computed"))
  c(
    computed,
    Filter(length, lapply(computed, state_condition)),
    gates_first(of_kind(rules, "condition")),
    of_kind(rules, "constant")
  )
}

find_rules <- function(training, declared, banned) {
  table <- evidence_table(training)
  views <- lapply(view_columns(table), with_blur)
  if (length(views) == 0) {
    return(list())
  }
  curve <- find_curve(views)
  orders <- find_orders(views, curve)
  # Rows of a group may well be alike, so there copies are evidence too.
  constants <- find_constants(view_columns(evidence_table(
    training,
    with_copies = TRUE
  )))
  proposals <- c(
    propose_functions(views, constants),
    propose_linear(views, orders, curve)
  )
  # Classes that a few rows part cleanly must still get chances, and not 0 or 1.
  classes <- Filter(function(name) is_category(table[[name]]), training$target)
  proposals <- Filter(
    function(x) !x$dependent %in% c(banned, classes),
    proposals
  )
  computed <- lapply(
    choose_formulas(proposals, views, table, declared, training$target),
    function(chosen) {
      state_rule(
        chosen$dependent,
        chosen$branches,
        training$table,
        chosen$codes
      )
    }
  )
  computed <- c(
    computed,
    find_cycles(
      views,
      c(
        dependents_of(of_kind(c(declared, computed), "computed")),
        banned,
        training$target
      )
    )
  )
  rules <- c(declared, computed)
  conditions <- c(
    find_calendars(views),
    Filter(function(order) !is_implied_order(order, rules), orders),
    find_sum_bounds(views, rules),
    find_skips(views, rules),
    find_empty_pairs(views[setdiff(names(views), training$target)], rules)
  )
  conditions <- Filter(
    function(rule) !is_outranked(rule, declared, table),
    unname(conditions)
  )
  c(computed, Filter(length, lapply(conditions, giving_way, banned)), constants)
}

# A condition whose dependent is context is mended in another column.
giving_way <- function(rule, banned) {
  others <- setdiff(c(rule$dependent, rule$columns), banned)
  if (length(others) > 0) `[[<-`(rule, "dependent", others[1])
}

# A found rule goes if a declared one says the same, or speaks of the values of
# a column in the rows where the found one would skip it.
is_outranked <- function(rule, declared, table) {
  outranks <- function(other) {
    if (other$kind != "condition" || !rule$dependent %in% other$columns) {
      return(FALSE)
    }
    if (setequal(rule$columns, other$columns) && rule$type == other$type) {
      return(TRUE)
    }
    rule$type == "skip" &&
      other$type != "skip" &&
      speaks_of_skipped(other, rule, table)
  }
  any(vapply(declared, outranks, NA))
}

# Such as `if (!detected) value < limit`, which could be broken only in rows
# that never have a value.
speaks_of_skipped <- function(declared, skip, table) {
  if (
    !rlang::is_call(declared$shown, "if") ||
      !skip$dependent %in% all.vars(declared$shown[-2])
  ) {
    return(FALSE)
  }
  applies <- verdicts_of(declared, table)$applies
  any(applies) && all(is_skipped(list(skip), table, skip$dependent)[applies])
}

# The columns, not themselves computed, from which these follow.
sources_of <- function(rules, names) {
  for (rule in rev(of_kind(rules, "computed"))) {
    if (rule$dependent %in% names) {
      names <- unique(c(names[names != rule$dependent], rule$inputs))
    }
  }
  names
}

# The columns that have a source among these.
following_from <- function(rules, names) {
  computed <- of_kind(rules, "computed")
  names <- setdiff(names, dependents_of(computed))
  for (rule in computed) {
    if (any(rule$inputs %in% names)) {
      names <- c(names, rule$dependent)
    }
  }
  names
}

# These columns, and all that they are computed from, in rules of any order.
ancestors_of <- function(rules, names) {
  computed <- of_kind(rules, "computed")
  dependents <- dependents_of(computed)
  repeat {
    more <- union(
      names,
      unlist(lapply(computed[dependents %in% names], `[[`, "sources"))
    )
    if (length(more) == length(names)) {
      return(names)
    }
    names <- more
  }
}

# Whether a column could be computed from these, with no second formula or
# circle.
may_compute <- function(rules, name, sources) {
  !name %in%
    c(dependents_of(of_kind(rules, "computed")), ancestors_of(rules, sources))
}

# Mending a gate after its follower would undo the follower's rule.
gates_first <- function(rules) {
  sorted <- list()
  while (length(rules) > 0) {
    waiting <- dependents_of(rules)
    is_ready <- vapply(
      rules,
      function(rule) !any(setdiff(rule$columns, rule$dependent) %in% waiting),
      NA
    )
    is_ready[1] <- is_ready[1] || !any(is_ready)
    sorted <- c(sorted, rules[is_ready])
    rules <- rules[!is_ready]
  }
  sorted
}

# The table that the grid models: hidden parts in place of computed columns.
without_computed <- function(table, rules) {
  cells <- unclass(table)
  for (rule in of_kind(rules, "computed")) {
    cells[names(rule$parts)] <- lapply(
      rule$parts,
      evaluate_rule,
      rule = rule,
      cells = table
    )
    if (!is.null(rule$state)) {
      attr(cells[[rule$state$name]], "splits") <- rule$state$spec$splits
    }
    cells[rule$dependent[!rule$in_grid]] <- NULL
  }
  new_table(cells, nrow(table))
}

without_rules <- function(rules, dropped) {
  computed <- dependents_of(of_kind(dropped, "computed"))
  Filter(
    function(rule) {
      !any(vapply(dropped, identical, NA, rule)) &&
        !isTRUE(rule$of %in% computed)
    },
    rules
  )
}
