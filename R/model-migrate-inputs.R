# The inputs of a walk's learners in format 3, in their order. Never change
# them.
#
# Those learners know an input only by its position. If they took their list
# from walk-column-inputs.R, one new input there would shift all the later
# ones, and a saved model would read last year's pay as the number of rows.

format_3_move_code <- function(column) {
  if (column$kind == "category") {
    points <- points_code(column$name)
    call("!=", points, last_code(points))
  } else {
    call("-", score_code(column$name), last_code(score_code(column$name)))
  }
}

format_3_phase_codes <- function(column, points = points_code(column$name)) {
  has_clock <- column_inherits(column, "POSIXct")
  days <- if (has_clock) call("/", points, 86400) else points
  c(
    if (has_clock || column_inherits(column, "Date")) {
      list(bquote(factor(floor(.(days)) %% 7, 0:6)))
    },
    if (has_clock) list(bquote(.(days) %% 1))
  )
}

format_3_cell_codes <- function(column, with_move = TRUE) {
  c(
    score_code(column$name),
    format_3_phase_codes(column),
    if (with_move) format_3_move_code(column)
  )
}

format_3_restless_codes <- function(column) {
  moved <- call("abs", format_3_move_code(column))
  list(
    last_code(score_code(column$name)),
    bquote(ifelse(
      row_number() > 2,
      sum_before(.(moved)) / (row_number() - 2),
      NA
    )),
    call("lag", moved)
  )
}

format_3_mean_code <- function(x, by = NULL) {
  count <- window_code("sum_before", bquote(!is.na(.(x))), by)
  call("/", window_code("sum_before", x, by), count)
}

format_3_history_codes <- function(columns, time, horizon) {
  each <- function(columns, code) unlist(lapply(unname(columns), code))
  gappy <- Filter(function(column) column$has_na, columns)
  is_gap <- function(column) call("is.na", points_code(column$name))
  c(
    quote(log(row_number())),
    quote(1 / row_number()),
    each(columns, function(column) last_code(score_code(column$name))),
    each(gappy, function(column) call("lag", is_gap(column))),
    each(gappy, function(column) call("sum_before", is_gap(column))),
    each(columns, function(column) {
      if (column$kind == "number") {
        return(format_3_mean_code(score_code(column$name)))
      }
      lapply(column$common, function(bin) {
        format_3_mean_code(call("==", points_code(column$name), bin))
      })
    }),
    each(
      Filter(function(column) column$kind == "number", columns),
      function(column) {
        count <- bquote(sum_before(!is.na(.(score_code(column$name)))))
        bquote(
          .(format_3_mean_code(score_code(column$name))) *
            (.(count) / (.(count) + 2))
        )
      }
    ),
    if (!is.null(time)) format_3_time_codes(columns[[time]], horizon)
  )
}

format_3_time_codes <- function(column, horizon) {
  last <- last_code(points_code(column$name))
  left <- bquote(log(pmax(.(horizon$end) - .(last), 0) + .(horizon$step)))
  count <- window_code("sum_before", 1, within = points_code(column$name))
  run <- bquote(log1p(lag(.(count) + 1)))
  c(
    if (!is.null(horizon)) {
      c(
        left,
        bquote(.(left) - log1p(rows_left())),
        format_3_phase_codes(column, last)
      )
    },
    run,
    bquote(log1p(rows_left()) - .(run))
  )
}
