# Answers to queries: exact where a row's unknown cells are few enough to list,
# and sampled where they are not.

# The most work that each row can be. Listing takes a lane for each combination
# of the unknown variables, other than `target` or else the widest.
plan_rows <- function(engine, query, target = NULL) {
  num_bins <- engine$grid$num_bins
  allowed <- vapply(query$restrictions, function(w) sum(w > 0), numeric(1))
  lanes <- widest <- rep(1, nrow(query$codes))
  num_unknown <- pattern <- 0 * lanes
  is_open <- .colSums(query$codes < 0L, length(lanes), length(num_bins)) > 0
  for (j in setdiff(which(is_open), target)) {
    choices <- c(1, num_bins[j], allowed)[1 - pmin(query$codes[, j], 0)]
    lanes <- lanes * choices
    widest <- pmax(widest, choices)
    num_unknown <- num_unknown + (choices > 1)
    pattern <- pattern + (choices > 1) * 2^(-j / length(num_bins) * 30)
  }
  if (is.null(target)) {
    lanes <- lanes / widest
  }
  one_column <- !is.null(target) & num_unknown == 1 & engine$max_lanes > 0
  exact <- engine$is_forest | lanes <= max(engine$max_lanes, 1) | one_column
  cost <- replace(pmin(lanes, 4096), !exact, 512 * (num_unknown[!exact] + 1))
  list(
    exact = exact,
    # A chunk's chances of the target must also fit in memory.
    cost = pmax(cost, sum(num_bins[target]) / 8),
    # Rows with the same unknown cells share blocks best.
    order = order(exact, pattern)
  )
}

# Applies work(engine, query, ...) to chunks of rows that are all exact or all
# sampled. It returns a matrix with a row for each row, and so does this.
answer_rows <- function(engine, query, plan, work, ...) {
  chunks <- lapply(c(FALSE, TRUE), function(exact) {
    rows <- plan$order[plan$exact[plan$order] == exact]
    lapply(plan_chunks(engine, plan$cost[rows]), function(i) rows[i])
  })
  chunks <- do.call(c, chunks)
  if (length(chunks) <= 1 && !is.unsorted(plan$order)) {
    return(work(engine, c(query, exact = all(plan$exact)), ...))
  }
  pieces <- lapply(chunks, function(rows) {
    c(query_rows(query, rows), exact = plan$exact[rows[1]])
  })
  answers <- do.call(rbind, map_chunks(engine, pieces, work, ...))
  answers[order(unlist(chunks)), , drop = FALSE]
}

exact_entry <- function(engine) if (engine$is_forest) "forest_sum" else "list"

# `summary` is a list of a function of this package and its further arguments.
# The function gets a chunk's chances, with the target's states in rows and the
# query's rows in columns, and returns a matrix with a row for each query row.
conditionals <- function(engine, query, target, summary = list(t)) {
  answer_rows(
    engine,
    query,
    plan_rows(engine, query, target),
    chunk_conditionals,
    target,
    summary
  )
}

chunk_conditionals <- function(engine, query, target, summary) {
  chances <- ask_core(
    if (query$exact) exact_entry(engine) else "estimate_chances",
    engine,
    query,
    target = target - 1,
    effort = new_effort(64, num_stages = 12, num_sweeps = 3)
  )
  dim(chances) <- c(engine$grid$num_bins[target], nrow(query$codes))
  do.call(summary[[1]], c(list(chances), summary[-1]))
}

# A column of each row's mean of `values`, one for each state of the target.
conditional_means <- function(engine, query, target, values) {
  answer_rows(
    engine,
    query,
    plan_rows(engine, query, target),
    chunk_means,
    target,
    values
  )
}

chunk_means <- function(engine, query, target, values) {
  if (query$exact && !engine$is_forest) {
    return(cbind(ask_core(
      "list_means",
      engine,
      query,
      target = target - 1,
      bin_values = values
    )))
  }
  # A BLAS might round a row differently beside other rows.
  cbind(colSums(
    chunk_conditionals(engine, query, target, list(identity)) * values
  ))
}

# For each row, the log of the sum of exp(energy) over the cells that it allows,
# and the standard error of that.
log_masses <- function(engine, query) {
  answer_rows(engine, query, plan_rows(engine, query), chunk_log_masses)
}

chunk_log_masses <- function(engine, query) {
  if (query$exact) {
    no_target <- ncol(query$codes)
    exact <- ask_core(exact_entry(engine), engine, query, target = no_target)
    return(cbind(estimate = exact, se = 0 * exact))
  }
  effort <- new_effort(16, num_islands = 8, num_stages = 24 * engine$effort)
  islands <- ask_core("estimate_masses", engine, query, effort = effort)
  pool_islands(matrix(islands, ncol = effort$num_islands, byrow = TRUE))
}

# Each column estimates a mass without bias, in logs. Where a few islands carry
# the mean, their own spread understates its error, so the spread of the logs
# is a floor.
pool_islands <- function(logs) {
  row_sds <- function(x) sqrt(rowSums((x - rowMeans(x))^2) / (ncol(x) - 1))
  top <- logs[cbind(seq_len(nrow(logs)), max.col(logs, "first"))]
  masses <- exp(logs - top)
  spread <- pmax(row_sds(masses) / rowMeans(masses), row_sds(logs))
  cbind(estimate = top + log(rowMeans(masses)), se = spread / sqrt(ncol(logs)))
}
