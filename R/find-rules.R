# The rules of a training table: those declared, and those that its rows show.
#
# Some searches propose formulas, among which find-formula-choose.R chooses: a
# linear relation, a function of one column, or a lookup by up to three. The
# others find conditions: a region that is empty, or values that never repeat.
#
# A table that is drawn row by row under its parents is searched with its
# `context` columns, which no rule computes or mends. Its training also has a
# `walk` (context-rules.R).

# Declared rules are checked against the rows as they were given.
rules_of <- function(training, rules) {
  written <- as_rules(rules)
  declared <- declare_rules(written$rules, training$table, training$context)
  declared <- lapply(
    lapply(declared, shown_in_full, training$walk),
    with_exceptions,
    training$unprotected %||% training$table,
    training$row_numbers
  )
  found <- if (written$detect) find_rules(training, declared)
  rules <- c(declared, sound_rules(found, training$table))
  computed <- inputs_first(of_kind(rules, "computed"))
  c(
    computed,
    Filter(length, lapply(computed, state_condition)),
    gates_first(of_kind(rules, "condition")),
    of_kind(rules, "constant")
  )
}

# A found rule is a guess. One that cannot be evaluated goes, and so does a
# condition that the rows themselves often break, as through rounding.
sound_rules <- function(found, table) {
  counted <- lapply(found, function(rule) {
    tryCatch(with_exceptions(rule, table), nrgboost_error_rule = function(e) {
      NULL
    })
  })
  Filter(
    function(rule) {
      !is.null(rule) &&
        (rule$kind != "condition" || rule$share >= least_obeying_share)
    },
    counted
  )
}

# The searches allow a few typing errors. Copies of those rows may add to them.
least_obeying_share <- 0.9

find_rules <- function(training, declared) {
  table <- evidence_table(training)
  # Beside kept columns, which are context too, a joint model draws the rest.
  context <- if (!is.null(training$walk)) training$context
  views <- lapply(view_columns(table, context), with_blur)
  if (all(vapply(views, is_context, NA))) {
    return(list())
  }
  orders <- find_orders(views_for("orders", views, training))
  steps <- propose_steps(views, orders)
  fixed <- find_fixed(
    views[!names(views) %in% training$walk$made],
    with_flags = !is.null(training$walk)
  )
  if (!is.null(training$copy)) {
    # Rows of a group may well be alike, so for one key copies are evidence too.
    with_copies <- view_columns(evidence_table(training, with_copies = TRUE))
    fixed <- c(find_fixed(with_copies, most = 1), fixed)
  }
  constants <- unique(Filter(length, lapply(fixed, constant_rule)))
  fixed <- Filter(
    function(x) all(c(x$view$name, x$keys[[1]]$name) %in% names(views)),
    fixed
  )
  is_needed <- vapply(fixed, needs_lookup, NA, training)
  lookups <- lapply(fixed[is_needed], propose_lookup, training)
  bundled <- Filter(is_by_common_key, fixed[!is_needed])
  formulas <- find_formulas(
    training,
    views_for("formulas", views, training, with_derived = FALSE),
    table,
    declared,
    c(steps, Filter(length, lookups)),
    bundled
  )
  # That ranks never repeat says it all. Their sum, or each pair that never
  # occurs, would only say it again.
  distinct <- find_distinct_columns(Filter(Negate(is_context), views))
  is_news <- function(rule) {
    !any(vapply(distinct, function(x) all(rule$columns %in% x$columns), NA)) ||
      rule$type %in% c("skip", "bound")
  }
  computed <- Filter(is_news, of_kind(formulas, "computed"))
  barred <- c(
    dependents_of(of_kind(c(declared, computed), "computed")),
    training$context,
    training$target
  )
  computed <- c(computed, find_cycles(views, barred, training$walk$gaps))
  conditions <- find_conditions(
    training,
    views,
    without_shape_orders(orders, steps),
    c(declared, computed)
  )
  tied <- lapply(bundled, unbundled_condition, training, c(declared, computed))
  conditions <- c(Filter(is_news, conditions), Filter(length, tied))
  conditions <- Filter(
    function(rule) !is_outranked(rule, declared, table),
    c(distinct, of_kind(formulas, "condition"), conditions)
  )
  c(computed, conditions, constants)
}

