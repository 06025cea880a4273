# The one planner of predictions. Each row is answered in one of six ways:
#   implied   its target follows from its other cells
#   drawn     from draws, which obey every rule, where a known cell ties unknown
#             ones by a formula, or a bound that matters has an unknown end
#   source    from the grid, through the one formula that does so
#             (predict-source.R)
#   response  from the response model, cut to what the constraints allow
#   forecast  from the chances of the grid, shifted by a formula, split by a
#             known response, or so cut
#   listed    from the chances of the grid alone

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
  question <- new_question(model, table, column, na, with_na)
  if (!is.null(arg)) {
    point_out_unlikely(model, run, question$table, question$query, arg, mention)
    if (!with_na) mention_skipped(model, question$table, column$name)
  }
  summarise <- function(forecast, num_rows) {
    summarise_forecast(forecast, num_rows, column, type, at, with_na)
  }
  rows <- split(seq_len(nrow(table)), plan_answers(model, run, question))
  answers <- Map(
    function(way, rows) {
      run <- for_rows(run, rows)
      if (way == "listed") {
        return(answer_from_grid(
          model,
          run,
          query_rows(question$query, rows),
          column,
          type,
          at
        ))
      }
      if (way == "response") {
        return(summarise_response(
          model,
          run,
          query_rows(question$query, rows),
          list(summarise_within_rules, question, type, at),
          asks_for_mean(type, column) && length(question$cuts) == 0
        ))
      }
      in_batches(
        rows,
        count_batch_rows(question, way),
        function(batch, places) {
          forecasts <- forecasts_of(
            model,
            for_rows(run, places),
            question,
            batch,
            way
          )
          with_errors(lapply(forecasts, summarise, length(batch)), run$mc_se)
        }
      )
    },
    names(rows),
    rows
  )
  answers <- if (length(rows) > 0) {
    do.call(rbind, answers)[order(unlist(rows)), , drop = FALSE]
  } else {
    with_errors(list(summarise(new_forecast(1, 1, 1), 1)), run$mc_se)[
      0,
      ,
      drop = FALSE
    ]
  }
  shape_answers(answers, column, type, at, with_na, run$mc_se)
}

# What is known of some rows, and asked of them. The grid `holds` the target in
# a column of its own, or in the state of its `formula`.
new_question <- function(model, table, column, na, with_na) {
  table <- with_implied(
    model,
    without_column(table, column$name),
    na,
    column$name
  )
  formula <- Find(
    function(rule) {
      rule$kind == "computed" && rule$dependent == column$name && !rule$in_grid
    },
    model$rules
  )
  holds <- if (is.null(formula)) {
    column
  } else if (!is.null(formula$state)) {
    model$columns[[formula$state$name]]
  }
  if (is.null(formula) && is_weighted_number(model, column)) {
    holds <- finer_column(column)
  }
  cuts <- constraints_on(model, column)
  needs_cells <- length(c(cuts, of_type(model$rules, "bound"))) > 0 ||
    length(of_kind(model$rules, "computed")) > 0 ||
    !is.null(model$response)
  cells <- if (needs_cells) cells_of(model, table)
  # Some rows may imply the target, but its NA in the others is no state.
  table <- table[setdiff(names(table), c(column$name, names(formula$parts)))]
  bins <- encode_implied(model, table, na)
  list(
    table = table,
    bins = bins,
    cells = cells,
    column = column,
    holds = holds,
    formula = formula,
    follower = formula_of_source(model, column),
    cuts = cuts,
    na = na,
    with_na = with_na,
    query = target_query(model, bins, holds %||% column, with_na, cells)
  )
}

# Whether a column is an input whose bins a known response can split.
is_weighted_number <- function(model, column) {
  if (is.null(model$response) || responds_to(model, column)) {
    return(FALSE)
  }
  variable <- model$variables[[locate_column(model, column$name)$variable]]
  column$kind == "number" && length(variable$columns) == 1
}

# The conditions that cut a column's prediction. Its training range does not: a
# total may pass any that was seen, if its parts are large.
constraints_on <- function(model, column) {
  Filter(
    function(rule) {
      rule$kind == "condition" &&
        column$name %in% rule$columns &&
        !is_inner(rule)
    },
    model$rules
  )
}

# For each row, whether none of these columns is unknown.
are_settled <- function(question, names) {
  settled <- lapply(names, function(name) {
    if (is.null(question$bins[[name]])) {
      !is.na(question$cells[[name]]) |
        question$na == "state" & name %in% names(question$table)
    } else {
      !is.na(question$bins[[name]])
    }
  })
  Reduce(`&`, settled, rep(TRUE, nrow(question$table)))
}

