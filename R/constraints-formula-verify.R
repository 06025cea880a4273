# Holding a formula to all the rows: its rounding, its exceptions and its
# bounds.

# The first formula, in any usual rounding, that all the rows bear out.
verify_formulas <- function(formulas, view, inputs) {
  cells <- lapply(
    c(stats::setNames(list(view), view$name), inputs),
    `[[`,
    "cells"
  )
  digits <- digits_of(view$values)
  roundings <- function(formula) {
    c(
      formula,
      if (!is.null(digits)) call("round", formula, digits),
      if (identical(digits, 0)) {
        c(call("floor", formula), call("ceiling", formula))
      }
    )
  }
  rule_of <- function(formula) new_computed(view$name, formula, names(inputs))
  for (formula in do.call(c, lapply(formulas, roundings))) {
    if (is_borne_out(rule_of(formula), cells)) {
      return(c(with_rounding(rule_of(formula), cells), is_exact = TRUE))
    }
  }
  # A column of few values is no rounded result.
  for (formula in formulas[view$num_distinct > 12]) {
    rule <- with_rounding(rule_of(formula), cells)
    if (is_borne_out(rule, cells)) {
      rule$expr <- call(
        "<=",
        call("abs", call("-", as.symbol(view$name), call("(", formula))),
        roundest_between(rule$slack, 1.1 * rule$slack)
      )
      return(rule)
    }
  }
  NULL
}

# It must be right where a guess of the commonest value would not be.
is_borne_out <- function(rule, cells) {
  x <- cells[[rule$dependent]]
  misses <- differs(x, evaluate_rule(rule, rule$formula, cells), rule$slack)
  tested <- unclass(x)[!is.na(misses)]
  num_telling <- length(tested) - max(tabulate(match(tested, tested)), 0)
  num_telling >= 15 &&
    sum(misses, na.rm = TRUE) <=
      max_exceptions * min(length(tested), 3 * num_telling)
}

# How many decimals some numbers have, or NULL if they are continuous.
digits_of <- function(values) {
  values <- sort(unique(as.double(unclass(values))[probe_rows(length(values))]))
  lattice <- if (length(values) > 0 && all(is.finite(values))) {
    decimal_lattice(values, may_step = FALSE)
  }
  if (!is.null(lattice)) log10(lattice$scale)
}

# Adds the `digits` to which the data rounds a formula, and the `slack` that
# leaves. Inputs that were rounded after the sum was done leave more, if that is
# still little.
with_rounding <- function(rule, cells) {
  x <- plain_cells(cells[[rule$dependent]])
  if (is_category(x) || inherits(x, "integer64")) {
    return(rule)
  }
  value_of <- function(cells) {
    in_units_of(x, evaluate_rule(rule, rule$formula, cells))
  }
  value <- value_of(cells)
  if (isTRUE(mean(value == unclass(x), na.rm = TRUE) >= 1 - max_exceptions)) {
    return(rule)
  }
  half_step <- function(x) 0.5 * 10^-(digits_of(x) %||% Inf)
  rule$digits <- digits_of(x)
  rule$slack <- half_step(x) * (1 + 1e-6)
  shifts <- lapply(
    Filter(function(name) is.numeric(cells[[name]]), rule$inputs),
    function(name) {
      cells[[name]] <- plain_cells(cells[[name]]) + half_step(cells[[name]])
      abs(value_of(cells) - value)
    }
  )
  wide <- rule$slack +
    stats::quantile(Reduce(`+`, shifts, 0), 0.99, na.rm = TRUE, names = FALSE)
  needs_more <- mean(differs(x, value, rule$slack), na.rm = TRUE) >
    max_exceptions
  if (
    isTRUE(needs_more && wide < 0.07 * stats::IQR(unclass(x), na.rm = TRUE))
  ) {
    rule$slack <- wide
  }
  rule
}

# A difference that is never negative in the data must not be in a draw.
lower_bound_of <- function(rule, views) {
  view <- views[[rule$dependent]]
  if (
    "-" %in%
      all.names(rule$formula) &&
      !is.object(view$cells) &&
      min(view$values, na.rm = TRUE) >= 0 &&
      min(view$values, na.rm = TRUE) <= 3 * stats::sd(view$values, na.rm = TRUE)
  ) {
    list(new_condition(
      call(">=", as.symbol(view$name), 0),
      view$name,
      view$name
    ))
  }
}

# Many rows at a computed column's top, such as at the end of a study, make it a
# bound.
cap_of <- function(view) {
  top <- max(view$values, na.rm = TRUE)
  count <- sum(view$values == top, na.rm = TRUE)
  if (count >= max(10, 3 * view$num_known / view$num_distinct)) {
    expr <- call("<=", numeric_term(view$name, view$cells), top)
    list(c(new_condition(expr, view$name, view$name), support = count))
  }
}
