# The search for empty regions, among numbers: orders, and bounds on sums.

# A bound may be broken by this share of the rows, or by one, as typing errors.
typo_share <- 0.003

# The orders of a `curve`'s points are its usual shape, and no rule.
find_orders <- function(views, curve = find_curve(views)) {
  views <- ordered_candidates(views)
  views <- views[!names(views) %in% curve]
  if (length(views) < 2) {
    return(list())
  }
  x <- probe_matrix(views, 400)
  kinds <- vapply(views, kind_of, "")
  found <- lapply(seq_along(views), function(j) {
    lower <- which(
      colMeans(x[, j] < x, na.rm = TRUE) <= 0.011 & kinds == kinds[j]
    )
    lapply(views[setdiff(lower, j)], order_of, views[[j]])
  })
  without_implied_orders(
    unname(Filter(Negate(is.null), unlist(found, recursive = FALSE))),
    views
  )
}

ordered_candidates <- function(views) {
  utils::head(
    Filter(function(view) view$num_distinct > 2, numbers_among(views)),
    max_tied_columns[["pairs"]]
  )
}

# The names of the points of a curve, such as a spectrum. Each moves with very
# many other columns or, where the curve is steep, with another point.
find_curve <- function(views) {
  views <- ordered_candidates(views)
  if (length(views) <= most_alike_columns) {
    return(character())
  }
  # By value, a shared far code such as -999 would make any columns alike.
  ranks <- apply(probe_matrix(views, 400), 2, rank, na.last = "keep")
  moves_with <- curve_correlation <
    suppressWarnings(stats::cor(ranks, use = "pairwise.complete.obs"))
  count_among <- function(columns) {
    colSums(moves_with[columns, , drop = FALSE], na.rm = TRUE)
  }
  is_point <- count_among(TRUE) > most_alike_columns
  while (any(count_among(is_point) > 0 & !is_point)) {
    is_point <- count_among(is_point) > 0 | is_point
  }
  names(views)[is_point]
}

# A year of monthly running totals may all be this alike, and they are in order.
curve_correlation <- 0.999
most_alike_columns <- 13

# An order goes if it follows from two others, through a column with no gaps.
without_implied_orders <- function(orders, views) {
  ends <- vapply(orders, `[[`, character(2), "columns")
  is_strict <- vapply(orders, function(rule) rlang::is_call(rule$expr, ">"), NA)
  is_whole <- !vapply(views, function(view) anyNA(view$values), NA)
  is_implied <- function(i) {
    upper <- which(ends[1, ] == ends[1, i] & is_whole[ends[2, ]])
    lower <- which(ends[2, ] == ends[2, i])
    lower <- lower[match(ends[2, upper], ends[1, lower])]
    any(!is.na(lower) & (is_strict[upper] | is_strict[lower]) >= is_strict[i])
  }
  orders[!vapply(seq_along(orders), is_implied, NA)]
}

order_of <- function(low, high) {
  is_tied <- low$values == high$values
  # Two columns that share a code, such as -999, are not thereby in order.
  rows <- which(!is_tied | is_tied & low$values >= 0)
  if (
    !is_bounded_by(
      as.double(low$values[rows]),
      as.double(high$values[rows]),
      is.object(low$cells)
    )
  ) {
    return(NULL)
  }
  repair_order <- order(
    c(high$num_known, low$num_known),
    -c(high$place, low$place)
  )
  expr <- call(
    if (any(is_tied, na.rm = TRUE)) ">=" else ">",
    as.symbol(high$name),
    as.symbol(low$name)
  )
  columns <- c(high$name, low$name)
  new_condition(expr, columns, columns[repair_order[1]], "bound")
}

is_bounded_by <- function(lows, highs, are_dates = FALSE) {
  gaps <- highs - lows
  breaches <- sum(gaps < 0)
  if (
    length(gaps) < 30 ||
      breaches > max(typo_share * length(gaps), length(gaps) >= 100) ||
      all(gaps == 0)
  ) {
    return(FALSE)
  }
  # A count is below an amount only where both are all but 0.
  if (stats::median(gaps) > 20 * stats::sd(lows)) {
    return(FALSE)
  }
  by_chance <- mean(1 - findInterval(highs, sort(lows)) / length(gaps))
  evidence_of_few(breaches, length(gaps), by_chance) >= min_evidence &&
    (are_dates &&
      breaches == 0 ||
      has_edge(gaps[gaps > 0 | gaps == 0 & lows != 0], breaches))
}

