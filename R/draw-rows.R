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
# once.
# If `on_failure` returns, the rest are drawn with no such promise.
draw_rows <- function(
  model,
  run,
  query,
  count,
  num_sweeps = NULL,
  rows = seq_len(nrow(query$codes)),
  on_failure = fail_too_rare
) {
  # A user may well ask for something rare, but a rule that fails often is
  # wrong.
  patience <- if (length(of_kind(query$rules, "where")) > 0) 2000 else 100
  draw <- function(rows, count) {
    draw_cells(model, run, query, rows, count, num_sweeps)
  }
  parts <- draw_until_met(draw, rows, count, patience, on_failure)
  tables <- c(
    list(take_rows(query$cells, integer())),
    lapply(parts, `[[`, "cells")
  )
  owners <- as.integer(unlist(lapply(parts, `[[`, "owners")))
  take_rows(stack_tables(tables)[names(table_columns(model))], order(owners))
}

# A list of parts, each with some `cells` and their `owners` among the rows. It
# gives up after `patience` draws for each row wanted.
draw_until_met <- function(draw, rows, count, patience, on_failure) {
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
    passed <- which(Reduce(`&`, met, draws$log_weights > -Inf))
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
      on_failure(label, rows[needed > 0], sum(needed))
      rest <- list(
        cells = draw(rep(rows, needed), 1)$cells,
        owners = rep(seq_along(rows), needed)
      )
      return(c(parts, list(rest)))
    }
    rate <- (length(passed) + 0.5) / length(owner)
    size <- ceiling(1.2 * (max(needed) + 2) / rate)
  }
  parts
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

fail_too_rare <- function(label, rows, num_short) {
  fail_rule(
    label,
    " cannot be met, or is too rare to meet by redrawing: ",
    counted(num_short, "row"),
    " could not be found",
    if (!identical(rows, 1L)) paste(" for", rows_listed(rows)),
    ".",
    hint = if (startsWith(label, "The rule")) {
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
