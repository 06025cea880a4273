# From a query to rows in which its rules hold.

# For each of the query's rules, which draws break it. A row in which every cell
# of a rule was given is not the draw's to mend.
breaches_of <- function(draws) {
  lapply(draws$query$rules, function(rule) {
    if (is_inner(rule) && is.null(rule$shown)) {
      return(FALSE)
    }
    is_broken <- if (rule$kind == "computed") {
      breaks_formula(rule, draws)
    } else {
      breaks_rule(rule, draws$cells)
    }
    is_broken & !all_given(draws, rule$columns)
  })
}

# A draw has no weight if none of its inputs could give a given value.
costs_of_draws <- function(draws) {
  costs <- Map(
    function(rule, is_broken) {
      found <- if (rule$kind == "computed") "formula" else "firm"
      is_broken * penalties[[if (rule$origin == "found") found else "hard"]]
    },
    draws$query$rules,
    breaches_of(draws)
  )
  Reduce(`+`, costs, penalties[["soft"]] * (draws$log_weights == -Inf))
}

# `count` rows for each of `rows` of the query, drawn again until they meet its
# rules. For a rule that some still break, on_failure(rule, rows, count) is told
# which rows of the query those are. If it returns, they stay as they are.
draw_rows <- function(
  model,
  run,
  query,
  count,
  num_sweeps = NULL,
  rows = seq_len(nrow(query$codes)),
  on_failure = report_unmet
) {
  origin <- rep(rows, each = count)
  again <- function(model, best, enough, freed = list(), rejects = FALSE) {
    query$rejects <- rejects
    draw <- function(rows, count) {
      draw_apart_from(freed, model, run, query, rows, count, num_sweeps)
    }
    attempt <- row_attempts(draw, query, origin, enough)
    limited <- function(open, costs, round) {
      if (!rejects || round <= rejecting_rounds) attempt(open, costs, round)
    }
    retry(best$costs, best$cells, limited, enough)
  }
  reject_then_mend <- function(model, best, enough) {
    again(model, again(model, best, enough, rejects = TRUE), enough)
  }
  blank <- unclass(take_rows(query$cells, origin))
  best <- reject_then_mend(model, list(costs = Inf * origin, cells = blank), 0)
  # Mending for a found rule may be what undoes a formula, or the user's own
  # conditions.
  found <- Filter(
    function(rule) rule$origin == "found" && !is_inner(rule),
    of_kind(model$rules, "condition")
  )
  if (any(vapply(listed_rules(query$rules), `[[`, "", "origin") == "found")) {
    model$rules <- without_rules(model$rules, found)
    best <- reject_then_mend(model, best, penalties[["formula"]] - 1)
  }
  freed <- formulas_behind_where(model, query)
  unmet <- origin[best$costs >= penalties[["hard"]]]
  if (length(freed) > 0 && length(unmet) > 0) {
    best <- again(model, best, penalties[["hard"]] - 1, freed)
    # What the new rows break is then reported below.
    best$costs[origin %in% unmet] <- penalties[["hard"]]
  }
  short <- which(best$costs >= penalties[["firm"]])
  if (length(short) > 0) {
    left <- new_draws(take_rows(best$cells, short), query, origin[short])
    breaches <- breaches_of(left)
    is_found <- vapply(query$rules, `[[`, "", "origin") == "found"
    for (k in order(is_found, -vapply(breaches, sum, 1L))) {
      at <- left$origin[breaches[[k]]]
      if (length(at) > 0) on_failure(query$rules[[k]], unique(at), length(at))
    }
  }
  for (x in query$beyond) {
    at <- which(origin %in% x$rows)
    name <- x$rule$dependent
    best$cells[[name]] <- replace_cells(
      best$cells[[name]],
      at,
      x$given[origin[at]]
    )
    if (length(at) > 0) on_failure(x$rule, unique(origin[at]), length(at))
  }
  new_table(best$cells[names(table_columns(model))], length(origin))
}

# In a free draw with `onset <= last_seen` broken, the onset gives way. So those
# with a late onset all had a long follow-up already. If a late onset is asked
# for, a longer follow-up instead would let in the old and the ill. Such a draw
# is rejected for this many rounds, and only then is another column mended.
rejecting_rounds <- 3

# The found formulas of the columns that a `where` names.
formulas_behind_where <- function(model, query) {
  named <- named_by_where(query)
  Filter(
    function(rule) rule$origin == "found" && rule$dependent %in% named,
    of_kind(model$rules, "computed")
  )
}

