# What some rules allow of one column. `where`, conditions in draws and in
# predictions, and imputation all ask allowed().
#
# Take `stay <= 30 - wait`, in a row whose `wait` is 12. The two sides meet at a
# stay of 18, so the forecast of `stay` is cut there, and each segment is tried
# at both its ends. A rule such as `stay %% 7 == 0` has no one such place. It
# shows itself by a segment whose ends disagree, and is then probed finely. A
# column of few values simply has each of them tried.

# The parts of a forecast that meet the rules. cells_at(points, rows) gives
# those rows' cells with the column at those points, and is_met(points, rows)
# may ask more of them. With `is_thorough`, every segment is probed finely.
allowed <- function(
  rules,
  column,
  forecast,
  cells_at,
  is_met = function(points, rows) !breaks_any(rules, cells_at(points, rows)),
  is_thorough = FALSE
) {
  if (length(forecast$row) == 0) {
    return(forecast)
  }
  if (column$kind != "number" || all(is.na(forecast$low))) {
    return(forecast_at(forecast, is_met(forecast$low, forecast$row)))
  }
  most <- most_probes[[if (is_thorough) "thorough" else "quick"]]
  if (sum(count_points(forecast, column)) > most) {
    for (rule in rules) {
      forecast <- split_where_sides_meet(rule, column, forecast, cells_at)
    }
    votes <- probe_segments(forecast, column, is_met, 0:1)
    if (!is_thorough && !any(votes == 0.5)) {
      return(forecast_at(forecast, votes == 1))
    }
  }
  keep_probed_parts(forecast, column, is_met, most)
}

# A `where` is worked out once, and can afford to try every minute of two years.
# A prediction or a mend is repeated for many rows.
most_probes <- c(thorough = 2^20, quick = 2^16)

# How many values each segment may touch. Off a lattice, that has no end.
count_points <- function(forecast, column) {
  widths <- pmax(forecast$high - forecast$low, 0, na.rm = TRUE)
  ceiling(widths / (2 * half_step(column) + 1e-300)) + 1
}

# The usual cells_at(), in which no other cell follows from the column.
cells_with <- function(cells, column) {
  function(points, rows) {
    tried <- lapply(cells, take_cells, rows)
    tried[[column$name]] <- values_at(column, points)
    tried
  }
}

split_where_sides_meet <- function(rule, column, forecast, cells_at) {
  rows <- unique(forecast$row)
  step <- 2 * half_step(column)
  ends <- range(forecast$low + step / 2, forecast$high - step / 2, na.rm = TRUE)
  for (sides in comparisons_in(rule$expr)) {
    if (length(sides) == 1) {
      listed <- side_value(rule, sides[[1]], list())
      forecast <- split_at_values(forecast, column, c(listed, listed + step))
      next
    }
    range <- solution_range(rule, sides, column, cells_at, rows, ends)
    cuts <- c(range$low, range$high + (step > 0))
    at <- match(forecast$row, rows)
    forecast <- split_segments(
      forecast,
      column,
      rep(seq_along(at), 2),
      from_position(column$lattice, cuts[c(at, at + length(rows))])
    )
  }
  forecast
}

# The two sides of each comparison in some code, and the list after each `%in%`.
comparisons_in <- function(code) {
  parts <- if (is.call(code)) lapply(as.list(code)[-1], without_braces)
  if (rlang::is_call(code, c("%in%", "%vin%"))) {
    list(parts[2])
  } else if (rlang::is_call(code, c("in_range", "between"), n = 3)) {
    list(parts[1:2], parts[-2])
  } else if (!rlang::is_call(code, c("==", "!=", "<", "<=", ">", ">="))) {
    unlist(lapply(parts, comparisons_in), recursive = FALSE)
  } else if (rlang::is_call(parts[[1]], "abs")) {
    inside <- parts[[1]][[2]]
    list(list(inside, parts[[2]]), list(call("-", inside), parts[[2]]))
  } else {
    list(parts)
  }
}

# One side of a comparison as numbers, in the units of `like`. A side that is no
# number is NA, and leaves the rule to the probes.
side_value <- function(rule, code, cells, like = NULL) {
  tryCatch(
    suppressWarnings(in_units_of(like, evaluate_code(rule, code, cells))),
    error = function(e) NA_real_
  )
}

