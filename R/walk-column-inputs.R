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

# A time says what is usual at it once this many parents have had it.
least_course_parents <- 4

# A course must hold this share of the rows, and explain as much of the variance
# of a number, or of its steps. The learners can follow a fainter one unaided.
least_course_share <- 0.5

# The mean of a number at each of the `times` that parents share, as the height
# of trees at 3, 5 and 10 years; or NULL. A learner that took its normal scores
# across all times would now and then give a sapling a grown tree's step.
find_course <- function(column, time, child) {
  x <- as_number(column, child$cells[[column$name]])
  at <- as.double(column_points(time, child$cells[[time$name]]))
  times <- values_with_support(
    unique(at[!is.na(at)]),
    replace(at, is.na(x), NA),
    people_of(child_training(child)),
    max(child$min_count, least_course_parents)
  )
  group <- replace(match(at, times), is.na(x), NA)
  if (
    length(times) < 3 || mean(!is.na(group[!is.na(x)])) < least_course_share
  ) {
    return(NULL)
  }
  is_explained <- function(x) {
    rows <- which(!is.na(x + group))
    left <- x[rows] - stats::ave(x[rows], group[rows])
    freedom <- length(rows) - count_distinct(group[rows])
    isTRUE(sum(left^2) / freedom < least_course_share * stats::var(x[rows]))
  }
  steps <- replace(c(NA, diff(x)), !duplicated(child$parent), NA)
  if (is_explained(x) || is_explained(steps)) {
    means <- unname(vapply(split(x, group), mean, 1))
    list(times = times, means = on_lattice(column, means))
  }
}

# A number along its course: as bases, the course itself and the `last` value
# moved as the course has moved since; and the parent's departures from it. The
# course runs straight between its times, and on beyond them.
course_codes <- function(column, time, child, last) {
  course <- find_course(column, time, child)
  if (is.null(course)) {
    return(NULL)
  }
  now <- call("as.double", points_code(time$name))
  leg <- bquote(findInterval(.(now), .(course$times), all.inside = TRUE))
  slopes <- diff(course$means) / diff(course$times)
  usual <- bquote(
    .(course$means)[.(leg)] +
      .(slopes)[.(leg)] * (.(now) - .(course$times)[.(leg)])
  )
  departure <- call("-", last[[2]], usual)
  moved <- call("+", usual, last_code(departure))
  list(
    bases = list(usual, bquote(ifelse(is.na(.(last)), .(usual), .(moved)))),
    sure = list(last_code(departure), mean_code(departure))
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
