# Drawing from a boosted model, as draw_states() describes.

default_num_sweeps <- 6

boosted_draw <- function(model, run, query, count, num_sweeps) {
  num_sweeps <- num_sweeps %||% default_num_sweeps
  method <- ifelse(plan_rows(model, run, query)$exact, "list", "anneal")
  if (has_usable_starts(model)) {
    method[
      method == "anneal" & rowSums(query$codes != free_code) == 0
    ] <- "starts"
  }
  states <- matrix(0L, nrow(query$codes) * count, ncol(query$codes))
  for (name in unique(method)) {
    part <- query_rows(query, method == name)
    states[rep(method == name, each = count), ] <- switch(
      name,
      list = draw_by_listing(model, run, part, count),
      anneal = draw_by_annealing(model, run, part, count, num_sweeps),
      starts = draw_from_starts(
        model,
        run,
        nrow(part$codes) * count,
        num_sweeps
      )
    )
  }
  states
}

has_usable_starts <- function(model) {
  length(model$starts) > 0 &&
    temperature_of(model) == 1 &&
    length(model$later_trees) == 0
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
draw_from_starts <- function(model, run, count, num_sweeps) {
  starts <- unpack_starts(model)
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

# An island of chains finds the right mix of modes for its row. Few draws of a
# row need only a small island.
draw_by_annealing <- function(model, run, query, count, num_sweeps) {
  schedule <- if (count <= 8) {
    new_schedule(64, num_stages = 12, num_sweeps = num_sweeps)
  } else {
    new_schedule(256, num_stages = 32, num_sweeps = num_sweeps)
  }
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