plan_answers <- function(model, run, question) {
  ways <- rep("listed", nrow(question$table))
  if (is.null(question$cells)) {
    return(ways)
  }
  name <- question$column$name
  is_loose <- loose_rows(model, question$cells)
  is_source <- is_loose & rows_through_formula(model, question) & !run$mc_se
  is_drawn <- is_loose &
    !is_source |
    is.null(question$holds) |
    !are_settled(question, question$formula$sources) |
    rows_with_bounded_input(model, run, question)
  is_shaped <- !is.null(question$formula)
  if (!is.null(question$holds$coarse)) {
    is_shaped <- is_known(question$cells[[model$target]])
  }
  for (rule in question$cuts) {
    is_settled <- are_settled(question, setdiff(rule$columns, name))
    is_shaped <- is_shaped | is_settled
    if (rule$type == "bound" && !all(is_settled)) {
      matters <- rule$origin == "declared" ||
        is_often_mended(model, run, question$column)
      is_drawn <- is_drawn | !is_settled & matters
    }
  }
  ways[rep_len(is_shaped, length(ways))] <- "forecast"
  ways[rep(responds_to(model, question$column), length(ways))] <- "response"
  ways[is_source] <- "source"
  ways[rep_len(is_drawn, length(ways))] <- "drawn"
  replace(ways, !is.na(question$cells[[name]]), "implied")
}

# The rows in which a known cell bounds an unknown input, and the grid would not
# heed that. A known wage may mean that `hours` is over 0, and then a rule on
# `hours` leaves `is_working` no doubt.
rows_with_bounded_input <- function(model, run, question) {
  tied <- unlist(lapply(question$cuts, `[[`, "columns"))
  rows <- FALSE
  for (rule in without_rules(of_type(model$rules, "bound"), question$cuts)) {
    has_end <- Reduce(`|`, lapply(question$cells[rule$columns], Negate(is.na)))
    for (name in rule$columns) {
      is_open <- has_end & !are_settled(question, name)
      column <- column_named(model, name)
      if (
        any(is_open) && (name %in% tied || is_often_mended(model, run, column))
      ) {
        rows <- rows | is_open
      }
    }
  }
  rows
}

is_often_mended <- function(model, run, column) {
  isTRUE(moved_by_mending(model, run, column) > negligible_move)
}

# How far the conditions move a column's free draws on average, in standard
# deviations. A model mostly keeps to a found bound by itself, but a few dozen
# rows cannot teach it that a patient's last visit follows their first.
moved_by_mending <- function(model, run, column) {
  remembered(model, c("moved", column$name, length(model$trees)), {
    query <- drawing_query(model, new_table(list(), 1), "unknown")
    with_seed(model$seed, {
      run <- reseeded(inner_run(run))
      before <- unmended_draws(model, run, query, 1, draws_per_probe, 0)
      after <- mend_conditions(model, run, before)
    })
    places <- function(draws) as.double(xtfrm(draws$cells[[column$name]]))
    moves <- abs(places(after) - places(before))
    mean(moves, na.rm = TRUE) / stats::sd(places(after), na.rm = TRUE)
  })
}

draws_per_probe <- 4096

# Less is not worth the draws, which take a hundred times as long.
negligible_move <- 0.05

# A forecast has about 2 million segments at a time.
count_batch_rows <- function(question, way) {
  2^21 %/%
    if (way == "drawn") {
      4096
    } else {
      max(length(question$holds$pieces$bin), question$holds$num_bins, 128)
    }
}

# A list of the forecast of some rows, and then, if the run asks for errors and
# the answer is sampled, of each independent group's.
forecasts_of <- function(model, run, question, rows, way) {
  if (way == "implied") {
    values <- take_rows(question$cells[question$column$name], rows)[[1]]
    points <- forecast_from_values(question$column, values, seq_along(rows))
    return(list(points))
  }
  if (way == "drawn") {
    return(forecasts_by_draws(model, run, question, rows))
  }
  forecasts <- if (way == "source") {
    list(forecast_of_source(model, run, question, rows))
  } else {
    grid_forecasts(model, run, question, rows)
  }
  forecasts <- lapply(forecasts, shifted_by_formula, model, question, rows)
  lapply(forecasts, cut_to_constraints, question, rows)
}

summarise_within_rules <- function(forecast, rows, question, type, at) {
  forecast <- cut_to_constraints(forecast, question, rows)
  summarise_forecast(
    forecast,
    length(rows),
    question$column,
    type,
    at,
    question$with_na
  )
}

grid_forecasts <- function(model, run, question, rows) {
  run$keeps_groups <- run$mc_se
  chances <- answer_from_grid(
    model,
    run,
    query_rows(question$query, rows),
    question$holds,
    "bins",
    NULL
  )
  groups <- split(
    seq_len(ncol(chances)),
    (seq_len(ncol(chances)) - 1) %/% question$holds$num_bins
  )
  lapply(unname(groups), function(at) {
    forecast_from_bins(question$holds, chances[, at, drop = FALSE])
  })
}

