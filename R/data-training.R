# From a fitting function's arguments to the rows that it models.

# `weights` is a quosure. Returns the modelled columns of the rows with weight.
read_training <- function(formula, data, weights, weight_type) {
  # As in `d |> nrgboost(y ~ .)` and `nrgboost(d)`.
  if (!is.null(formula) && !rlang::is_formula(formula)) {
    if (!is.null(data) && !rlang::is_formula(data)) {
      fail_argument("`formula` must be a formula, not ", describe(formula), ".")
    }
    return(read_training(data, formula, weights, weight_type))
  }
  table <- as_table(data, "data")
  chosen <- choose_columns(formula, names(table), weights)
  check_unique_names(names(table), chosen$columns, "data")
  weights <- read_weights(weights, table, look_in_table = !is.null(formula))
  table <- new_table(
    unclass(table)[names(table) %in% chosen$columns],
    nrow(table)
  )
  check_training_table(table)
  Map(check_plain_column, table, names(table))
  if (any(weights == 0)) {
    table <- take_rows(table, which(weights > 0))
  }
  check_not_misread(table)
  training <- new_training(table, weights[weights > 0], weight_type)
  training$is_type_doubtful <- is.null(weight_type) &&
    training$weight_type == "frequency" &&
    look_like_sampling(table, training$weights)
  if (training$is_type_doubtful) {
    mention_sampling_weights(training$weights)
  }
  c(training, list(target = chosen$target, container = container_of(data)))
}

# A table to learn from. Its `weights` count rows, and `unit` is from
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
  training
}

choose_columns <- function(formula, names, weights) {
  if (is.null(formula)) {
    return(list(columns = names))
  }
  is_column <- rlang::quo_is_symbol(weights)
  weight_column <- if (is_column) rlang::as_name(weights)
  read_formula(formula, names, dot = setdiff(names, weight_column))
}
