# Fitting a response model (response-model.R): its learner, and the share
# that held-out rows give it.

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
