# Drawing states of the grid. Each function returns a matrix with a column for
# each variable, counted from 0, and `count` rows for each query row, in order.

default_num_sweeps <- 6

draw_states <- function(model, engine, query, count, num_sweeps = NULL) {
  engine$seed <- draw_seed()
  num_sweeps <- num_sweeps %||% default_num_sweeps
  if (engine$is_forest) {
    return(draw_in_jobs(engine, query, count, 16384, "forest_draw"))
  }
  method <- ifelse(plan_rows(engine, query)$exact, "list", "anneal")
  if (has_usable_starts(model, engine)) {
    method[
      method == "anneal" & rowSums(query$codes != free_code) == 0
    ] <- "starts"
  }
  states <- matrix(0L, nrow(query$codes) * count, ncol(query$codes))
  for (name in unique(method)) {
    part <- query_rows(query, method == name)
    states[rep(method == name, each = count), ] <- switch(
      name,
      list = draw_by_listing(engine, part, count),
      anneal = draw_by_annealing(engine, part, count, num_sweeps),
      starts = draw_from_starts(
        model,
        engine,
        nrow(part$codes) * count,
        num_sweeps
      )
    )
  }
  states
}

has_usable_starts <- function(model, engine) {
  length(model$starts) > 0 &&
    engine$temperature == 1 &&
    length(engine$trees) == length(model$trees)
}

pack_starts <- function(states) {
  writeBin(as.vector(states), raw(), size = 2, endian = "little")
}

unpack_starts <- function(model) {
  cells <- readBin(
    model$starts,
    "integer",
    length(model$starts) / 2,
    size = 2,
    endian = "little"
  )
  matrix(cells, ncol = length(model$variables))
}

# Every start is used once before any is used again.
draw_from_starts <- function(model, engine, count, num_sweeps) {
  starts <- unpack_starts(model)
  picks <- rep_len(sample.int(nrow(starts), min(count, nrow(starts))), count)
  costs <- rep(min(ncol(starts) * (num_sweeps + 1), 128), count)
  pieces <- lapply(plan_chunks(engine, costs), function(rows) {
    list(rows = starts[picks[rows], , drop = FALSE], labels = rows)
  })
  do.call(rbind, map_chunks(engine, pieces, chunk_sweeps, num_sweeps))
}

chunk_sweeps <- function(engine, piece, num_sweeps) {
  call_core(
    "sweep",
    engine,
    rows = piece$rows,
    labels = piece$labels,
    num_sweeps = num_sweeps
  )
}

# An island of chains finds the right mix of modes for its row. Few draws of a
# row need only a small island.
draw_by_annealing <- function(engine, query, count, num_sweeps) {
  effort <- if (count <= 8) {
    new_effort(64, num_stages = 12, num_sweeps = num_sweeps)
  } else {
    new_effort(256, num_stages = 32, num_sweeps = num_sweeps)
  }
  draw_in_jobs(engine, query, count, effort$island_size, "draw_given", effort)
}

# Splits each row's draws into equal jobs of at most `job_size`.
draw_in_jobs <- function(engine, query, count, job_size, entry, effort = NULL) {
  jobs_per_row <- ceiling(count / job_size)
  per_job <- ceiling(count / jobs_per_row)
  rows <- rep(seq_len(nrow(query$codes)), each = jobs_per_row)
  costs <- rep(lanes_per_chunk / 64 * min(job_size / 256, 1)^2, length(rows))
  pieces <- lapply(plan_chunks(engine, costs), function(jobs) {
    c(query_rows(query, rows[jobs]), list(labels = jobs))
  })
  draws <- map_chunks(engine, pieces, chunk_draws, entry, per_job, effort)
  wanted <- seq_len(jobs_per_row * per_job) <= count
  do.call(rbind, draws)[rep(wanted, nrow(query$codes)), , drop = FALSE]
}

chunk_draws <- function(engine, query, entry, count, effort) {
  ask_core(
    entry,
    engine,
    query,
    labels = query$labels,
    count = count,
    effort = effort
  )
}

# Exact draws: each unknown variable in turn, from its distribution given those
# before it. Batches bound the memory that those distributions take.
draw_by_listing <- function(engine, query, count) {
  rows <- rep(seq_len(nrow(query$codes)), each = count)
  batch <- (seq_along(rows) - 1) %/% (2^23 %/% max(engine$grid$num_bins, 64))
  do.call(
    rbind,
    lapply(unname(split(rows, as.integer(batch))), function(origin) {
      draw_in_turn(engine, query_rows(query, origin), origin)
    })
  )
}

# Rows with the same `group` are alike so far, and share one computation.
draw_in_turn <- function(engine, query, group) {
  engine$max_lanes <- Inf
  for (j in order(-engine$grid$num_bins)) {
    open <- which(query$codes[, j] < 0)
    if (length(open) == 0) {
      next
    }
    distinct <- !duplicated(group[open])
    chances <- conditionals(engine, query_rows(query, open[distinct]), j)
    query$codes[open, j] <- draw_from_rows(
      chances,
      match(group[open], group[open][distinct])
    ) -
      1L
    group <- number_patterns(list(group, query$codes[, j]))
  }
  query$codes
}

# One column number for each of `rows`, drawn with that row's chances.
draw_from_rows <- function(chances, rows) {
  cumulative <- cumsum(t(chances))
  ends <- c(0, cumulative[seq_len(nrow(chances)) * ncol(chances)])
  points <- ends[rows] +
    stats::runif(length(rows)) * (ends[rows + 1] - ends[rows])
  findInterval(points, cumulative, left.open = TRUE) %% ncol(chances) + 1L
}

# Draws with no condition, for plots and checks.
model_states <- function(model, engine, count) {
  draw_states(model, engine, free_query(engine$grid), count)
}
