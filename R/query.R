# The one way from rows, conditions and rules to a query: what is known of each
# row's variables.
#
# A query's `codes` has a column for each variable. A code is the state, counted
# from 0, where that is known; -1 where nothing is; and -1 - k where the states
# are weighted by `restrictions[[k]]`. `clashes` counts the cells of each row
# that were ignored, as they contradict a linked column.

free_code <- -1L

# `bins` is from encode_table(). Unknown cells of the columns named in `valued`
# are not NA. The `target` variable is never marked as known.
new_query <- function(
  model,
  bins,
  rules = link_rules(model),
  valued = NULL,
  target = 0
) {
  num_rows <- length(bins[[1]])
  by_step <- function(action, rule, query) action(rule, model, query)
  query <- list(
    bins = bins,
    weights = lapply(model$columns[valued], value_weights),
    rules = rules,
    target = target,
    codes = matrix(free_code, num_rows, length(model$variables)),
    restrictions = list(),
    clashes = integer(num_rows)
  )
  query <- apply_rules(rules, "narrow", query, by_step)
  apply_rules(rules, "restrict", code_lone_columns(model, query), by_step)
}

code_lone_columns <- function(model, query) {
  weights <- query$weights[names(model$columns)]
  members <- lapply(model$variables, `[[`, "columns")
  for (j in which(lengths(members) == 1)) {
    bins <- query$bins[[members[[j]]]]
    code <- free_code
    if (!is.null(weights[[members[[j]]]])) {
      query$restrictions <- c(
        query$restrictions,
        list(as.double(weights[[members[[j]]]]))
      )
      code <- free_code - length(query$restrictions)
    }
    query$codes[, j] <- replace(bins - 1L, which_na(bins), code)
  }
  query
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

# The query of `given` and `where`, which must be possible.
conditioned_query <- function(model, run, given, conditions, na) {
  bins <- encode_table(model, given, na, on_unseen = function(problem) {
    fail_column(
      problem,
      hint = "The model cannot draw rows with them in `given`."
    )
  })
  query <- new_query(model, bins, c(drawing_rules(model), conditions))
  fixed <- fixed_cells(model, given, seq_len(nrow(given)))
  for (rule in conditions) {
    check_given_meets(rule$terms, fixed)
  }
  if (!is.null(query$conflict)) {
    do.call(fail_rule, query$conflict)
  }
  point_out_unlikely(model, run, given, bins, "given", caution)
  query
}

is_scorable <- function(query) rowSums(query$codes < 0) == 0 & query$clashes == 0
