# The rules of a training table: those declared, and those that its rows show.

# Nats of evidence, against chance, that a found rule must have.
min_rule_evidence <- 20

rules_of <- function(training, rules) {
  written <- as_rules(rules)
  declared <- lapply(
    declare_rules(written$rules, training$table),
    with_exceptions,
    training$unprotected %||% training$table
  )
  # Copies of a row are no further evidence.
  table <- if (is.null(training$unit) || are_chance_repeats(training$table)) {
    training$table
  } else {
    take_rows(training$table, which(!duplicated(training$unit)))
  }
  found <- if (written$detect) find_rules(table, declared, training$table)
  found <- c(found, find_tight_pairs(table, c(declared, found), written$detect))
  rules <- c(declared, lapply(found, with_exceptions, training$table))
  computed <- lapply(
    inputs_first(of_kind(rules, "computed")),
    with_place,
    training
  )
  c(computed, gates_first(of_kind(rules, "condition")))
}

# Rows of a group may well be alike, so lookups are sought `with_copies`.
find_rules <- function(table, declared, with_copies) {
  views <- view_columns(table)
  if (length(views) == 0) {
    return(list())
  }
  grouped <- if (nrow(with_copies) == nrow(table)) {
    views
  } else {
    view_columns(with_copies)
  }
  rules <- c(declared, find_local_days(views, declared))
  rules <- c(rules, find_formulas(views, rules))
  rules <- c(rules, find_groupings(views, rules))
  rules <- c(rules, find_lookups(grouped, rules))
  for (find in list(
    find_calendars,
    find_orders,
    find_skips,
    find_empty_pairs
  )) {
    rules <- c(rules, find(views, rules))
  }
  found <- unname(rules[seq_along(rules) > length(declared)])
  codes <- vapply(declared, function(rule) as_code(rule$expr), "")
  Filter(
    function(rule) {
      !as_code(rule$expr) %in% codes && !as_code(mirrored(rule$expr)) %in% codes
    },
    found
  )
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

# Whether a column could be computed from these, with no second formula or
# circle.
may_compute <- function(rules, name, inputs) {
  computed <- of_kind(rules, "computed")
  !name %in%
    c(
      dependents_of(computed),
      inputs,
      sources_of(inputs_first(computed), inputs)
    )
}

# A computed column stays `in_grid` if it is the response, if its exceptions are
# more than typos, or if its NA are not just those of its inputs. A few more NA
# than those are drawn at their `na_rate`.
with_place <- function(rule, training) {
  if (!is.null(rule$difference)) {
    is_alone <- is_known(training$table[[rule$dependent]]) &
      !is_known(training$table[[rule$inputs[1]]])
    return(c(
      rule,
      in_grid = identical(rule$dependent, training$target) || any(is_alone),
      na_rate = 0
    ))
  }
  table <- training$table
  is_there <- is_known(table[[rule$dependent]])
  could_be <- !is.na(evaluate_rule(rule, rule$formula, table))
  rule$in_grid <- isTRUE(rule$in_grid) ||
    identical(rule$dependent, training$target) ||
    any(is_there & !could_be) ||
    mean(is_there != could_be) > 0.01 ||
    rule$origin == "found" && rule$exceptions > 0.005 * nrow(table)
  rule$na_rate <- if (rule$in_grid) {
    0
  } else {
    sum(could_be & !is_there) / max(sum(could_be), 1)
  }
  rule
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

# The table that the grid models, and the columns left out of it.
without_computed <- function(table, rules) {
  cells <- unclass(table)
  for (rule in of_kind(rules, "computed")) {
    cells[rule$difference$name] <- if (!is.null(rule$difference)) {
      list(evaluate_rule(rule, rule$difference$formula, table))
    }
    cells[rule$dependent[!rule$in_grid]] <- NULL
  }
  new_table(cells, nrow(table))
}
