# The search for linear relations: a column that is a sum of others, or a
# product of their powers.
#
# Either is a linear relation, among the columns or among their logs. The
# inverse of their correlation matrix shows every such relation at once.
# One that holds in only part of the rows is hidden there, so the simplest are
# also tried one by one (find-ties.R).

propose_linear <- function(views) {
  numbers <- numbers_among(views)
  own <- Filter(Negate(is_context), numbers)
  proposals <- c(
    propose_pairs(numbers),
    propose_triples(numbers),
    # Relations among the context could hide those among a table's own columns.
    if (length(own) < length(numbers)) {
      c(propose_triples(own), propose_relations(own))
    },
    propose_relations(numbers)
  )
  unname(proposals)
}

propose_relations <- function(numbers) {
  rates <- rates_among(numbers)
  # A rate of 0 has no log, and the other rows would take it for its discount.
  at_zero <- Filter(function(view) 0 %in% view$plain, rates)
  with_rates <- c(
    numbers[setdiff(names(numbers), vapply(at_zero, `[[`, "", "name"))],
    rates
  )
  c(
    search_relations(numbers, in_logs = FALSE),
    search_relations(numbers, in_logs = TRUE),
    if (length(rates) > 0) {
      search_relations(with_rates, in_logs = TRUE, needs_rate = TRUE)
    }
  )
}

# A discount or a tax enters a product as a whole less or more than itself. So a
# column of a few values from 0 to 1, or to 100, gets a further view as a rate.
rates_among <- function(views) {
  is_rate <- function(view) {
    !is.object(view$cells) &&
      view$num_distinct <= 50 &&
      min(view$values, na.rm = TRUE) >= 0 &&
      max(view$values, na.rm = TRUE) < 100
  }
  rates <- most_related(Filter(is_rate, views), "rates")
  stats::setNames(
    lapply(rates, as_rate, "-"),
    make.unique(c(names(views), names(rates)))[-seq_along(views)]
  )
}

as_rate <- function(view, operator) {
  view$plain <- view$plain %||% view$values
  whole <- if (max(view$plain, na.rm = TRUE) < 1) 1 else 100
  view$term <- call("(", call(operator, whole, as.symbol(view$name)))
  view$values <- match.fun(operator)(whole, view$plain)
  view
}

search_relations <- function(views, in_logs, needs_rate = FALSE) {
  proposals <- list()
  for (x in complete_groups(lapply(views, regressor, in_logs))) {
    x <- without_outliers(x)
    for (members in relations_in(x, views)) {
      related <- views[members]
      is_rate <- lengths(lapply(related, `[[`, "term")) > 0
      if (needs_rate == any(is_rate)) {
        versions <- if (needs_rate) {
          rate_versions(related, is_rate)
        } else {
          list(related)
        }
        proposals <- c(
          proposals,
          unlist(
            lapply(versions, propose_relation, attr(x, "rows"), in_logs),
            recursive = FALSE
          )
        )
      }
    }
  }
  proposals
}

# A rate as a discount and as a tax, in place of the column's plain view.
rate_versions <- function(views, is_rate) {
  names <- vapply(views, `[[`, "", "name")
  plain <- views[!is_rate & !names %in% names[is_rate]]
  lapply(c("-", "+"), function(operator) {
    c(plain, lapply(views[is_rate], as_rate, operator))
  })
}

# The sets of columns that are tightly related. One column of each is then left
# out, or it would hide the next.
relations_in <- function(x, views) {
  found <- list()
  whole <- x
  for (attempt in seq_len(clamp(ncol(x) - 1, 0, 25))) {
    members <- next_relation(x)
    if (is.null(members)) {
      break
    }
    found <- c(found, list(members), with_twins(members, whole))
    details <- vapply(views[members], detail_of, 1)
    x <- x[, colnames(x) != members[which.max(details)], drop = FALSE]
  }
  found
}

# With two years, a price index and the year are alike to a regression, but only
# the index gives a product with whole powers. So a relation is also tried with
# each such twin of a member in its place.
with_twins <- function(members, x) {
  others <- setdiff(colnames(x), members)
  alike <- abs(stats::cor(x[, members], x[, others, drop = FALSE])) > 1 - 1e-9
  pairs <- which(alike & length(members) > 2, arr.ind = TRUE)
  lapply(utils::head(seq_len(nrow(pairs)), max_twins), function(k) {
    replace(members, pairs[k, 1], others[pairs[k, 2]])
  })
}

max_twins <- 3

# A formula computes a detailed column from coarse ones, and never context.
detail_of <- function(view) {
  view$num_distinct * (is.null(view$term) && !is_context(view))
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
  seeds <- Filter(function(j) counts[j] >= 20, which(!duplicated(is_there)))
  # The patterns that most columns share come first.
  shared <- tabulate(match(is_there, is_there))[seeds]
  seeds <- sort(utils::head(seeds[order(-shared)], 20))
  group_of <- function(members, is_known) {
    list(
      members = members,
      rows = utils::head(which(is_known), 300 + 3 * length(members))
    )
  }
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
    group_of(sort(members), rows)
  })
  # If age follows from two dates that everyone has, it must not be written with
  # a third that only some have. So the fullest columns are also tried alone.
  if (length(groups) > 0) {
    fullest <- is_there[[which.max(counts)]]
    members <- groups[[which.max(counts[seeds])]]$members
    is_full <- vapply(is_there[members], function(x) all(x[fullest]), NA)
    groups <- c(groups, list(group_of(members[is_full], fullest)))
  }
  groups <- groups[!duplicated(lapply(groups, `[[`, "members"))]
  lapply(
    Filter(function(group) length(group$members) > 1, groups),
    function(group) {
      structure(
        do.call(cbind, lapply(columns[group$members], `[`, group$rows)),
        rows = group$rows
      )
    }
  )
}

