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
# Predictions average over those rows (inference-response-answer.R), and draws
# choose among them (inference-response-draw.R).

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

# The joint model's query for the response of each row, given that it has a
# value.
response_query <- function(model, cells) {
  table <- new_table(cells[names(model$columns)], length(cells[[1]]))
  bins <- encode_table(model, table, "state", model$target, identity)
  new_query(
    model,
    bins,
    valued = model$target,
    target = response_variable(model)
  )
}

# The joint model's density of each row's own response.
joint_densities <- function(model, run, cells) {
  column <- response_column(model)
  y <- cells[[column$name]]
  query <- response_query(model, cells)
  chances <- exact_chances("list", model, run, query, response_variable(model))
  own <- cbind(encode_column(column, y, "unknown"), seq_along(y))
  chances$groups[[1]][own] * exp(log_within(column, y))
}

# r / q, from the `ratios` of the learner's chance to the joint model's.
mixed_ratios <- function(model, ratios) {
  1 + model$response$share * (ratios - 1)
}

# The weight of each row, whose response is known.
response_weights <- function(model, run, cells) {
  column <- response_column(model)
  weights <- in_batches(
    seq_along(cells[[1]]),
    count_batch_cells(column),
    function(rows, ...) {
      cells <- take_rows(cells, rows)
      segments <- ask_response(model, run, cells)
      learnt <- segment_densities(segments, column, cells[[column$name]])
      joint <- joint_densities(model, run, cells)
      cbind(mixed_ratios(model, learnt / (joint + 1e-300)))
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
