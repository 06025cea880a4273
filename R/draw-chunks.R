# Drawing a database in chunks of whole units, each written before the next is
# held. Every chunk has its own seeds, so the result is the same on any plan.

# A chunk takes a few hundred megabytes while it is drawn.
max_chunk_rows <- function() getOption("nrgboost.chunk_rows", 5e5)

# `exit` may change each chunk before it is written.
draw_into <- function(
  into,
  model,
  count,
  run,
  request = list(),
  exit = identity
) {
  whole <- model$schema
  shared <- shared_tables(model)
  if (length(shared) > 0) {
    model <- with_drawn_once(model, shared, run, request, exit)
  }
  schema <- model$schema
  per_unit <- sum(schema$sizes[private_tables(schema)]) /
    schema$sizes[[top_table(schema)]]
  has_keys <- any(lengths(lapply(model$steps, `[[`, "unique")) > 0)
  size <- if (has_keys) count else max(floor(max_chunk_rows() / per_unit), 1)
  check_drawn_size(schema, min(size, count), "A chunk")
  counts <- diff(unique(c(seq(0, count, by = max(size, 1)), count)))
  chunks <- lapply(if (count == 0) 0 else counts, function(count) {
    list(task = count, seed = draw_seed(), key_seed = draw_seed())
  })
  batches <- split(
    seq_along(chunks),
    (seq_along(chunks) - 1) %/% count_workers(run)
  )
  report <- progress_reporter("Drawing", shows_progress())
  done <- 0 * schema$sizes
  write_database(into, whole, function(add) {
    for (batch in batches) {
      drawn <- map_chunks(model, run, chunks[batch], draw_chunk, request)
      for (k in seq_along(batch)) {
        keyed <- with_seed(
          chunks[[batch[k]]]$key_seed,
          with_keys(drawn[[k]], schema, done, batch[k])
        )
        add(exit(keyed), if (batch[k] > 1) schema$public)
        done <<- done + vapply(keyed$tables, nrow, 1L)[names(done)]
        report(batch[k] / length(chunks))
      }
    }
  })
}

draw_chunk <- function(model, run, chunk, request) {
  draw <- function(count, run) draw_values(model, count, run, request)
  work_with_seed(draw, run, chunk)
}

# Where the top table was sampled, the tables that were read whole are common to
# all its units.
shared_tables <- function(model) {
  schema <- model$schema
  cut <- schema$source$cut
  are_owned <- vapply(
    cut,
    function(name) top_table(schema) %in% names(owner_rows(schema, name, 0L)),
    NA
  )
  if (length(cut) > 0 && all(are_owned)) setdiff(private_tables(schema), cut)
}

# The model with those tables drawn, which its other steps then take as public.
with_drawn_once <- function(model, names, run, request, exit) {
  schema <- model$schema
  size <- schema$sizes[[top_table(schema)]]
  values <- draw_values(model, size, run, list(tree_share = request$tree_share))
  keyed <- exit(with_keys(values, schema))
  given <- lapply(names, function(name) {
    new_step(
      kind = "public",
      table = name,
      columns = as.list(values$tables[[name]])
    )
  })
  is_shared <- vapply(schema$links, `[[`, "", "child") %in% names
  schema$links[is_shared] <- keyed$links[is_shared]
  schema$tables[names] <- keyed$tables[names]
  schema$public <- c(schema$public, names)
  steps <- Filter(function(step) !step$table %in% names, model$steps)
  c(list(schema = schema, steps = c(given, steps)), model["seed"])
}
