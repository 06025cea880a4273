# Summaries of a forecast (schema-forecast.R): means, quantiles and chances.

normalised_forecast <- function(forecast, num_rows) {
  forecast$weight <- forecast$weight /
    sum_by(forecast$weight, forecast$row, num_rows)[forecast$row]
  forecast
}

# The one summariser: what answer_from_grid() gives, for a forecast. A row with
# no segment is NA.
summarise_forecast <- function(forecast, num_rows, column, type, at, with_na) {
  if (!with_na) {
    forecast <- forecast_at(forecast, !is.na(forecast$low))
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
