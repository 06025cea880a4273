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
    MoreArgs = list(weights = training$weights, num_bins = num_bins)
  )
  bins <- Map(
    function(column, x) {
      encode_column(column, x, na = "state")
    },
    columns,
    table
  )
  linked <- link_columns(columns, bins, training$weights)
  rows <- vapply(linked$states, function(x) x - 1L, integer(nrow(table)))
  dim(rows) <- c(nrow(table), length(linked$variables))
  model <- c(
    list(columns = columns, variables = linked$variables),
    training[c("target", "container")]
  )
  model$skip_rules <- find_skip_rules(model, rows, training$weights)
  list(model = model, sample = list(rows = rows, weights = training$weights))
}

# The grid, with the starting model: each variable's marginal distribution in
# `sample`, mixed with a share of the uniform one.
new_grid <- function(variables, sample, uniform_share) {
  num_bins <- vapply(variables, function(v) nrow(v$bins), integer(1))
  base <- lapply(seq_along(variables), function(j) {
    counts <- sum_by(sample$weights, sample$rows[, j] + 1L, num_bins[j])
    (1 - uniform_share) * counts / sum(counts) + uniform_share / num_bins[j]
  })
  list(
    num_bins = num_bins,
    ordered = vapply(variables, function(v) v$ordered, logical(1)),
    base = as.integer(round(log(unlist(base)) * units_per_nat))
  )
}
