# A formula as a state of its column.
#
# Say that `paid == owed` in most rows, and amounts are under 250. The grid
# holds one hidden number in the place of `paid`. It is 1000 where the formula
# holds, and where it does not, it is what was paid, or NA. That 1000 is the
# formula's `offset`. A formula that holds only nearly adds its residual, and a
# second one would have 2000. So each kind of state has a stretch of its own,
# between `splits`. Nothing is lost, and which state a row is in is learnt like
# anything else.
#
# A `spec` has those, each formula's `low` and `high` residual, the `digits` to
# which values are rounded, and `codes`: own values that outrank any formula. A
# column of categories has its `labels` there, and is handled by their numbers.
# One that was stored in single precision has the `noise` that is no residual.

as_spec_numbers <- function(x, spec) {
  if (is.null(spec$labels)) {
    as.double(unclass(x))
  } else {
    as.double(match(plain_values(x), spec$labels))
  }
}

rounded_to <- function(x, digits) if (is.null(digits)) x else round(x, digits)

# Rounding error is no residual. With `takes_ties`, nor is a half that was
# rounded the other way, as a spreadsheet would.
residuals_from <- function(y, value, digits, takes_ties = TRUE) {
  residuals <- rounded_to(y - rounded_to(value, digits), digits)
  is_nil <- abs(residuals) <= 1e-12 * abs(y)
  if (takes_ties && !is.null(digits)) {
    is_nil <- is_nil | abs(y - value) <= 0.5 * 10^-digits * (1 + 1e-6)
  }
  replace(residuals, which(is_nil), 0)
}

# `...` are the formulas' values. The first that holds takes the row.
to_state <- function(y, spec, ...) {
  state <- y <- as_spec_numbers(y, spec)
  is_open <- !is.na(y) & !y %in% spec$codes
  for (k in seq_len(...length())) {
    residuals <- residuals_from(
      y,
      as_spec_numbers(...elt(k), spec),
      spec$digits,
      isTRUE(spec$takes_ties)
    )
    residuals[abs(residuals) <= max(spec$noise, 0)] <- 0
    if (spec$is_declared) {
      residuals <- pmin(pmax(residuals, spec$low[k]), spec$high[k])
    }
    holds <- which(
      is_open & residuals >= spec$low[k] & residuals <= spec$high[k]
    )
    state[holds] <- rounded_to(spec$offsets[k] + residuals[holds], spec$digits)
    is_open[holds] <- FALSE
  }
  state
}

# Which formula each state follows, or 0 for an own value.
branch_of <- function(state, spec) findInterval(state, spec$splits)

from_state <- function(state, spec, ...) {
  y <- as.double(state)
  branch <- branch_of(y, spec)
  for (k in seq_len(...length())) {
    rows <- which(branch == k)
    value <- rounded_to(as_spec_numbers(...elt(k), spec)[rows], spec$digits)
    y[rows] <- rounded_to(value + (y[rows] - spec$offsets[k]), spec$digits)
  }
  y <- replace(y, !is.finite(y), NA)
  if (is.null(spec$labels)) y else spec$labels[match(y, seq_along(spec$labels))]
}

# The state "paid equals owed" needs `owed` not to be NA, and "rate equals
# paid / hours" needs some hours. If the formula never failed where it had a
# value, a value of the column's own needs it to have none, and so does a second
# formula: a running total starts afresh only in a first row. A state of 700 is
# neither an amount nor a residual that the formula ever had.
state_fits <- function(state, spec, ...) {
  has_value <- cbind(...)
  branch <- branch_of(state, spec)
  k <- pmax(branch, 1)
  residual <- state - spec$offsets[k]
  excess <- pmax(spec$low[k] - residual, residual - spec$high[k])
  ifelse(
    branch > 0,
    has_value[cbind(seq_along(state), k)] &
      !(isTRUE(spec$is_first_sure) & branch > 1 & has_value[, 1]) &
      excess <= 0.5 * 10^-(spec$digits %||% Inf) + 1e-9 * spec$offsets[k],
    !spec$is_strict | rowSums(has_value) == 0
  )
}

