# From a fitting function's arguments to the rows that it models.

# `weights` is a quosure. Returns the modelled columns of the rows with weight.
read_training <- function(formula, data, weights) {
  # As in `d |> nrgboost(y ~ .)` and `nrgboost(d)`.
  if (!is.null(formula) && !rlang::is_formula(formula)) {
    if (!is.null(data) && !rlang::is_formula(data)) {
      fail_argument("`formula` must be a formula, not ", describe(formula), ".")
    }
    return(read_training(data, formula, weights))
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
  list(
    table = table,
    weights = weights[weights > 0],
    target = chosen$target,
    container = container_of(data)
  )
}

choose_columns <- function(formula, names, weights) {
  if (is.null(formula)) {
    return(list(columns = names))
  }
  is_column <- rlang::quo_is_symbol(weights)
  weight_column <- if (is_column) rlang::as_name(weights)
  read_formula(formula, names, dot = setdiff(names, weight_column))
}

read_weights <- function(weights, table, look_in_table) {
  visible <- look_in_table & names(table) %in% all.vars(weights)
  weights <- tryCatch(
    rlang::eval_tidy(weights, unclass(table)[visible]),
    error = function(e) {
      fail_argument(
        "`weights` could not be evaluated: ",
        conditionMessage(e),
        hint = "It is looked up in `data` only with a formula, such as `~ .`."
      )
    }
  )
  if (is.null(weights)) {
    return(rep(1, nrow(table)))
  }
  if (!is.numeric(weights) || length(weights) != nrow(table)) {
    fail_argument(
      "`weights` must be ",
      counted(nrow(table), "number"),
      ", one for each row, not ",
      describe(weights),
      "."
    )
  }
  if (!all(is.finite(weights) & weights >= 0)) {
    fail_argument("`weights` must be finite and not negative, with no NA.")
  }
  if (sum(weights) < 1.5 || sum(weights) > 1e12) {
    fail_argument(
      "`weights` must sum to between 2 and 1e12, not ",
      format(sum(weights)),
      ".",
      hint = "A weight counts rows. Rescale them with `w / mean(w)`."
    )
  }
  as.double(weights)
}
