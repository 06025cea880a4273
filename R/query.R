# From each column's bins to a query: what is known of each row's variables.
#
# A query's `codes` has a column for each variable. A code is the state, counted
# from 0, where that is known; -1 where nothing is; and -1 - k where the states
# are weighted by `restrictions[[k]]`. `clashes` counts the cells of each row
# that were ignored, as they contradict a linked column.

free_code <- -1L

# `weights` has, for any column, weights on its bins for the cells that are
# unknown. The `target` variable is never marked as known.
new_query <- function(model, bins, weights = list(), target = 0) {
  num_rows <- length(bins[[1]])
  codes <- matrix(free_code, num_rows, length(model$variables))
  restrictions <- list()
  clashes <- integer(num_rows)
  weights <- weights[names(model$columns)]
  for (j in seq_along(model$variables)) {
    members <- model$variables[[j]]$columns
    known <- if (length(members) == 1) {
      lone_codes(bins[[members]], weights[[members]])
    } else {
      linked_codes(
        model$variables[[j]],
        bins[members],
        weights[members],
        j == target
      )
    }
    codes[, j] <- known$codes
    if (length(known$restrictions) > 0) {
      codes[, j] <- known$codes -
        (known$codes < free_code) * length(restrictions)
      restrictions <- c(restrictions, known$restrictions)
    }
    if (length(members) > 1) {
      clashes <- clashes + known$clashes
    }
  }
  list(codes = codes, restrictions = restrictions, clashes = clashes)
}

lone_codes <- function(bins, weights) {
  codes <- bins - 1L
  codes[which_na(bins)] <- if (is.null(weights)) free_code else free_code - 1L
  list(
    codes = codes,
    restrictions = if (!is.null(weights)) list(as.double(weights))
  )
}

linked_codes <- function(variable, bins, weights, is_target) {
  pattern <- number_patterns(bins)
  examples <- match(seq_len(max(pattern, 0)), pattern)
  answers <- lapply(examples, function(row) {
    allowed_states(variable, vapply(bins, `[`, integer(1), row), weights)
  })
  codes <- vapply(answers, function(a) simple_code(a$weights, is_target), 1L)
  restricted <- is.na(codes)
  codes[restricted] <- free_code - seq_len(sum(restricted))
  list(
    codes = codes[pattern],
    restrictions = lapply(answers[restricted], `[[`, "weights"),
    clashes = vapply(answers, `[[`, 1L, "clashes")[pattern]
  )
}

# Numbers the distinct rows of some vectors of counts, from 1. NA counts as 0.
number_patterns <- function(vectors) {
  pattern <- 0L
  for (x in vectors) {
    x[which_na(x)] <- 0L
    size <- max(x, 0L) + 1L
    # Integers hash faster, where they can hold the result.
    fits <- (max(pattern, 0) + 1) * size < 2^31
    joined <- pattern * (if (fits) size else as.double(size)) + x
    pattern <- match(joined, unique(joined))
  }
  pattern
}

# Weights on unknown cells come first, then known cells, finest column first.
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

# A code as weights on its variable's `size` states.
code_weights <- function(query, code, size) {
  if (code < free_code) {
    return(query$restrictions[[free_code - code]])
  }
  as.double(code == free_code | seq_len(size) == code + 1)
}

query_rows <- function(query, rows) {
  list(
    codes = query$codes[rows, , drop = FALSE],
    restrictions = query$restrictions
  )
}

free_query <- function(grid) {
  list(
    codes = matrix(free_code, 1, length(grid$num_bins)),
    restrictions = list()
  )
}
