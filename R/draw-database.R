# Drawing a database: one loop over a model's steps (fit-steps.R).

# `count` rows of the top table, for each row of `given` if there is one, and
# the other tables in proportion. `request` has what simulate() asks of the top
# table.
draw_database <- function(model, count, run, request = list()) {
  with_keys(draw_values(model, count, run, request), model$schema)
}

draw_values <- function(model, count, run, request = list()) {
  late <- late_steps_asked(model, request)
  if (count == 0 || !any(late$is_given, late$is_in_where)) {
    return(take_steps(model, count, run, request))
  }
  draw_for_late_columns(model, count, run, request, late$is_given)
}

take_steps <- function(model, count, run, request) {
  drawn <- model$schema
  for (step in model$steps) {
    drawn <- switch(
      step$kind,
      public = with_table(
        drawn,
        step,
        with_columns(drawn$tables[[step$table]], step$columns)
      ),
      energy = with_table(
        drawn,
        step,
        draw_energy(step, drawn, count, run, request)
      ),
      units = with_private_units(step, drawn, count, run, request),
      children = with_children(step, drawn, run),
      match = with_match(step, drawn),
      formula = with_formula_met(step, drawn)
    )
    if (step$kind %in% c("children", "match")) {
      drawn <- without_repeated_keys(drawn, step$table)
    }
  }
  with_loose_parents(drawn)
}

with_table <- function(database, step, table) {
  database$tables[[step$table]] <- table
  database
}

rules_of_step <- function(step) {
  c(
    list(),
    switch(
      step$kind,
      units = ,
      energy = step$model$rules,
      children = step$walk$rules,
      match = step$conditions,
      formula = list(step[["rule"]])
    )
  )
}

draw_energy <- function(step, schema, count, run, request) {
  top <- top_table(schema)
  if (step$table != top) {
    share <- count * (nrow(request$given) %||% 1) / schema$sizes[[top]]
    count <- ceiling(share * schema$sizes[[step$table]] - 1e-9)
    request <- list(tree_share = request$tree_share)
  }
  if (is.null(step$model)) {
    return(new_table(list(), count * (nrow(request$given) %||% 1)))
  }
  if (!is.null(request$tree_share)) {
    request$num_trees <- floor(request$tree_share * length(step$model$trees))
  }
  model <- open_energy(
    step$model,
    request$num_trees,
    request$temperature %||% 1
  )
  if (isTRUE(request$is_kept)) {
    return(draw_around(model, run, request$given))
  }
  query <- conditioned_query(
    model,
    run,
    request$given %||% new_table(list(), 1),
    read_where(model, request$where),
    request$na %||% "unknown"
  )
  draw <- function(count) {
    draw_rows(model, run, query, count, request$num_sweeps)
  }
  with_unique_rows(
    draw,
    if (NCOL(request$given) == 0 || is.null(request$given)) step$unique,
    count
  )
}

with_children <- function(step, drawn, run) {
  link <- drawn$links[[step$link]]
  if (!is.null(step$loose_share)) {
    counts <- drawn$tables[[link$parent]][[hidden_name(link, "count")]]
    if (drawn$sizes[[link$parent]] < least_people && is.null(flat_of(drawn))) {
      counts <- evened_counts(counts, drawn$sizes, link, step$loose_share)
    }
    num_loose <- round(step$loose_share * length(counts))
    link$at <- c(rep(seq_along(counts), counts), rep(NA, num_loose))
    drawn$links[[step$link]] <- link
    drawn <- with_table(drawn, step, new_table(list(), length(link$at)))
  }
  if (is.null(step$walk)) {
    return(drawn)
  }
  given <- new_table(
    cells_of_sources(step$sources, drawn, step$table),
    length(link$at)
  )
  sizes <- rle(with_lone_rows(link$at))$lengths
  walked <- draw_walk(step$walk, given, sizes, run)
  is_kept <- rep(!walked$is_unmet, sizes)[walked$rows]
  warn_of_lost_rows(step, drawn, length(walked$rows), sum(sizes))
  drawn <- database_rows(drawn, walked$rows, step$table)
  drawn <- with_table(
    drawn,
    step,
    with_columns(drawn$tables[[step$table]], walked$cells)
  )
  rows <- if (length(step$walk$sorted) > 1) {
    rows_in_order(drawn, drawn$links[[step$link]])
  } else {
    seq_along(is_kept)
  }
  drawn <- database_rows(drawn, rows[is_kept[rows]], step$table)
  unmet <- link$at[cumsum(sizes)[walked$is_unmet]]
  whole <- of_type(step$walk$rules, "whole")
  without_unmet(drawn, link$parent, unmet, whole)
}

# A few parents, such as the three staff who have customers, would leave the
# size of a whole table to chance.
evened_counts <- function(counts, sizes, link, loose_share) {
  counts <- replace(counts, is.na(counts), 0) + 1e-9
  mean <- sizes[[link$child]] / sizes[[link$parent]] - loose_share
  if (length(counts) < sizes[[link$parent]]) {
    return(round(counts))
  }
  diff(c(0, round(cumsum(counts) / mean(counts) * mean)))
}

# A loss of rows that is worth a warning.
max_lost_rows <- 0.05

warn_of_lost_rows <- function(step, drawn, num_drawn, num_wanted) {
  if (num_drawn == 0 && num_wanted > 0) {
    fail_rule("No row", of_table(drawn, step$table), " can meet the rules.")
  }
  if (num_drawn < (1 - max_lost_rows) * num_wanted) {
    caution(
      percent(1 - num_drawn / num_wanted),
      " of the rows",
      of_table(drawn, step$table),
      " could not meet the rules, and are left out."
    )
  }
}

# Leaves out some `rows` of a table, which could not meet these rules.
without_unmet <- function(drawn, name, rows, rules) {
  size <- nrow(drawn$tables[[name]])
  rows <- rows[!is.na(rows)]
  if (length(rows) == 0) {
    return(drawn)
  }
  labels <- vapply(rules, function(rule) as_code(rule$shown), "")
  labels <- unique(labels)
  problem <- paste(
    "The",
    one_or_many(labels, "rule"),
    ticked(labels),
    "cannot be met"
  )
  noun <- if (is.null(flat_of(drawn))) {
    paste0("rows", of_table(drawn, name))
  } else {
    "units"
  }
  if (length(rows) == size) {
    fail_rule(problem, " for any of the ", noun, ".")
  }
  caution(
    problem,
    " for ",
    percent(length(rows) / size),
    " of the ",
    noun,
    ", which are left out."
  )
  database_rows(drawn, seq_len(size)[-rows], name)
}

with_formula_met <- function(step, drawn) {
  drawn <- with_late_formula(step, drawn)
  table <- drawn$tables[[step$table]]
  rows <- which(breaks_any(step$conditions, table))
  without_unmet(drawn, step$table, rows, step$conditions)
}

# A joint model as a call works on it: cut to its first `num_trees` trees. The
# others are kept as `later_trees`.
open_energy <- function(model, num_trees = NULL, temperature = 1) {
  backend <- backend_of(model)
  check_count(
    num_trees,
    backend$fewest_trees,
    length(model$trees),
    null_ok = TRUE
  )
  check_number(temperature, 0.01, 100)
  if (temperature != 1 && !backend$has_energy) {
    fail_argument("`temperature` must be 1 for a ", backend$title, ".")
  }
  model$temperature <- temperature
  with_first_trees(model, num_trees %||% length(model$trees))
}
