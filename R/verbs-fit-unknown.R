# `na = "unknown"`: stochastic EM. The gaps are filled, a model is fitted, and
# the gaps are redrawn from that model for the next fit.

# The cells to fill, of the columns that have any: NA that no rule calls for.
unknown_cells <- function(table, rules) {
  gaps <- lapply(stats::setNames(nm = names(table)), function(name) {
    x <- table[[name]]
    if (any(is_known(x))) {
      which(!is_known(x) & !is_skipped(list(rules = rules), table, name))
    }
  })
  Filter(length, gaps)
}

# `fit` makes a model with these rules from training rows, like an earlier one
# if given that.
fit_through_gaps <- function(training, rules, run, fit) {
  table <- training$table
  gaps <- unknown_cells(table, rules)
  if (length(gaps) == 0) {
    return(fit(training))
  }
  share <- sum(lengths(gaps)) / length(gaps) / nrow(table)
  # With several fillings of each row, the fit does not learn one filling's
  # noise.
  count <- round(3 - 2 * ramp(nrow(table), 2000, 10000))
  model <- fit(stacked(
    training,
    replicate(count, fill_by_chain(table, gaps, run), simplify = FALSE)
  ))
  for (round in seq_len(1 + round(3 * share))) {
    model$seed <- draw_seed()
    model <- fit(
      stacked(training, filled_tables(model, run, table, count)),
      model
    )
  }
  model
}

stacked <- function(training, tables) {
  count <- length(tables)
  size <- nrow(training$table)
  training$table <- new_table(stack_tables(tables), count * size)
  training$unit <- if (count > 1) {
    rep(training$unit %||% seq_len(size), count)
  } else {
    training$unit
  }
  training$weights <- rep(training$weights / count, count)
  training$num_fillings <- count
  training
}

filled_tables <- function(model, run, table, count) {
  gaps <- gaps_of(model, table)
  lapply(values_for_gaps(model, run, table, gaps, count), function(values) {
    fill_gaps(table, table, gaps, values)
  })
}

# The first filling, a column at a time. EM from a poorer one takes many rounds.
fill_by_chain <- function(table, gaps, run) {
  observed <- lapply(table[names(gaps)], function(x) which(is_known(x)))
  for (name in names(gaps)) {
    donors <- observed[[name]][sample.int(
      length(observed[[name]]),
      length(gaps[[name]]),
      replace = TRUE
    )]
    table[[name]] <- replace_cells(
      table[[name]],
      gaps[[name]],
      unclass(table[[name]])[donors]
    )
  }
  inputs <- lapply(table, as_inputs)
  for (name in rep(names(gaps), if (length(gaps) > 1) 3 else 1)) {
    x <- do.call(
      cbind,
      c(list(matrix(0, nrow(table), 0)), inputs[names(inputs) != name])
    )
    seen <- observed[[name]]
    seen <- seen[sample.int(length(seen), min(length(seen), 5000))]
    drawn <- draw_conditional(
      take_rows(table[name], seen)[[1]],
      x[seen, , drop = FALSE],
      x[gaps[[name]], , drop = FALSE],
      rep(1, length(seen)),
      run
    )
    table[[name]] <- replace_cells(table[[name]], gaps[[name]], drawn)
    inputs[[name]] <- as_inputs(table[[name]])
  }
  table[names(gaps)] <- Map(
    without_repeats,
    table[names(gaps)],
    names(gaps),
    observed,
    gaps
  )
  table
}

# A value that was borrowed from another row would pass for a point mass.
without_repeats <- function(x, name, observed, gaps) {
  ones <- rep(1, length(observed))
  column <- learn_column(
    take_rows(list(x), observed)[[1]],
    name,
    list(weight = ones, count = ones, square = ones),
    64
  )
  replace_cells(
    x,
    gaps,
    decode_column(
      column,
      encode_column(column, x, "state")[gaps],
      stats::runif(length(gaps))
    )
  )
}

# Rows with gaps are slow to score, so a few of them stand for all.
estimate_training_scores <- function(model, run, table, weights) {
  rows <- probe_rows(nrow(table))
  scores <- row_scores(model, run, take_rows(table, rows), "state")
  weights <- weights[rows] * sum(weights) / sum(weights[rows])
  total <- sum_scores(scores, weights)
  left_out <- 1 - length(rows) / nrow(table)
  if (left_out > 0) {
    spread <- stats::var(settle(model, run, scores)$estimate) *
      sum(weights^2) *
      left_out
    total$se <- sqrt(total$se^2 + spread)
  }
  total
}
