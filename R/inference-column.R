# A quick model of one column given a matrix of inputs, for imputing: a
# log-linear start (fit-column-start.R), then trees on the column's conditional
# likelihood.

# A column as numbers with no NA: indicators of its commoner levels, or itself.
as_inputs <- function(x) {
  cells <- category_cells(x)
  if (is_category(x) && !is.ordered(x)) {
    codes <- match(cells, unique(cells))
    return(1 * outer(codes, utils::head(order(-tabulate(codes))[-1], 20), "=="))
  }
  cells <- as.double(cells)
  is_gap <- !is.finite(cells)
  cbind(
    replace(cells, is_gap, if (all(is_gap)) 0 else mean(cells[!is_gap])),
    if (any(is_gap)) is_gap
  )
}

# A value of `y`, which has no NA, for each row of `new_x`, from a model of `y`
# given `x`.
draw_conditional <- function(
  y,
  x,
  new_x,
  weights,
  run,
  num_trees = NULL,
  max_leaves = NULL
) {
  settings <- imputation_settings(length(y))
  column <- group_values(y, settings$num_bins)
  inputs <- rbind(x, new_x)
  seen <- seq_along(y)
  logs <- conditional_start(column, inputs, weights)
  if (column$num_bins > 1 && ncol(x) > 0) {
    settings$max_leaves <- max_leaves %||% settings$max_leaves
    states <- bin_inputs(inputs, settings$num_input_bins)
    model <- boost_column(
      column,
      states[seen, , drop = FALSE],
      weights,
      logs[seen, , drop = FALSE],
      settings,
      num_trees %||% settings$num_trees,
      run
    )
    query <- list(
      codes = cbind(free_code, states[-seen, , drop = FALSE]),
      restrictions = list()
    )
    logs[-seen, ] <- logs[-seen, ] +
      log(t(exact_chances("list", model, run, query, 1)$groups[[1]]))
  }
  drawn <- draw_from_rows(
    normalise_rows(from_row_tops(logs[-seen, , drop = FALSE])),
    seq_len(nrow(new_x))
  )
  sizes <- tabulate(column$bins, column$num_bins)
  donors <- order(column$bins)[
    cumsum(sizes)[drawn] - floor(stats::runif(length(drawn)) * sizes[drawn])
  ]
  take_rows(list(y), donors)[[1]]
}

# The `bins` of the values, and for numbers each bin's mean.
group_values <- function(y, num_bins) {
  cells <- category_cells(y)
  values <- sorted_values(cells)
  bins <- match(cells, values)
  if (is_category(y) || is.character(cells)) {
    check_level_count(length(values), length(y), "y")
    return(list(
      bins = bins,
      num_bins = length(values),
      ordered = is.ordered(y)
    ))
  }
  bins <- assign_bins(tabulate(bins), num_bins, integer())[bins]
  list(
    bins = bins,
    num_bins = max(bins),
    ordered = TRUE,
    means = c(rowsum(as.double(cells), bins)) / tabulate(bins)
  )
}

# From logs to chances.
from_row_tops <- function(logs) {
  logs - logs[cbind(seq_len(nrow(logs)), max.col(logs, "first"))]
}

# From logs, whose largest in each row is near 0, to chances.
normalise_rows <- function(logs) {
  chances <- exp(logs)
  chances / .rowSums(chances, nrow(logs), ncol(logs))
}

# Bins of about equal size, counted from 0.
bin_inputs <- function(inputs, num_bins) {
  places <- ceiling(nrow(inputs) * seq_len(num_bins - 1) / num_bins)
  vapply(
    seq_len(ncol(inputs)),
    function(j) {
      x <- inputs[, j]
      if (all(x == 0 | x == 1)) {
        return(as.integer(x))
      }
      sorted <- x[order(x, method = "radix")]
      findInterval(x, unique(sorted[c(1, places)]), left.open = TRUE)
    },
    integer(nrow(inputs))
  )
}

boost_column <- function(
  column,
  states,
  weights,
  logs,
  settings,
  num_trees,
  run
) {
  num_bins <- as.integer(c(
    column$num_bins,
    rep(settings$num_input_bins + 1, ncol(states))
  ))
  model <- list(
    grid = list(
      num_bins = num_bins,
      ordered = c(column$ordered, rep(TRUE, ncol(states))),
      walls = logical(sum(num_bins)),
      base = integer(sum(num_bins))
    ),
    trees = list(),
    seed = draw_seed()
  )
  rows <- cbind(column$bins - 1L, states)
  model$trees <- call_core(
    "boost",
    model,
    run,
    data = list(rows = rows, weights = weights),
    validation = list(rows = rows[0, , drop = FALSE], weights = numeric()),
    offsets = t(logs),
    settings = settings,
    num_trees = num_trees,
    target = 0,
    target_weight = 1,
    starts = raw(),
    num_starts = 0,
    report = function(done) NULL
  )$trees
  model
}
