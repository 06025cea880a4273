# From a query to draws: from the chains, through formulas and the response, and
# then mended. Whether they are kept is for draw-rows.R.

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
    rule <- with_typed_slack(rule, model, draws$query$cells)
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
  states <- of_type(model$rules, "state")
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
  # A draw that is to be rejected has not yet tried every way to a value.
  if (isTRUE(draws$query$is_imputing) && !isTRUE(draws$query$rejects)) {
    for (rule in rep(conditions, 2)) {
      draws <- blank_breaches(rule, model, draws)
    }
  }
  draws
}
