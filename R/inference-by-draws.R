# Predictions for a model with computed columns.
#
# The grid answers a row if the target is in it, and no known computed cell says
# more of unknown inputs. A row whose target follows from its other cells needs
# no model. The others are answered from draws, which obey every rule.

# With the name of the user's `arg`, unlikely rows of it are pointed out.
predict_rows <- function(
  model,
  run,
  table,
  column,
  type,
  at,
  na,
  with_na,
  arg = NULL
) {
  table <- with_implied(model, without_column(table, column$name))
  bins <- encode_table(model, table, na, skip = column$name)
  query <- target_query(model, bins, column, with_na)
  if (!is.null(arg)) {
    point_out_unlikely(model, run, table, query, arg, mention)
    if (!with_na) mention_skipped(model, table, column$name)
  }
  if (length(of_kind(model$rules, "computed")) == 0) {
    answer <- answer_from_grid(model, run, query, column, type, at)
    return(shape_answers(answer, column, type, at, with_na, run$mc_se))
  }
  cells <- cells_of(model, table)
  is_implied <- !is.na(cells[[column$name]])
  is_drawn <- !is_implied &
    (loose_rows(model, cells) | !column$name %in% names(model$columns))
  rows <- split(
    seq_len(nrow(table)),
    factor(1 + is_implied + 2 * is_drawn, 1:3)
  )
  summarise <- function(values) {
    summarise_values(values, column, type, at, with_na)
  }
  implied <- lapply(rows[[2]], function(row) {
    summarise(take_rows(cells[column$name], row)[[1]])
  })
  answers <- c(
    if (length(rows[[1]]) > 0) {
      list(answer_from_grid(
        model,
        for_rows(run, rows[[1]]),
        query_rows(query, rows[[1]]),
        column,
        type,
        at
      ))
    },
    lapply(implied, function(answer) c(answer, if (run$mc_se) 0 * answer)),
    answer_by_draws(
      model,
      run,
      table,
      rows[[3]],
      column,
      na,
      with_na,
      summarise
    )
  )
  width <- length(summarise(decode_column(column, 1L, 0.5))) * (1 + run$mc_se)
  answers <- do.call(rbind, c(list(matrix(0, 0, width)), answers))
  shape_answers(
    answers[order(unlist(rows)), , drop = FALSE],
    column,
    type,
    at,
    with_na,
    run$mc_se
  )
}

# What answer_from_grid() would give for a row whose distribution is these
# values.
summarise_values <- function(values, column, type, at, with_na) {
  values <- if (with_na) {
    values
  } else {
    take_rows(list(values), which(!is.na(values)))[[1]]
  }
  chances <- tabulate(encode_column(column, values, "state"), column$num_bins) /
    length(values)
  if (
    column$kind == "category" ||
      !type %in% c("response", "guess", "quantile", "cdf")
  ) {
    return(c(statistic_of(type)(cbind(chances), column, at)))
  }
  numbers <- as_number(column, values)
  switch(
    type,
    quantile = stats::quantile(numbers, at, names = FALSE),
    cdf = vapply(
      as_number(column, at),
      function(point) mean(numbers <= point),
      1
    ),
    mean(numbers)
  )
}

# A list of each row's answer. Every row has the same random numbers, so its
# answer depends on nothing but the model and itself.
answer_by_draws <- function(
  model,
  run,
  table,
  rows,
  column,
  na,
  with_na,
  summarise
) {
  table <- take_rows(table, rows)
  pattern <- number_patterns(c(
    list(integer(length(rows))),
    lapply(table, function(x) match(unclass(x), unclass(x)))
  ))
  valued <- if (!with_na) c(column$name, sources_of(model$rules, column$name))
  count <- num_error_groups * draws_per_batch * round(run$effort)
  answers <- lapply(which(!duplicated(pattern)), function(row) {
    query <- drawing_query(
      model,
      take_rows(table, row),
      na,
      valued = valued,
      on_unseen = identity
    )
    drawn <- with_seed(
      model$seed,
      tryCatch(
        draw_rows(model, run, query, count, num_sweeps = 2),
        nrgboost_error_rule = function(e) NULL
      )
    )
    if (is.null(drawn) || !with_na && all(is.na(drawn[[column$name]]))) {
      note_doubts(run, rows[pattern == pattern[row]])
      return(rep(
        NA_real_,
        length(summarise(decode_column(column, 1L, 0.5))) * (1 + run$mc_se)
      ))
    }
    batch <- (seq_len(count) - 1) %/% draws_per_batch %% num_error_groups
    groups <- lapply(split(seq_len(count), batch), function(i) {
      take_rows(drawn[column$name], i)[[1]]
    })
    c(
      summarise(drawn[[column$name]]),
      if (run$mc_se) error_of_groups(lapply(groups, summarise))
    )
  })
  answers[pattern]
}
