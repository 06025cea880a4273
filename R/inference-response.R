# The response model: q(x, y) = q(x) r(y | x).
#
# A joint energy cannot shift a narrow distribution, so a formula's response has
# a learner too. r is a mixture of the two, in which the learner has a `share`
# that held-out rows chose. Whether the response is NA is the joint model's to
# say.

# NULL where rules or bundles already tie the response to other columns.
fit_response <- function(model, training, validation, run) {
  name <- model$target
  column <- model$columns[[name]]
  if (!may_have_response(model, column)) {
    return(NULL)
  }
  table <- training$table
  y <- column_points(column, table[[name]])
  rows <- which(!is.na(y) & training$weights > 0)
  if (length(rows) < min_response_rows) {
    return(NULL)
  }
  trial <- model$validation$trial
  weights <- training$weights
  # Folds must share a count out, as they would its rows.
  if (shares_out_counts(training) && any(weights > 1)) {
    rows <- rows[rows_by_weight(
      weights[rows],
      max(length(rows), learner_batch_rows)
    )]
    weights <- 1 * (weights > 0)
  }
  names <- setdiff(names(table), name)
  inputs <- lapply(response_inputs(model, table, names), `[`, rows)
  effort <- learner_effort("best", length(rows))
  held <- which(rows %in% trial$rows)
  fold <- assign_folds(training$copy[rows] %||% seq_along(rows), effort, held)
  learner <- fit_learner(
    y[rows],
    inputs,
    weights[rows],
    effort,
    run,
    2 * half_step(column),
    fold
  )
  response <- list(inputs = names, learner = learner)
  share <- if (is.data.frame(validation)) {
    held_out_share(response, model, model, validation, NULL, run)
  } else if (length(held) > 0) {
    held_out_share(
      response,
      model,
      trial$model,
      take_rows(table, rows[held]),
      1,
      run
    )
  }
  c(
    response,
    share = share %||% (max_response_share * share_of_levels(learner, inputs))
  )
}

# Five folds of fewer rows learn nothing.
min_response_rows <- 20

# The rest keeps every value possible that the joint model allows.
max_response_share <- 0.99

may_have_response <- function(model, column) {
  if (is.null(column) || column$num_values < 2 || length(model$variables) < 2) {
    return(FALSE)
  }
  variable <- model$variables[[locate_column(model, column$name)$variable]]
  tied <- unlist(lapply(
    of_kind(model$rules, "computed"),
    `[`,
    c("dependent", "sources")
  ))
  length(variable$columns) == 1 &&
    !column$name %in% tied &&
    (column$kind == "number" || column$num_values <= max_classes)
}

response_inputs <- function(model, cells, names = model$response$inputs) {
  Map(column_input, table_columns(model)[names], unclass(cells)[names])
}

# The learner's share, from a `table` of rows that neither the `joint` model nor
# the learner's fit of this `fold` has seen. NULL if they cannot tell.
held_out_share <- function(response, model, joint, table, fold, run) {
  column <- joint$columns[[model$target]]
  if (is.null(column) || column$num_values < 2) {
    return(NULL)
  }
  known <- which(!is.na(encode_column(column, table[[column$name]], "unknown")))
  if (length(known) == 0) {
    return(NULL)
  }
  table <- take_rows(
    table,
    known[rows_by_weight(rep(1, length(known)), max_compared_rows)]
  )
  joint$seed <- 1
  bins <- encode_table(
    joint,
    without_computed(table, model$rules),
    "state",
    skip = column$name,
    on_unseen = identity
  )
  run <- new_run(run$num_threads)
  choose_share(
    ask_learner(
      without_fold(response$learner, fold),
      response_inputs(model, table, response$inputs),
      nrow(table),
      run
    ),
    silently(predict_column(joint, run, bins, column, "bins")),
    column,
    model$columns[[model$target]],
    table[[column$name]]
  )
}

