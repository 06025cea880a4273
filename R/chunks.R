# Long work in chunks of rows, here or on the workers of a future plan. No row's
# answer depends on its chunk, so the result is the same either way.

# A chunk holds about this many lanes of the kernel: a second or two of work.
lanes_per_chunk <- 2^19

# Splits 1, ..., length(costs) into runs, from each row's cost in lanes.
plan_chunks <- function(engine, costs) {
  if (length(costs) == 0) {
    return(list())
  }
  size <- min(lanes_per_chunk, sum(costs) / count_workers(engine))
  ends <- cumsum(rle(floor((cumsum(as.double(costs)) - costs) / size))$lengths)
  Map(seq.int, c(1L, utils::head(ends, -1) + 1L), ends)
}

count_workers <- function(engine) {
  if (!engine$future) {
    return(1)
  }
  check_installed("future", "for `future = TRUE`")
  min(future::nbrOfWorkers(), 100)
}

# Calls work(engine, piece, ...) for each piece. `work` is a function of this
# package and not a closure, so nothing but its arguments is sent to a worker.
map_chunks <- function(engine, pieces, work, ...) {
  if (engine$future) {
    return(keeping_random_state(map_on_workers(engine, pieces, work, ...)))
  }
  report <- progress_reporter("Working", length(pieces) > 1 && shows_progress())
  lapply(seq_along(pieces), function(i) {
    report((i - 1) / length(pieces))
    work(engine, pieces[[i]], ...)
  })
}

work_through <- function(pieces, work, engine, ...) {
  lapply(pieces, function(piece) work(engine, piece, ...))
}

map_on_workers <- function(engine, pieces, work, ...) {
  worker <- ceiling(seq_along(pieces) * count_workers(engine) / length(pieces))
  futures <- lapply(unname(split(pieces, worker)), function(share) {
    future::future(
      quote(do.call(run, args)),
      substitute = FALSE,
      globals = list(run = work_through, args = list(share, work, engine, ...)),
      packages = "nrgboost"
    )
  })
  do.call(c, lapply(futures, future::value))
}
