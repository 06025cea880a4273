# Ways of drawing states that serve any backend.

# Splits each row's draws into equal jobs of at most `job_size`.
draw_in_jobs <- function(
  model,
  run,
  query,
  count,
  job_size,
  entry,
  schedule = NULL
) {
  jobs_per_row <- ceiling(count / job_size)
  per_job <- ceiling(count / jobs_per_row)
  rows <- rep(seq_len(nrow(query$codes)), each = jobs_per_row)
  costs <- rep(lanes_per_chunk / 64 * min(job_size / 256, 1)^2, length(rows))
  chunks <- lapply(plan_chunks(run, costs), function(jobs) {
    c(query_rows(query, rows[jobs]), list(labels = jobs))
  })
  draws <- map_chunks(model, run, chunks, chunk_draws, entry, per_job, schedule)
  wanted <- seq_len(jobs_per_row * per_job) <= count
  do.call(rbind, draws)[rep(wanted, nrow(query$codes)), , drop = FALSE]
}

chunk_draws <- function(model, run, query, entry, count, schedule) {
  ask_core(
    entry,
    model,
    run,
    query,
    labels = query$labels,
    count = count,
    schedule = schedule
  )
}

# Exact draws: each unknown variable in turn, from its distribution given those
# before it. Batches bound the memory that those distributions take.
draw_by_listing <- function(model, run, query, count) {
  rows <- rep(seq_len(nrow(query$codes)), each = count)
  batch <- (seq_along(rows) - 1) %/% (2^23 %/% max(model$grid$num_bins, 64))
  do.call(
    rbind,
    lapply(unname(split(rows, as.integer(batch))), function(origin) {
      draw_in_turn(model, run, query_rows(query, origin), origin)
    })
  )
}

# Rows with the same `group` are alike so far, and share one computation.
draw_in_turn <- function(model, run, query, group) {
  run$max_lanes <- Inf
  for (j in order(-model$grid$num_bins)) {
    open <- which(query$codes[, j] < 0)
    if (length(open) == 0) {
      next
    }
    distinct <- !duplicated(group[open])
    chances <- conditionals(model, run, query_rows(query, open[distinct]), j)
    query$codes[open, j] <- draw_from_rows(
      chances,
      match(group[open], group[open][distinct])
    ) -
      1L
    group <- group_rows(list(group, query$codes[, j]))
  }
  query$codes
}

# Draws with no condition, for plots and checks.
model_states <- function(model, run, count) {
  draw_states(model, run, free_query(model$grid), count)
}
