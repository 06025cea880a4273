# The response model, for rows whose inputs are all known.
#
# A joint energy q(x, y) cannot shift a narrow distribution, so a formula's
# response y has a learner too. The whole model is then q(x) r(y | x): inputs
# from the joint model, and the response from r. That is a mixture of the
# learner and of q(y | x), in which the learner has a `share`. Whether the
# response is NA is the joint model's to say.
#
# Every question is answered in one way. The joint model fills in the inputs
# that are unknown, under all the evidence. Where that evidence speaks of the
# response, each such row is *weighted* by r / q of what it says. Say that
# y = "case" is given, and a drawn row has a chance of 0.3 of that in the joint
# model but of 0.03 in r. It then counts a tenth.
#
# Rows that the joint model all but rules out, and r does not, would hardly ever
# come up. So where it can afford to, the evidence *leaks*: see with_leaks().
#
# Predictions average over those rows (response-answer.R), and draws
# choose among them (response-draw.R).

responds_to <- function(model, column) {
  !is.null(model$response) && identical(model$target, column$name)
}

response_column <- function(model) model$columns[[model$target]]

response_variable <- function(model) {
  locate_column(model, model$target)$variable
}

response_inputs <- function(model, cells, names = model$response$inputs) {
  Map(column_input, table_columns(model)[names], unclass(cells)[names])
}

# What the learner says of some rows, as ask_learner() gives it. A temperature
# treats its segments as the joint model's bins.
ask_response <- function(model, run, cells, with_segments = TRUE) {
  answer <- ask_learner(
    model$response$learner,
    response_inputs(model, cells),
    length(cells[[1]]),
    run,
    with_segments
  )
  if (temperature_of(model) != 1) {
    answer$weight <- softmax(
      cbind(-Inf, log(answer$weight)) / temperature_of(model)
    )[, -1, drop = FALSE]
  }
  answer
}

# The joint model's query for the response of each row, given its inputs.
response_query <- function(model, cells) {
  table <- new_table(cells[names(model$columns)], length(cells[[1]]))
  bins <- encode_table(model, table, "state", model$target, identity)
  new_query(model, bins, target = response_variable(model))
}

# Its answer, with the response's bins in rows and the rows of `cells` in
# columns.
joint_chances <- function(model, run, cells) {
  query <- response_query(model, cells)
  exact_chances("list", model, run, query, query$target)$groups[[1]]
}

# Of those, the chance that the response is not NA.
chances_of_value <- function(column, chances) {
  if (column$has_na) colSums(chances[-column$num_bins, , drop = FALSE]) else 1
}

# The share of the rows from the joint model that need not meet the evidence on
# the response.
leak_share <- 0.15

# The query with some rows' evidence on the response made soft. Given that the
# hour is 3 at night, the joint model may never draw a hundred cyclists, though
# r gives that a chance of 1%. So a response outside the evidence is allowed
# too, at a small weight: the row's `leak`. It is in proportion to the chance of
# the evidence, so that rare evidence is not swamped.
with_leaks <- function(model, run, query, rows) {
  query$leaks <- numeric(nrow(query$codes))
  if (length(rows) == 0) {
    return(query)
  }
  j <- response_variable(model)
  free <- query_rows(query, rows)
  free$codes[, j] <- free_code
  schedule <- schedule_for(model, run, "condition", 1 / 2)
  chances <- mean_of_groups(chances_by_group(model, run, free, j, schedule))
  for (k in seq_along(rows)) {
    said <- code_weights(query, query$codes[rows[k], j], nrow(chances))
    leak <- leak_share * sum(said * chances[, k])
    query$leaks[rows[k]] <- leak
    query$restrictions <- c(query$restrictions, list(said + leak * (1 - said)))
    query$codes[rows[k], j] <- free_code - length(query$restrictions)
  }
  query
}

# A row's weight, from the chance of its evidence under r and under q.
weights_of <- function(r, q, leaks) r / (q + leaks * (1 - q) + 1e-300)

# The weight of each row, whose response is known.
response_weights <- function(model, run, cells, leaks = 0) {
  column <- response_column(model)
  leaks <- rep_len(leaks, length(cells[[1]]))
  weights <- in_batches(
    seq_along(leaks),
    count_batch_cells(column),
    function(rows, ...) {
      cells <- take_rows(cells, rows)
      y <- cells[[column$name]]
      chances <- joint_chances(model, run, cells)
      own <- cbind(encode_column(column, y, "unknown"), seq_along(y))
      joint <- pmax(chances[own], 1e-280)
      # As a chance of the whole bin, like the joint model's.
      learnt <- segment_densities(ask_response(model, run, cells), column, y) /
        (exp(log_within(column, y)) + 1e-300) *
        chances_of_value(column, chances)
      r <- joint + model$response$share * (learnt - joint)
      cbind(weights_of(r, joint, leaks[rows]))
    }
  )
  as.double(weights)
}

# So many rows' chances of a column's bins, or of the learner's segments, take
# about 30 megabytes.
count_batch_cells <- function(column) 2^22 %/% max(column$num_bins, 256)

# Of each row's own value. A point mass is measured as the joint model's is.
segment_densities <- function(segments, column, x) {
  points <- as.double(unclass(column_points(column, x)))
  half <- half_step(column)
  widths <- segments$high - segments$low
  on_point <- rowSums(
    segments$weight * (widths == 0 & segments$low == points & half == 0)
  )
  covered <- if (half > 0) {
    pmax(
      pmin(segments$high, points + half) - pmax(segments$low, points - half),
      0
    ) /
      (2 * half)
  } else {
    segments$low <= points & points < segments$high
  }
  spread <- rowSums(segments$weight * covered / (widths + (widths == 0)))
  ifelse(on_point > 1e-9, on_point * exp(log_within(column, x)), spread)
}
