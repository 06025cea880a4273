# Finding a column that is a sum of others, or a product of their powers.
#
# Either is a linear relation, among the columns or among their logs. The
# inverse of their correlation matrix shows every such relation at once.

# The share of rows that a formula may miss.
max_exceptions <- 0.02

find_formulas <- function(views, rules) {
  numbers <- numbers_among(views)
  searches <- c(list(numbers, numbers), with_rates(numbers))
  found <- list()
  for (i in seq_along(searches)) {
    for (group in complete_groups(lapply(searches[[i]], regressor, i > 1))) {
      found <- c(
        found,
        formulas_in(group, searches[[i]], i > 1, c(rules, found))
      )
    }
  }
  found
}

# A discount or a tax enters a product as one less or more than itself. So for
# each of a few such columns, these are versions of `views` in which that `term`
# stands for it.
with_rates <- function(views) {
  is_rate <- function(view) {
    ends <- range(view$values, na.rm = TRUE)
    is_named <- grepl(
      "disc|tax|vat|pct|percent|markup",
      view$name,
      ignore.case = TRUE,
      useBytes = TRUE
    )
    !is.object(view$cells) &&
      ends[1] >= 0 &&
      (ends[2] < 1 && view$num_distinct <= 30 || is_named && ends[2] < 100)
  }
  versions <- lapply(utils::head(Filter(is_rate, views), 2), function(view) {
    whole <- if (max(view$values, na.rm = TRUE) < 1) 1 else 100
    lapply(c("-", "+"), function(operator) {
      view$term <- call("(", call(operator, whole, as.symbol(view$name)))
      view$values <- match.fun(operator)(whole, view$values)
      replace(views, view$name, list(view))
    })
  })
  do.call(c, unname(versions))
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
  # A wrong sign of a rate would still give a coarse column, such as a count,
  # once rounded.
  has_rate <- any(lengths(lapply(views, `[[`, "term")) > 0)
  for (j in utils::head(
    ranked[!has_rate | digits[ranked] == digits[ranked[1]]],
    4
  )) {
    if (
      is.null(views[[j]]$term) &&
        may_compute(rules, colnames(x)[j], colnames(x)[-j])
    ) {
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
  if (!are_lawlike(slopes, errors, in_logs)) {
    return(NULL)
  }
  rest <- x[, j] - x[, names(inputs), drop = FALSE] %*% slopes
  terms <- lapply(inputs, function(view) {
    view$term %||% numeric_term(view$name, view$cells)
  })
  reach <- 4 * stats::sd(rest) / sqrt(nrow(x)) + 1e-12 * max(abs(x[, j]))
  formulas <- if (in_logs) {
    lapply(
      product_constants(rest, exp(x[, j]), reach),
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

# A close regression is no rule. A rule's slopes are pinned down, and if many,
# they are plain.
are_lawlike <- function(slopes, errors, in_logs) {
  sizes <- abs(slopes)
  if (in_logs) {
    return(all(sizes > 0 & sizes <= 3) && length(sizes) <= 4)
  }
  are_plain <- all(sizes == sizes[1]) || all(sizes == round(sizes))
  all(sizes > 0) &&
    (are_plain ||
      all(errors < 0.01 * sizes) &&
        (length(sizes) <= 3 || all(errors < 1e-4 * sizes)))
}
