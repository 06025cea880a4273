# Drawing from a boosted model, as draw_states() describes.

boosted_draw <- function(model, run, query, count, num_sweeps) {
  method <- plan_rows(model, run, query)$method
  method[method != "list" & rowSums(query$codes != free_code) == 0] <- "free"
  states <- matrix(0L, nrow(query$codes) * count, ncol(query$codes))
  for (name in unique(method)) {
    part <- query_rows(query, method == name)
    states[rep(method == name, each = count), ] <- switch(
      name,
      list = draw_by_listing(model, run, part, count),
      free = draw_from_starts(model, run, nrow(part$codes) * count, num_sweeps),
      draw_by_islands(model, run, part, name, count, num_sweeps %||% 6)
    )
  }
  states
}

# Every start is used once before any is used again. Each is already a draw of
# the model, so sweeps mainly part the chains that share one.
draw_from_starts <- function(model, run, count, num_sweeps) {
  starts <- stored_states(model, run)
  num_sweeps <- num_sweeps %||%
    round(4 + 2 * ramp(count, nrow(starts), 3 * nrow(starts)))
  picks <- rep_len(sample.int(nrow(starts), min(count, nrow(starts))), count)
  costs <- rep(min(ncol(starts) * (num_sweeps + 1), 128), count)
  chunks <- lapply(plan_chunks(run, costs), function(rows) {
    list(rows = starts[picks[rows], , drop = FALSE], labels = rows)
  })
  do.call(rbind, map_chunks(model, run, chunks, chunk_sweeps, num_sweeps))
}

chunk_sweeps <- function(model, run, chunk, num_sweeps) {
  call_core(
    "sweep",
    model,
    run,
    rows = chunk$rows,
    labels = chunk$labels,
    num_sweeps = num_sweeps
  )
}

small_island_size <- 32

# An island of chains finds the right mix of modes for its row. Few draws of a
# row need only a small island.
draw_by_islands <- function(model, run, query, method, count, num_sweeps) {
  is_few <- count <= small_island_size
  schedule <- new_schedule(
    if (is_few) small_island_size else 256,
    num_stages = if (is_few) 8 else 24,
    num_sweeps = num_sweeps,
    starts = if (method == "anneal") raw() else starts_of(model, run),
    num_wanted = clamp(count, 256, 2048)
  )
  draw_in_jobs(
    model,
    run,
    query,
    count,
    schedule$island_size,
    "draw_given",
    schedule
  )
}