inverse_correlation <- function(x) {
  chol2inv(chol(stats::cor(x) + diag(1e-10, ncol(x))))
}

# A row that breaks a relation lies far out in its direction. The attribute
# `rows` follows those that are kept.
without_outliers <- function(x) {
  rows <- attr(x, "rows")
  varies <- function(x) {
    colSums(x != rep(x[1, ], each = nrow(x))) > 0 & colSums(abs(x)) < 1e100
  }
  x <- x[, varies(x), drop = FALSE]
  for (pass in seq_len(2 * (ncol(x) >= 2 && nrow(x) >= 60))) {
    standard <- scale(x)
    distances <- rowSums(standard %*% inverse_correlation(x) * standard)
    kept <- rank(distances, ties.method = "first") <= 0.96 * nrow(x)
    # A rare value of a flag is no outlier.
    for (j in which(!varies(x[kept, , drop = FALSE]))) {
      kept <- kept | x[, j] != x[which(kept)[1], j]
    }
    x <- x[kept, , drop = FALSE]
    rows <- rows[kept]
  }
  structure(x, rows = rows)
}

# The column that the others predict best, and the fewest of them that do so.
next_relation <- function(x) {
  if (ncol(x) < 2) {
    return(NULL)
  }
  inverse <- inverse_correlation(x)
  tightness <- diag(inverse)
  j <- which.max(tightness)
  if (tightness[j] < least_tightness) {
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

# A residual of a tenth of a column's spread. No wider one would be chosen.
least_tightness <- 100

# Formulas for each of the relation's few most detailed columns.
propose_relation <- function(views, rows, in_logs) {
  x <- do.call(
    cbind,
    lapply(views, function(view) regressor(view, in_logs)[rows])
  )
  details <- vapply(views, detail_of, 1)
  # Bundles serve copies, and columns of so few values that each has its bin.
  most_served <- if (length(views) == 2) max_few_values else 2
  if (length(views) < 2 || max(details) <= most_served) {
    return(NULL)
  }
  unlist(
    recursive = FALSE,
    lapply(utils::head(order(-details), min(sum(details > 2), 3)), function(j) {
      inputs <- order(vapply(views, `[[`, 1L, "place"))
      inputs <- inputs[inputs != j]
      formulas <- fit_formulas(
        x[, j],
        x[, inputs, drop = FALSE],
        views[inputs],
        in_logs
      )
      if (identical(views[[j]]$digits, 0) && length(formulas) > 0) {
        formulas <- c(
          formulas,
          call("floor", formulas[[1]]),
          call("ceiling", formulas[[1]])
        )
      }
      lapply(
        formulas,
        new_proposal,
        dependent = views[[j]]$name,
        sources = vapply(views[inputs], `[[`, "", "name", USE.NAMES = FALSE)
      )
    })
  )
}

# The simplest formulas that fit, the plainest first.
fit_formulas <- function(y, x, views, in_logs) {
  fit <- stats::lm.fit(cbind(1, scale(x, scale = FALSE)), y)
  if (fit$rank <= ncol(x)) {
    return(NULL)
  }
  spread <- sqrt(sum(fit$residuals^2) / max(fit$df.residual, 1))
  errors <- spread * sqrt(diag(chol2inv(fit$qr$qr)))[-1]
  slopes <- if (in_logs) {
    round(2 * fit$coefficients[-1]) / 2
  } else {
    # A few slips of a cent make the errors too small, and 0.9999998 is 1.
    is_unit <- abs(abs(fit$coefficients[-1]) - 1) < pmin(20 * errors, 1e-3)
    reach <- ifelse(is_unit, pmax(1e-3, 3 * errors), 3 * errors)
    mapply(simplest_number, fit$coefficients[-1], reach)
  }
  rest <- y - x %*% slopes
  # A close regression on many columns is for the pair term, unless it is a law.
  most_terms <- if (all(errors < 0.01 * abs(slopes)) && !in_logs) Inf else 4
  if (
    any(slopes == 0) ||
      length(slopes) > most_terms ||
      any(abs(slopes) > 3 & in_logs) ||
      stats::sd(rest) > 2 * spread + 1e-9 * stats::sd(y)
  ) {
    return(NULL)
  }
  write_formulas(y, rest, slopes, views, in_logs)
}

# With each plain constant that suits what the slopes leave of `y`.
write_formulas <- function(y, rest, slopes, views, in_logs) {
  terms <- lapply(views, function(view) {
    view$term %||% numeric_term(view$name, view$cells)
  })
  reach <- 4 * stats::sd(rest) / sqrt(length(y)) + 1e-12 * max(abs(y))
  if (in_logs) {
    lapply(
      product_constants(rest, exp(y), reach),
      product_formula,
      terms,
      slopes
    )
  } else {
    lapply(
      unique(c(
        if (abs(mean(rest)) < 20 * reach) 0,
        simplest_number(mean(rest), reach)
      )),
      sum_formula,
      terms,
      slopes
    )
  }
}
