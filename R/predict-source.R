# Predicting a formula's source from the column that it computes.
#
# Say that `price == loan` in a tenth of the rows, and the price is known. Each
# loan then makes the price's hidden state (rule-state.R) one known value: "the
# formula holds", or "a price of its own". So a loan's chance is that of this
# state, times that of the loan given this state. Draws would find the same, and
# take a hundred times as long.

# The formula through which a column can be so predicted, or NULL.
formula_of_source <- function(model, column) {
  is_lone_number <- column$kind == "number" &&
    column$name %in% names(model$columns) &&
    sum(variable_of(model) == locate_column(model, column$name)$variable) == 1
  Find(
    function(rule) {
      column$name %in%
        rule$sources &&
        !is.null(rule$state$spec$digits) &&
        !is_lookup(rule, model)
    },
    if (is_lone_number && is.null(model$response)) model$rules
  )
}

# The rows in which that formula is all that ties a known cell to unknown ones.
rows_through_formula <- function(model, question) {
  rule <- question$follower
  if (is.null(rule)) {
    return(FALSE)
  }
  model$rules <- without_rules(model$rules, list(rule))
  !is.na(question$cells[[rule$dependent]]) &
    are_settled(question, setdiff(rule$sources, question$column$name)) &
    !loose_rows(model, question$cells)
}

# Within a formula's band, the state changes along a segment of its source.
num_band_parts <- 16

forecast_of_source <- function(model, run, question, rows) {
  rule <- question$follower
  column <- question$column
  state <- model$columns[[rule$state$name]]
  cells_at <- cells_with(take_rows(question$cells[rule$columns], rows), column)
  middles <- function(parts) (parts$low + parts$high) / 2
  states_of <- function(parts) {
    evaluate_rule(rule, rule$parts[[1]], cells_at(middles(parts), parts$row))
  }
  are_in_band <- function(parts) {
    branch_of(states_of(parts), rule$state$spec) > 0
  }
  cut_up <- function(parts) {
    split_where_sides_meet(rule, column, parts, cells_at)
  }
  gaps <- cut_up(forecast_of_gaps(column, length(rows)))
  gaps <- forecast_at(gaps, are_in_band(gaps))
  # Close to a value that was seen, its tail says more.
  tails <- exp(log_density_within(column, middles(gaps))) *
    (gaps$high - gaps$low)
  gaps$weight <- pmax(gaps$weight, tails)
  parts <- join_forecasts(list(
    cut_up(forecast_from_bins(
      column,
      matrix(1, length(rows), column$num_bins)
    )),
    gaps
  ))
  parts <- split_evenly(parts, column, num_band_parts * are_in_band(parts))
  states <- states_of(parts)
  is_own <- branch_of(states, rule$state$spec) == 0
  own <- cbind(parts$row, encode_number(state, states))
  pair <- group_rows(asplit(own, 2))
  bins <- lapply(question$bins, `[`, rows)
  bins[[state$name]][] <- NA
  chances <- function(bins, column) {
    predict_column(model, inner_run(run), bins, column, "bins", with_na = TRUE)
  }
  given <- lapply(bins, `[`, parts$row[!duplicated(pair)])
  given[[state$name]] <- own[!duplicated(pair), 2]
  sources <- encode_number(column, middles(parts))
  sources[is.na(sources)] <- column$num_bins
  parts$weight <- parts$weight *
    chances(bins, state)[own] *
    exp(log_density_within(state, states)) *
    chances(given, column)[cbind(pair, sources)] *
    # With no exception in training, a value of its own is all but impossible.
    ifelse(is_own & !rule$state$has_own, 1e-12, 1)
  forecast_at(parts, order(parts$row))
}

# The stretches in which no training row had a value, and one as wide as the
# whole range on either side, for each of so many rows. If the formula says that
# a loan is 2,900, it is no objection that none lay between 2,500 and 3,000.
forecast_of_gaps <- function(column, num_rows) {
  pieces <- piece_segments(column)
  low <- sort(pieces$low)
  high <- sort(pieces$high)
  reach <- max(high) - low[1]
  gaps <- list(low = c(low[1] - reach, high), high = c(low, max(high) + reach))
  gaps <- lapply(gaps, `[`, gaps$high - gaps$low > half_step(column))
  row <- rep(seq_len(num_rows), each = length(gaps$low))
  new_forecast(
    row,
    rep(gap_share, length(row)),
    rep(gaps$low, num_rows),
    rep(gaps$high, num_rows)
  )
}

# The space between two sorted values is as likely as one row, which is about
# this share of a bin.
gap_share <- 0.1
