# A walk through rows that are partly known. `read` has their `known` cells and
# which of those are `is_given`, sorted by parent, and each parent's `sizes`.

with_known_rows <- function(frame, read, rows) {
  frame$known <- lapply(read$known, take_cells, rows)
  frame$is_given <- lapply(read$is_given, `[`, rows)
  frame
}

# A breach costs a particle this many nats for each unit of its penalty.
breach_nats <- 10

# A particle filter. `given` has `count` particles for each parent in turn.
#
# Returns each parent's `log_lik` and its `variance`; each particle's `origin`
# among the rows of `given`; and `cells`, particle after particle for each row.
filter_walk <- function(walk, given, count, read, valued, run) {
  firsts <- cumsum(read$sizes) - read$sizes
  parent <- rep(seq_along(read$sizes), each = count)
  memory <- start_memory(walk, given)
  how <- list(uniform = stats::runif, valued = valued)
  result <- list(log_lik = 0 * read$sizes, variance = 0 * read$sizes)
  particle <- origin <- seq_along(parent)
  steps <- list()
  while (length(particle) > 0) {
    position <- length(steps) + 1
    rows <- firsts[parent[particle]] + position
    left <- read$sizes[parent[particle]] - position
    frame <- walk_frame(walk, take_rows(given, origin), memory, position, left)
    frame <- with_known_rows(frame, read, rows)
    frame <- fill_row(blocks_at(walk, position), frame, how, run)
    picked <- resample_particles(frame, count)
    parents <- unique(parent[particle])
    result$log_lik[parents] <- result$log_lik[parents] + picked$log_mean
    result$variance[parents] <- result$variance[parents] + picked$variance
    steps[[position]] <- list(
      particle = particle,
      from = particle[picked$rows],
      rows = rows,
      cells = take_rows(frame$cells[walk_names(walk)], picked$rows)
    )
    going <- picked$rows[left > 0]
    particle <- particle[left > 0]
    origin <- origin[going]
    if (length(going) > 0) {
      memory <- memory_after(frame, going)
    }
  }
  c(result, trace_particles(steps, length(parent), count))
}

# As filter_walk() with one particle, for rows with no gap. Their context is
# known, so no row waits for the one before.
score_walk <- function(walk, given, read, run) {
  parent <- rep(seq_along(read$sizes), read$sizes)
  frame <- known_frame(
    take_rows(given, parent),
    parent,
    walk$codes,
    walk$columns
  )
  frame <- as_known(walk, with_known_rows(frame, read, seq_along(parent)))
  frame <- with_context(frame, names(walk$codes))
  logs <- numeric(length(parent))
  batch <- ifelse(frame$position == 1, -1, seq_along(parent)) %/%
    learner_batch_rows
  for (rows in split(seq_along(parent), batch)) {
    blocks <- blocks_at(walk, frame$position[rows[1]])
    how <- list(uniform = stats::runif)
    logs[rows] <- fill_row(
      blocks,
      frame_rows(frame, rows),
      how,
      run
    )$log_weights
  }
  list(
    log_lik = sum_by(logs, parent, length(read$sizes)),
    variance = 0 * read$sizes,
    origin = seq_along(read$sizes),
    cells = frame$cells[walk_names(walk)]
  )
}

# Systematic resampling of a filled frame, which has `count` rows for each
# parent. A parent's breaches count from its best particle's, as given cells may
# break a rule themselves.
resample_particles <- function(frame, count) {
  breaches <- matrix(frame$penalties, count)
  breaches <- breaches - rep(apply(breaches, 2, min), each = count)
  logs <- frame$log_weights - breach_nats * breaches
  tops <- apply(logs, 2, max)
  weights <- exp(logs - rep(tops, each = count))
  totals <- colSums(weights)
  weights <- weights / rep(totals, each = count)
  shifts <- 0.001 + 0.998 * rep(stats::runif(length(tops)), each = count)
  marks <- rep(seq_along(tops) - 1, each = count) +
    (seq_len(count) - 1 + shifts) / count
  list(
    rows = findInterval(marks, cumsum(weights)) + 1,
    log_mean = tops + log(totals / count),
    variance = colSums(weights^2) - 1 / count
  )
}

trace_particles <- function(steps, num_particles, count) {
  origin <- seq_len(num_particles)
  parts <- places <- list()
  for (step in rev(steps)) {
    at <- match(origin[step$particle], step$particle)
    parts <- c(parts, list(take_rows(step$cells, at)))
    places <- c(
      places,
      list((step$rows - 1) * count + (step$particle - 1) %% count)
    )
    origin[step$particle] <- step$from[at]
  }
  list(
    origin = origin,
    cells = take_rows(stack_tables(parts), order(unlist(places)))
  )
}

# Draws of each row for a prediction.
num_row_particles <- 200

