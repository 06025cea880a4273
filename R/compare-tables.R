# The statistics (data-statistics.R) of a synthetic table from any generator.

# Those that a fit checks, on tables whose types may differ. A time stays one,
# so that its weekdays and hours are compared.
share_statistics_of <- function(
  real,
  synthetic,
  weights = rep(1, nrow(real)),
  ...
) {
  tables <- comparable_tables(real, synthetic, NULL)
  times <- Filter(function(x) inherits(x, c("Date", "POSIXct")), real)
  tables <- lapply(tables, function(table) {
    kinds <- lapply(times, attributes_of_kind)
    with_columns(table, Map(`attributes<-`, table[names(times)], kinds))
  })
  compare_statistics(tables$real, tables$synthetic, weights, ...)
}

# All the statistics of one table. Only the shares take `weights`, so the others
# are of the rows `like` those that the weights stand for.
table_statistics <- function(real, synthetic, run, like = real, ...) {
  tables <- comparable_tables(like, synthetic, NULL)
  shares <- share_statistics_of(real, synthetic, ...)
  rbind(
    shares,
    strength_statistic(shares[shares$kind == "correlation", ]),
    distance_statistics(tables$real, tables$synthetic),
    group_statistics(tables),
    auc_statistic(tables, run)
  )
}

# Its error is about two standard errors, but never hides an AUC of 0.95.
auc_statistic <- function(tables, run) {
  size <- min(nrow(tables$real), nrow(tables$synthetic))
  auc <- discriminator_auc(tables$real, tables$synthetic, run)
  new_statistics("auc", "", "", "", 0.5, auc, min(1 / sqrt(size), 0.2))
}

# How much of their strength the clear correlations keep.
strength_statistic <- function(correlations) {
  clear <- correlations[
    which(abs(correlations$real + correlations$drawn) > 7 * correlations$error),
  ]
  total <- sum(clear$real^2)
  kept <- sum(clear$real * clear$drawn) / total
  error <- sum(abs(clear$real) * clear$error) / total
  new_statistics("strength", "", "", "", 1, kept, error)
}

# Each real and synthetic value's mid-rank among the real ones, standardised.
# Factors of two levels count as numbers, and other factors are left out.
rank_scores <- function(tables) {
  names <- compared_columns(Filter(
    function(x) !is.factor(x) || nlevels(x) == 2,
    tables$real
  ))
  lapply(tables[c("real", "synthetic")], function(table) {
    scores <- lapply(names, function(name) {
      sorted <- sort(as.double(tables$real[[name]]))
      place <- function(x) {
        findInterval(x, sorted) + findInterval(x, sorted, left.open = TRUE)
      }
      (place(as.double(table[[name]])) - mean(place(sorted))) /
        stats::sd(place(sorted))
    })
    stats::setNames(scores, names)
  })
}

# Each level of under a tenth of the rows: its size, as the log of its share,
# and the mean rank of each number within it.
group_statistics <- function(tables) {
  scores <- rank_scores(tables)
  rows <- list()
  for (name in compared_columns(tables$real)) {
    x <- tables$real[[name]]
    levels <- unique(x[!is.na(x)])
    counts <- tabulate(match(x, levels), length(levels))
    is_rare <- counts >= 10 &
      counts < length(x) / 10 &
      (is.factor(x) || length(levels) <= 12)
    for (level in as.list(utils::head(levels[is_rare], 30))) {
      inside <- lapply(tables[c("real", "synthetic")], function(table) {
        table[[name]] %in% level
      })
      rows <- c(rows, list(describe_group(inside, scores, name, level)))
    }
  }
  do.call(rbind, rows)
}

describe_group <- function(inside, scores, name, level) {
  others <- setdiff(names(scores$real), name)
  counts <- vapply(inside, sum, 1L)
  expected <- sum(counts) * lengths(inside) / sum(lengths(inside))
  means <- vapply(
    others,
    function(other) {
      values <- Map(
        function(table, rows) stats::na.omit(table[[other]][rows]),
        scores,
        inside
      )
      spread <- max(
        stats::var(unlist(values)),
        0.25,
        if (min(lengths(values)) < 10) NA
      )
      c(vapply(values, mean, 1), sqrt(spread * sum(1 / lengths(values))))
    },
    numeric(3)
  )
  found <- cbind(
    c(
      log((counts + 0.5) / lengths(inside)),
      sqrt(sum(1 / pmin(expected, counts + 2)))
    ),
    matrix(means, 3)
  )
  new_statistics(
    "group",
    rep(name, ncol(found)),
    as.character(level),
    c("log share", sprintf("mean rank of %s", others)),
    found[1, ],
    found[2, ],
    found[3, ]
  )
}
