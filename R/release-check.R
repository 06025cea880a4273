# What a release checks of its own copies.

# The discriminator's mean `auc`, and the `flags` of the copies. `real` has been
# through the exit, so no flag can quote what was suppressed.
check_copies <- function(real, copies, plan) {
  hidden <- lapply(real$tables, function(table) {
    names <- names(table)
    names[names %in% loose_hidden_names(real) | is_na_kind(names)]
  })
  # A release says of a tiny table that it could keep little of it.
  is_tiny <- vapply(real$tables, nrow, 1L) < least_people
  hidden[is_tiny] <- lapply(real$tables[is_tiny], names)
  real <- with_fresh(real, hidden)
  copies <- lapply(copies, with_fresh, hidden)
  weights <- real$weights
  is_weighted <- length(unique(weights)) > 1 &&
    !(length(plan$keep) > 0 && nrow(copies[[1]]$tables[[1]]) == length(weights))
  if (is_one_table(real) && length(copies) > 1) {
    # Several copies together show smaller faults.
    tables <- lapply(copies, function(x) comparable_labels(x$tables[[1]]))
    pooled <- stack_tables(tables)
    copies$Pooled <- copies[[1]]
    copies$Pooled$tables[[1]] <- new_table(pooled, length(pooled[[1]]))
  }
  statistics <- lapply(
    copies,
    copy_statistics,
    real,
    if (is_weighted) weights,
    plan
  )
  aucs <- lapply(statistics[seq_len(plan$m)], function(x) {
    x$drawn[x$kind == "auc"]
  })
  list(
    auc = mean(c(unlist(aucs), if (is_weighted && !is_one_table(real)) NA)),
    flags = flags_of_copies(lapply(statistics, fidelity_flags))
  )
}

# Copies may have pooled different levels.
comparable_labels <- function(table) {
  lapply(table, function(x) if (is.factor(x)) as.character(x) else x)
}

copy_statistics <- function(copy, real, weights, plan) {
  if (!is_one_table(real)) {
    databases <- list(real = real, synthetic = copy)
    return(linked_statistics(databases, plan$run, weights, least_people))
  }
  table <- like <- counted_table(real, "data")
  drawn <- copy$tables[[1]][names(table)]
  if (!is.null(weights)) {
    # A weighted release is not meant to look like its sample. And one heavy row
    # could make a fault that quotes its number.
    like <- take_rows(
      table,
      sample.int(nrow(table), replace = TRUE, prob = weights)
    )
    people <- people_of_table(real, "data")
    table[] <- lapply(table, top_code, people, plan$min_count)
  }
  counts <- as_row_counts(weights %||% rep(1, nrow(table)), "sampling")
  table_statistics(table, drawn, plan$run, like, counts)
}

# It comes first among the flags, and is a warning too.
copying_problem <- function(release, max_copying) {
  if (release$copying > max_copying) {
    problem <- paste0(
      "The copying index is ",
      decimals(release$copying, 3),
      ", over its limit of ",
      max_copying,
      ", though the model was smoothed as far as it helps."
    )
    caution(problem, hint = "Release fewer columns, or use `privacy`.")
    problem
  }
}
