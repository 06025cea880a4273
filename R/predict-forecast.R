# A forecast: one column's distribution in each of some rows, where the chances
# of its bins are too coarse to hold it.
#
# It is a list of segments: each has its `row`, its `weight`, and a `low` and a
# `high` end, between which that weight is spread evenly. A value on a lattice
# covers its whole step. A category is the number of its bin, and NA is NA.

new_forecast <- function(row, weight, low, high = low) {
  kept <- which(weight > 0)
  list(
    row = row[kept],
    weight = weight[kept],
    low = low[kept],
    high = high[kept]
  )
}

join_forecasts <- function(forecasts) do.call(Map, c(list(c), forecasts))

# The column's pieces as segments, each with its `bin` and its `share` of that.
piece_segments <- function(column) {
  pieces <- if (column$kind == "number") {
    ends <- lapply(
      column$pieces[c("low", "high")],
      piece_values,
      lattice = column$lattice,
      exact = column$pieces$exact
    )
    list(
      bin = column$pieces$bin,
      share = column$pieces$share,
      low = ends$low - half_step(column),
      high = ends$high + half_step(column)
    )
  } else {
    bins <- seq_len(column$num_values)
    list(bin = bins, share = rep(1, length(bins)), low = bins, high = bins)
  }
  if (column$has_na) {
    pieces <- Map(c, pieces, list(column$num_bins, 1, NA, NA))
  }
  pieces
}

# From a row of `chances` of the column's bins for each row.
forecast_from_bins <- function(column, chances) {
  pieces <- piece_segments(column)
  size <- nrow(chances)
  new_forecast(
    rep(seq_len(size), each = length(pieces$bin)),
    c(t(chances)[pieces$bin, ] * pieces$share),
    rep(pieces$low, size),
    rep(pieces$high, size)
  )
}

# From equally likely `values` of the column, each of one `row`.
forecast_from_values <- function(column, values, row) {
  points <- if (column$kind == "number") {
    as_number(column, values)
  } else {
    encode_column(column, values, "unknown")
  }
  new_forecast(
    row,
    rep(1, length(row)),
    points - half_step(column),
    points + half_step(column)
  )
}

# Keeps what is_allowed(points, rows) allows. A segment that is allowed at one
# end only is shortened by bisection. A row with nothing allowed stays whole.
cut_forecast <- function(forecast, column, is_allowed) {
  inset <- half_step(column)
  # A learner's segment, from 0.9 to 1.4 say, need not end between two steps.
  within <- pmin(inset, forecast$high - forecast$low) / 1000
  ends <- list(forecast$low + within, forecast$high - within)
  allowed <- lapply(ends, is_allowed, forecast$row)
  cut <- forecast
  cut$weight[!allowed[[1]] & !allowed[[2]]] <- 0
  part <- which(allowed[[1]] != allowed[[2]])
  if (length(part) > 0) {
    keeps_low <- allowed[[1]][part]
    good <- ifelse(keeps_low, ends[[1]][part], ends[[2]][part])
    bad <- ifelse(keeps_low, ends[[2]][part], ends[[1]][part])
    for (step in 1:12) {
      middle <- (good + bad) / 2
      is_good <- is_allowed(middle, forecast$row[part])
      good[is_good] <- middle[is_good]
      bad[!is_good] <- middle[!is_good]
    }
    good <- on_lattice(column, good)
    cut$low[part[!keeps_low]] <- good[!keeps_low] - inset
    cut$high[part[keeps_low]] <- good[keeps_low] + inset
    cut$weight[part] <- cut$weight[part] *
      (cut$high - cut$low)[part] /
      (forecast$high - forecast$low)[part]
  }
  is_lost <- !forecast$row %in% cut$row[cut$weight > 0]
  do.call(
    new_forecast,
    Map(
      function(kept, whole) replace(kept, is_lost, whole[is_lost]),
      cut,
      forecast
    )
  )
}

normalised_forecast <- function(forecast, num_rows) {
  forecast$weight <- forecast$weight /
    sum_by(forecast$weight, forecast$row, num_rows)[forecast$row]
  forecast
}

# The one summariser: what answer_from_grid() gives, for a forecast. A row with
# no segment is NA.
summarise_forecast <- function(forecast, num_rows, column, type, at, with_na) {
  if (!with_na) {
    forecast <- lapply(forecast, `[`, !is.na(forecast$low))
  }
  forecast <- normalised_forecast(forecast, num_rows)
  answers <- if (column$kind == "category") {
    bins <- replace(forecast$low, is.na(forecast$low), column$num_bins)
    chances <- sum_by(
      forecast$weight,
      (forecast$row - 1) * column$num_bins + bins,
      num_rows * column$num_bins
    )
    statistic_of(type)(matrix(chances, column$num_bins), column, at)
  } else if (type %in% c("response", "guess")) {
    cbind(sum_by(
      forecast$weight * (forecast$low + forecast$high) / 2,
      forecast$row,
      num_rows
    ))
  } else {
    summarise_curves(forecast, num_rows, column, type, at)
  }
  answers[tabulate(forecast$row, num_rows) == 0, ] <- NA
  answers
}

summarise_curves <- function(forecast, num_rows, column, type, at) {
  points <- switch(
    type,
    quantile = at,
    cdf = last_point_of(column, as_number(column, at)),
    c(
      from_position(column$lattice, column$edges[-c(1, length(column$edges))]),
      Inf
    )
  )
  valued <- which(!is.na(forecast$low))
  answers <- vapply(
    split(valued, factor(forecast$row[valued], seq_len(num_rows))),
    function(own) {
      curve <- cumulative_curve(
        forecast$low[own],
        forecast$high[own],
        forecast$weight[own]
      )
      if (type == "quantile") {
        curve_inverse(curve, points)
      } else {
        curve_at(curve, points)
      }
    },
    numeric(length(points)),
    USE.NAMES = FALSE
  )
  answers <- matrix(answers, ncol = num_rows)
  t(switch(
    type,
    quantile = `[<-`(
      answers,
      on_lattice(
        column,
        answers + half_step(column) * 1e-7 * ifelse(at > 0, -1, 1)
      )
    ),
    cdf = pmin(answers, 1),
    pmax(diff(rbind(0, answers, if (column$has_na) 1)), 0)
  ))
}

# Where the values that are at most these end.
last_point_of <- function(column, numbers) {
  if (column$lattice$step == 0) {
    return(numbers)
  }
  from_position(
    column$lattice,
    floor(to_position(column$lattice, numbers) + 1e-7) + 0.5
  )
}

# The distribution function, as the corners `x` and `y` of a line that only
# rises. A point mass is two corners at one `x`.
cumulative_curve <- function(low, high, weight) {
  is_point <- high - low <= 1e-12 * abs(low)
  density <- ifelse(is_point, 0, weight / (high - low))
  sorted <- order(c(low, high))
  x <- c(low, high)[sorted]
  slopes <- pmax(cumsum(c(density, -density)[sorted]), 0) *
    (cumsum(rep(c(1, -1), each = length(low))[sorted]) > 0)
  rises <- rbind(
    c(0, slopes[-length(x)] * diff(x)),
    c(weight * is_point, 0 * weight)[sorted]
  )
  y <- cumsum(rises[seq_len(2 * length(x))])
  list(x = rep(x, each = 2), y = y * sum(weight) / y[length(y)])
}

curve_at <- function(curve, points) {
  interpolated(curve$x, curve$y, points, FALSE)
}

curve_inverse <- function(curve, probs) {
  probs <- pmax(probs, 1e-300) * curve$y[length(curve$y)]
  interpolated(curve$y, curve$x, probs, TRUE)
}
