# Fitting the walk through a child's rows.
#
# A *walk* has `steps`, which draw a row's columns in turn; `conditions`, which
# each row must meet; `rules`, which are all of those that it has; the `codes`
# of its context, and schema `columns`. First rows have no history, so where
# there are enough, they have learners of their own.

# Fewer first rows than this teach less than the later ones would.
least_first_rows <- 15

fit_walk <- function(child, rules, settings, run) {
  context <- new_context(c(names(child$cells), names(child$given)))
  found <- child_rules(child, rules, context, settings$min_count)
  rules <- c(
    found$rules,
    lapply(child$conditions, context_condition, context, type = "key")
  )
  if (settings$na == "unknown") {
    rules <- Filter(function(rule) !rule$is_gap, rules)
  }
  formulas <- inputs_first(of_kind(rules, "computed"))
  child <- with_hidden_parts(child, formulas, context)
  schema <- child_schema(child, settings$min_count)
  child <- c(thinned_child(child, "learners"), min_count = settings$min_count)
  order <- drawing_order(child, formulas, context$codes)
  offers <- column_offers(child, schema$columns, order, formulas, context)
  frame <- child_frame(child, context$codes, schema$columns)
  frame <- with_context(frame, unique(unlist(lapply(offers, offered_names))))
  is_first <- frame$position == 1
  parts <- if (min(sum(is_first), sum(!is_first)) < least_first_rows) {
    list(all = seq_along(is_first))
  } else {
    list(first = which(is_first), later = which(!is_first))
  }
  parts <- lapply(parts, setdiff, which(child$rows %in% found$left_out))
  breaches <- breaches_by_column(rules, frame, order, names(offers))
  report <- progress_reporter("Learning rows", run$verbose)
  steps <- lapply(order, function(name) {
    report(match(name, order) / length(order))
    rule <- Find(function(rule) rule$dependent == name, formulas)
    if (!is.null(rule)) {
      return(list(new_step(
        kind = "formula",
        name = name,
        rows = "all",
        rule = rule
      )))
    }
    offer <- offers[[name]]
    offer$is_na_known <- settings$na == "state" |
      is_skipped_in(frame, rules, users_columns(rules, name))
    unname(Map(
      function(at, label) {
        obeying <- setdiff(at, breaches[[name]])
        at <- if (length(obeying) >= least_first_rows) obeying else at
        rows <- learning_rows(child, frame, offered_names(offer), at)
        step <- fit_column(schema$columns[[name]], offer, rows, settings, run)
        `[[<-`(step, "rows", label)
      },
      parts,
      names(parts)
    ))
  })
  walk <- list(
    steps = unlist(steps, recursive = FALSE),
    rules = c(formulas, of_kind(rules, "condition")),
    codes = context$codes,
    columns = schema$columns,
    sorted = child$sorted,
    sizes = thinned_sizes(child$parent),
    changes = c(schema$changes, found$changes)
  )
  without_unused_context(walk)
}

# With `after >= before` declared, `after` is drawn again until it meets that.
# Its learner is then only right if it never saw a row that breaks the rule. So
# for each `drawn` column, these are the rows that break a rule that it settles.
breaches_by_column <- function(rules, frame, order, drawn) {
  breaches <- list()
  for (rule in of_kind(rules, "condition")) {
    if (rule$origin == "declared" && rule$type != "whole") {
      last <- max(
        which(order %in% columns_behind(frame$codes, rule$columns)),
        0
      )
      for (name in utils::tail(intersect(order[seq_len(last)], drawn), 1)) {
        is_broken <- breaks_rule(rule, with_context(frame, rule$columns)$cells)
        breaches[[name]] <- union(breaches[[name]], which(is_broken))
      }
    }
  }
  breaches
}

thinned_sizes <- function(parent) {
  sizes <- sort(rle(parent)$lengths)
  sizes[rows_by_weight(rep(1, length(sizes)), 1000)]
}

is_skipped_in <- function(frame, rules, name) {
  skips <- skip_rules_of(rules, name)
  names <- unlist(lapply(skips, `[[`, "columns"))
  is_left_blank(skips, with_context(frame, names)$cells, name)
}

learning_rows <- function(child, frame, names, at) {
  list(
    at = at,
    cells = lapply(frame$cells[names], `[`, at),
    weights = child$weights[at],
    people = people_rows(people_of(child_training(child)), at),
    parent = child$parent[at]
  )
}

