# One interface to all that ties a row's cells together.
#
# A rule is a list with a `kind`:
#   link       columns that determine one another, and are one variable
#   computed   a column that follows from others by a formula
#   condition  anything else that a row must meet
#   where      the conditions of one call
# Each kind has some of these steps:
#   narrow    (rule, model, query): weights on its columns' bins
#   restrict  (rule, model, query): codes and restrictions of its variables
#   mend      (rule, model, run, draws): sets or redraws cells that break it
#   judge     (rule, draws): for each of its conditions, which rows meet it
#
# A model's `rules` are computed ones, inputs first, and then conditions. They
# have their R code as `expr`, its `columns`, the `dependent` column that gives
# way, their `origin`, and their `exceptions` in training.

# Links define the grid's variables, so every query needs them.
link_rules <- function(model) {
  linked <- which(lengths(lapply(model$variables, `[[`, "columns")) > 1)
  lapply(linked, function(j) list(kind = "link", variable = j))
}

# The rules that hold in a model's draws.
drawing_rules <- function(model) c(link_rules(model), model$rules)

of_kind <- function(rules, kind) rules[vapply(rules, `[[`, "", "kind") == kind]

dependents_of <- function(rules) {
  vapply(rules, function(rule) rule$dependent, "")
}

# Counts `clashes` for each row, and keeps the wording of the first.
note_clashes <- function(query, clashes, problem, hint) {
  query$clashes <- query$clashes + clashes
  if (any(clashes > 0) && is.null(query$conflict)) {
    query$conflict <- list(problem(which(clashes > 0)[1]), hint = hint)
  }
  query
}

new_condition <- function(expr, columns, dependent, origin = "found") {
  list(
    kind = "condition",
    expr = expr,
    columns = unique(columns),
    dependent = dependent,
    origin = origin
  )
}

# `slack` is how far a number may be from its formula, and `digits`, if any, how
# it is rounded.
new_computed <- function(
  dependent,
  formula,
  inputs,
  slack = 0,
  origin = "found"
) {
  list(
    kind = "computed",
    expr = call("==", as.symbol(dependent), formula),
    columns = c(dependent, inputs),
    dependent = dependent,
    origin = origin,
    formula = formula,
    inputs = inputs,
    slack = slack
  )
}

# Which rows of a table, or of a list of cells, break a rule.
breaks_rule <- function(rule, cells) {
  if (rule$kind == "condition") {
    return(evaluate_rule(rule, as_test(rule$expr), cells) %in% FALSE)
  }
  if (!is.null(rule$difference)) {
    return(evaluate_rule(rule, rule$expr, cells) %in% FALSE)
  }
  differs(
    plain_cells(cells[[rule$dependent]]),
    evaluate_rule(rule, rule$formula, cells),
    rule$slack
  ) %in%
    TRUE
}

differs <- function(x, value, slack) {
  if (is_text(x) || is_text(value)) {
    return(as.character(x) != as.character(value))
  }
  numbers <- in_units_of(x, value)
  abs(as.double(unclass(x)) - numbers) > slack + 1e-12 * abs(numbers)
}

in_units_of <- function(x, value) {
  if (inherits(x, "difftime") && inherits(value, "difftime")) {
    return(as.double(value, units = units(x)))
  }
  as.double(if (inherits(value, "integer64")) value else unclass(value))
}

# A row in which every cell of a rule was given is not the draw's to mend.
judge_rule <- function(rule, draws) {
  is_broken <- if (rule$kind == "computed") {
    breaks_formula(rule, draws)
  } else {
    breaks_rule(rule, draws$cells)
  }
  stats::setNames(
    list(!is_broken | all_given(draws, rule$columns)),
    rule_label(rule)
  )
}

all_given <- function(draws, names) {
  Reduce(`&`, lapply(names, is_given, draws = draws), TRUE)
}

is_given <- function(draws, name) {
  draws$given[[name]] %||% logical(length(draws$cells[[1]]))
}

rule_table <- function(rules) {
  data.frame(
    rule = vapply(rules, function(rule) as_code(rule$expr), ""),
    origin = vapply(rules, function(rule) rule$origin, ""),
    exceptions = vapply(rules, function(rule) rule$exceptions, 1L)
  )
}