# For each of some rows, the `low` and `high` positions of a column between
# which the two `sides` are within `slack` of each other, if the one only rises
# or falls against the other. On a lattice these are whole, and `low` passes
# `high` where the sides cross between two values.
solution_range <- function(
  rule,
  sides,
  column,
  cells_at,
  rows,
  ends = c(column$lattice$min, column$lattice$max),
  slack = rule$slack
) {
  is_whole <- column$lattice$step > 0
  sides_at <- function(positions, at) {
    cells <- cells_at(from_position(column$lattice, positions), rows[at])
    like <- if (rule$kind == "computed") cells[[rule$dependent]]
    lapply(sides, function(side) {
      rep_len(side_value(rule, side, cells, like), length(at))
    })
  }
  ends <- round_if(to_position(column$lattice, ends), is_whole)
  all <- seq_along(rows)
  nudge <- if (is_whole) 1 else 1e-12 * max(abs(ends))
  gap_at <- function(end) Reduce(`-`, sides_at(rep(end, length(all)), all))
  # A wage has no value at 0 hours, so that end is judged from just beside it.
  gap_near <- function(end, inward) {
    gap <- gap_at(end)
    if (anyNA(gap)) ifelse(is.na(gap), gap_at(end + inward), gap) else gap
  }
  gaps <- Map(gap_near, ends, c(nudge, -nudge))
  sign <- ifelse(gaps[[2]] >= gaps[[1]], 1, -1)
  # The last position before the gap passes one edge of the slack, and the next.
  bisect <- function(edge) {
    low <- rep(ends[1] - is_whole, length(all))
    high <- rep(ends[2] + is_whole, length(all))
    # If the gap is linear, its straight line lands beside the answer, and one
    # small step from there settles it.
    along <- (edge * sign * slack - gaps[[1]]) / (gaps[[2]] - gaps[[1]])
    tried <- ends[1] + diff(ends) * pmin(pmax(along, 0, na.rm = TRUE), 1)
    open <- all
    for (round in seq_len(max_bisections)) {
      tried <- round_if(tried, is_whole)
      both <- sides_at(tried, open)
      reach <- slack + 2e-13 * pmin(abs(both[[1]]), abs(both[[2]]))
      excess <- sign[open] * (both[[1]] - both[[2]]) - edge * reach
      is_before <- (excess < 0 | excess == 0 & edge > 0) %in% TRUE
      is_before[is.na(excess) & !is.na(sign[open]) & tried <= ends[1]] <- TRUE
      low[open[is_before]] <- tried[is_before]
      high[open[!is_before]] <- tried[!is_before]
      is_open <- (high - low)[open] > pmax(is_whole, 4e-16 * abs(tried))
      open <- open[is_open]
      if (length(open) == 0) {
        break
      }
      tried <- if (round == 1) {
        (tried + nudge * (2 * is_before - 1))[is_open]
      } else {
        low[open] / 2 + high[open] / 2
      }
      tried <- pmin(pmax(tried, low[open]), high[open])
    }
    list(low, high)
  }
  list(low = bisect(-1)[[2]], high = bisect(1)[[1]])
}

# Enough for all the digits of a double.
max_bisections <- 62

# For each segment, the share of its probes that are met. They lie at these
# `fractions` of the way from its first value to its last.
probe_segments <- function(forecast, column, is_met, fractions) {
  widths <- forecast$high - forecast$low
  inset <- pmin(pmax(half_step(column), 1e-9 * widths), widths / 2)
  spans <- widths - 2 * inset
  probe <- function(fraction, at) {
    points <- (forecast$low + inset + fraction * spans)[at]
    is_met(on_lattice(column, points), forecast$row[at])
  }
  votes <- as.double(probe(0, seq_along(widths)))
  wide <- which(spans > half_step(column) / 1000)
  if (length(wide) > 0) {
    others <- Reduce(`+`, lapply(fractions[-1], probe, wide))
    votes[wide] <- (votes[wide] + others) / length(fractions)
  }
  votes
}

# Tries every value of a lattice, if there are at `most` so many. Otherwise it
# cuts each segment into parts, and again those parts whose probes disagree.
keep_probed_parts <- function(forecast, column, is_met, most) {
  # Here a part's `row` is the segment that it came from.
  parts <- forecast
  parts$row <- seq_along(forecast$row)
  is_part_met <- function(points, at) is_met(points, forecast$row[at])
  counts <- count_points(forecast, column)
  is_wide <- counts > 2
  if (sum(counts) > most) {
    counts[] <- clamp(most %/% length(counts), 1, first_parts)
  }
  for (round in seq_len(max_refinements)) {
    parts <- split_evenly(parts, column, counts)
    votes <- probe_segments(parts, column, is_part_met, c(0, 0.37, 1))
    is_mixed <- votes > 0 & votes < 1
    if (sum(is_mixed) > max(first_parts, sum(votes > 0) / 2)) {
      # Values that are scattered finer than the probes are left to rejection.
      return(forecast_at(
        forecast,
        is_wide | seq_along(is_wide) %in% parts$row[votes > 0]
      ))
    }
    parts <- forecast_at(parts, votes > 0)
    counts <- later_parts * is_mixed[votes > 0]
    if (!any(is_mixed)) {
      break
    }
  }
  # Neighbouring parts of one segment are joined again.
  size <- length(parts$row)
  is_first <- c(TRUE, diff(parts$row) > 0 | parts$low[-1] > parts$high[-size])
  run <- cumsum(is_first)[seq_len(size)]
  new_forecast(
    forecast$row[parts$row[!duplicated(run)]],
    sum_by(parts$weight, run, max(run, 0)),
    parts$low[!duplicated(run)],
    parts$high[!duplicated(run, fromLast = TRUE)]
  )
}

# Together these find an edge to about a billionth of its segment.
first_parts <- 64
later_parts <- 16
max_refinements <- 7