# A *branch* is a `formula` of some `sources`, with the `low` and `high` ends of
# its residual. A declared rule holds in every draw, so a training row that
# breaks it is taken at the nearest state that does not.
state_rule <- function(
  name,
  branches,
  table,
  codes = numeric(),
  origin = "found"
) {
  sources <- unique(unlist(lapply(branches, `[[`, "sources")))
  spec <- new_spec(plain_cells(table[[name]]), branches, codes, origin)
  formulas <- lapply(branches, function(branch) {
    formula <- branch$formula
    is_rounded <- rlang::is_call(formula, "round", n = 2) &&
      identical(formula[[3]], spec$digits)
    if (is_rounded) formula[[2]] else formula
  })
  rule <- new_computed(name, formulas[[1]], sources, origin)
  values <- lapply(formulas, evaluate_rule, rule = rule, cells = table)
  rule$expr <- rule$shown <- joined(
    "|",
    lapply(branches, branch_code, table[name])
  )
  states_under <- function(spec) {
    do.call(to_state, c(list(plain_cells(table[[name]]), spec), values))
  }
  states <- states_under(spec)
  has_value <- Reduce(`|`, lapply(values, has_finite_value))
  is_own <- branch_of(states, spec) == 0
  rule$digits <- spec$digits
  noise <- stored_noise(table[[name]], spec)
  # A wage is NA where there are no hours. That NA tells of the hours, so it is
  # a state, unlike one that follows a gap.
  has_sources <- Reduce(`&`, lapply(unclass(table)[sources], is_known), TRUE)
  reach <- max(abs(c(spec$low, spec$high)))
  may_be_noisy <- spec$is_declared | reach > 0
  if (
    length(branches) == 1 &&
      !is_joint_lookup(rule$formula) &&
      all(has_value | !has_sources, is.na(states) == !has_value) &&
      all(abs(states - spec$offsets) <= noise, na.rm = TRUE)
  ) {
    # The state never varies, so the grid needs nothing in the column's place.
    rule$slack <- if (is.null(spec$digits)) {
      noise * may_be_noisy
    } else {
      0.5 * 10^-spec$digits * (1 + 1e-6)
    }
    return(rule)
  }
  if (all(may_be_noisy, noise > 0, reach <= noise)) {
    # Beside gaps or exceptions too, the noise is no residual to be learnt. It
    # would keep a known value from telling its source.
    rule$slack <- spec$noise <- noise
    spec$low[] <- spec$high[] <- 0
    states <- states_under(spec)
    if (spec$is_declared) {
      rule$expr <- branch_code(c(branches[[1]], rounding = noise), table[name])
    }
  }
  spec$is_strict <- !any(is_own & has_value, na.rm = TRUE)
  is_later <- branch_of(states, spec) > 1
  spec$is_first_sure <- !any(
    is_later & has_finite_value(values[[1]]),
    na.rm = TRUE
  )
  part <- unused_name(paste0(name, " (state)"), names(table))
  rule$formula <- as.call(c(
    quote(from_state),
    as.symbol(part),
    list(spec),
    formulas
  ))
  rule$parts <- stats::setNames(
    list(as.call(c(quote(to_state), as.symbol(name), list(spec), formulas))),
    part
  )
  rule$inputs <- c(sources, part)
  rule$state <- list(
    name = part,
    spec = spec,
    branches = lapply(branches, `[`, c("formula", "sources")),
    has_own = any(is_own, na.rm = TRUE),
    exact_share = mean(
      states[has_finite_value(values[[1]])] == spec$offsets[1],
      na.rm = TRUE
    )
  )
  rule
}

# In a file from Stata, `lwage` is `log(wage)` to only seven digits. A residual
# under this many of the column's standard deviations is not worth a state.
storage_noise <- 1e-5

stored_noise <- function(x, spec) {
  is_stored <- is.null(spec$digits) &&
    (!spec$is_declared ||
      is_single_precision(stats::na.omit(as_spec_numbers(x, spec))))
  spread <- if (is_stored) stats::sd(as_spec_numbers(x, spec), na.rm = TRUE)
  storage_noise * max(spread, 0, na.rm = TRUE)
}

has_finite_value <- function(x) {
  if (is_text(x)) !is.na(x) else is.finite(unclass(x))
}

new_spec <- function(x, branches, codes, origin) {
  labels <- if (is_category(x)) sorted_values(plain_values(x))
  spec <- list(
    labels = labels,
    digits = if (is.null(labels)) digits_of(x) else 0,
    codes = codes,
    low = vapply(branches, `[[`, 1, "low"),
    high = vapply(branches, `[[`, 1, "high"),
    is_declared = origin == "declared",
    is_strict = FALSE,
    takes_ties = TRUE
  )
  ends <- range(as_spec_numbers(x, spec), 0, na.rm = TRUE)
  # A round number, so that it lies on the column's lattice.
  stride <- 10^ceiling(log10(4 * max(abs(c(ends, spec$low, spec$high)), 1)))
  c(
    spec,
    list(
      offsets = stride * seq_along(branches),
      splits = stride * (seq_along(branches) - 0.5)
    )
  )
}

# A branch as code that declares it.
branch_code <- function(branch, column) {
  y <- as.symbol(names(column))
  reach <- max(abs(c(branch$low, branch$high))) + (branch$rounding %||% 0)
  if (reach == 0) {
    return(call("==", y, branch$formula))
  }
  formula <- if (
    is.symbol(branch$formula) ||
      rlang::is_call(branch$formula, c("as.numeric", "round", "log"))
  ) {
    branch$formula
  } else {
    call("(", branch$formula)
  }
  gap <- call(
    "-",
    numeric_term(names(column), plain_cells(column[[1]])),
    formula
  )
  call(
    "<=",
    call("abs", gap),
    roundest_between(reach * (1 + 1e-9), 1.1 * reach)
  )
}

# The condition that keeps a rule's state in step with its sources, or NULL.
state_condition <- function(rule) {
  if (!is.null(rule$state)) {
    has_value <- lapply(rule$state$branches, function(branch) {
      call("has_finite_value", branch$formula)
    })
    expr <- as.call(c(
      quote(state_fits),
      as.symbol(rule$state$name),
      list(rule$state$spec),
      has_value
    ))
    new_condition(
      expr,
      rule$inputs,
      # If a row's state says that its route is a real one, and it is not, its
      # route gives way.
      if (is_joint_lookup(rule$formula)) rule$sources[1] else rule$state$name,
      "state",
      shown = NULL,
      of = rule$dependent
    )
  }
}
