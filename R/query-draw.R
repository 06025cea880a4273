# From a query to rows in which its rules hold.

# `count` draws for each of `rows` of a drawing_query(), mended but not yet
# judged.
draw_cells <- function(model, run, query, rows, count, num_sweeps) {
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
  mended(
    model,
    run,
    list(
      cells = cells,
      given = lapply(query$given, `[`, origin),
      origin = origin,
      query = query,
      log_weights = 0 * origin
    )
  )
}

# Mending one rule can break another that has been passed.
mended <- function(model, run, draws) {
  if (length(draws$origin) == 0) {
    return(draws)
  }
  rules <- c(model$rules, of_kind(model$rules, "condition"))
  apply_rules(rules, "mend", draws, function(mend, rule, draws) {
    mend(rule, model, run, draws)
  })
}

# For each condition of the query's rules, which draws meet it.
judged <- function(draws) {
  apply_rules(draws$query$rules, "judge", list(), function(judge, rule, met) {
    c(met, judge(rule, draws))
  })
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
  needed <- rep(count, length(rows))
  spare <- ifelse(
    needs_weights(model, query)[rows],
    max(4, 128 / max(count, 1)),
    1
  )
  budget <- max(100 * sum(needed * pmin(spare, 8)), 20000)
  kept <- list(take_rows(query$cells, integer()))
  owners <- integer()
  while (any(needed > 0)) {
    open <- which(needed > 0 & spare == max(spare[needed > 0]))
    size <- if (length(kept) == 1) {
      count
    } else {
      ceiling(1.2 * (max(needed[open]) + 2) / rate)
    }
    size <- ceiling(min(
      size * spare[open[1]],
      max(max(min(budget, 2^20), 1) / length(open), count)
    ))
    draws <- draw_cells(model, run, query, rows[open], size, num_sweeps)
    met <- judged(draws)
    owner <- rep(open, each = size)
    passed <- which(Reduce(`&`, met, draws$log_weights > -Inf))
    picks <- if (spare[open[1]] > 1) {
      pick_by_weight(passed, owner, draws$log_weights, needed)
    } else {
      passed
    }
    picks <- picks[sequence(rle(owner[picks])$lengths) <= needed[owner[picks]]]
    kept <- c(kept, list(take_rows(draws$cells, picks)))
    owners <- c(owners, owner[picks])
    needed <- needed - tabulate(owner[picks], length(rows))
    budget <- budget - length(owner)
    if (budget <= 0 && any(needed > 0)) {
      on_failure(
        names(which.min(vapply(met, sum, 1L))),
        rows[needed > 0],
        sum(needed)
      )
      short <- rep(seq_along(rows), needed)
      kept <- c(
        kept,
        list(draw_cells(model, run, query, rows[short], 1, num_sweeps)$cells)
      )
      owners <- c(owners, short)
      break
    }
    rate <- (length(passed) + 0.5) / length(owner)
  }
  take_rows(stack_tables(kept)[names(table_columns(model))], order(owners))
}

# Rows in which a given computed cell has several unknown inputs. One is solved
# for, which gives each draw a weight.
needs_weights <- function(model, query) {
  rows <- lapply(of_kind(model$rules, "computed"), function(rule) {
    !is.na(query$cells[[rule$dependent]]) & count_unknown(rule, query$cells) > 1
  })
  Reduce(`|`, rows, logical(nrow(query$codes)))
}

pick_by_weight <- function(passed, owner, log_weights, needed) {
  picks <- lapply(split(passed, owner[passed]), function(own) {
    weights <- exp(log_weights[own] - max(log_weights[own]))
    sort(own[sample.int(
      length(own),
      needed[owner[own[1]]],
      replace = TRUE,
      prob = weights
    )])
  })
  as.integer(unlist(picks))
}

fail_too_rare <- function(label, rows, num_short) {
  fail_rule(
    label,
    " cannot be met, or is too rare to meet by redrawing: ",
    counted(num_short, "row"),
    " could not be found",
    if (!identical(rows, 1L)) paste0(" for row ", listed(rows)),
    ".",
    hint = if (startsWith(label, "The rule")) {
      "`given` or `where` may contradict it."
    } else {
      "Conditions on single columns, joined by `&`, have no such limit."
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
