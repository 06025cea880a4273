# Skip rules: a column that is NA exactly when another variable, its gate, is in
# certain states. Trees learn such a rule only nearly, so the few draws that
# break one are mended.

# Each rule has the `gate` and the `follower` variable, and for the states of
# each, whether the column is NA. A gate with NA of its own must come earlier,
# so that mending in order never undoes itself.
find_skip_rules <- function(encoding, weights) {
  variable <- variable_of(encoding)
  has_na <- vapply(encoding$columns, function(column) column$has_na, NA)
  rules <- lapply(encoding$columns[has_na], function(column) {
    place <- locate_column(encoding, column$name)
    gates <- seq_along(encoding$variables)
    gates <- gates[gates < place$variable | !gates %in% variable[has_na]]
    find_gate(
      encoding,
      gates,
      place$variable,
      place$bins == column$num_bins,
      weights
    )
  })
  rules <- unname(Filter(Negate(is.null), rules))
  rules[order(vapply(rules, function(rule) rule$follower, 1L))]
}

find_gate <- function(encoding, gates, follower, is_blank, weights) {
  rows <- encoding$rows
  blank <- is_blank[rows[, follower] + 1L]
  probe <- probe_rows(nrow(rows))
  for (gate in gates) {
    seen <- split(rows[probe, gate], blank[probe])
    if (length(seen) == 2 && any(seen[[1]] %in% seen[[2]])) {
      next
    }
    key <- list(
      states = rows[, gate] + 1L,
      size = nrow(encoding$variables[[gate]]$bins)
    )
    if (determines(key, list(states = blank + 1L, size = 2), weights)) {
      skips <- seq_len(key$size) %in% key$states[blank]
      return(list(
        gate = gate,
        follower = follower,
        skips = skips,
        is_blank = is_blank
      ))
    }
  }
  NULL
}

# Redraws a follower on the right side of its rule, given the rest of its row.
# `is_free` tells, for a variable, which rows left it to the model.
mend_skips <- function(model, engine, states, is_free) {
  for (rule in model$skip_rules) {
    skipped <- rule$skips[states[, rule$gate] + 1L]
    blank <- rule$is_blank[states[, rule$follower] + 1L]
    broken <- which(skipped != blank & is_free(rule$follower))
    if (length(broken) == 0) {
      next
    }
    query <- list(
      codes = states[broken, , drop = FALSE],
      restrictions = list(as.double(!rule$is_blank), as.double(rule$is_blank))
    )
    query$codes[, rule$follower] <- free_code - 1L - skipped[broken]
    states[broken, ] <- draw_by_listing(engine, query, 1)
  }
  states
}