# From a forecast of a formula's state to one of its column.
shifted_by_formula <- function(forecast, model, question, rows) {
  rule <- question$formula
  if (is.null(rule)) {
    return(forecast)
  }
  cells <- unclass(take_rows(question$cells[rule$inputs], rows[forecast$row]))
  cells[[question$holds$name]] <- forecast$low + half_step(question$holds)
  fits <- !breaks_rule(state_condition(rule), cells)
  low <- forecast_from_values(
    question$column,
    computed_cells(rule, model, cells),
    forecast$row
  )
  widths <- pmax(
    forecast$high - forecast$low - 2 * half_step(question$holds),
    0
  ) *
    (question$column$kind == "number")
  # A state that does not fit is kept a little, in case none does.
  new_forecast(
    forecast$row,
    forecast$weight * ifelse(fits, 1, 1e-12),
    low$low,
    low$high + widths
  )
}

# A row that a rule would leave no value keeps its whole forecast.
cut_to_constraints <- function(forecast, question, rows) {
  for (rule in question$cuts) {
    others <- setdiff(rule$columns, question$column$name)
    is_settled <- are_settled(question, others)[rows]
    kept <- allowed(
      list(rule),
      question$column,
      forecast_at(forecast, is_settled[forecast$row]),
      cells_with(take_rows(question$cells[others], rows), question$column)
    )
    is_cut <- tabulate(kept$row, length(rows)) > 0
    forecast <- join_forecasts(list(
      kept,
      forecast_at(forecast, !is_cut[forecast$row])
    ))
  }
  forecast
}

# Every row has the same random numbers, so its answer depends on nothing but
# the model and itself.
forecasts_by_draws <- function(model, run, question, rows) {
  name <- question$column$name
  table <- take_rows(question$table, rows)
  pattern <- group_rows(c(list(integer(length(rows))), table))
  valued <- if (!question$with_na) c(name, needed_by(model$rules, name))
  count <- num_error_groups * draws_per_batch * round(run$effort)
  drawn <- lapply(which(!duplicated(pattern)), function(row) {
    query <- drawing_query(
      model,
      take_rows(table, row),
      question$na,
      valued = valued,
      on_unseen = identity
    )
    query$is_averaged <- TRUE
    values <- with_seed(
      model$seed,
      tryCatch(
        suppressWarnings(draw_rows(model, run, query, count, num_sweeps = 2)[[
          name
        ]]),
        nrgboost_error_rule = function(e) NULL
      )
    )
    if (is.null(values) || !question$with_na && all(is.na(values))) {
      note_doubts(run, which(pattern == pattern[row]), "impossible")
      return(new_forecast(integer(), numeric(), numeric()))
    }
    forecast_from_values(question$column, values, rep(1L, count))
  })
  whole <- join_forecasts(drawn[pattern])
  sizes <- lengths(lapply(drawn[pattern], `[[`, "row"))
  whole$row <- rep(seq_along(rows), sizes)
  group <- (sequence(sizes) - 1) %/% draws_per_batch %% num_error_groups
  groups <- if (run$mc_se) {
    lapply(seq_len(num_error_groups) - 1, function(k) {
      forecast_at(whole, group == k)
    })
  }
  c(list(whole), groups)
}

# The grid's columns that must have a value for these to. A formula's state
# gives it one even where a source has none.
needed_by <- function(rules, names) {
  graph <- formula_graph(rules)
  graph[] <- lapply(of_kind(rules, "computed"), function(rule) {
    rule$state$name %||% rule$inputs
  })
  sources_of(rules, names, graph)
}

# A chance of exactly 0 that a found rule gives is only as sure as that rule.
# With `columns`, only a rule that names no others counts.
mention_found_zeros <- function(rules, columns = NULL) {
  found <- Filter(
    function(rule) {
      rule$kind == "condition" &&
        rule$origin == "found" &&
        !is.null(rule$shown) &&
        all(rule$columns %in% (columns %||% rule$columns))
    },
    rules
  )
  if (length(found) > 0) {
    codes <- unique(vapply(found, function(rule) as_code(rule$shown), ""))
    mention(
      "A chance of 0 may rest on ",
      one_or_many(codes, "a rule that was", "one of the rules that were"),
      " found in the data: ",
      ticked(cli::ansi_strtrim(codes, 120)),
      ".",
      hint = paste0(
        "What a found rule forbids may be merely rare. ",
        "`nrg_rules(detect = FALSE)` finds no rules."
      )
    )
  }
}
