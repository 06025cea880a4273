# Long work in chunks of rows, here or on the workers of a future plan. No row's
# answer depends on its chunk, so the result is the same either way.

# A chunk holds about this many lanes of the kernel: a second or two of work.
lanes_per_chunk <- 2^19

# Splits 1, ..., length(costs) into runs, from each row's cost in lanes.
plan_chunks <- function(run, costs) {
  if (length(costs) <= 1) {
    return(as.list(seq_along(costs)))
  }
  size <- min(lanes_per_chunk, sum(costs) / count_workers(run))
  ends <- cumsum(rle(floor((cumsum(as.double(costs)) - costs) / size))$lengths)
  Map(seq.int, c(1L, utils::head(ends, -1) + 1L), ends)
}

count_workers <- function(run) {
  if (!run$future) {
    return(1)
  }
  check_installed("future", "for `future = TRUE`")
  min(future::nbrOfWorkers(), 100)
}

# Calls work(model, run, chunk, ...) for each chunk. `work` is a function of
# this package and not a closure, so nothing but its arguments is sent to a
# worker.
map_chunks <- function(model, run, chunks, work, ...) {
  if (run$future && length(chunks) > 1) {
    return(keeping_random_state(map_on_workers(model, run, chunks, work, ...)))
  }
  report <- progress_reporter("Working", length(chunks) > 1 && shows_progress())
  lapply(seq_along(chunks), function(i) {
    report((i - 1) / length(chunks))
    work(model, run, chunks[[i]], ...)
  })
}

work_through <- function(chunks, work, model, run, ...) {
  lapply(chunks, function(chunk) work(model, run, chunk, ...))
}

map_on_workers <- function(model, run, chunks, work, ...) {
  worker <- ceiling(seq_along(chunks) * count_workers(run) / length(chunks))
  futures <- lapply(unname(split(chunks, worker)), function(share) {
    future::future(
      quote(do.call(run, args)),
      substitute = FALSE,
      globals = list(
        run = work_through,
        args = list(share, work, model, run, ...)
      ),
      packages = "nrgboost"
    )
  })
  do.call(c, lapply(futures, future::value))
}

# Calls work(task, run) for each task. Each has a seed of its own, so the result
# is the same on any workers.
map_seeded <- function(run, tasks, work) {
  chunks <- lapply(tasks, function(task) list(task = task, seed = draw_seed()))
  results <- if (run$future && length(tasks) > 1) {
    map_chunks(work, run, chunks, work_with_seed)
  } else {
    work_through(chunks, work_with_seed, work, run)
  }
  stats::setNames(results, names(tasks))
}

work_with_seed <- function(work, run, chunk) {
  run$future <- FALSE
  keeping_random_state({
    # A worker may not have the caller's kind of generator.
    set.seed(chunk$seed, "Mersenne-Twister", "Inversion", "Rejection")
    work(chunk$task, run)
  })
}

# Binds the matrices of work(batch, its places among the rows).
in_batches <- function(rows, size, work) {
  places <- split(seq_along(rows), (seq_along(rows) - 1) %/% size)
  do.call(rbind, lapply(unname(places), function(at) work(rows[at], at)))
}
