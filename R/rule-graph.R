# Which columns follow from which, through computed rules.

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

followers_of <- function(names, rules) {
  repeat {
    more <- union(
      names,
      dependents_of(Filter(function(rule) any(rule$columns %in% names), rules))
    )
    if (length(more) == length(names)) {
      return(names)
    }
    names <- more
  }
}

inputs_first <- function(rules) {
  sorted <- list()
  while (length(rules) > 0) {
    is_ready <- vapply(
      rules,
      function(rule) !any(rule$inputs %in% dependents_of(rules)),
      NA
    )
    if (!any(is_ready)) {
      fail_rule(
        "The rules compute ",
        ticked(dependents_of(rules)),
        " from one another, in a circle."
      )
    }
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
