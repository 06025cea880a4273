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
  check <- if (is_one_table(real)) check_table_copy else check_linked_copy
  reports <- lapply(copies, check, real, if (is_weighted) weights, plan)
  list(
    auc = mean(vapply(reports[seq_len(plan$m)], `[[`, 1, "auc")),
    flags = flags_of_copies(lapply(reports, `[[`, "flags"))
  )
}

# Copies may have pooled different levels.
comparable_labels <- function(table) {
  lapply(table, function(x) if (is.factor(x)) as.character(x) else x)
}

check_table_copy <- function(copy, real, weights, plan) {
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
  report <- fidelity_report(comparable_tables(like, drawn, NULL), plan$run)
  report$faults <- faults_of_tables(
    table,
    drawn,
    as_row_counts(weights %||% rep(1, nrow(table)), "sampling")
  )
  list(auc = report$auc, flags = c(fidelity = fidelity_flag(report)))
}

# Only the faults take weights, so only they are sought in a weighted release.
check_linked_copy <- function(copy, real, weights, plan) {
  faults <- database_faults(real, copy, weights, least = least_people)
  if (!is.null(weights)) {
    return(list(auc = NA_real_, flags = c(fidelity = faults_flag(faults))))
  }
  report <- linked_report(list(real = real, synthetic = copy), plan$run)
  list(
    auc = report$auc,
    flags = c(
      fidelity = faults_flag(faults),
      fidelity = auc_flag(report),
      fidelity = units_flag(report)
    )
  )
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