# The table's own columns, and the context that this search uses. Context that
# is derived from the row's own cells counts as its own, as a draw can mend it.
views_for <- function(search, views, training, with_derived = TRUE) {
  unused <- setdiff(training$walk$made, training$walk$searched[[search]])
  views <- views[!names(views) %in% unused]
  derived <- intersect(names(views), dependents_of(training$walk$derived))
  for (name in if (with_derived) derived) {
    views[[name]]$is_context <- FALSE
  }
  views
}

# `more` are proposals from other searches. The `bundled` are from find_fixed().
find_formulas <- function(
  training,
  views,
  table,
  declared,
  more = list(),
  bundled = list()
) {
  # Of two that hold alike, the first wins. A date's month is exact for any day,
  # and a grouping that was cut between the days seen is not.
  proposals <- c(
    if (any(vapply(views, is_context, NA))) propose_copies(views),
    Filter(is_by_date, more),
    propose_functions(views, training$min_count %||% 1),
    more,
    propose_linear(views)
  )
  # Classes that a few rows part cleanly must still get chances, and not 0 or 1.
  classes <- Filter(function(name) is_category(table[[name]]), training$target)
  barred <- c(training$uncomputed, classes)
  # A release that keeps `log_pay` can solve for `pay` in each row. A walk
  # cannot, and a kept total had better give one of its parts.
  is_open <- function(proposal) {
    !proposal$dependent %in% barred &&
      (!proposal$dependent %in% training$context ||
        is.null(training$walk) && is_of_one_drawn(proposal, training$context))
  }
  is_first <- !duplicated(lapply(proposals, `[`, c("dependent", "formula")))
  proposals <- proposals[is_first]
  earlier <- c(declared, training$walk$derived)
  suits <- function(branch) {
    suits_response(branch, training$target) && suits_walk(branch, training$walk)
  }
  choose <- function(proposals, rules) {
    choose_formulas(Filter(is_open, proposals), views, table, rules, suits)
  }
  chosen <- choose(proposals, earlier)
  kept_apart <- dependents_of(Filter(
    function(found) loosens_bundle(found, bundled, c(earlier, chosen)),
    chosen
  ))
  if (length(kept_apart) > 0) {
    chosen <- choose(
      proposals[!dependents_of(proposals) %in% kept_apart],
      earlier
    )
  }
  # A computed dose leaves the grid, so no bundle ties a risk class to it.
  gone <- dependents_of(of_kind(c(declared, chosen), "computed"))
  loose <- Filter(function(x) x$keys[[1]]$name %in% gone, bundled)
  lookups <- Filter(length, lapply(loose, propose_lookup, training))
  chosen <- c(chosen, choose(lookups, c(earlier, chosen)))
  keyed <- choose_formulas(
    proposals[dependents_of(proposals) %in% training$walk$keys],
    views,
    table,
    c(earlier, chosen),
    function(branch) {
      branch$exact_share == 1 && !any(branch$sources %in% training$walk$made)
    }
  )
  c(
    lapply(chosen, function(found) {
      state_rule(found$dependent, found$branches, training$table, found$codes)
    }),
    lapply(keyed, key_condition, table, training$context)
  )
}

# A city fixes its share of some minority, and the grid keeps that exactly by
# bundling the two. A formula that holds only in some rows, or only nearly,
# would take the share out of that bundle. A key that follows from the column,
# such as its log, loses nothing. Nor may a year be computed from the flags that
# it fixes, as then two of them could be on.
loosens_bundle <- function(found, bundled, rules) {
  keys <- vapply(bundled, function(x) x$keys[[1]]$name, "")
  fixed <- vapply(bundled, function(x) x$view$name, "")
  followers <- downstream_of(formula_graph(rules, "sources"), found$dependent)
  is_loose <- found$branches[[1]]$stored_share < nearly_all &&
    !all(keys[fixed == found$dependent] %in% followers)
  # In 1985 all prices were under 140, but the year is first that of its `cpi`.
  # A number with many values is no sure key, as rare ones may share a bin.
  is_sure <- vapply(bundled, function(x) !is_amount_key(x$keys[[1]]), NA)
  is_apart <- function(key) {
    !key %in% c(found$sources, dependents_of(of_kind(rules, "computed"))) &&
      !all(found$sources %in% fixed[keys == key])
  }
  is_loose <- is_loose ||
    !is.null(looked_up_values(found$branches[[1]]$formula)) &&
      any(vapply(keys[is_sure & fixed == found$dependent], is_apart, NA))
  is_binary <- vapply(bundled, function(x) x$view$num_distinct == 2, NA)
  flags <- intersect(found$sources, fixed[is_binary & keys == found$dependent])
  is_loose || length(flags) > 1 && !is_joint_lookup(found$branches[[1]]$formula)
}

