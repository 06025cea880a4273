# Correlations and rare groups, each against its own noise. Tables come from
# comparable_tables().

fidelity_report <- function(tables, run) {
  scores <- rank_scores(tables)
  c(
    table_distances(tables$real, tables$synthetic),
    list(
      correlations = compare_correlations(scores),
      groups = compare_groups(tables, scores),
      auc = discriminator_auc(tables$real, tables$synthetic, run),
      num_rows = vapply(tables, nrow, integer(1))
    )
  )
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

# With its standard error, which does not assume normal columns.
correlation_of <- function(x, y) {
  both <- which(is.finite(x) & is.finite(y))
  standard <- function(z) (z - mean(z)) / sqrt(mean((z - mean(z))^2))
  x <- standard(x[both])
  y <- standard(y[both])
  r <- mean(x * y)
  if (length(both) < 20 || is.na(r)) {
    return(c(NA, NA))
  }
  c(
    r,
    sqrt(max(mean((x * y - r * (x^2 + y^2) / 2)^2), (1 - r^2)^2) / length(both))
  )
}

compare_correlations <- function(scores) {
  names <- names(scores$real)
  pairs <- which(upper.tri(diag(length(names))), arr.ind = TRUE)
  found <- lapply(scores, function(table) {
    vapply(
      seq_len(nrow(pairs)),
      function(k) correlation_of(table[[pairs[k, 1]]], table[[pairs[k, 2]]]),
      numeric(2)
    )
  })
  table <- data.frame(
    first = names[pairs[, 1]],
    second = names[pairs[, 2]],
    real = found$real[1, ],
    synthetic = found$synthetic[1, ],
    noise = sqrt(found$real[2, ]^2 + found$synthetic[2, ]^2)
  )
  worst_first(table[!is.na(table$noise), ], function(x) {
    abs(x$real - x$synthetic) / (x$noise + 1e-3)
  })
}

# How much of their strength the clear correlations keep, and the noise in that.
correlation_strength <- function(correlations) {
  clear <- correlations[
    abs(correlations$real + correlations$synthetic) > 6 * correlations$noise,
  ]
  sizes <- sum(clear$real^2)
  if (sizes == 0) {
    c(NA_real_, NA_real_)
  } else {
    c(sum(clear$real * clear$synthetic), sum(abs(clear$real) * clear$noise)) /
      sizes
  }
}

# Each level of under a tenth of the rows: its size, as the log of its share,
# and the mean rank of each number within it.
compare_groups <- function(tables, scores) {
  rows <- list(data.frame(
    column = character(),
    level = character(),
    measure = character(),
    real = numeric(),
    synthetic = numeric(),
    noise = numeric()
  ))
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
      rows <- c(
        rows,
        list(data.frame(
          column = name,
          level = as.character(level),
          describe_group(inside, scores, name)
        ))
      )
    }
  }
  table <- do.call(rbind, rows)
  worst_first(table[is.finite(table$noise), ], function(x) {
    abs(x$real - x$synthetic) / x$noise
  })
}

describe_group <- function(inside, scores, name) {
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
  data.frame(
    measure = c("log share", sprintf("mean rank of %s", others)),
    real = found[1, ],
    synthetic = found[2, ],
    noise = found[3, ]
  )
}

# The rows of such a table that differ by `least`, and by more than chance.
beyond_noise <- function(table, least) {
  gaps <- abs(table$real - table$synthetic)
  table[
    gaps > least &
      gaps >
        table$noise *
          stats::qnorm(0.001 / max(nrow(table), 1), lower.tail = FALSE),
  ]
}
