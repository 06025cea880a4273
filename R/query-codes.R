# A query as the core takes it: what is known of each row's variables.
#
# Its `codes` has a column for each variable. A code is the state, counted from
# 0, where that is known; -1 where nothing is; and -1 - k where the states are
# weighted by `restrictions[[k]]`.
#
# For a response model, it may also have the `known` cells, the numbers of its
# `rows`, and their `leaks` (response-model.R).

free_code <- -1L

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
    restrictions = query$restrictions,
    known = if (!is.null(query$known)) take_rows(query$known, rows),
    rows = query$rows[rows],
    leaks = query$leaks[rows]
  )
}

bare_query <- function(query) query[c("codes", "restrictions")]

free_query <- function(grid) {
  list(
    codes = matrix(free_code, 1, length(grid$num_bins)),
    restrictions = list()
  )
}

# Multiplies what some rows allow of a column by weights on its bins.
restricted_to <- function(model, query, rows, name, weights) {
  place <- locate_column(model, name)
  for (alike in split(rows, query$codes[rows, place$variable])) {
    allowed <- weights[place$bins] *
      code_weights(
        query,
        query$codes[alike[1], place$variable],
        length(place$bins)
      )
    if (any(allowed > 0)) {
      query$restrictions <- c(query$restrictions, list(allowed / max(allowed)))
      query$codes[alike, place$variable] <- free_code -
        length(query$restrictions)
    }
  }
  query
}

# Chances as a backend gives them: independent estimates, or one exact matrix.
exact_chances <- function(entry, model, run, query, target) {
  chances <- ask_core(entry, model, run, query, target = target - 1)
  dim(chances) <- c(model$grid$num_bins[target], nrow(query$codes))
  list(groups = list(chances), doubtful = logical(ncol(chances)))
}
