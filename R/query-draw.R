# From a query to rows in which its rules hold.

# `count` rows for each of `rows` of the query, which came from `given`.
draw_table <- function(model, run, query, given, rows, count, num_sweeps) {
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
    states <- apply_rules(
      rev(query$rules),
      "mend",
      states,
      function(mend, rule, states) {
        mend(rule, model, run, states, query_rows(query, origin))
      }
    )
  }
  decode_states(
    model,
    states,
    fixed_cells(model, given, origin),
    query$narrowed
  )
}

# `count` rows for each of `rows` of the query, all of which meet its conditions.
draw_rows <- function(model, run, query, given, count, num_sweeps = NULL, rows = seq_len(nrow(given))) {
  draw <- function(which, count) {
    draw_table(model, run, query, given, rows[which], count, num_sweeps)
  }
  judged <- Filter(function(rule) !is.null(rule_steps(rule)$judge), query$rules)
  if (length(judged) == 0 || count * length(rows) == 0) {
    return(draw(seq_along(rows), count))
  }
  draw_until_met(draw, judged, length(rows), count)
}

# Calls draw(rows, count) until each of `num_given` rows has `nsim` draws that
# meet every rule. Those that restrict the chains are nearly always met at once.
draw_until_met <- function(draw, rules, num_given, nsim) {
  budget <- max(100 * nsim * num_given, 20000)
  needed <- rep(nsim, num_given)
  kept <- owners <- list()
  count <- nsim
  while (any(needed > 0)) {
    rows <- which(needed > 0)
    table <- draw(rows, count)
    met <- apply_rules(rules, "judge", list(), function(judge, rule, met) {
      c(met, judge(rule, table))
    })
    passed <- which(Reduce(`&`, met))
    owner <- rep(rows, each = count)[passed]
    wanted <- sequence(rle(owner)$lengths) <= needed[owner]
    kept <- c(kept, list(take_rows(table, passed[wanted])))
    owners <- c(owners, list(owner[wanted]))
    needed <- needed - tabulate(owner[wanted], num_given)
    budget <- budget - nrow(table)
    if (budget <= 0 && any(needed > 0)) {
      fail_too_rare(names(which.min(vapply(met, sum, 1L))), sum(needed))
    }
    rate <- (length(passed) + 0.5) / nrow(table)
    most <- min(max(budget, 1), 2^20) / max(sum(needed > 0), 1)
    count <- ceiling(min(1.2 * (max(needed) + 2) / rate, most))
  }
  take_rows(stack_tables(kept), order(unlist(owners)))
}

fail_too_rare <- function(label, num_short) {
  fail_rule(
    label,
    " is too rare to meet by rejection: ",
    counted(num_short, "row"),
    " could not be found.",
    hint = "Conditions on single columns, joined by `&`, have no such limit."
  )
}

# Rows with no condition, for plots and checks.
model_rows <- function(model, run, count) {
  given <- new_table(list(), 1)
  bins <- encode_table(model, given, "unknown")
  draw_rows(
    model,
    run,
    new_query(model, bins, drawing_rules(model)),
    given,
    count
  )
}