with_hidden_parts <- function(child, formulas, context) {
  sources <- unlist(lapply(formulas, `[[`, "sources"))
  cells <- with_context(child_frame(child, context$codes), sources)$cells
  parts <- unlist(lapply(formulas, function(rule) names(rule$parts)))
  table <- without_computed(new_table(cells, length(child$parent)), formulas)
  child$cells <- with_columns(child$cells, unclass(table)[parts])
  context$taken <- c(context$taken, parts)
  child
}

# A given category with more levels is an identifier, and no input.
max_given_levels <- 250

# The schema `columns` of the own and the given cells, and the `changes` that
# `min_count` made to their ranges.
child_schema <- function(child, min_count) {
  training <- with_top_codes(child_training(child, min_count = min_count))
  given <- Filter(
    function(x) {
      !is_category(x) ||
        count_distinct(x) <= min(max_given_levels, max(length(x) / 2, 29))
    },
    child$given
  )
  cells <- c(training$table, given)
  rows <- rows_by_weight(rep(1, length(child$parent)), max_searched_rows)
  columns <- Map(
    function(x, name) {
      with_scores(plain_column(x, name, 32), take_cells(x, rows))
    },
    cells,
    names(cells)
  )
  list(columns = columns, changes = describe_changes(training))
}

# Times come first, and coarse columns before detailed ones. A response comes
# last, so that its learner predicts it from all the others. A formula's parts
# follow its sources, and it follows them.
drawing_order <- function(child, formulas, codes) {
  own <- names(child$cells)
  needs <- stats::setNames(vector("list", length(own)), own)
  for (rule in formulas) {
    sources <- intersect(columns_behind(codes, rule$sources), own)
    needs[names(rule$parts)] <- list(sources)
    needs[[rule$dependent]] <- c(sources, names(rule$parts))
  }
  times <- unlist(lapply(child$sorted, function(name) c(needs[[name]], name)))
  details <- child$places %||%
    vapply(child$cells, function(x) min(count_distinct(x), 50), 1)
  is_computed <- own %in% dependents_of(formulas)
  open <- union(
    times,
    own[order(
      !is_computed,
      own %in% child$target,
      details,
      as_utf8(own),
      method = "radix"
    )]
  )
  open[graph_order(needs[open], fail_circle, size = 1)]
}

offered_names <- function(offer) {
  unique(unlist(offer[c("points", "inputs", "sure", "bases", "repeats")]))
}

# For each drawn column, the names of its `points`; of the `inputs`, and those
# that it is `sure` to use; of what it could follow as `bases`, or equal as
# `repeats`, among which are its `codes`.
column_offers <- function(child, columns, order, formulas, context) {
  own <- columns[order]
  given <- columns[setdiff(names(columns), order)]
  time <- utils::head(child$sorted, 1)
  time <- if (length(time) > 0) time
  horizon <- if (!is.null(time)) find_horizon(own[[time]], child, columns)
  each <- function(columns, code, ...) {
    unlist(lapply(unname(columns), code, ...))
  }
  shared <- context_names(
    c(
      each(given, cell_codes, FALSE),
      quote(log1p(rows_left())),
      quote(rows_left() == 0),
      quote(row_number() + rows_left()),
      history_codes(own, time, horizon),
      each(own, count_codes, shared_time(child)),
      each(own, cell_codes),
      each(own, step_codes)
    ),
    context
  )
  needs <- lapply(shared, function(x) {
    intersect(columns_behind(context$codes, x), order)
  })
  drawn <- setdiff(order, dependents_of(formulas))
  lapply(stats::setNames(nm = drawn), function(name) {
    earlier <- order[seq_len(match(name, order) - 1)]
    codes <- offer_codes(
      own[[name]],
      c(own[earlier], given),
      child,
      formulas,
      context
    )
    offer <- lapply(codes$named, context_names, context)
    is_ready <- vapply(needs, function(x) all(x %in% earlier), NA)
    offer$inputs <- union(offer$inputs, shared[is_ready])
    c(offer, codes[names(codes) != "named"])
  })
}

