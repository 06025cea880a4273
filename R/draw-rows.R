# From a query to rows in which its rules hold.

# `count` draws for each of `rows` of a drawing_query(), mended but not yet
# judged.
draw_cells <- function(model, run, query, rows, count, num_sweeps) {
  draws <- unmended_draws(model, run, query, rows, count, num_sweeps)
  mend_conditions(model, run, draws)
}

# Candidates are many, and choosing among them parts them as sweeps would, so
# they need fewer than a plain draw. With two, they still lean towards
# the stored samples that they started from.
candidate_sweeps <- 4

# Draws that follow the model and its formulas, but may break a condition.
unmended_draws <- function(model, run, query, rows, count, num_sweeps) {
  propose <- function(query, rows, count, num_sweeps) {
    draws <- joint_draws(model, run, query, rows, count, num_sweeps)
    with_response(model, run, mend_formulas(model, run, draws))
  }
  is_weighted <- solves_input(model, query) | weighs_response(model, query)
  if (!any(is_weighted[rows]) || count == 0) {
    return(propose(query, rows, count, num_sweeps))
  }
  parts <- lapply(unname(split(rows, is_weighted[rows])), function(rows) {
    if (!is_weighted[rows[1]]) {
      return(propose(query, rows, count, num_sweeps))
    }
    draw_by_weight(
      function(...) propose(..., num_sweeps %||% candidate_sweeps),
      model,
      run,
      query,
      rows,
      count
    )
  })
  origin <- rep(rows, each = count)
  whole <- stack_parts(parts, is_weighted[origin])
  draws <- new_draws(whole$cells, query, origin)
  draws$log_weights <- whole$log_weights
  draws
}

joint_draws <- function(model, run, query, rows, count, num_sweeps) {
  states <- matrix(0L, 0, length(model$variables))
  origin <- rep(rows, each = count)
  if (length(origin) > 0) {
    states <- draw_states(
      model,
      run,
      query_rows(query, rows),
      count,
      num_sweeps
    )
  }
  cells <- unclass(take_rows(query$cells, origin))
  fixed <- cells[intersect(names(query$given), names(model$columns))]
  cells[names(model$columns)] <- decode_states(
    model,
    states,
    fixed,
    query$narrowed
  )
  new_draws(cells, query, origin)
}

mend_formulas <- function(model, run, draws) {
  for (rule in if (length(draws$origin) > 0) of_kind(model$rules, "computed")) {
    draws <- mend_computed(rule, model, run, draws)
  }
  draws
}

# Mending one rule can break another that has been passed.
mend_conditions <- function(model, run, draws) {
  if (length(draws$origin) == 0) {
    return(draws)
  }
  conditions <- Filter(Negate(is_inner), of_kind(model$rules, "condition"))
  states <- Filter(function(rule) rule$type == "state", model$rules)
  for (rules in list(
    of_kind(model$rules, "condition"),
    c(states, conditions)
  )) {
    before <- draws$cells
    for (rule in rules) {
      draws <- mend_condition(rule, model, run, draws)
    }
    if (identical(draws$cells, before)) break
  }
  if (isTRUE(draws$query$is_imputing)) {
    for (rule in rep(conditions, 2)) {
      draws <- blank_breaches(rule, model, draws)
    }
  }
  draws
}

# For each condition of the query's rules, which draws meet it.
judge_draws <- function(draws) {
  met <- lapply(draws$query$rules, function(rule) {
    switch(
      rule$kind,
      where = judge_where(rule, draws),
      computed = ,
      condition = judge_rule(rule, draws)
    )
  })
  do.call(c, c(list(list()), unname(met)))
}

# `count` rows for each of `rows` of the query, all of which meet its rules.
# They are drawn again until they do, which those that restrict the chains do at
# once. If a rule cannot be met, on_failure(unmet) is told. If that returns, the
# rows that are short are drawn without the rule.
draw_rows <- function(
  model,
  run,
  query,
  count,
  num_sweeps = NULL,
  rows = seq_len(nrow(query$codes)),
  on_failure = report_unmet
) {
  # A user may well ask for something rare, but a rule that fails often is
  # wrong.
  patience <- if (length(of_kind(query$rules, "where")) > 0) 2000 else 100
  draw <- function(rows, count) {
    draw_cells(model, run, query, rows, count, num_sweeps)
  }
  found <- draw_until_met(draw, rows, count, patience)
  parts <- found$parts
  if (any(found$needed > 0)) {
    is_unmet <- vapply(
      query$rules,
      function(rule) {
        rule$kind != "where" && identical(rule_label(rule), found$label)
      },
      NA
    )
    rule <- query$rules[is_unmet][1][[1]]
    on_failure(list(
      label = found$label,
      rule = rule,
      rows = unique(rows[found$needed > 0]),
      count = sum(found$needed)
    ))
    short <- rep(rows, found$needed)
    rest <- if (is.null(rule)) {
      draw(short, 1)$cells
    } else {
      # A formula must still compute its column where that is not given.
      model$rules <- without_rules(
        model$rules,
        of_kind(query$rules[is_unmet], "condition")
      )
      query$rules <- query$rules[!is_unmet]
      query$is_relaxed <- TRUE
      draw_rows(model, run, query, 1, num_sweeps, short, on_failure)
    }
    parts <- c(
      parts,
      list(list(cells = rest, owners = rep(seq_along(rows), found$needed)))
    )
  }
  names <- names(table_columns(model))
  tables <- c(
    list(take_rows(query$cells[names], integer())),
    lapply(parts, function(part) part$cells[names])
  )
  owners <- as.integer(unlist(lapply(parts, `[[`, "owners")))
  take_rows(stack_tables(tables), order(owners))
}

