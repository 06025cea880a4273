# Imputing where few values were seen.
#
# With NA as a state, the model knows a column only where it was observed. If
# gaps fall mostly at one end of the other columns, it has few rows there, and
# shrinks its answers. So the fit keeps the column's straight *trend* on the
# others, which answers for gaps past the bulk of the observed rows.

# The share of the observed rows that is past the bulk, at the gaps' end.
trend_tail <- 0.2

# In standard deviations of the trend: how far the gaps must lie to one side.
least_gap_shift <- 0.5

learn_trends <- function(table, rules) {
  numbers <- Filter(is_plain_number, unclass(table))
  ruled <- unlist(lapply(rules, function(rule) {
    if (!rule$is_gap) rule$columns
  }))
  targets <- setdiff(names(Filter(anyNA, numbers)), ruled)
  if (length(targets) == 0 || length(numbers) < 2) {
    return(NULL)
  }
  rows <- rows_by_weight(rep(1, nrow(table)), max_compared_rows)
  x <- do.call(cbind, lapply(numbers, function(x) as.double(x[rows])))
  Filter(length, lapply(stats::setNames(nm = targets), learn_trend, x))
}

learn_trend <- function(name, x) {
  y <- x[, name]
  seen <- !is.na(y)
  x <- x[, colnames(x) != name, drop = FALSE]
  means <- colMeans(x, na.rm = TRUE)
  x <- sweep(x, 2, means)
  x[is.na(x)] <- 0
  strengths <- abs(suppressWarnings(stats::cor(x[seen, ], y[seen])))
  used <- which(strengths > 4 / sqrt(sum(seen)))
  used <- utils::head(used[order(-strengths[used])], sum(seen) %/% 50)
  if (length(used) == 0 || all(seen)) {
    return(NULL)
  }
  fit <- stats::lm.fit(cbind(1, x[seen, used]), y[seen])
  slopes <- replace(fit$coefficients, is.na(fit$coefficients), 0)[-1]
  index <- c(x[, used, drop = FALSE] %*% slopes)
  shift <- (mean(index[!seen]) - mean(index[seen])) / stats::sd(index)
  side <- sign(shift)
  edge <- stats::quantile(side * index[seen], 1 - trend_tail, names = FALSE)
  in_tail <- which(seen & side * index >= edge)
  residuals <- (y - index)[in_tail]
  # A bend in the tail shows as a trend in its residuals.
  bend <- suppressWarnings(stats::cor(index[in_tail], residuals))
  is_straight <- isTRUE(abs(bend) < 3 / sqrt(length(in_tail)))
  if (abs(shift) > least_gap_shift && is_straight) {
    list(
      slopes = stats::setNames(slopes, colnames(x)[used]),
      means = means[used],
      side = side,
      edge = edge,
      level = mean(residuals),
      spread = stats::sd(residuals),
      range = range(y[seen])
    )
  }
}

# `known` has the rows as they were given, and `cells` as they were filled.
with_trends <- function(model, cells, known, is_guess) {
  # A response model follows its own trend.
  names <- setdiff(
    names(model$trends),
    if (!is.null(model$response)) model$target
  )
  for (name in intersect(names, names(cells))) {
    trend <- model$trends[[name]]
    terms <- Map(
      function(x, mean, slope) (as.double(x) - mean) * slope,
      cells[names(trend$slopes)],
      trend$means,
      trend$slopes
    )
    index <- Reduce(`+`, terms)
    rows <- which(
      is.na(known[[name]]) &
        !is.na(cells[[name]]) &
        trend$side * index > trend$edge
    )
    noise <- if (is_guess) 0 else stats::rnorm(length(rows), 0, trend$spread)
    values <- index[rows] + trend$level + noise
    values <- pmin(pmax(values, trend$range[1]), trend$range[2])
    cells[[name]] <- replace_cells(
      cells[[name]],
      rows,
      as_guess(model$columns[[name]], values)
    )
  }
  cells
}
