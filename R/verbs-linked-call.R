# From a fitting function's arguments to a database.

# The database that a fitting function's arguments describe, with the `weights`
# of its top table and the `rules` of each table.
read_linked_call <- function(formula, data, weights, rules, na, structure) {
  if (!rlang::is_formula(formula) && !is.null(formula)) {
    return(read_linked_call(data, formula, weights, rules, na, structure))
  }
  if (!is_linked_data(data) && is.null(structure$links %||% structure$public)) {
    return(read_units_call(formula, data, weights, rules, na, structure))
  }
  if (!is.null(formula) || !is.null(structure$id)) {
    fail_argument("Linked tables take `links`, and no formula or `id`.")
  }
  database <- read_database(
    data,
    structure$links,
    structure$time,
    structure$public
  )
  top <- database$tables[[top_table(database)]]
  list(
    database = database,
    rules = rules,
    weights = if (!is.null(rlang::quo_get_expr(weights))) {
      read_weights(weights, top, FALSE)
    }
  )
}

read_units_call <- function(formula, data, weights, rules, na, structure) {
  table <- as_table(data, "data")
  check_training_table(table)
  check_unit_columns(table, structure$id, structure$time)
  chosen <- choose_columns(formula, names(table), weights)
  weights <- read_weights(weights, table, look_in_table = !is.null(formula))
  names <- c(chosen$columns, structure$id, structure$time)
  check_unique_names(names(table), names, "data")
  table <- take_rows(
    unclass(table)[names(table) %in% names],
    which(weights > 0)
  )
  Map(check_plain_column, table, names(table))
  check_not_misread(without_column(table, structure$id))
  flat <- learn_flat(
    table,
    structure$id,
    structure$time,
    na,
    container_of(data)
  )
  flat$target <- chosen$target
  database <- as_database(table, flat)
  mention_repeated_times(database)
  list(
    database = database,
    rules = rules_by_level(rules, flat),
    weights = unit_weights(weights[weights > 0], database$links[[1]]$at)
  )
}

# A rule of constant columns alone is the units'.
rules_by_level <- function(rules, flat) {
  rules <- as_rules(rules)
  is_constant <- vapply(
    rules$rules,
    function(rule) {
      all(intersect(all.vars(rule$expr), flat$names) %in% flat$constant)
    },
    NA
  )
  lapply(list(units = is_constant, rows = !is_constant), function(is_own) {
    structure(
      list(rules = rules$rules[is_own], detect = rules$detect),
      class = "nrg_rules"
    )
  })
}