# Returns `parts`, each with some `cells` and their `owners` among the rows. It
# gives up after `patience` draws for each row wanted. It then also returns how
# many each row still `needed`, and the `label` of the rule that failed most.
draw_until_met <- function(draw, rows, count, patience) {
  needed <- rep(count, length(rows))
  allowance <- function() max(patience * sum(needed), 20000)
  budget <- allowance()
  size <- count
  parts <- list()
  while (any(needed > 0)) {
    open <- which(needed > 0)
    size <- ceiling(min(
      size,
      max(max(min(budget, 2^20), 1) / length(open), count)
    ))
    draws <- draw(rows[open], size)
    met <- judge_draws(draws)
    owner <- rep(open, each = size)
    # A given value that no inputs could give leaves every draw with no weight.
    has_weight <- draws$log_weights > -Inf | isTRUE(draws$query$is_relaxed)
    passed <- which(Reduce(`&`, met, has_weight))
    picks <- passed[
      sequence(rle(owner[passed])$lengths) <= needed[owner[passed]]
    ]
    part <- list(cells = take_rows(draws$cells, picks), owners = owner[picks])
    parts <- c(parts, list(part))
    needed <- needed - tabulate(owner[picks], length(rows))
    # Rows that are done leave no draws to those that can never be.
    budget <- min(budget - length(owner), allowance())
    hope <- most_to_pass(length(passed), length(owner), budget, patience)
    if (any(needed > 0) && hope <= min(needed[open])) {
      label <- names(which.min(vapply(met, sum, 1L)))
      return(list(parts = parts, needed = needed, label = label))
    }
    rate <- (length(passed) + 0.5) / length(owner)
    size <- ceiling(1.2 * (max(needed) + 2) / rate)
  }
  list(parts = parts)
}

# How many of `budget` further draws might pass, even at a rate that bad luck
# has hidden.
most_to_pass <- function(num_passed, num_tried, budget, patience) {
  if (num_passed == 0 && num_tried >= hopeless_passes * patience) {
    return(0)
  }
  budget * (2 * num_passed + 10) / num_tried
}

# No pass, where the lowest rate worth waiting for would give this many, is not
# bad luck.
hopeless_passes <- 50

# Nobody asked for a found rule, so it never stops a call.
report_unmet <- function(unmet) {
  where <- if (!identical(unmet$rows, 1L)) {
    paste(" for", rows_listed(unmet$rows))
  }
  if (identical(unmet$rule$origin, "found")) {
    return(caution(
      unmet$label,
      " was found in the data, but cannot be met",
      where,
      ".",
      hint = "The rows are drawn without it."
    ))
  }
  fail_rule(
    unmet$label,
    " cannot be met, or is too rare to meet by redrawing: ",
    counted(unmet$count, "row"),
    " could not be found",
    where,
    ".",
    hint = if (!is.null(unmet$rule)) {
      "`given` or `where` may contradict it."
    } else {
      paste(
        "Conditions on single columns that no rule computes, joined by `&`,",
        "have no such limit."
      )
    }
  )
}

# Rows with no condition, for plots and checks.
model_rows <- function(model, run, count) {
  draw_rows(
    model,
    run,
    drawing_query(model, new_table(list(), 1), "unknown"),
    count
  )
}

draw_around <- function(model, run, known) {
  query <- drawing_query(model, known, "state", on_unseen = identity)
  drawn <- draw_rows(model, run, query, 1, on_failure = list)
  for (rule in Filter(
    function(rule) rule$kind == "condition" || is.null(rule$parts),
    listed_rules(model$rules)
  )) {
    count <- sum(breaks_rule(rule, drawn))
    if (count > 0 && !all(rule$columns %in% names(known))) {
      caution(
        rule_label(rule),
        " is broken in ",
        counted(count, "released row"),
        ", whose kept values leave no way to meet it."
      )
    }
  }
  drawn
}
