# Draws under a `given` or `where` that names a late column (rule-late.R).
#
# An invoice's total is drawn first, and then becomes the sum of its lines. So
# what is asked of it is judged again at the end, among more units than are
# wanted. A given total stays, with the lines that come nearest to it.

# For each step, whether it works out a column of the top table that `is_given`,
# and one that `is_in_where`.
late_steps_asked <- function(model, request) {
  names_late <- function(step, names) {
    step$kind == "formula" &&
      step$table == top_table(model$schema) &&
      any(dependents_of(c(list(step$rule), step$followers)) %in% names)
  }
  given <- names(Filter(function(x) any(is_known(x)), request$given))
  where <- if (rlang::is_formula(request$where)) all.vars(request$where)
  list(
    is_given = vapply(model$steps, names_late, NA, given),
    is_in_where = vapply(model$steps, names_late, NA, where)
  )
}

# So many times the units that are wanted are drawn, until enough of them pass.
late_sizes <- c(1.5, 5, 25, 125)

# For given values alone, no later try has more units than this.
max_late_units <- 5000

draw_for_late_columns <- function(model, count, run, request, is_given) {
  top <- top_table(model$schema)
  root <- Find(function(step) step$table == top, model$steps)$model
  steps <- model$steps[is_given]
  rules <- c(
    read_where(root, request$where),
    do.call(c, lapply(steps, `[[`, "conditions"))
  )
  model$steps <- model$steps[!is_given]
  num_rows <- nrow(request$given) %||% 1
  for (size in ceiling(late_sizes * (count + 10 / num_rows))) {
    drawn <- take_steps(model, size, run, request)
    num_units <- nrow(drawn$tables[[top]])
    origin <- ceiling(seq_len(num_units) * num_rows / num_units)
    misses <- list()
    for (step in steps) {
      met <- with_late_unless_given(step, drawn, request$given, origin)
      drawn <- met$drawn
      misses <- c(misses, list(met$misses))
    }
    costs <- Reduce(`+`, misses, 0 * origin)
    costs[breaks_any(rules, drawn$tables[[top]])] <- Inf
    best <- order(origin, costs)[sequence(tabulate(origin)) <= count]
    # Lines seldom add up to a given amount to the cent, however many are tried.
    is_futile <- !any(costs == 0) || 5 * num_units > max_late_units
    if (all(costs[best] == 0) || all(costs[best] < Inf) && is_futile) {
      break
    }
  }
  if (any(costs[best] == Inf)) {
    table <- drawn$tables[[top]]
    rule <- Find(function(rule) any(breaks_rule(rule, table)), rules)
    report_unmet(rule, 1L, sum(costs[best] == Inf))
  }
  for (k in seq_along(steps)) {
    at <- origin[best][misses[[k]][best] > 0]
    if (length(at) > 0) report_unmet(steps[[k]]$rule, unique(at), length(at))
  }
  database_rows(drawn, sort(best))
}

# The `drawn` database after a late step, but for the units whose column is
# given. Those have `misses`: how far the formula is from that, as a share.
with_late_unless_given <- function(step, drawn, given, origin) {
  before <- drawn$tables[[step$table]]
  after <- with_late_formula(step, drawn)$tables[[step$table]]
  names <- dependents_of(c(list(step$rule), step$followers))
  is_given <- Reduce(
    `|`,
    lapply(given[intersect(names, names(given))], is_known)
  )[origin]
  old <- plain_values(before[[step$rule$dependent]])
  new <- plain_values(after[[step$rule$dependent]])
  misses <- if (is.numeric(old)) abs(new - old) / (abs(new) + abs(old)) else 1
  is_met <- !is_given | !differs(old, new, step$rule$slack) %in% TRUE
  drawn$tables[[step$table]] <- new_table(
    Map(fill_in, after, before, list(is_given)),
    nrow(before)
  )
  list(drawn = drawn, misses = ifelse(is_met, 0, misses))
}