# `known` has the columns that the row has by then.
offer_codes <- function(column, known, child, formulas, context) {
  name <- column$name
  points <- points_code(name)
  rule <- Find(function(rule) name %in% names(rule$parts), formulas)
  key <- best_key(name, child)
  keyed <- if (
    isTRUE(key %in% names(known)) && known[[key]]$kind == "category"
  ) {
    keyed_codes(column, known[[key]], child)
  }
  codes <- if (is.null(rule)) codes_among(column, child)
  last <- last_code(
    if (length(codes) > 0) {
      bquote(replace(.(points), .(points) %in% .(codes), NA))
    } else {
      points
    }
  )
  guides <- Filter(function(guide) guide$column == name, child$summaries)
  has_bases <- column$kind == "number" && is.null(rule$state)
  # A diagnosis may be dated from the enrolment, or on its very day.
  others <- if (has_bases) base_codes(column, known, rule)
  time <- known[intersect(utils::head(child$sorted, 1), names(known))]
  course <- if (has_bases && length(time) > 0) {
    course_codes(column, time[[1]], child, last)
  }
  list(
    named = list(
      points = list(points),
      sure = c(
        restless_codes(column),
        step_codes(column)[2],
        keyed$sure,
        course$sure,
        if (length(codes) > 0) score_code(name, last),
        lapply(guides, remainder_code),
        state_codes(rule)
      ),
      inputs = own_past_codes(column),
      bases = if (has_bases) {
        c(last, quote(row_number()), keyed$bases, others, course$bases)
      },
      repeats = c(
        as.list(codes),
        keyed$repeats,
        recent_codes(column, context),
        others
      ),
      codes = as.list(codes)
    ),
    is_stepping = has_bases &&
      (name %in%
        child$sorted ||
        isTRUE(rule$dependent %in% child$sorted) && name == rule$inputs[1]),
    atoms = rule$state$spec$offsets,
    splits = rule$state$spec$splits
  )
}

# Values that stand out among many others, such as -999 or 0.
codes_among <- function(column, child) {
  x <- if (column$kind == "number") {
    as_number(column, child$cells[[column$name]])
  }
  if (
    count_distinct(x) > 2 * max_few_values && !column$name %in% child$sorted
  ) {
    atoms <- find_atoms(x[!is.na(x)], 2 * half_step(column))
    atoms <- values_with_support(
      atoms,
      x,
      people_of(child_training(child)),
      child$min_count
    )
    utils::head(atoms[order(-tabulate(match(x, atoms), length(atoms)))], 3)
  }
}

# Which state a formula is in often turns on its value, or on that value's sign.
state_codes <- function(rule) {
  if (!is.null(rule$state) && is.null(rule$state$spec$labels)) {
    value <- call("as.numeric", rule$state$branches[[1]]$formula)
    list(value, bquote(factor(sign(.(value)), -1:1)))
  }
}

# Other numbers of the same kind, and for a time, dates. For a date's week,
# those are others' weeks.
base_codes <- function(column, known, rule) {
  part <- rule$parts[[column$name]]
  dates <- function(class) {
    names(Filter(function(x) column_inherits(x, class), known))
  }
  if (rlang::is_call(part, "to_calendar")) {
    return(lapply(dates(c("Date", "POSIXct")), function(x) {
      `[[<-`(part, 2, as.symbol(x))
    }))
  }
  alike <- Filter(function(other) is_alike(other, column), known)
  c(
    lapply(names(alike), points_code),
    if (column_inherits(column, "POSIXct")) {
      lapply(dates("Date"), function(name) call("*", points_code(name), 86400))
    },
    if (column_inherits(column, "Date")) {
      lapply(dates("POSIXct"), function(x) {
        call("to_calendar", as.symbol(x), "day")
      })
    }
  )
}

without_unused_context <- function(walk) {
  used <- unlist(c(
    lapply(walk$steps, function(step) {
      c(step$name, step_needs(step), step$rule$inputs)
    }),
    lapply(walk$rules, function(rule) {
      summarised <- lapply(rule$summaries, `[[`, "column")
      c(setdiff(rule$columns, names(summarised)), rule$inputs, summarised)
    })
  ))
  used <- columns_behind(walk$codes, unique(used), with_earlier = TRUE)
  walk$codes <- walk$codes[names(walk$codes) %in% used]
  walk$columns <- walk$columns[names(walk$columns) %in% used]
  walk$given <- setdiff(used, c(names(walk$codes), walk_names(walk)))
  walk
}
