# Columns that determine one another, modelled as one variable.
#
# A Gibbs step changes one variable, so it could never cross from one city and
# country to another. A variable's `bins` has a row for each of its states and a
# column for each of its `columns`. Most variables have one column.

restrict_bundle <- function(j, model, query) {
  variable <- model$variables[[j]]
  bins <- query$bins[variable$columns]
  pattern <- group_rows(bins)
  known_in <- function(row) vapply(bins, `[`, integer(1), row)
  answers <- lapply(match(seq_len(max(pattern, 0)), pattern), function(row) {
    allowed_states(variable, known_in(row), query$weights[names(bins)])
  })
  weights <- lapply(answers, `[[`, "weights")
  codes <- vapply(weights, simple_code, 1L, j == query$target)
  restricted <- is.na(codes)
  codes[restricted] <- free_code -
    length(query$restrictions) -
    seq_len(sum(restricted))
  query$restrictions <- c(query$restrictions, weights[restricted])
  query$codes[, j] <- codes[pattern]
  clashes <- vapply(answers, `[[`, 1L, "clashes")[pattern]
  query$clashes <- query$clashes + clashes
  if (any(clashes > 0)) {
    conflict <- list(names = names(bins), rows = which(clashes > 0))
    query$conflicts <- c(query$conflicts, list(conflict))
  }
  query
}

# The states that fit a row. If a known town and a known region contradict each
# other, the town wins, as the finer column, and the region counts as a clash.
allowed_states <- function(variable, bins, weights) {
  allowed <- rep(1, nrow(variable$bins))
  clashes <- 0L
  for (member in order(!is.na(bins))) {
    fit <- if (is.na(bins[member])) {
      weights[[member]][variable$bins[, member]] %||% 1
    } else {
      variable$bins[, member] == bins[member]
    }
    if (any(allowed * fit > 0)) {
      allowed <- allowed * fit
    } else {
      clashes <- clashes + 1L
    }
  }
  list(weights = allowed, clashes = clashes)
}

# NA where only a restriction can say it.
simple_code <- function(weights, is_target) {
  if (all(weights == 1)) {
    free_code
  } else if (sum(weights > 0) == 1 && !is_target) {
    which(weights > 0) - 1L
  } else {
    NA_integer_
  }
}

# Given cells that were never seen together are kept all the same. But no draw
# could meet a `where` that contradicts itself so.
report_conflict <- function(conflict, query) {
  hint <- "In the training data, these columns determine one another."
  if (all(is.na(unlist(query$bins[conflict$names])))) {
    fail_rule(
      "The conditions on ",
      ticked(conflict$names),
      " cannot be met together.",
      hint = hint
    )
  }
  caution(
    "What is asked of ",
    ticked(conflict$names),
    " was never seen together, in ",
    rows_listed(conflict$rows),
    " of `given`.",
    hint = hint
  )
}
