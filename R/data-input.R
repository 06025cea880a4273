# From a function's arguments to a database. One table is a database of one, and
# a table with an `id` is one of two.

# The database has the `weights` of its top table, if any were given. `weights`
# is a quosure, `structure` has `id`, `time`, `links` and `public`, and `faking`
# is for with_fakes().
read_input <- function(
  formula,
  data,
  weights,
  structure = NULL,
  na = "state",
  faking = list(min_count = 1)
) {
  both <- formula_and_data(formula, data)
  data <- from_engine(both$data, structure)
  is_linked <- is_linked_data(data) ||
    !is.null(structure$links %||% structure$public)
  if (is_linked && !is.null(both$formula %||% structure$id)) {
    fail_argument("Linked tables take `links`, and no formula or `id`.")
  }
  database <- if (is_linked) {
    read_linked_input(data, weights, structure, na, faking)
  } else {
    read_table_input(both$formula, data, weights, structure, na, faking)
  }
  database$source <- attr(data, "source")
  faking$spared <- c(faking$spared, database$layout$target)
  database <- with_loose_columns(with_fakes(database, faking))
  if (is_one_table(database) && length(value_columns(database, "data")) == 0) {
    fail_table(
      "`data` has only identifiers and free text, and nothing to model."
    )
  }
  if (is.null(database$source)) {
    mention_identifiers(database)
  }
  with_plain_integers(database)
}

read_table_input <- function(formula, data, weights, structure, na, faking) {
  table <- as_table(data, "data")
  check_was_split(data, "data")
  check_layout_columns(table, structure)
  chosen <- choose_columns(formula, names(table), weights)
  names <- c(chosen$columns, structure$id, structure$time)
  check_unique_names(names(table), names, "data")
  weights <- read_weights(
    weights,
    table,
    look_in_table = !is.null(formula),
    hint = if (is.null(formula)) {
      "It is looked up in `data` only with a formula, such as `~ .`."
    }
  )
  table <- new_table(unclass(table)[names(table) %in% names], nrow(table))
  check_training_table(table)
  check_columns(table, names(table))
  # Messages name a row by its place among those that the user gave.
  numbers <- which(weights > 0)
  if (any(weights == 0)) {
    table <- take_rows(table, numbers)
  }
  if (is.null(attr(data, "source"))) {
    check_not_misread(
      without_named(table, faking, structure$id),
      "data",
      numbers
    )
  }
  weights <- weights[weights > 0]
  if (na == "state") {
    table <- with_na_kinds(table)
  }
  layout <- learn_layout(table, structure, na, container_of(data))
  layout$target <- chosen$target
  database <- as_database(table, layout)
  if (is_one_table(database) && is.null(attr(data, "source"))) {
    database$row_numbers <- numbers
  }
  mention_repeated_times(database, numbers)
  top <- units_by_level(table, structure$id)[[1]]
  `[[<-`(database, "weights", unit_weights(weights, top, numbers))
}

# A phone number may be all digits, and is no number that was misread.
without_named <- function(table, faking, others = NULL) {
  personal <- names(table)[faking$min_count > 1 & is_personal(names(table))]
  named <- c(faking$columns, sub("^[^$]*[$]", "", faking$columns))
  without_column(table, c(others, named, personal))
}

# As in `d |> nrgboost(y ~ .)` and `nrgboost(d)`, they may come swapped.
formula_and_data <- function(formula, data) {
  if (is.null(formula) || rlang::is_formula(formula)) {
    return(list(formula = formula, data = data))
  }
  if (!is.null(data) && !rlang::is_formula(data)) {
    fail_argument("`formula` must be a formula, not ", describe(formula), ".")
  }
  list(formula = data, data = formula)
}

# Sums and lags need arithmetic, so 64-bit integers that a double holds exactly
# are modelled as doubles. The database notes which were `integer64`.
with_plain_integers <- function(database) {
  is_narrow <- function(x) {
    inherits(x, "integer64") && all(abs(x) < 2^53, na.rm = TRUE)
  }
  for (name in private_tables(database)) {
    table <- database$tables[[name]]
    narrow <- Filter(is_narrow, table[value_columns(database, name)])
    database$tables[[name]] <- with_columns(table, lapply(narrow, as.double))
    database$integer64[[name]] <- if (length(narrow) > 0) names(narrow)
  }
  database
}

read_linked_input <- function(data, weights, structure, na, faking) {
  database <- read_database(
    data,
    structure$links,
    structure$time,
    structure$public
  )
  database$top <- attr(data, "source")$top
  for (name in private_tables(database)) {
    table <- database$tables[[name]][value_columns(database, name)]
    if (is.null(attr(data, "source"))) {
      read <- without_named(table, faking)
      check_not_misread(
        stats::setNames(read, in_table(name, names(read))),
        name
      )
    }
    if (na == "state") {
      database$tables[[name]] <- with_columns(
        database$tables[[name]],
        with_na_kinds(table)
      )
    }
  }
  if (!is.null(rlang::quo_get_expr(weights))) {
    top <- database$tables[[top_table(database)]]
    database$weights <- read_weights(weights, top, FALSE)
  }
  database
}

choose_columns <- function(formula, names, weights) {
  if (is.null(formula)) {
    return(list(columns = names))
  }
  is_column <- rlang::quo_is_symbol(weights)
  weight_column <- if (is_column) rlang::as_name(weights)
  read_formula(formula, names, dot = setdiff(names, weight_column))
}
