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
  note_clashes(
    query,
    vapply(answers, `[[`, 1L, "clashes")[pattern],
    function(row) {
      paste0(
        "The conditions on ",
        ticked(names(bins)),
        " cannot be met together",
        if (!all(is.na(known_in(row)))) paste0(" for row ", row, " of `given`"),
        "."
      )
    },
    "In the training data, these columns determine one another."
  )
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

# Counts `clashes` for each row, and keeps the wording of the first.
note_clashes <- function(query, clashes, problem, hint) {
  query$clashes <- query$clashes + clashes
  if (any(clashes > 0) && is.null(query$conflict)) {
    query$conflict <- list(problem(which(clashes > 0)[1]), hint = hint)
  }
  query
}
