# A release of any database, from its rows to its checked copies.

release_data <- function(data, plan) {
  database <- read_input(
    NULL,
    data,
    rlang::new_quosure(plan$weights),
    plan$structure,
    plan$settings$na,
    list(
      columns = plan$fake,
      spared = c(plan$keep, plan$strata),
      min_count = plan$min_count
    )
  )
  database <- with_kept(database, plan)
  database$is_counted <- identical(plan$settings$weight_type, "frequency")
  plan$weight_type <- plan$settings$weight_type %||% weight_type_of(database)
  sizes <- vapply(database$tables, nrow, 1L)
  size <- sizes[[top_table(database)]]
  count <- plan[["k"]] %||% database$source$size %||% size
  is_chunked <- !is.null(plan$into) &&
    length(database$unchanged) == 0 &&
    count * sum(sizes) / size > max_chunk_rows()
  if (!is_chunked) {
    check_drawn_size(database, count * plan$m, "`k` times `m`", sizes)
  }
  noun <- if (is_one_table(database)) "row" else "unit"
  check_enough(sizes[[split_table(database)]], "`data`", noun)
  mention_release_weights(database, count, plan)
  release <- release_strata(database, if (is_chunked) size else count, plan)
  supported <- supported_values(database, plan$min_count)
  copies <- lapply(release$copies, passed_out, supported)
  checks <- check_copies(passed_out(database, supported), copies, plan)
  checks$flags <- c(
    copying = copying_problem(release, plan$max_copying),
    checks$flags
  )
  copies <- if (is.null(plan$into)) {
    lapply(copies, as_given)
  } else if (is_chunked) {
    request <- list(tree_share = release$tree_share)
    exit <- function(drawn) passed_out(drawn, supported)
    list(draw_into(plan$into, release$model, count, plan$run, request, exit))
  } else {
    list(write_whole(plan$into, copies[[1]]))
  }
  size <- database$source$size %||% effective_size(database, plan$weight_type)
  list(
    copies = copies,
    sizes = c(size, count),
    structure = structure_of(database),
    checks = c(
      release[c("copying", "copying_error", "changes", "grouped")],
      checks,
      list(fake = faked_columns(database)),
      describe_people(database)
    )
  )
}

# Undeclared weights are a survey's, unless the table is one of counts.
weight_type_of <- function(database) {
  weights <- database$weights
  is_tally <- is_one_table(database) &&
    all(weights == round(weights)) &&
    (all(weights == 1) || has_few_cells(database$tables[[1]], length(weights)))
  if (!is_tally) "sampling"
}

effective_size <- function(database, weight_type) {
  weights <- database$weights %||%
    rep(1, nrow(database$tables[[top_table(database)]]))
  round(sum(as_row_counts(weights, weight_type %||% "frequency")))
}

# What nrg_compare() and the report need to read the real data as this did.
structure_of <- function(database) {
  if (!is.null(database$layout)) {
    return(database$layout[c("id", "time")])
  }
  list(
    time = unlist(database$time),
    links = declared_links(database),
    public = database$public
  )
}

describe_people <- function(database) {
  if (is_one_table(database)) {
    return(list(counts = "row"))
  }
  names <- lapply(private_tables(database), function(name) {
    names(people_in(database, name))
  })
  sizes <- vapply(database$tables[private_tables(database)], nrow, 1L)
  list(
    counts = "unit",
    people = if (is.null(flat_of(database))) sort(unique(unlist(names))),
    tiny = if (is.null(flat_of(database))) {
      sizes[sizes < least_people & sizes > 0]
    },
    public = database$public,
    # A tiny table's rows would say nothing of the release's size.
    num_rows = if (sizes[[top_table(database)]] < least_people) sum(sizes)
  )
}

mention_release_weights <- function(database, count, plan) {
  weights <- database$weights
  if (!is_one_table(database) || all(weights == weights[1])) {
    return(invisible())
  }
  is_weights <- function(x) {
    is.numeric(x) &&
      isTRUE(all.equal(as.double(x) / mean(x), weights / mean(weights)))
  }
  twins <- names(Filter(is_weights, database$tables[[1]]))
  if (length(twins) > 0) {
    mention(
      "The weights are also the column ",
      ticked(twins),
      ". The release stands for the population already, so weighting it by",
      " that column would apply them twice.",
      hint = "Drop the column from `data`."
    )
  }
  if (length(plan$keep) > 0 && count == length(weights)) {
    mention(
      "With `k` the number of rows, `keep` releases each real row once, so",
      " the kept columns follow the sample, and not the weights.",
      hint = "Any other `k` samples them by their weights."
    )
  }
}
