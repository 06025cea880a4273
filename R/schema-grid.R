# From the training rows to the grid that trees are grown on.

# Learns how to turn the table into bins and back. Returns the start of a
# `model`, and the `sample`: its rows have a column for each variable of the
# grid, with bins counted from 0.
encode_training <- function(training, num_bins) {
  table <- training$table
  columns <- Map(
    learn_column,
    table,
    names(table),
    MoreArgs = list(
      rows = weigh_rows(training),
      num_bins = num_bins,
      min_count = training$min_count %||% 1
    )
  )
  bins <- Map(
    function(column, x) {
      encode_column(column, x, na = "state")
    },
    columns,
    table
  )
  bundled <- bundle_columns(columns, bins, training$weights)
  for (keys in lapply(training$lookup_keys, match, names(table))) {
    bundled <- with_keys_crossed(bundled, keys, sum(training$weights))
  }
  rows <- vapply(bundled$states, function(x) x - 1L, integer(nrow(table)))
  dim(rows) <- c(nrow(table), length(bundled$variables))
  model <- c(
    list(columns = columns, variables = bundled$variables),
    list(target = training$target, training_rules = training$rules)
  )
  list(model = model, sample = list(rows = rows, weights = training$weights))
}

# The grid, with the starting model: each variable's marginal distribution in
# `sample`, mixed with a share of the uniform one.
new_grid <- function(model, sample, uniform_share) {
  variables <- model$variables
  num_bins <- vapply(variables, function(v) nrow(v$bins), integer(1))
  base <- lapply(seq_along(variables), function(j) {
    (1 - uniform_share) *
      state_shares(model, j, sample) +
      uniform_share / num_bins[j]
  })
  list(
    num_bins = num_bins,
    ordered = vapply(variables, function(v) v$ordered, logical(1)),
    walls = find_walls(model),
    base = as.integer(round(log(unlist(base)) * units_per_nat))
  )
}

# A variable's share of the rows in each state, smoothed if a number leads it.
state_shares <- function(model, j, sample) {
  bins <- model$variables[[j]]$bins[, 1]
  column <- model$columns[[model$variables[[j]]$columns[1]]]
  counts <- sum_by(sample$weights, sample$rows[, j] + 1L, length(bins))
  if (column$kind == "number" && identical(bins, seq_len(column$num_bins))) {
    values <- seq_len(column$num_values)
    counts[values] <- sum(counts[values]) * column$masses
  }
  counts / sum(counts)
}

# For each state of the grid, whether the next is of another kind: another
# level, NA, a point mass, or across a gap. A few values are each a kind of
# their own.
find_walls <- function(model) {
  unlist(lapply(model$variables, function(variable) {
    column <- model$columns[[variable$columns[1]]]
    bins <- variable$bins[, 1]
    is_smooth <- variable$ordered &&
      column$kind == "number" &&
      column$num_values > 7
    !is_smooth |
      bins >= column$num_values |
      bins %in% which(column$walls %||% FALSE)
  }))
}

# For each column, the number of the variable that holds it.
variable_of <- function(model) {
  members <- lapply(model$variables, `[[`, "columns")
  rep(seq_along(members), lengths(members))[order(unlist(members))]
}

# The variable that holds a column, and the column's bin in each of its states.
locate_column <- function(model, name) {
  column <- match(name, names(model$columns))
  members <- lapply(model$variables, `[[`, "columns")
  j <- rep(seq_along(members), lengths(members))[unlist(members) == column]
  list(variable = j, bins = model$variables[[j]]$bins[, members[[j]] == column])
}

# Energies are whole numbers of these, as NRG_UNITS_PER_NAT in the core.
units_per_nat <- 65536