# The posterior mean of the learner's share. Classes are judged by their log
# loss, and numbers by the ranked probability score, as the bins' sharpness is
# no concern of a prediction.
choose_share <- function(segments, joint, column, final_column, y) {
  joint <- joint[, seq_len(column$num_values), drop = FALSE]
  if (column$kind == "category" && !identical(column$used, final_column$used)) {
    return(NULL)
  }
  own <- summarise_forecast(
    segments_as_forecast(segments),
    length(y),
    column,
    "bins",
    NULL,
    FALSE
  )[, seq_len(ncol(joint)), drop = FALSE]
  is_true <- col(joint) == encode_column(column, y, "unknown")
  shares <- seq(0.01, max_response_share, 0.02)
  logs <- if (column$kind == "category") {
    vapply(
      shares,
      function(share) {
        sum(log(share * own[is_true] + (1 - share) * joint[is_true] + 1e-15))
      },
      1
    )
  } else {
    widths <- diff(column$edges)
    errors <- lapply(list(own, joint), function(chances) {
      running_sums(t(chances - is_true)) * sqrt(widths)
    })
    -length(y) *
      log(
        vapply(
          shares,
          function(share) {
            sum((share * errors[[1]] + (1 - share) * errors[[2]])^2)
          },
          1
        ) +
          1e-300
      )
  }
  posterior <- exp(logs - max(logs))
  sum(shares * posterior) / sum(posterior)
}

responds_to <- function(model, column) {
  !is.null(model$response) && identical(model$target, column$name)
}

# One unknown input is summed out over this many of its quantiles. With more
# unknown, the joint model answers alone.
num_input_fills <- 12

# Mixes the learner into the joint model's forecasts of some rows.
with_response <- function(forecasts, model, run, ask, rows) {
  filled <- filled_inputs(model, run, ask, rows)
  if (length(filled$owner) == 0) {
    return(forecasts)
  }
  own <- ask_learner(
    model$response$learner,
    filled$inputs,
    length(filled$owner),
    run,
    !isTRUE(ask$is_mean)
  )
  own <- if (isTRUE(ask$is_mean)) {
    new_forecast(seq_along(own$mean), 1 + 0 * own$mean, own$mean)
  } else {
    segments_as_forecast(own)
  }
  own$row <- filled$owner[own$row]
  own <- normalised_forecast(own, length(rows))
  shares <- model$response$share * (seq_along(rows) %in% own$row)
  lapply(forecasts, function(joint) {
    is_valued <- !is.na(joint$low)
    valued <- sum_by(joint$weight * is_valued, joint$row, length(rows))
    joint$weight <- joint$weight * (1 - shares[joint$row] * is_valued)
    own$weight <- own$weight * (shares * valued)[own$row]
    join_forecasts(list(joint, own))
  })
}

# The learner's `inputs` for these rows, each with its row as `owner`.
filled_inputs <- function(model, run, ask, rows) {
  names <- intersect(model$response$inputs, names(model$columns))
  is_unknown <- matrix(
    unlist(lapply(ask$bins[names], function(bins) is.na(bins[rows]))),
    length(rows)
  )
  counts <- rowSums(is_unknown)
  owner <- which(counts == 0)
  tables <- list(take_rows(ask$cells, rows[owner]))
  for (j in which(colSums(is_unknown[counts == 1, , drop = FALSE]) > 0)) {
    at <- which(counts == 1 & is_unknown[, j])
    cells <- unclass(take_rows(
      ask$cells,
      rep(rows[at], each = num_input_fills)
    ))
    cells[[names[j]]] <- input_quantiles(
      model,
      run,
      lapply(ask$bins, `[`, rows[at]),
      model$columns[[names[j]]]
    )
    owner <- c(owner, rep(at, each = num_input_fills))
    tables <- c(tables, list(completed(model, cells)))
  }
  list(owner = owner, inputs = response_inputs(model, stack_tables(tables)))
}

