# Skip rules: a column that is NA exactly when another variable, its gate, is in
# certain states. Trees learn such a rule only nearly, so the few draws that
# break one are mended.

# Each rule has the `gate` and the `follower` variable, and for the states of
# each, whether the column is NA. A gate with NA of its own must come earlier,
# so that mending in order never undoes itself.
find_skip_rules <- function(model, rows, weights) {
  variable <- variable_of(model)
  has_na <- vapply(model$columns, function(column) column$has_na, NA)
  rules <- lapply(model$columns[has_na], function(column) {
    place <- locate_column(model, column$name)
    gates <- seq_along(model$variables)
    gates <- gates[gates < place$variable | !gates %in% variable[has_na]]
    find_gate(
      model,
      rows,
      gates,
      place$variable,
      place$bins == column$num_bins,
      weights
    )
  })
  rules <- unname(Filter(Negate(is.null), rules))
  rules[order(vapply(rules, function(rule) rule$follower, 1L))]
}

find_gate <- function(model, rows, gates, follower, is_blank, weights) {
  blank <- is_blank[rows[, follower] + 1L]
  probe <- probe_rows(nrow(rows))
  for (gate in gates) {
    seen <- split(rows[probe, gate], blank[probe])
    if (length(seen) == 2 && any(seen[[1]] %in% seen[[2]])) {
      next
    }
    key <- list(
      states = rows[, gate] + 1L,
      size = nrow(model$variables[[gate]]$bins)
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

# Redraws a follower on the right side of its rule, given the rest of its row,
# in the rows that left it to the model.
mend_skip <- function(rule, model, run, states, query) {
  skipped <- rule$skips[states[, rule$gate] + 1L]
  blank <- rule$is_blank[states[, rule$follower] + 1L]
  broken <- which(skipped != blank & query$codes[, rule$follower] == free_code)
  if (length(broken) == 0) {
    return(states)
  }
  redraw <- list(
    codes = states[broken, , drop = FALSE],
    restrictions = list(as.double(!rule$is_blank), as.double(rule$is_blank))
  )
  redraw$codes[, rule$follower] <- free_code - 1L - skipped[broken]
  states[broken, ] <- draw_by_listing(model, run, redraw, 1)
  states
}

# Where a query says on which side of its rule a follower lies, the gate must
# agree.
restrict_gate <- function(rule, model, query) {
  codes <- query$codes[, c(rule$follower, rule$gate), drop = FALSE]
  shifted <- codes - min(codes, 0L)
  pattern <- number_patterns(list(shifted[, 1], shifted[, 2]))
  clashes <- integer(length(pattern))
  for (rows in split(seq_along(pattern), pattern)) {
    follower <- code_weights(query, codes[rows[1], 1], length(rule$is_blank))
    gate <- code_weights(query, codes[rows[1], 2], length(rule$skips))
    allowed <- gate * rule$skips %in% rule$is_blank[follower > 0]
    if (!any(allowed > 0)) {
      clashes[rows] <- 1L
    } else if (any(allowed != gate)) {
      query$restrictions <- c(query$restrictions, list(allowed))
      query$codes[rows, rule$gate] <- free_code - length(query$restrictions)
    }
  }
  name_of <- function(j) {
    ticked(names(model$columns)[model$variables[[j]]$columns])
  }
  note_clashes(
    query,
    clashes,
    function(row) {
      paste0(
        "The conditions on ",
        name_of(rule$gate),
        " and ",
        name_of(rule$follower),
        " cannot be met together."
      )
    },
    "In the training data, the first decides where the second is NA."
  )
}

skippable_columns <- function(model) {
  followers <- vapply(model$skip_rules, function(rule) rule$follower, 1L)
  names(model$columns)[variable_of(model) %in% followers]
}
