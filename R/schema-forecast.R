# A forecast: one column's distribution in each of some rows, from the grid or
# from a learner.
#
# It is a list of segments. Each has its `row`, its `weight`, and a `low` and a
# `high` end, between which that weight is spread evenly. A value on a lattice
# covers its whole step, so ages from 30 to 34 run from 29.5 to 34.5. A category
# is the number of its bin, and NA is NA.

forecast_fields <- list(row = NULL, weight = NULL, low = NULL, high = NULL)

new_forecast <- function(row, weight, low, high = low) {
  stopifnot(lengths(list(weight, low, high)) == length(row))
  kept <- which(weight > 0)
  new_record(
    "nrgboost_forecast",
    forecast_fields,
    row = row[kept],
    weight = weight[kept],
    low = low[kept],
    high = high[kept]
  )
}

forecast_at <- function(forecast, at) {
  do.call(new_forecast, lapply(forecast, `[`, at))
}

join_forecasts <- function(forecasts) {
  do.call(new_forecast, do.call(Map, c(list(c), forecasts)))
}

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

# Cuts segment `at[k]` just below the value `cuts[k]`, if that is inside it.
split_segments <- function(forecast, column, at, cuts) {
  half <- half_step(column)
  cuts <- on_lattice(column, cuts) - half
  widths <- forecast$high - forecast$low
  # A segment of one value stays whole, even if that is a cap off the lattice.
  inside <- which(
    pmin(cuts - forecast$low[at], forecast$high[at] - cuts) > half / 1000 &
      abs(widths[at] - 2 * half) > half / 1000
  )
  owner <- c(seq_along(widths), at[inside])
  low <- c(forecast$low, cuts[inside])
  sorted <- order(owner, low)
  owner <- owner[sorted]
  low <- low[sorted]
  continues <- which(diff(owner) == 0)
  high <- replace(forecast$high[owner], continues, low[continues + 1])
  shares <- (high - low) / widths[owner]
  weight <- forecast$weight[owner] * replace(shares, is.na(shares), 1)
  new_forecast(forecast$row[owner], weight, low, high)
}

# Cuts each segment into about `counts` equal parts.
split_evenly <- function(forecast, column, counts) {
  at <- rep(seq_along(counts), counts)
  along <- (sequence(counts) - 0.5) / counts[at]
  cuts <- forecast$low[at] + along * (forecast$high - forecast$low)[at]
  split_segments(forecast, column, at, cuts)
}

# Cuts every segment below each of some `values`.
split_at_values <- function(forecast, column, values) {
  values <- sort(unique(values))
  before <- findInterval(forecast$low, values)
  counts <- pmax(findInterval(forecast$high, values) - before, 0, na.rm = TRUE)
  at <- rep(seq_along(counts), counts)
  split_segments(forecast, column, at, values[before[at] + sequence(counts)])
}

# A column's pieces as a forecast, in which each piece is a row of its own.
forecast_of_pieces <- function(column) {
  pieces <- piece_segments(column)
  new_forecast(seq_along(pieces$bin), pieces$share, pieces$low, pieces$high)
}

# The way back, from some parts of that forecast of a number to its pieces.
as_pieces <- function(column, parts) {
  parts <- forecast_at(parts, !is.na(parts$low))
  pieces <- lapply(column$pieces, `[`, parts$row)
  whole <- piece_segments(column)
  for (end in c("low", "high")) {
    cut <- which(parts[[end]] != whole[[end]][parts$row])
    inset <- half_step(column) * if (end == "low") 1 else -1
    positions <- to_position(column$lattice, parts[[end]][cut] + inset)
    pieces[[end]][cut] <- round_if(positions, inset != 0)
  }
  pieces$share <- parts$weight
  pieces
}

# A point for each row that has a segment, at its share `probs` of the way
# through them. The segments are sorted by row.
draw_from_forecast <- function(
  forecast,
  probs = stats::runif(length(unique(forecast$row)))
) {
  run <- match(forecast$row, unique(forecast$row))
  shares <- share_within(forecast$weight, run)
  starts <- utils::head(cumsum(c(0, shares)), -1)
  marks <- unique(run) - 1 + probs
  # Rounding must not carry a mark into another row's segments.
  lasts <- cumsum(tabulate(run))
  at <- pmin(pmax(findInterval(marks, starts), match(unique(run), run)), lasts)
  along <- pmin(pmax((marks - starts[at]) / shares[at], 1e-3), 1 - 1e-3)
  forecast$low[at] + along * (forecast$high - forecast$low)[at]
}
