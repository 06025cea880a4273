# The statistics (data-statistics.R) that every fit checks. They know nothing of
# the table: they are shares and rank correlations.

# A value is compared if at least this share of the real rows have it.
common_share <- 0.03

# These bound the time taken. Every column is compared by itself, and pairs
# among the most related.
max_compared_rows <- 5000
max_paired_values <- 200

# `...` is for compare_statistics().
find_faults <- function(real, drawn, ...) {
  faults_among(compare_statistics(real, drawn, ...), ncol(real))
}

# `weights` count the real rows, and `num_drawn` the independent drawn ones.
compare_statistics <- function(
  real,
  drawn,
  weights = rep(1, nrow(real)),
  with_pairs = TRUE,
  num_drawn = nrow(drawn)
) {
  sizes <- pmin(c(sum(weights), num_drawn), max_compared_rows)
  tables <- list(
    take_rows(real, rows_by_weight(weights, max_compared_rows)),
    take_rows(drawn[names(real)], seq_len(min(nrow(drawn), max_compared_rows)))
  )
  plain <- lapply(tables, plain_columns, vapply(real, is_category, NA))
  ranks <- if (with_pairs) relatedness(plain[[1]]) else numeric()
  # A column of two levels has a correlation too, but no order with a number.
  levels <- lapply(plain[[1]], function(x) if (!is.double(x)) sorted_values(x))
  is_flag <- lengths(levels) == 2 & !duplicated(names(levels))
  paired <- which((vapply(plain[[1]], is.double, NA) | is_flag) & with_pairs)
  paired <- paired[are_most_related(ranks[paired], "compared")]
  numbers <- lapply(plain, function(columns) {
    columns[is_flag] <- Map(match, columns[is_flag], levels[is_flag])
    do.call(cbind, columns[paired])
  })
  amounts <- lapply(numbers, function(x) x[, !is_flag[paired], drop = FALSE])
  rbind(
    compare_values(plain, sizes, ranks),
    if (sum(!is_flag[paired]) > 1) compare_orders(amounts, sizes),
    if (length(paired) > 1) compare_ranks(numbers, sizes)
  )
}

# Doubles and text. A date also gives its weekday, and a time its part of the
# day, under the same name.
plain_columns <- function(table, are_categories) {
  columns <- Map(
    function(x, name, is_text) {
      values <- plain_values(x)
      # 6 knots are 6.904679999999999 mph in a file, and 6.90468 in a draw.
      parts <- c(
        list(if (is_text) as_utf8(values) else signif(as.double(values), 14)),
        cycles_of(x)
      )
      stats::setNames(parts, rep(name, length(parts)))
    },
    table,
    names(table),
    are_categories
  )
  do.call(c, unname(columns))
}

weekday_names <- c(
  "Sunday",
  "Monday",
  "Tuesday",
  "Wednesday",
  "Thursday",
  "Friday",
  "Saturday"
)

cycles_of <- function(x) {
  if (inherits(x, c("Date", "POSIXct"))) {
    local <- as.POSIXlt(x)
    hours <- sprintf("%d to %d o'clock", 0:5 * 4, 1:6 * 4)
    c(
      list(weekday_names[local$wday + 1]),
      if (inherits(x, "POSIXct")) list(hours[local$hour %/% 4 + 1])
    )
  }
}

# Things that a row may have in one column: each common value, NA among them,
# and for a number, being in the lower half or negative. Returns their `labels`,
# and for each table a logical matrix.
column_events <- function(real, drawn, name) {
  distinct <- unique(real)
  common <- distinct[
    tabulate(match(real, distinct)) >= common_share * length(real)
  ]
  labels <- sprintf(
    "is %s",
    if (is.double(real)) {
      signif(common, 7)
    } else {
      encodeString(common, quote = "\"")
    }
  )
  is_spread <- is.double(real) && sum(!is.na(distinct)) > 2
  middle <- if (is_spread) stats::median(real, na.rm = TRUE)
  events <- lapply(list(real, drawn), function(x) {
    has <- outer(match(x, common, 0L), seq_along(common), "==")
    if (is_spread) {
      cbind(has, !is.na(x) & x <= middle, !is.na(x) & x < 0)
    } else {
      has
    }
  })
  labels <- c(labels, if (is_spread) c("is at most its median", "is negative"))
  is_used <- colSums(events[[1]]) + colSums(events[[2]]) > 0
  list(
    labels = sprintf("`%s` %s", name, labels)[is_used],
    columns = rep(name, sum(is_used)),
    real = events[[1]][, is_used, drop = FALSE],
    drawn = events[[2]][, is_used, drop = FALSE]
  )
}

