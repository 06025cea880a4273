# Finding a column that is a sum of others, or a product of their powers.
#
# Either is a linear relation, among the columns or among their logs. The
# inverse of their correlation matrix shows every such relation at once.

# The share of rows that a formula may miss.
max_exceptions <- 0.02

find_formulas <- function(views, rules) {
  numbers <- numbers_among(views)
  found <- list()
  for (in_logs in c(FALSE, TRUE)) {
    for (group in complete_groups(lapply(numbers, regressor, in_logs))) {
      found <- c(found, formulas_in(group, numbers, in_logs, c(rules, found)))
    }
  }
  found
}

# A few rows' values. Zeros have no log, and are as good as unknown.
regressor <- function(view, in_logs) {
  x <- as.double(view$values[probe_rows(length(view$values))])
  if (!in_logs) {
    return(x)
  }
  log(replace(x, x <= 0 | is.object(view$cells), NA))
}

# Matrices of columns, and the rows in which they are all known. Each pattern of
# gaps gets one, with as many other columns as leave it enough rows.
complete_groups <- function(columns) {
  is_there <- lapply(columns, is.finite)
  counts <- vapply(is_there, sum, 1L)
  seeds <- utils::head(
    Filter(function(j) counts[j] >= 20, which(!duplicated(is_there))),
    20
  )
  groups <- lapply(seeds, function(seed) {
    rows <- is_there[[seed]]
    members <- integer()
    for (j in order(
      -vapply(is_there, function(x) sum(x & rows), 1L),
      abs(seq_along(columns) - seed)
    )) {
      if (
        sum(rows & is_there[[j]]) >=
          max(2 * length(members) + 12, min(counts[seed] / 3, 100), 20)
      ) {
        rows <- rows & is_there[[j]]
        members <- c(members, j)
      }
    }
    list(
      members = sort(members),
      rows = utils::head(which(rows), 300 + 3 * length(members))
    )
  })
  groups <- groups[!duplicated(lapply(groups, `[[`, "members"))]
  lapply(
    Filter(function(group) length(group$members) > 1, groups),
    function(group) {
      do.call(cbind, lapply(columns[group$members], `[`, group$rows))
    }
  )
}

inverse_correlation <- function(x) {
  chol2inv(chol(stats::cor(x) + diag(1e-10, ncol(x))))
}

# A row that breaks a relation lies far out in its direction.
without_outliers <- function(x) {
  for (pass in 1:2) {
    x <- x[,
      apply(x, 2, function(column) {
        isTRUE(stats::sd(column) > 0 && max(abs(column)) < 1e100)
      }),
      drop = FALSE
    ]
    if (ncol(x) < 2 || nrow(x) < 60) {
      break
    }
    standard <- scale(x)
    distances <- rowSums(standard %*% inverse_correlation(x) * standard)
    kept <- x[
      rank(distances, ties.method = "first") <= 0.96 * nrow(x),
      ,
      drop = FALSE
    ]
    x <- if (all(apply(kept, 2, stats::sd) > 0)) kept else x
  }
  x
}

formulas_in <- function(x, numbers, in_logs, rules) {
  found <- list()
  x <- without_outliers(x[,
    !colnames(x) %in% dependents_of(of_kind(rules, "computed")),
    drop = FALSE
  ])
  tried <- list()
  for (attempt in seq_len(clamp(ncol(x) - 1, 0, 25))) {
    members <- next_relation(x, tried)
    if (is.null(members)) {
      break
    }
    rule <- best_formula(
      x[, members, drop = FALSE],
      numbers[members],
      in_logs,
      c(rules, found)
    )
    tried <- c(tried, list(members))
    found <- c(
      found,
      if (!is.null(rule)) {
        c(
          list(rule),
          lower_bound_of(rule, numbers),
          cap_of(numbers[[rule$dependent]])
        )
      }
    )
    # One column of an exact relation must go, or it would hide the next
    # relation.
    is_exact <- max(diag(inverse_correlation(x[, members]))) > 1e6
    x <- x[,
      !colnames(x) %in%
        (rule$dependent %||% members[length(members) * is_exact]),
      drop = FALSE
    ]
  }
  found
}

# The fewest columns that all but determine the best determined one.
next_relation <- function(x, tried) {
  if (ncol(x) < 2) {
    return(NULL)
  }
  inverse <- inverse_correlation(x)
  tightness <- replace(
    diag(inverse),
    colnames(x) %in% unlist(lapply(tried, utils::head, 2)),
    0
  )
  j <- which.max(tightness)
  if (tightness[j] < 100) {
    return(NULL)
  }
  members <- seq_len(ncol(x))
  repeat {
    at <- match(j, members)
    noise <- max(1 / inverse[at, at], 1e-8)
    # How much each column's loss would add to the residual variance.
    losses <- 1 /
      (inverse[at, at] - inverse[, at]^2 / diag(inverse)) -
      1 / inverse[at, at]
    worst <- which.min(replace(losses, at, Inf))
    if (length(members) == 2 || !losses[worst] < noise * (0.3 + 20 / nrow(x))) {
      return(colnames(x)[c(j, setdiff(members, j))])
    }
    inverse <- inverse[-worst, -worst] -
      tcrossprod(inverse[-worst, worst]) / inverse[worst, worst]
    members <- members[-worst]
  }
}