is_of_one_drawn <- function(proposal, context) {
  length(proposal$sources) == 1 && !proposal$sources %in% context
}

# A walk draws an age group before the age, as it does a test before its value.
# So the formula of such a key is a condition, under which the age gives way.
key_condition <- function(found, table, context) {
  expr <- branch_code(found$branches[[1]], table[found$dependent])
  names <- c(found$branches[[1]]$sources, found$dependent)
  new_condition(expr, names, setdiff(names, context)[1])
}

# A walk's learner already keeps this year's pay near last year's, so only an
# exact formula of earlier rows is worth having. A time must stay in order, so
# it is computed only if earlier rows alone fix it every time, as in
# `week == lag(week) + 1`: a week of its own could be any week. A tree's age may
# also be told from its last height, but a drawn height that lags behind would
# turn the clock back. A ratio that is handed on, as in
# `gain == lag(gain) * percent / lag(percent)`, is only as good as its first
# draw, which near 0 can be any number.
suits_walk <- function(branch, walk) {
  earlier <- intersect(branch$sources, walk$made)
  if (branch$dependent %in% walk$sorted) {
    is_told_by_other <- !is.null(looked_up_values(branch$formula)) &&
      !all(unlist(walk$about[earlier]) %in% branch$dependent)
    setequal(earlier, branch$sources) &&
      branch$exact_share == 1 &&
      !is_told_by_other
  } else if (branch$dependent %in% unlist(walk$about[earlier])) {
    branch$exact_share >= nearly_all &&
      !(length(earlier) > 1 && "/" %in% all.names(branch$formula))
  } else {
    length(earlier) == 0 || branch$exact_share >= 0.5
  }
}

find_conditions <- function(training, views, orders, rules) {
  own <- Filter(Negate(is_context), views)
  levels <- views_for("levels", views, training)
  conditions <- c(
    find_calendars(own),
    find_visits(own, training, rules),
    Filter(
      function(order) {
        !is_implied_order(order, c(rules, training$walk$derived))
      },
      orders
    ),
    find_sum_bounds(own, rules),
    find_skips(
      views_for("gates", views, training, FALSE),
      c(rules, training$walk$derived)
    ),
    find_empty_pairs(
      levels[setdiff(names(levels), training$target)],
      rules,
      training$parent
    )
  )
  given <- setdiff(training$context, dependents_of(training$walk$derived))
  conditions <- Filter(
    function(rule) !is_true_by_definition(rule, training$walk),
    unname(conditions)
  )
  Filter(length, lapply(conditions, giving_way, given))
}

# Such as that a running total is at least the row's own amount, or anything
# that is about earlier rows alone.
is_true_by_definition <- function(rule, walk) {
  made <- intersect(rule$columns, walk$made)
  own <- setdiff(rule$columns, c(made, walk$given))
  standing <- intersect(made, names(walk$roles))
  if (length(standing) == 0) {
    return(length(made) > 0 && length(own) == 0)
  }
  if (rule$type == "bound" && any(walk$roles[standing] == "running")) {
    return(!any(rule$columns %in% walk$given))
  }
  about <- lapply(rule$columns, function(name) walk$about[[name]] %||% name)
  derived <- dependents_of(walk$derived)
  any(own %in% unlist(about[rule$columns %in% standing])) ||
    any(setdiff(made, standing) %in% derived) ||
    any(walk$roles[standing] == "running") && anyDuplicated(unlist(about)) > 0
}

# A parent's `opened` is drawn before its rows, so under `paid >= opened` it is
# always `paid` that gives way.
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
