# What a declared rule means, however it is spelt.

# Simpler conditions that all hold just where this one does. Mending changes one
# cell at a time, so `if (a) b & c` must become two.
as_clauses <- function(expr) {
  expr <- without_braces(expr)
  if (rlang::is_call(expr, "if", n = 2)) {
    return(lapply(as_clauses(expr[[3]]), function(then) {
      call("if", expr[[2]], then)
    }))
  }
  clauses <- conjuncts_of(as_test(expr))
  if (length(clauses) %in% 2:64 && !is_plain_skip(expr)) clauses else list(expr)
}

is_plain_skip <- function(expr) {
  rlang::is_call(expr, "if", n = 3) && length(all.vars(expr[-2])) == 1
}

# Conjunctive normal form, of `expr` or of its negation.
conjuncts_of <- function(expr, is_negated = FALSE) {
  expr <- without_braces(expr)
  if (rlang::is_call(expr, "!")) {
    return(conjuncts_of(expr[[2]], !is_negated))
  }
  if (!rlang::is_call(expr, c("&", "|"))) {
    return(list(if (is_negated) negated(expr) else expr))
  }
  sides <- lapply(as.list(expr)[-1], conjuncts_of, is_negated)
  if (rlang::is_call(expr, "&") != is_negated) {
    return(c(sides[[1]], sides[[2]]))
  }
  if (prod(lengths(sides)) > 64) {
    return(list(if (is_negated) negated(expr) else expr))
  }
  unlist(lapply(sides[[1]], function(a) {
    lapply(sides[[2]], function(b) call("|", a, b))
  }))
}

# The test with a column's being NA, or not, taken as settled.
assuming_na <- function(expr, name, is_absent) {
  if (
    rlang::is_call(expr, c("is.na", "is_complete"), n = 1) &&
      identical(expr[[2]], as.symbol(name))
  ) {
    return(is_absent == rlang::is_call(expr, "is.na"))
  }
  if (is.call(expr)) {
    as.call(lapply(as.list(expr), assuming_na, name, is_absent))
  } else {
    expr
  }
}

is_tested_for_na <- function(name, expr) {
  !identical(assuming_na(expr, name, TRUE), expr)
}

is_only_tested_for_na <- function(name, expr) {
  !name %in% all.vars(assuming_na(expr, name, TRUE))
}

# A condition skips a column if it asks whether that is NA. An implication skips
# only what it concludes: `if (!is.na(left)) is.na(pay)` skips `pay`.
with_type <- function(rule) {
  said <- if (rlang::is_call(rule$expr, "if")) rule$expr[-2] else rule$expr
  rule$skips <- if (length(rule$columns) > 1) {
    Filter(function(name) is_tested_for_na(name, said), rule$columns)
  }
  rule$type <- if (length(rule$skips) > 0) {
    "skip"
  } else if (any(c("<", "<=", ">", ">=") %in% all.names(said))) {
    "bound"
  } else {
    "never"
  }
  rule
}

skip_rules_of <- function(rules, name) {
  skips <- Filter(function(rule) name %in% rule$skips && !rule$is_gap, rules)
  # Say that children have no job, and that job and employer are NA together. An
  # adult's two gaps must not then each pass for the reason for the other.
  is_own <- dependents_of(skips) == name
  if (any(is_own)) skips[is_own] else skips
}

# Whether, in each row, a rule leaves a column no choice but NA.
is_skipped <- function(rules, cells, name) {
  size <- length(cells[[1]])
  skips <- lapply(skip_rules_of(rules, name), function(rule) {
    cells[[name]] <- replace_cells(cells[[name]], seq_len(size), NA)
    holds_if <- function(is_absent) {
      test <- assuming_na(as_test(rule$expr), name, is_absent)
      evaluate_rule(rule, call("rep_len", test, size), cells)
    }
    holds_if(FALSE) %in% FALSE & !holds_if(TRUE) %in% FALSE
  })
  Reduce(`|`, skips, logical(size))
}

# Whether an NA in each row is a state, which imputation leaves, and no gap.
is_left_blank <- function(rules, cells, name) {
  is_skipped(rules, cells, name) |
    name %in% unlist(lapply(rules, `[[`, "answers"))
}

