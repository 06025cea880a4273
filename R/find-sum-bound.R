# The search for empty regions, among numbers: bounds on sums.

# Parts that never add up to more than a column, or than a constant.
find_sum_bounds <- function(views, rules) {
  is_part <- function(view) {
    view$num_distinct > 3 &&
      !is.object(view$cells) &&
      min(view$values, na.rm = TRUE) >= 0
  }
  parts <- most_related(Filter(is_part, numbers_among(views)), "triples")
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

# Rows press against a bound if this share of them leave under this share of
# the usual room.
pressing_share <- 0.03
pressing_room <- 0.25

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
  rows <- which(!is.na(total) & x[, whole] > 0)
  # Columns that only grow together leave room at every size.
  shares <- pmin(total[rows] / x[rows, whole], 1)
  if (
    length(members) >= 2 &&
      is_bounded_by(total[rows] / (1 + 1e-9), x[rows, whole]) &&
      mean(1 - shares <= pressing_room * (1 - stats::median(shares))) >=
        pressing_share
  ) {
    sum_bound(members, as.symbol(whole), c(members, whole))
  }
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