# A forecast of one column in each known row, from the rows before it and the
# rest of its own. Some parents `are_open`: their own columns have gaps.
# given_to(parents, count) has `count` rows of those columns for each.
forecast_walk <- function(walk, name, given_to, are_open, read, run) {
  parent <- rep(seq_along(read$sizes), read$sizes)
  is_gap <- duplicated(parent, fromLast = TRUE) &
    !Reduce(`&`, read$is_given, TRUE)
  has_gaps <- are_open | seq_along(read$sizes) %in% parent[is_gap]
  groups <- unname(split(seq_along(has_gaps), has_gaps))
  join_forecasts(lapply(groups, function(parents) {
    num_pasts <- if (has_gaps[parents[1]]) num_drawn_pasts else 1
    given <- given_to(parents, num_pasts)
    forecast_parents(walk, name, given, read, run, parents, num_pasts)
  }))
}

# Next year's height rests on this year's. If that is unknown too, the forecast
# is a mixture over so many ways of drawing it, which known cells choose among.
num_drawn_pasts <- 100

# Each of those then needs only this share of a row's draws.
share_for_past <- 0.05

forecast_parents <- function(walk, name, given, read, run, parents, num_pasts) {
  count <- round(
    num_row_particles * round(run$effort) * max(1 / num_pasts, share_for_past)
  )
  batch_size <- num_pasts * max(learner_batch_rows %/% (count * num_pasts), 1)
  firsts <- cumsum(read$sizes) - read$sizes
  parents <- rep(parents, each = num_pasts)
  memory <- start_memory(walk, given)
  forecasts <- list()
  for (position in seq_len(max(read$sizes[parents]))) {
    rows <- firsts[parents] + position
    left <- read$sizes[parents] - position
    frame <- walk_frame(walk, given, memory, position, left)
    frame <- with_known_rows(frame, read, rows)
    asked <- frame
    asked$is_given[[name]] <- NULL
    for (batch in split(
      seq_along(rows),
      (seq_along(rows) - 1) %/% batch_size
    )) {
      part <- frame_rows(asked, batch)
      forecast <- with_seed(
        1,
        forecast_rows(walk, name, part, count, num_pasts, run)
      )
      forecast$row <- unique(rows[batch])[forecast$row]
      forecasts[[length(forecasts) + 1]] <- forecast
    }
    parents <- parents[left > 0]
    if (any(left > 0)) {
      going <- which(left > 0)
      if (num_pasts > 1) {
        how <- list(uniform = spread_uniforms(num_pasts), valued = name)
        with_seed(position, {
          # `newdata` may end long before its unit does.
          frame$left <- 1 +
            rows_to_come(walk, position + 1, how$uniform(length(rows)))
          frame <- fill_row(blocks_at(walk, position), frame, how, run)
          going <- resample_particles(frame, num_pasts)$rows[going]
        })
      } else {
        frame <- as_known(walk, frame)
      }
      memory <- memory_after(frame, going)
      given <- take_rows(given, going)
    }
  }
  join_forecasts(forecasts)
}

# Quantiles of the number of rows after a position, among the training parents
# that got so far.
rows_to_come <- function(walk, position, probs) {
  shorter <- findInterval(position - 1, walk$sizes)
  at <- shorter + ceiling(probs * (length(walk$sizes) - shorter))
  pmax(walk$sizes[at] - position, 0)
}

# Random numbers that are spread evenly over each run of `count`, and are the
# same in every run.
spread_uniforms <- function(count) {
  function(size) rep_len((sample.int(count) - 0.5) / count, size)
}

# The frame with its known cells as its own, and their hidden parts.
as_known <- function(walk, frame) {
  frame$cells[names(frame$known)] <- frame$known
  for (rule in of_kind(walk$rules, "computed")) {
    frame <- with_context(frame, rule$sources)
    frame$cells[names(rule$parts)] <- lapply(
      rule$parts,
      evaluate_rule,
      rule = rule,
      cells = frame$cells
    )
  }
  frame
}

# The frame has each row once for each of its pasts, and each of those is drawn
# `count` times. A past counts as much as it explains the row's known cells.
# Every row has the same random numbers, and every call the same seed, so an
# answer depends on no other row.
forecast_rows <- function(walk, name, frame, count, num_pasts, run) {
  position <- frame$position[1]
  size <- length(frame$position)
  total <- count * num_pasts
  spread <- spread_uniforms(total)
  lefts <- rows_to_come(walk, position, spread(total))
  distinct <- unique(lefts)
  frame <- frame_rows(frame, rep(seq_len(size), each = length(distinct)))
  frame$left <- rep(distinct, size)
  frame$particles <- match(lefts, distinct) +
    rep((seq_len(size) - 1L) * length(distinct), each = count)
  how <- list(uniform = spread, valued = name)
  frame <- fill_row(blocks_at(walk, position), frame, how, run)
  logs <- frame$log_weights - breach_nats * pmin(frame$penalties, 20)
  logs <- matrix(logs[frame$particles], total)
  weights <- exp(logs - rep(apply(logs, 2, max), each = total))
  rows <- integer(length(frame$position))
  rows[frame$particles] <- col(logs)
  forecast <- forecast_from_values(
    walk$columns[[name]],
    frame$cells[[name]],
    rows
  )
  forecast$weight <- c(weights)[match(seq_along(rows), frame$particles)] *
    tabulate(frame$particles)
  do.call(new_forecast, forecast)
}
