# `na = "unknown"`: stochastic EM. The gaps are filled, a model is fitted, and
# the gaps are redrawn from that model for the next fit.

# The cells to fill, of the columns that have any: NA that no rule calls for.
unknown_cells <- function(table, rules) {
  gaps <- lapply(stats::setNames(nm = names(table)), function(name) {
    x <- table[[name]]
    if (any(is_known(x))) {
      which(!is_known(x) & !is_left_blank(rules, table, name))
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
  fillings <- first_fillings(table, gaps, rules, count, run)
  model <- fit(stack_training(training, fillings))
  num_rounds <- 1 + round(3 * share)
  for (round in seq_len(num_rounds)) {
    model$seed <- draw_seed()
    fillings <- filled_tables(model, run, table, count)
    model <- fit(stack_training(training, fillings), model)
  }
  model
}

stack_training <- function(training, tables) {
  count <- length(tables)
  size <- nrow(training$table)
  training$table <- new_table(stack_tables(tables), count * size)
  training$copy <- if (count > 1) {
    rep(training$copy %||% seq_len(size), count)
  } else {
    training$copy
  }
  training$weights <- rep(training$weights / count, count)
  training$people <- if (!is.null(training$people)) {
    lapply(training$people, rep, count)
  }
  training$num_fillings <- if (is.null(training$people)) count
  training
}

filled_tables <- function(model, run, table, count) {
  gaps <- gaps_of(model, table)
  lapply(values_for_gaps(model, run, table, gaps, count), function(values) {
    fill_gaps(table, table, gaps, values)
  })
}

# The first `count` fillings, a column at a time. EM from poorer ones takes many
# rounds. Each column's learner is fitted on one filling, and draws for all.
fill_in_turn <- function(table, gaps, count, run) {
  size <- nrow(table)
  observed <- lapply(table[names(gaps)], function(x) which(is_known(x)))
  table <- take_rows(table, rep(seq_len(size), count))
  gaps <- lapply(gaps, function(at) {
    c(outer(at, size * (seq_len(count) - 1), "+"))
  })
  table[names(gaps)] <- Map(with_donors, table[names(gaps)], observed, gaps)
  inputs <- lapply(table, as_input)
  for (name in rep(
    names(gaps),
    if (length(gaps) > 1) num_filling_rounds else 1
  )) {
    x <- inputs[names(inputs) != name]
    seen <- observed[[name]]
    seen <- seen[sample.int(length(seen), min(length(seen), 5000))]
    drawn <- draw_conditional(
      take_rows(table[name], seen)[[1]],
      lapply(x, `[`, seen),
      lapply(x, `[`, gaps[[name]]),
      length(gaps[[name]]),
      rep(1, length(seen)),
      run,
      num_folds = 1,
      num_parts = 4
    )
    table[[name]] <- replace_cells(table[[name]], gaps[[name]], drawn)
    inputs[[name]] <- as_input(table[[name]])
  }
  table[names(gaps)] <- Map(
    without_repeats,
    table[names(gaps)],
    names(gaps),
    observed,
    gaps
  )
  lapply(seq_len(count) - 1, function(i) {
    take_rows(table, i * size + seq_len(size))
  })
}

# The first round learns from random donors, and the second from its draws. The
# model's own rounds do the rest.
num_filling_rounds <- 2

with_donors <- function(x, observed, gaps) {
  donors <- observed[sample.int(length(observed), length(gaps), replace = TRUE)]
  replace_cells(x, gaps, unclass(x)[donors])
}

# A value that was borrowed from another row would pass for a point mass.
without_repeats <- function(x, name, observed, gaps) {
  column <- plain_column(take_cells(x, observed), name)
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
    spread <- stats::var(normalise_scores(model, run, scores)$estimate) *
      sum(weights^2) *
      left_out
    total$se <- sqrt(total$se^2 + spread)
  }
  total
}

first_fillings <- function(table, gaps, rules, count, run) {
  table <- with_constants_shared(rules, table)
  gaps <- Filter(
    length,
    Map(function(x, at) at[!is_known(x)[at]], table[names(gaps)], gaps)
  )
  lapply(fill_in_turn(table, gaps, count, run), with_rules_met, gaps, rules)
}

with_rules_met <- function(table, gaps, rules) {
  for (rule in Filter(
    function(rule) is.null(rule$parts) || isTRUE(rule$state$exact_share >= 0.9),
    of_kind(rules, "computed")
  )) {
    table <- filled_by_formula(table, gaps, rule)
  }
  declared <- Filter(
    function(rule) rule$origin == "declared",
    of_kind(rules, "condition")
  )
  for (name in names(Filter(Negate(is_category), table[names(gaps)]))) {
    table[[name]] <- within_declared(
      table,
      name,
      gaps[[name]],
      Filter(function(rule) name %in% rule$columns, declared)
    )
  }
  table
}

# Values that were filled in one at a time would pass for exceptions, so those
# rows take the formula's value until the model fills them.
filled_by_formula <- function(table, gaps, rule) {
  x <- table[[rule$dependent]]
  rows <- unique(unlist(gaps[rule$columns]))
  values <- evaluate_rule(
    rule,
    rule$state$branches[[1]]$formula %||% rule$formula,
    table
  )
  rows <- rows[!is.na(values[rows]) & is_known(x)[rows]]
  values <- if (is_category(x)) {
    unclass(x)[match(values, plain_values(x))]
  } else {
    rounded_to(as.double(unclass(values)), rule$digits)
  }
  table[[rule$dependent]] <- replace_cells(
    x,
    rows,
    as.vector(values[rows], typeof(x))
  )
  table
}

# A declared rule can put a gap where no value was ever seen, as under a limit
# of detection. Such a gap takes a value from a normal curve about the column.
within_declared <- function(table, name, gaps, rules) {
  x <- table[[name]]
  rows <- gaps[breaks_any(rules, take_rows(table, gaps))]
  if (length(rows) == 0) {
    return(x)
  }
  column <- plain_column(x, name)
  seen <- as_number(column, x)
  spread <- 1.5 * stats::mad(seen, na.rm = TRUE) + stats::sd(seen, TRUE) / 4
  edges <- stats::median(seen, TRUE) + spread * stats::qnorm(stats::ppoints(65))
  curve <- new_forecast(
    rep(rows, each = 64),
    rep(1, 64 * length(rows)),
    rep(edges[-65], length(rows)),
    rep(edges[-1], length(rows))
  )
  ruled <- unique(unlist(lapply(rules, `[[`, "columns")))
  kept <- allowed(rules, column, curve, cells_with(table[ruled], column))
  values <- values_at(column, draw_from_forecast(kept))
  replace_cells(x, unique(kept$row), values)
}