# `ranks` has each column's claim to be compared in pairs, if any is.
compare_values <- function(plain, sizes, ranks) {
  events <- Map(column_events, plain[[1]], plain[[2]], names(plain[[1]]))
  gathered <- function(name, join) {
    do.call(join, unname(lapply(events, `[[`, name)))
  }
  labels <- gathered("labels", c)
  columns <- gathered("columns", c)
  has <- lapply(c("real", "drawn"), gathered, cbind)
  counts <- lengths(lapply(events, `[[`, "labels"))
  paired <- if (length(ranks) > 0) order(-rep(ranks, counts)) else integer()
  paired <- sort(utils::head(paired, max_paired_values))
  both <- lapply(has, function(x) {
    crossprod(x[, paired, drop = FALSE]) / nrow(x)
  })
  at <- which(
    upper.tri(both[[1]]) & outer(columns[paired], columns[paired], "!="),
    arr.ind = TRUE
  )
  first <- paired[at[, 1]]
  second <- paired[at[, 2]]
  rbind(
    share_statistics(
      "value",
      columns,
      columns,
      labels,
      lapply(has, colMeans),
      sizes
    ),
    share_statistics(
      "pair",
      columns[first],
      columns[second],
      sprintf("%s and %s", labels[first], labels[second]),
      lapply(both, `[`, at),
      sizes
    )
  )
}

compare_orders <- function(numbers, sizes) {
  names <- colnames(numbers[[1]])
  at <- which(upper.tri(diag(length(names))), arr.ind = TRUE)
  shares <- lapply(numbers, function(x) {
    signs <- vapply(
      seq_len(nrow(at)),
      function(k) tabulate(sign(x[, at[k, 1]] - x[, at[k, 2]]) + 2, 3),
      integer(3)
    )
    c(signs) / nrow(x)
  })
  first <- rep(names[at[, 1]], each = 3)
  second <- rep(names[at[, 2]], each = 3)
  labels <- sprintf(
    "`%s` %s `%s`",
    first,
    c("is below", "equals", "is above"),
    second
  )
  share_statistics("order", first, second, labels, shares, sizes)
}

share_statistics <- function(kind, first, second, label, shares, sizes) {
  rarer <- lapply(shares, function(share) pmin(share, 1 - share))
  variance <- (do.call(pmax, rarer) + 1 / min(sizes)) * sum(1 / sizes)
  new_statistics(
    kind,
    first,
    second,
    label,
    shares[[1]],
    shares[[2]],
    sqrt(variance)
  )
}

compare_ranks <- function(numbers, sizes) {
  names <- colnames(numbers[[1]])
  at <- which(upper.tri(diag(length(names))), arr.ind = TRUE)
  sides <- Map(rank_correlations, numbers, sizes, list(at))
  variance <- sides[[1]]$variance + sides[[2]]$variance
  new_statistics(
    "correlation",
    names[at[, 1]],
    names[at[, 2]],
    sprintf("`%s` and `%s`", names[at[, 1]], names[at[, 2]]),
    sides[[1]]$value,
    sides[[2]]$value,
    # The error of a correlation of 0, less a little, as most are not 0.
    0.85 * sqrt(variance),
    sqrt(
      variance * pmax(sides[[1]]$kurtosis, sides[[2]]$kurtosis, 1, na.rm = TRUE)
    )
  )
}

# For the pairs of columns `at`: the `value`, its `variance` if it were 0, and
# the products' `kurtosis`, which is 1 for normal columns and high for rare
# flags.
rank_correlations <- function(x, size, at) {
  ranks <- matrix(apply(x, 2, rank, na.last = "keep"), nrow(x))
  # A constant column has none, and its values are compared.
  use <- if (anyNA(x)) "pairwise.complete.obs" else "everything"
  value <- suppressWarnings(stats::cor(ranks, use = use))[at]
  counts <- crossprod(!is.na(x))[at]
  squares <- scale(ranks)^2
  list(
    value = value,
    variance = nrow(x) / (counts * size),
    kurtosis = crossprod(replace(squares, is.na(squares), 0))[at] /
      counts /
      (1 + 2 * value^2)
  )
}

faulty_columns <- function(faults) unique(c(rbind(faults$first, faults$second)))

# A sentence for the worst fault of each column or pair. A column that is wrong
# by itself is wrong in its pairs too, so those are left out.
describe_faults <- function(faults, most = 3) {
  alone <- faults$first[faults$kind == "value"]
  faults <- faults[
    faults$kind == "value" |
      !(faults$first %in% alone | faults$second %in% alone),
  ]
  faults <- utils::head(
    faults[!duplicated(faults[c("first", "second")]), ],
    most
  )
  ifelse(
    faults$kind == "correlation",
    sprintf(
      paste0(
        "%s have a rank correlation of %.2f in drawn rows, and %.2f in real ",
        "ones."
      ),
      faults$label,
      faults$drawn,
      faults$real
    ),
    sprintf(
      "%s in %.0f%% of drawn rows, and %.0f%% of real ones.",
      faults$label,
      100 * faults$drawn,
      100 * faults$real
    )
  )
}