# A result has the most decimals, and a total is the widest of its columns, so
# those are tried first. A formula that holds to the last digit comes before one
# that holds only up to its inputs' rounding.
best_formula <- function(x, views, in_logs, rules) {
  # Links serve copies, and columns of so few values that each has its bin.
  is_link <- ncol(x) == 2 &&
    (identical(x[, 1], x[, 2]) ||
      max(views[[1]]$num_distinct, views[[2]]$num_distinct) <= 30)
  if (
    is_link || all(vapply(views, function(view) view$num_distinct <= 2, NA))
  ) {
    return(NULL)
  }
  inverse <- inverse_correlation(x)
  widths <- signif(abs(inverse[, 1]) / max(abs(inverse[, 1])), 2)
  is_binary <- vapply(views, function(view) view$num_distinct <= 2, NA)
  digits <- vapply(views, function(view) digits_of(view$values) %||% Inf, 1)
  ranked <- order(
    is_binary,
    -digits,
    -widths,
    -vapply(views, `[[`, 1L, "place")
  )
  loose <- NULL
  # One input that is coarser than a column cannot stand for it.
  fewest_steps <- if (ncol(x) == 2) 1 else Inf
  for (j in utils::head(ranked, 4)) {
    if (may_compute(rules, colnames(x)[j], colnames(x)[-j])) {
      rule <- fit_formula(x, j, views, in_logs)
      if (isTRUE(rule$is_exact)) {
        return(rule)
      }
      steps <- (rule$slack %||% Inf) * 10^(rule$digits %||% 0)
      if (steps < fewest_steps) {
        loose <- rule
        fewest_steps <- steps
      }
    }
  }
  loose
}

fit_formula <- function(x, j, views, in_logs) {
  inputs <- views[-j][order(vapply(views[-j], `[[`, 1L, "place"))]
  fit <- stats::lm.fit(
    cbind(1, scale(x[, names(inputs), drop = FALSE], scale = FALSE)),
    x[, j]
  )
  if (fit$rank <= length(inputs)) {
    return(NULL)
  }
  spread <- sqrt(sum(fit$residuals^2) / max(fit$df.residual, 1))
  errors <- spread * sqrt(diag(chol2inv(fit$qr$qr)))[-1]
  slopes <- if (in_logs) {
    round(2 * fit$coefficients[-1]) / 2
  } else {
    mapply(simplest, fit$coefficients[-1], 4 * errors)
  }
  if (
    any(slopes == 0) || in_logs && (any(abs(slopes) > 3) || length(slopes) > 4)
  ) {
    return(NULL)
  }
  rest <- x[, j] - x[, names(inputs), drop = FALSE] %*% slopes
  terms <- lapply(inputs, function(view) numeric_term(view$name, view$cells))
  reach <- 4 * stats::sd(rest) / sqrt(nrow(x)) + 1e-12 * max(abs(x[, j]))
  formulas <- if (in_logs) {
    lapply(
      unique(c(1, simplest(exp(mean(rest)), reach * exp(mean(rest))))),
      product_formula,
      terms,
      slopes
    )
  } else {
    lapply(
      unique(c(0, simplest(mean(rest), reach))),
      sum_formula,
      terms,
      slopes
    )
  }
  verify_formulas(formulas, views[[j]], inputs)
}

# The number with the fewest digits within reach of `x`, or whose inverse has.
simplest <- function(x, reach) {
  reach <- max(reach, 1e-11 * abs(x))
  options <- c(0, rbind(signif(x, 1:12), 1 / signif(1 / x, 1:12)))
  # A year has a length that no sample of rounded ages could tell so finely.
  options <- append(options, sign(x) / c(365.25, 365.25 * 86400), 5)
  c(options[which(abs(options - x) <= reach)], x)[1]
}

scaled_term <- function(term, factor) {
  digits <- function(x) {
    nchar(format(signif(x, 12), digits = 12, scientific = TRUE))
  }
  if (factor == 1) {
    term
  } else if (digits(1 / factor) < digits(factor)) {
    call("/", term, signif(1 / factor, 12))
  } else {
    call("*", factor, term)
  }
}

sum_formula <- function(constant, terms, slopes) {
  if (
    length(slopes) > 1 &&
      length(unique(abs(slopes))) == 1 &&
      abs(slopes[1]) != 1
  ) {
    terms <- list(call("(", sum_formula(0, terms, sign(slopes))))
    slopes <- abs(slopes[[1]])
  }
  terms <- c(
    Map(scaled_term, terms, unname(abs(slopes))),
    if (constant != 0) abs(constant)
  )
  is_added <- c(slopes, constant[constant != 0]) > 0
  joined("-", c(list(joined("+", terms[is_added]) %||% 0), terms[!is_added]))
}

product_formula <- function(constant, terms, powers) {
  factors <- Map(
    function(term, power) if (power == 1) term else call("^", term, power),
    terms,
    unname(abs(powers))
  )
  scaled_term(
    joined(
      "/",
      c(list(joined("*", factors[powers > 0]) %||% 1), factors[powers < 0])
    ),
    constant
  )
}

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
  for (formula in formulas) {
    rule <- with_rounding(rule_of(formula), cells)
    if (is_borne_out(rule, cells)) {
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
