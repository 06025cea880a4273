# What a child row is drawn from: its setting, and the learners' inputs that are
# made of it (see inference-chain.R).

chain_input <- function(column, points) {
  if (column$kind == "number") {
    return(interpolated(column$knots$x, column$knots$y, points, FALSE))
  }
  structure(
    as.integer(points),
    levels = as.character(seq_len(column$num_values)),
    class = "factor"
  )
}

# A time also says which weekday it is, and which hour.
chain_inputs <- function(column, points) {
  days <- if (column_inherits(column, "POSIXct")) {
    points / 86400
  } else if (column_inherits(column, "Date")) {
    points
  }
  c(
    list(chain_input(column, points)),
    if (!is.null(days)) list(factor(floor(days) %% 7, 0:6)),
    if (column_inherits(column, "POSIXct")) list(days %% 1)
  )
}

# What a history averages: numbers' scores, and flags of the common levels.
chain_summands <- function(columns, points) {
  summands <- Map(
    function(column, j) {
      if (column$kind == "number") {
        chain_input(column, points[, j])
      } else {
        1 * outer(points[, j], column$common, "==")
      }
    },
    columns,
    seq_along(columns)
  )
  do.call(cbind, c(list(matrix(0, nrow(points), 0)), unname(summands)))
}

new_history <- function(chain, size) {
  blank <- matrix(NA_real_, size, length(chain$columns))
  zeros <- chain_summands(chain$columns, blank)
  zeros[] <- 0
  list(
    last = blank,
    was_na = is.na(blank),
    num_na = replace(blank, TRUE, 0),
    highest = blank,
    run = matrix(0, size, 1),
    sums = zeros,
    counts = zeros,
    moves = replace(blank, TRUE, 0),
    last_move = blank
  )
}

# `last` is the latest value that was known, and `run` counts the rows that have
# had the latest time. `moves` totals how far each column has moved from row to
# row.
advance <- function(chain, history, points) {
  summands <- chain_summands(chain$columns, points)
  time <- match(chain$time, names(chain$columns))
  is_same_time <- rowSums(
    points[, time, drop = FALSE] == history$last[, time, drop = FALSE],
    na.rm = TRUE
  )
  moves <- points
  for (j in seq_along(chain$columns)) {
    moves[, j] <- abs(move_of(
      chain$columns[[j]],
      points[, j],
      history$last[, j]
    ))
  }
  list(
    run = history$run * is_same_time + 1,
    last = ifelse(is.na(points), history$last, points),
    was_na = is.na(points),
    num_na = history$num_na + is.na(points),
    highest = pmax(history$highest, points, na.rm = TRUE),
    sums = history$sums + replace(summands, is.na(summands), 0),
    counts = history$counts + !is.na(summands),
    moves = history$moves + replace(moves, is.na(moves), 0),
    last_move = moves
  )
}

# The step in a number's normal score, or whether a category changed.
move_of <- function(column, points, last) {
  if (column$kind == "category") {
    return(as.double(points != last))
  }
  chain_input(column, points) - chain_input(column, last)
}

# What only column j's learners are told: its last value, and how restless it
# has been. That sets a row's spread more than its mean, so no search of the
# inputs would pick it.
private_inputs <- function(chain, j, setting, is_later) {
  history <- setting$history
  if (is_later) {
    list(
      chain_input(chain$columns[[j]], history$last[, j]),
      ifelse(
        setting$position > 2,
        history$moves[, j] / (setting$position - 2),
        NA
      ),
      history$last_move[, j]
    )
  }
}

matrix_rows <- function(matrices, rows) {
  lapply(matrices, function(x) x[rows, , drop = FALSE])
}

setting_rows <- function(setting, rows) {
  list(
    context = setting$context[rows, , drop = FALSE],
    position = setting$position[rows],
    to_come = setting$to_come[rows],
    history = matrix_rows(setting$history, rows)
  )
}

# The setting of each of some known rows, which are sorted by `parent`.
settings_of_rows <- function(chain, points, parent, context) {
  sizes <- rle(parent)$lengths
  position <- sequence(sizes)
  history <- new_history(chain, nrow(points))
  for (rows in split(seq_along(position), position)[-1]) {
    after <- advance(
      chain,
      matrix_rows(history, rows - 1),
      points[rows - 1, , drop = FALSE]
    )
    for (name in names(history)) {
      history[[name]][rows, ] <- after[[name]]
    }
  }
  list(
    context = as_chain_points(chain$context, context),
    position = position,
    to_come = rep(sizes, sizes) - position,
    history = history
  )
}

columns_of <- function(x) {
  lapply(seq_len(ncol(x)), function(j) as.double(x[, j]))
}

# The learners' inputs, for rows that are all first or all later.
setting_inputs <- function(chain, setting, is_later) {
  inputs <- c(
    unname(Map(chain_input, chain$context, columns_of(setting$context))),
    list(log1p(setting$to_come))
  )
  if (!is_later) {
    return(inputs)
  }
  history <- setting$history
  has_na <- vapply(chain$columns, `[[`, NA, "has_na")
  means <- history$sums / history$counts
  # A mean of few rows says less, which a slope alone cannot allow for.
  trust <- history$counts / (history$counts + 2)
  is_number <- rep(
    vapply(chain$columns, function(x) x$kind == "number", NA),
    vapply(
      chain$columns,
      function(x) if (x$kind == "number") 1L else length(x$common),
      1L
    )
  )
  c(
    inputs,
    list(log(setting$position), 1 / setting$position),
    unname(Map(chain_input, chain$columns, columns_of(history$last))),
    columns_of(history$was_na[, has_na, drop = FALSE]),
    columns_of(history$num_na[, has_na, drop = FALSE]),
    columns_of(means),
    columns_of((means * trust)[, is_number, drop = FALSE]),
    time_left(chain, setting),
    if (!is.null(chain$time)) {
      list(
        log1p(history$run[, 1]),
        log1p(setting$to_come) - log1p(history$run[, 1])
      )
    }
  )
}

# The time up to the horizon, in all and for each row that is yet to come.
time_left <- function(chain, setting) {
  if (is.null(chain$horizon)) {
    return(NULL)
  }
  last <- setting$history$last[, match(chain$time, names(chain$columns))]
  end <- if (is.null(chain$horizon$context)) {
    chain$horizon$end
  } else {
    setting$context[, chain$horizon$context]
  }
  left <- log(pmax(end - last, 0) + chain$horizon$step)
  c(
    list(left, left - log1p(setting$to_come)),
    chain_inputs(chain$columns[[chain$time]], last)[-1]
  )
}

# A later column learns from a cell, and from how it has changed.
own_inputs <- function(column, points, last, is_later) {
  c(
    chain_inputs(column, points),
    if (is_later) list(move_of(column, points, last))
  )
}