# A `where` may ask for what a found formula forbids, such as a total below its
# part. The column of a formula that is `freed` is then any that training had.
draw_apart_from <- function(freed, model, run, query, ...) {
  draws <- draw_cells(model, run, query, ...)
  for (column in lapply(dependents_of(freed), column_named, model = model)) {
    places <- 1 + column$num_values * stats::runif(length(draws$origin))
    draws$cells[[column$name]] <- fill_in(
      draws$cells[[column$name]],
      decode_column(column, floor(places), places %% 1),
      !is_given(draws, column$name)
    )
  }
  draws$query$rules <- without_rules(draws$query$rules, freed)
  draws
}

# The attempt() of retry() for draws from these rows of a query. Draws from the
# same row share their tries, of which there are more the fewer have passed. It
# gives up once the rest of its budget could not fill a row.
row_attempts <- function(draw, query, origin, enough) {
  # A user may well ask for something rare, but a rule that fails often is
  # wrong.
  patience <- if (length(of_type(query$rules, "where")) > 0) 2000 else 100
  budget <- hope <- Inf
  rate <- passed <- NULL
  function(open, costs, round) {
    open <- open[order(origin[open], -costs[open])]
    needed <- rle(origin[open])
    # Rows that are done leave no draws to those that can never be.
    budget <<- min(budget, max(patience * length(open), 20000))
    if (hope <= min(needed$lengths)) {
      return(NULL)
    }
    # Rows that lack only a found rule are worth a tenth of the wait.
    is_optional <- all(costs[open] < penalties[["hard"]])
    hopeless <- hopeless_passes * patience / 10^is_optional
    size <- max(needed$lengths)
    if (round > 1) {
      most <- min(budget, 2^20, if (passed == 0) hopeless)
      size <- min(
        1.2 * (size + 2) / rate,
        max(most / length(needed$values), size)
      )
      size <- ceiling(size)
    }
    draws <- draw(needed$values, size)
    costs <- costs_of_draws(draws)
    passed <<- sum(costs <= enough)
    # Each pass earns its wait back, or a call might stop at 98 rows of 100.
    budget <<- budget - length(costs) + patience * min(passed, length(open))
    # How many more might pass, even at a rate that bad luck has hidden.
    hope <<- budget *
      (2 * passed + 10) /
      length(costs) *
      (passed > 0 || length(costs) < hopeless)
    rate <<- (passed + 0.5) / length(costs)
    # The best tries of each row go to its open draws, the costliest first.
    picks <- order(draws$origin, costs)[
      rep((seq_along(needed$values) - 1) * size, needed$lengths) +
        sequence(needed$lengths)
    ]
    list(
      items = open,
      costs = costs[picks],
      cells = take_rows(draws$cells, picks)
    )
  }
}

# No pass, where the lowest rate worth waiting for would give this many, is not
# bad luck.
hopeless_passes <- 50

# Nobody asked for a found rule, so it never stops a call.
report_unmet <- function(rule, rows, count) {
  where <- if (!identical(rows, 1L)) paste(" for", rows_listed(rows))
  if (rule$origin == "found") {
    return(caution(
      rule_label(rule),
      " was found in the data, but could not be met",
      where,
      ".",
      hint = "The rows are drawn without it."
    ))
  }
  fail_rule(
    rule_label(rule),
    " cannot be met, or is too rare to meet by redrawing: ",
    counted(count, "row"),
    " could not be found",
    where,
    ".",
    hint = if (rule$type == "where") {
      paste(
        "Conditions on single columns that no rule computes, joined by `&`,",
        "have no such limit."
      )
    } else {
      "`given` or `where` may contradict it."
    }
  )
}

# Rows with no condition, for plots and checks.
model_rows <- function(model, run, count, ...) {
  query <- drawing_query(model, new_table(list(), 1), "unknown")
  draw_rows(model, run, query, count, ...)
}

# A row of a release around each row of the `known` columns, which it keeps.
draw_around <- function(model, run, known) {
  query <- drawing_query(model, known, "state", on_unseen = identity)
  draw_rows(model, run, query, 1, on_failure = function(rule, rows, count) {
    caution(
      rule_label(rule),
      " is broken in ",
      counted(count, "released row"),
      ", whose kept values leave no way to meet it."
    )
  })
}