# Columns that are merely far apart, or alike, are in order by chance. Under a
# true bound their differences crowd against zero, so that a smooth model of
# them would often cross it: far more often than any typos do.
has_edge <- function(gaps, breaches) {
  middle <- stats::quantile(gaps, c(0.05, 0.16, 0.5), names = FALSE)
  spread <- max(
    stats::sd(pmin(gaps, 4 * middle[3] + 1e-300)),
    middle[3] - middle[2]
  )
  expected <- length(gaps) *
    max(
      stats::pnorm(-middle[3] / spread),
      0.05 * (middle[1] <= 0.25 * middle[3]),
      na.rm = TRUE
    )
  expected >= 1.5 + 12 * breaches
}

# A formula with no own values keeps an order with its sources by itself.
is_implied_order <- function(order, rules) {
  exact <- Filter(
    function(rule) !isTRUE(rule$state$has_own),
    of_kind(rules, "computed")
  )
  ends <- order$columns
  ends[2] %in%
    ancestors_of(exact, ends[1]) ||
    ends[1] %in% ancestors_of(exact, ends[2])
}

# Parts that never add up to more than a column, or than a constant.
find_sum_bounds <- function(views, rules) {
  is_part <- function(view) {
    view$num_distinct > 3 &&
      !is.object(view$cells) &&
      min(view$values, na.rm = TRUE) >= 0
  }
  parts <- utils::head(
    Filter(is_part, numbers_among(views)),
    max_tied_columns[["triples"]]
  )
  parts <- parts[!names(parts) %in% dependents_of(of_kind(rules, "computed"))]
  if (length(parts) < 2) {
    return(list())
  }
  x <- do.call(cbind, lapply(parts, function(view) as.double(view$values)))
  x <- x[rows_by_weight(rep(1, nrow(x)), 20000), , drop = FALSE]
  found <- c(
    lapply(colnames(x), bound_by_column, x),
    list(bound_by_constant(x))
  )
  Filter(Negate(is.null), found)
}

# The largest parts are added first, for as long as they fit.
bound_by_column <- function(whole, x) {
  fits <- function(total) {
    sum(total > x[, whole] * (1 + 1e-9), na.rm = TRUE) <= typo_share * nrow(x)
  }
  members <- character()
  total <- 0
  for (name in setdiff(colnames(x)[order(-colMeans(x, na.rm = TRUE))], whole)) {
    # A part has more room where the whole is larger.
    if (
      fits(total + x[, name]) &&
        isTRUE(
          suppressWarnings(stats::cor(
            x[, name],
            x[, whole] - total,
            use = "pairwise.complete.obs"
          )) >
            0.1
        )
    ) {
      members <- c(members, name)
      total <- total + x[, name]
    }
  }
  rows <- which(!is.na(total + x[, whole]))
  if (
    length(members) >= 2 &&
      is_bounded_by(total[rows] / (1 + 1e-9), x[rows, whole]) &&
      is_crowded(x[rows, whole] - total[rows], x[rows, members])
  ) {
    sum_bound(members, as.symbol(whole), c(members, whole))
  }
}

# The room that is left is often less than any one part takes.
is_crowded <- function(room, parts) {
  mean(room < min(colMeans(parts)) / 2) >= 0.05
}

# Parts of a constant whole vary against one another. From the most opposed two,
# columns are added while they make the sum steadier.
bound_by_constant <- function(x) {
  x <- x[stats::complete.cases(x), , drop = FALSE]
  if (nrow(x) < 50) {
    return(NULL)
  }
  covariances <- stats::cov(x)
  spreads <- diag(covariances)
  gains <- -2 * covariances / outer(spreads, spreads, "+")
  members <- which(gains == max(gains, na.rm = TRUE), arr.ind = TRUE)[1, ]
  repeat {
    changes <- replace(
      2 * rowSums(covariances[, members, drop = FALSE]) / spreads + 1,
      members,
      Inf
    )
    if (!isTRUE(min(changes, na.rm = TRUE) < 0.3)) {
      break
    }
    members <- c(members, which.min(changes))
  }
  members <- colnames(x)[sort(members)]
  totals <- rowSums(x[, members])
  top <- roundest_between(
    max(totals) * (1 - 1e-12),
    max(totals) + 0.02 * stats::sd(totals)
  )
  # Each part is shifted against the others, as if they were independent.
  shifted <- vapply(
    seq_along(members),
    function(k) {
      x[(seq_along(totals) + 37 * k^2) %% length(totals) + 1, members[k]]
    },
    totals
  )
  is_steadier <- stats::var(totals) < 0.8 * sum(spreads[members])
  if (
    stats::sd(totals) > 0 &&
      is_steadier &&
      evidence_of_few(0, length(totals), mean(rowSums(shifted) > top)) >=
        min_evidence &&
      has_edge(top - totals, 0.3)
  ) {
    sum_bound(members, top, members)
  }
}

sum_bound <- function(members, whole, columns) {
  total <- joined("+", lapply(members, as.symbol))
  new_condition(
    call("<=", call("round", total, 9), whole),
    columns,
    members[length(members)],
    "bound"
  )
}