# An equation, or `abs(difference) <= slack`, as a branch that computes one of
# its columns; or NULL.
as_branch <- function(expr, table, taken) {
  expr <- mirrored(without_braces(expr))
  is_near <- rlang::is_call(expr, c("<", "<="), n = 2) &&
    is_number(expr[[3]]) &&
    rlang::is_call(expr[[2]], "abs", n = 1)
  inside <- if (is_near) without_braces(expr[[2]][[2]])
  sides <- if (rlang::is_call(expr, "==", n = 2)) {
    as.list(expr)[-1]
  } else if (is_near) {
    if (rlang::is_call(inside, "-", n = 2)) {
      as.list(inside)[-1]
    } else {
      list(inside, 0)
    }
  }
  solved <- if (
    length(all.vars(expr)) > 1 &&
      !is.null(sides) &&
      !any(vapply(table[all.vars(expr)], inherits, NA, "integer64"))
  ) {
    solve_equation(lapply(sides, without_braces), table, taken)
  }
  if (!is.null(solved)) {
    sources <- all.vars(solved$formula)
    slack <- if (is_near) {
      expr[[3]] * (1 - 1e-9 * rlang::is_call(expr, "<"))
    } else {
      0
    }
    c(
      solved,
      list(sources = sources),
      declared_band(solved, sources, slack, table)
    )
  }
}

# With `abs(total - a * b) <= 1.6` and whole totals, rounding `a * b` may use up
# 0.5 of the slack. So a drawn total may depart from that by only 1.
declared_band <- function(solved, sources, slack, table) {
  digits <- if (slack > 0) digits_of(table[[solved$dependent]])
  if (!is.null(digits)) {
    value <- as.double(unclass(evaluate_rule(
      new_computed(solved$dependent, solved$formula, sources),
      solved$formula,
      table
    )))
    rounding <- max(abs(value - round(value, digits)), 0, na.rm = TRUE)
    slack <- max(floor((slack - rounding) * 10^digits + 1e-6), 0) / 10^digits
  }
  list(low = -slack, high = slack)
}

# Writes an equation as a formula for one column: for `total` in
# `total == a + b`, and in `a + b == c + d` for the one with the most values.
solve_equation <- function(sides, table, taken) {
  for (k in 1:2) {
    alone <- if (rlang::is_call(sides[[k]], "as.numeric", n = 1)) {
      sides[[k]][[2]]
    } else {
      sides[[k]]
    }
    if (
      is.symbol(alone) &&
        !as.character(alone) %in% c(taken, all.vars(sides[[3 - k]]))
    ) {
      return(list(
        dependent = as.character(alone),
        formula = in_units_code(sides[[3 - k]], table[[as.character(alone)]])
      ))
    }
  }
  solve_linear(sides, table, taken)
}

# A difference of times chooses its own units, which need not be the column's.
in_units_code <- function(formula, x) {
  if (!inherits(x, "difftime")) {
    return(formula)
  }
  call("as.numeric", formula, units = units(x))
}

# For the most detailed column in which the equation is linear.
solve_linear <- function(sides, table, taken) {
  gap <- call("-", sides[[1]], call("(", sides[[2]]))
  rule <- new_condition(gap, all.vars(gap), all.vars(gap)[1])
  plain <- Filter(
    function(name) is.numeric(table[[name]]) && !name %in% taken,
    rev(rule$columns)
  )
  for (name in plain[order(
    -vapply(table[plain], function(x) length(unique(x)), 1L)
  )]) {
    at <- function(value) substituted(gap, stats::setNames(list(value), name))
    values <- lapply(c(0, 1, 1000), function(value) {
      as.double(evaluate_rule(rule, at(value), table))
    })
    slope <- stats::median(values[[2]] - values[[1]], na.rm = TRUE)
    if (
      is.finite(slope) &&
        slope != 0 &&
        all(
          abs(values[[3]] - values[[1]] - 1000 * slope) < 1e-4 * abs(slope),
          na.rm = TRUE
        )
    ) {
      return(list(
        dependent = name,
        formula = call("/", call("(", at(0)), signif(-slope, 9))
      ))
    }
  }
  NULL
}
