# Planning a query's rows into chunks: exact where a row's unknown cells are few
# enough to list, and sampled where they are not.

# The most work that each row can be. Listing takes a lane for each combination
# of the unknown variables, other than `target` or else the widest.
plan_rows <- function(model, run, query, target = NULL) {
  num_bins <- model$grid$num_bins
  allowed <- vapply(query$restrictions, function(w) sum(w > 0), numeric(1))
  lanes <- widest <- rep(1, nrow(query$codes))
  num_unknown <- pattern <- 0 * lanes
  is_unknown <- query$codes < 0L
  is_open <- .colSums(is_unknown, length(lanes), length(num_bins)) > 0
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
  one_column <- !is.null(target) & num_unknown == 1 & run$max_lanes > 0
  exact <- backend_of(model)$can_list(lanes, run) | one_column
  cost <- replace(pmin(lanes, 4096), !exact, 512 * (num_unknown[!exact] + 1))
  method <- rep("list", length(exact))
  mostly_known <- 4 * rowSums(is_unknown[!exact, , drop = FALSE]) <=
    length(num_bins)
  method[!exact] <- c("condition", "anneal")[1 + mostly_known]
  list(
    method = method,
    # A chunk's chances of the target must also fit in memory.
    cost = pmax(cost, sum(num_bins[target]) / 8),
    # Rows with the same unknown cells share blocks best.
    order = if (any(pattern != pattern[1])) {
      order(pattern)
    } else {
      seq_along(pattern)
    }
  )
}

# For each row, the first that asks the same question, if that is sampled.
first_alike <- function(query, is_sampled) {
  first <- seq_along(is_sampled)
  rows <- which(is_sampled)
  if (length(rows) > 1) {
    codes <- query$codes[rows, , drop = FALSE]
    known <- lapply(query$known, take_cells, rows)
    pattern <- group_rows(c(asplit(codes - min(codes), 2), known))
    first[rows] <- rows[match(pattern, pattern)]
  }
  first
}

# Applies work(model, run, query, ...) to chunks of rows that share a `method`.
# It returns a matrix with a row for each row, and so does this, less the last
# column, which marks answers that are too noisy. The attribute "first" is
# first_alike().
answer_rows <- function(model, run, query, work, ...) {
  plan <- plan_rows(model, run, query, list(...)$target)
  first <- first_alike(query, plan$method != "list")
  asked <- plan$order[first[plan$order] == plan$order]
  chunks <- do.call(
    c,
    lapply(unique(plan$method), function(method) {
      rows <- asked[plan$method[asked] == method]
      lapply(plan_chunks(run, plan$cost[rows]), function(i) rows[i])
    })
  ) %||%
    list(integer())
  queries <- lapply(chunks, function(rows) {
    c(query_rows(query, rows), method = c(plan$method[rows], "list")[1])
  })
  answers <- do.call(rbind, map_chunks(model, run, queries, work, ...))
  places <- integer(length(first))
  places[unlist(chunks)] <- seq_len(nrow(answers))
  note_doubts(run, which(answers[places[first], ncol(answers)] > 0))
  structure(answers[places[first], -ncol(answers), drop = FALSE], first = first)
}