input_quantiles <- function(model, run, bins, column) {
  chances <- predict_column(
    model,
    new_run(run$num_threads),
    bins,
    column,
    "bins"
  )
  totals <- running_sums(t(chances[, seq_len(column$num_values), drop = FALSE]))
  fills <- vapply(
    (seq_len(num_input_fills) - 0.5) / num_input_fills,
    function(prob) {
      pmin(colSums(totals < prob, na.rm = TRUE) + 1, column$num_values)
    },
    numeric(ncol(totals))
  )
  fills <- as.integer(t(fills))
  if (column$kind == "category") {
    decode_category(column, fills)
  } else {
    from_number(column, decode_number(column, fills, 0.5))
  }
}

# The learner's share of the draws take their response from it. Where it is
# given or restricted, the joint model answers alone.
redraw_response <- function(model, run, draws) {
  name <- model$target
  asked <- unlist(lapply(of_kind(draws$query$rules, "where"), `[[`, "columns"))
  if (
    is.null(model$response) || name %in% asked || temperature_of(model) != 1
  ) {
    return(draws)
  }
  is_free <- is_known(draws$cells[[name]]) & !(draws$given[[name]] %||% FALSE)
  rows <- which(is_free & stats::runif(length(is_free)) < model$response$share)
  if (length(rows) > 0) {
    inputs <- response_inputs(model, take_rows(draws$cells, rows))
    points <- draw_from_learner(
      model$response$learner,
      inputs,
      length(rows),
      run
    )
    draws$cells[[name]] <- replace_cells(
      draws$cells[[name]],
      rows,
      values_at(model$columns[[name]], points)
    )
  }
  draws
}

# What the response model adds to each row's log density: log r - log q(y | x).
response_gains <- function(model, run, table, na) {
  gains <- numeric(nrow(table))
  column <- if (!is.null(model$response)) model$columns[[model$target]]
  if (!isTRUE(column$name %in% names(table))) {
    return(gains)
  }
  own <- encode_column(column, table[[column$name]], "unknown")
  rows <- which(!is.na(own))
  ask <- new_question(model, table, column, na, FALSE)
  for (batch in split(rows, seq_along(rows) %/% (learner_batch_rows / 4))) {
    filled <- filled_inputs(model, run, ask, batch)
    at <- batch[sort(unique(filled$owner))]
    if (length(at) == 0) {
      next
    }
    x <- take_rows(table[column$name], batch)[[1]]
    segments <- ask_learner(
      model$response$learner,
      filled$inputs,
      length(filled$owner),
      run
    )
    densities <- segment_densities(
      segments,
      column,
      take_cells(x, filled$owner)
    )
    chances <- answer_from_grid(
      model,
      new_run(run$num_threads),
      query_rows(ask$query, at),
      column,
      "bins",
      NULL
    )
    joint <- chances[cbind(seq_along(at), own[at])] *
      exp(log_within(column, x))[match(at, batch)]
    ratios <- c(
      rowsum(densities, filled$owner) / tabulate(filled$owner)[match(at, batch)]
    ) /
      (joint + 1e-300)
    gains[at] <- log(1 + model$response$share * (ratios - 1))
  }
  replace(gains, is.na(gains), 0)
}

# Of each row's own value. A point mass is measured as the joint model's is.
segment_densities <- function(segments, column, x) {
  points <- as.double(unclass(column_points(column, x)))
  half <- half_step(column)
  widths <- segments$high - segments$low
  on_point <- rowSums(
    segments$weight * (widths == 0 & segments$low == points & half == 0)
  )
  covered <- if (half > 0) {
    pmax(
      pmin(segments$high, points + half) - pmax(segments$low, points - half),
      0
    ) /
      (2 * half)
  } else {
    segments$low <= points & points < segments$high
  }
  spread <- rowSums(segments$weight * covered / (widths + (widths == 0)))
  ifelse(on_point > 1e-9, on_point * exp(log_within(column, x)), spread)
}

# The joint model knows every level of an input, and the learner the commonest.
share_of_levels <- function(learner, inputs) {
  shares <- Map(
    function(input, x) {
      if (is.factor(x)) mean(x %in% c(input$levels, NA))
    },
    learner$inputs,
    inputs[learner$used]
  )
  min(unlist(shares), 1)
}
