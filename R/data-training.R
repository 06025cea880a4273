# The rows that a fit learns from.

# A table to learn from. Its `weights` count rows, and `copy` is from
# find_copies(). It may also name `context` columns, which are given in every
# draw: nothing protects them, and no rule computes or mends them.
new_training <- function(
  table,
  weights = rep(1, nrow(table)),
  weight_type = NULL
) {
  weight_type <- choose_weight_type(weights, weight_type)
  weights <- as_row_counts(weights, weight_type)
  list(
    table = table,
    weights = weights,
    weight_type = weight_type,
    copy = find_copies(table, if (weight_type == "frequency") weights)
  )
}

training_rows <- function(training, weights) {
  kept <- which(weights > 0)
  training$table <- take_rows(training$table, kept)
  training$weights <- weights[kept]
  training$copy <- training$copy[kept]
  training$parent <- training$parent[kept]
  training$rows <- training$rows[kept]
  training$people <- if (!is.null(training$people)) {
    lapply(training$people, `[`, kept)
  }
  training
}

# The training of a table with no private parent. `weight_type` is the user's.
root_training <- function(database, name, weight_type) {
  weights <- weights_under_top(database, name, database$weights)
  table <- database$tables[[name]]
  if (any(weights == 0)) {
    table <- take_rows(table, which(weights > 0))
  }
  training <- new_training(table, weights[weights > 0], weight_type)
  training$is_type_doubtful <- is.null(weight_type) &&
    training$weight_type == "frequency" &&
    look_like_sampling(table, training$weights)
  if (training$is_type_doubtful) {
    mention_sampling_weights(training$weights)
  }
  training$is_counted <- identical(weight_type, "frequency")
  training$people <- if (!is.null(database$people)) {
    lapply(database$people, `[`, weights > 0)
  }
  training$context <- database$kept
  training$row_numbers <- database$row_numbers[weights > 0]
  c(
    training,
    list(target = database$layout$target, is_unit = length(database$links) > 0)
  )
}
