# The context that a child's learners are offered, as code. A `column` is from
# with_scores().

last_code <- function(code) call("last_known", code)

# The step in a number's normal score, or whether a category changed.
move_code <- function(column) {
  if (column$kind == "category") {
    points <- points_code(column$name)
    call("!=", points, last_code(points))
  } else {
    call("-", score_code(column$name), last_code(score_code(column$name)))
  }
}

# A time also says which weekday it is, and which hour.
phase_codes <- function(column, points = points_code(column$name)) {
  has_clock <- column_inherits(column, "POSIXct")
  days <- if (has_clock) call("/", points, 86400) else points
  c(
    if (has_clock || column_inherits(column, "Date")) {
      list(bquote(factor(floor(.(days)) %% 7, 0:6)))
    },
    if (has_clock) list(bquote(.(days) %% 1))
  )
}

# What the later columns of a row learn from a cell.
cell_codes <- function(column, with_move = TRUE) {
  c(
    score_code(column$name),
    phase_codes(column),
    if (with_move) move_code(column)
  )
}

# A column's last value, and how restless it has been. That sets a row's spread
# more than its mean, so no search of the inputs would pick it.
restless_codes <- function(column) {
  moved <- call("abs", move_code(column))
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

mean_code <- function(x, by = NULL) {
  count <- window_code("sum_before", bquote(!is.na(.(x))), by)
  call("/", window_code("sum_before", x, by), count)
}

# What every column learns from the rows before: their number, their last values
# and their means, which carry a parent's own level from row to row.
history_codes <- function(columns, time, horizon) {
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
        return(mean_code(score_code(column$name)))
      }
      lapply(column$common, function(bin) {
        mean_code(call("==", points_code(column$name), bin))
      })
    }),
    # A mean of few rows says less, which a slope alone cannot allow for.
    each(
      Filter(function(column) column$kind == "number", columns),
      function(column) {
        count <- bquote(sum_before(!is.na(.(score_code(column$name)))))
        bquote(
          .(mean_code(score_code(column$name))) * (.(count) / (.(count) + 2))
        )
      }
    ),
    if (!is.null(time)) time_codes(columns[[time]], horizon)
  )
}

# The time up to the horizon, and the rows that have had the latest time, each
# also against the rows that are yet to come.
time_codes <- function(column, horizon) {
  last <- last_code(points_code(column$name))
  left <- bquote(log(pmax(.(horizon$end) - .(last), 0) + .(horizon$step)))
  count <- window_code("sum_before", 1, within = points_code(column$name))
  run <- bquote(log1p(lag(.(count) + 1)))
  c(
    if (!is.null(horizon)) {
      c(left, bquote(.(left) - log1p(rows_left())), phase_codes(column, last))
    },
    run,
    bquote(log1p(rows_left()) - .(run))
  )
}

# The `end` is the earliest given column that no row's time passes, such as the
# end of follow-up, or else the last time of all.
find_horizon <- function(column, child, columns) {
  time <- as_number(column, child$cells[[column$name]])
  alike <- Filter(function(other) is_alike(other, column), columns)
  leads <- vapply(
    alike[intersect(names(alike), names(child$given))],
    function(other) {
      leads <- as_number(other, child$given[[other$name]]) - time
      if (isTRUE(all(leads >= 0))) mean(leads) else Inf
    },
    1
  )
  list(
    end = if (any(leads < max(time) - mean(time))) {
      points_code(names(which.min(leads)))
    } else {
      column$lattice$max
    },
    step = max(2 * half_step(column), 1e-4 * diff(range(time)), 1e-300)
  )
}

is_alike <- function(column, other) {
  column$kind == "number" &&
    other$kind == "number" &&
    identical(
      intersect(column$prototype$attributes$class, time_classes),
      intersect(other$prototype$attributes$class, time_classes)
    )
}

# How often each level of a category has occurred, and at this very `time`.
count_codes <- function(column, time) {
  if (column$kind == "number" || column$num_values > max_counted_levels) {
    return(NULL)
  }
  withins <- c(list(NULL), lapply(time, points_code))
  unlist(lapply(withins, function(within) {
    lapply(seq_len(column$num_values), function(bin) {
      is_level <- call("==", points_code(column$name), bin)
      call("pmin", window_code("sum_before", is_level, within = within), 3)
    })
  }))
}

# A number's step in its own units, and the step before that.
step_codes <- function(column) {
  if (column$kind == "number") {
    points <- points_code(column$name)
    step <- bquote(round(.(points) - last_known(.(points)), 9))
    c(step, call("lag", step))
  }
}

# What only a column's own learners are offered of its past.
own_past_codes <- function(column) {
  points <- points_code(column$name)
  score <- score_code(column$name)
  is_new <- call("==", window_code("sum_before", 1, points), 0)
  c(
    call("lag", call("lag", score)),
    call("lag", move_code(column)),
    bquote(last_known(replace(.(score), row_number() > 1, NA))),
    if (column$kind == "number") {
      c(call("max_before", score), call("min_before", score))
    } else {
      c(
        call("sum_before", is_new),
        bquote(sum_before(.(is_new)) / row_number())
      )
    }
  )
}

# A large factor may repeat any of this many of the parent's earlier levels.
num_recent_levels <- 10

# The parent's distinct earlier values, the latest first.
recent_codes <- function(column, context) {
  points <- points_code(column$name)
  is_large <- column$kind == "category" &&
    column$num_values > max_counted_levels
  recent <- list(last_code(points))
  is_new <- TRUE
  for (k in seq_len(if (is_large) num_recent_levels - 1 else 0)) {
    # A row moves each level down by one, as far as its own level's place.
    held <- with_context_named(recent[[k]], context)
    is_new <- bquote(.(is_new) & .(points) != .(held))
    recent[[k + 1]] <- last_code(bquote(ifelse(.(is_new), .(held), NA)))
  }
  recent
}

# A number under the levels of a `key`: each level's usual value as a base, and
# the parent's last and mean departure from it.
keyed_codes <- function(column, key, child) {
  by <- points_code(key$name)
  last <- window_code("last_known", points_code(column$name), by)
  if (column$kind == "category") {
    return(list(repeats = last, sure = score_code(column$name, last)))
  }
  bins <- factor(
    column_points(key, child$cells[[key$name]]),
    seq_len(key$num_values)
  )
  values <- split(as_number(column, child$cells[[column$name]]), bins)
  centres <- unname(vapply(values, stats::median, 1, na.rm = TRUE))
  spreads <- unname(vapply(values, stats::sd, 1, na.rm = TRUE)) + 1e-9
  centre <- call("[", on_lattice(column, centres), by)
  departure <- bquote(
    (.(points_code(column$name)) - .(centre)) / .(spreads)[.(by)]
  )
  means <- list(
    window_code("last_known", departure, by),
    mean_code(departure, by)
  )
  list(
    repeats = last,
    bases = list(centre, bquote(ifelse(is.na(.(last)), .(centre), .(last)))),
    sure = c(
      means,
      lapply(means, function(x) bquote(.(x) * .(spreads)[.(by)])),
      window_code("sum_before", 1, by),
      score_code(key$name)
    )
  )
}

# What each of the rows to come would need, for their sum or mean to be the one
# that their parent drew as a guide.
remainder_code <- function(guide) {
  total <- points_code(guide$given)
  if (guide$summary == "mean") {
    total <- bquote(.(total) * (row_number() + rows_left()))
  }
  before <- call("sum_before", points_code(guide$column))
  score_code(guide$column, bquote((.(total) - .(before)) / (rows_left() + 1)))
}
