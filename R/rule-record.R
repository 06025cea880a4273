# Rules: all that ties a row's cells together, as records of one `kind`.
#
# A "computed" rule is a change of representation. With `bmi == kg / m^2`, the
# grid has no `bmi`, and a draw works it out. Where the formula has exceptions,
# a hidden part takes the column's place (rule-state.R, rule-calendar.R).
#
# A "condition" is a constraint that a row must meet, of one `type`:
#   skip    leaves some columns no choice but NA in some rows
#   bound   an order between numbers, or a bound on their sum
#   never   a set of values that never occurs
#   whole   holds of all a parent's rows together, such as `sum(share) == 1`
#   key     keeps a parent's rows in order, and their keys from repeating
#   where   is asked for by one call of simulate() (rule-where.R)
#   state   keeps a hidden part in step with its formula's sources
#   range   keeps draws to what training showed, such as a computed column's
#           range. A prediction may pass it
#
# A "constant" says that a column is the same in rows with the same key, as a
# year of birth is for a subject. It binds no draw, and serves imputation.

rule_fields <- list(
  kind = NULL,
  type = "none",
  origin = "found", # or "declared"
  expr = NULL, # R code that is TRUE where the rule holds
  shown = NULL, # the code that users see, or NULL if it is not listed
  columns = NULL, # those in `expr`
  dependent = NULL, # the column that is computed, or that gives way in a draw
  exceptions = 0L, # the training rows that break it
  share = NULL, # of the training rows that meet it
  # Of a computed column:
  formula = NULL, # R code for its value
  inputs = NULL, # the columns in the formula: its sources and its parts
  sources = NULL, # the user's columns among those
  parts = NULL, # for each hidden column, the code that gives it from a row
  state = NULL, # what rule-state.R knows of its one part
  slack = 0, # how far a number may be from the formula
  digits = NULL, # to which it is rounded
  in_grid = FALSE, # whether the grid holds the column too, as in format 2
  # Of a condition:
  skips = NULL, # the columns that it can leave no choice but NA
  is_gap = FALSE, # whether those NA are mere gaps, which imputation fills
  answers = NULL, # the columns in which every NA is an answer, such as "alive"
  of = NULL, # the computed column whose state it keeps in step
  summaries = NULL, # of a parent's rows, under their names in `expr`
  steering = NULL, # a condition on a parent's last row, to the same effect
  env = NULL, # in which a `where` was written
  # Of a constant:
  key = NULL
)

new_rule <- function(kind, columns, ...) {
  stopifnot(
    kind %in% c("computed", "condition", "constant"),
    is.character(columns)
  )
  new_record("nrgboost_rule", rule_fields, kind = kind, columns = columns, ...)
}

of_kind <- function(rules, kind) rules[vapply(rules, `[[`, "", "kind") == kind]

of_type <- function(rules, types) {
  rules[vapply(rules, `[[`, "", "type") %in% types]
}

dependents_of <- function(rules) {
  vapply(rules, function(rule) rule$dependent, "")
}

# The user's columns behind some of the grid's: a part stands for its dependent.
users_columns <- function(rules, names) {
  for (rule in rules) {
    names[names %in% names(rule$parts)] <- rule$dependent
  }
  unique(names)
}

new_condition <- function(
  expr,
  columns,
  dependent,
  type = "never",
  origin = "found",
  shown = expr,
  ...
) {
  new_rule(
    "condition",
    unique(columns),
    type = type,
    expr = expr,
    shown = shown,
    dependent = dependent,
    origin = origin,
    ...
  )
}

# One that the package adds for itself. It is mended where it can be, and is
# never a reason to reject a row.
is_inner <- function(rule) rule$type %in% c("state", "range")

new_computed <- function(dependent, formula, sources, origin = "found") {
  expr <- call("==", as.symbol(dependent), formula)
  new_rule(
    "computed",
    c(dependent, sources),
    expr = expr,
    shown = expr,
    dependent = dependent,
    origin = origin,
    formula = formula,
    inputs = sources,
    sources = sources
  )
}

# Which rows of a table, or of a list of cells, break a rule.
breaks_rule <- function(rule, cells) {
  if (rule$kind == "constant") {
    return(logical(length(cells[[1]])))
  }
  if (rule$kind == "condition") {
    # A rule that is NA is not broken, but `where` is met only if it is TRUE.
    failures <- c(FALSE, if (rule$type == "where") NA)
    return(evaluate_rule(rule, as_test(rule$expr), cells) %in% failures)
  }
  if (!is.null(rule$parts)) {
    return(evaluate_rule(rule, as_test(rule$expr), cells) %in% FALSE)
  }
  differs(
    plain_cells(cells[[rule$dependent]]),
    evaluate_rule(rule, rule$formula, cells),
    rule$slack
  ) %in%
    TRUE
}

breaks_any <- function(rules, cells) {
  Reduce(`|`, lapply(rules, breaks_rule, cells), logical(length(cells[[1]])))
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

all_given <- function(draws, names) {
  Reduce(`&`, lapply(names, is_given, draws = draws), TRUE)
}

is_given <- function(draws, name) {
  draws$given[[name]] %||% logical(length(draws$cells[[1]]))
}

# Each listed rule once. A declared one may have become several records.
rule_table <- function(rules, num_rows = NA) {
  rules <- listed_rules(rules)
  code <- vapply(rules, function(rule) as_code(rule$shown), "")
  first <- !duplicated(code)
  exceptions <- vapply(
    split(vapply(rules, `[[`, 1L, "exceptions"), factor(code, code[first])),
    max,
    1L,
    USE.NAMES = FALSE
  )
  shares <- vapply(
    rules,
    function(rule) rule$share %||% (1 - rule$exceptions / num_rows),
    1
  )
  data.frame(
    rule = code[first],
    origin = vapply(rules[first], `[[`, "", "origin"),
    exceptions,
    share = shares[first]
  )
}

listed_rules <- function(rules) {
  Filter(function(rule) !is.null(rule$shown), rules)
}

# A column that is drawn as hidden `parts`, and put together by its `formula`.
hidden_rule <- function(name, formula, parts) {
  rule <- new_computed(name, formula, character())
  rule$inputs <- names(parts)
  rule$parts <- parts
  rule$expr <- call("==", as.symbol(name), as.symbol(name))
  rule$shown <- NULL
  rule
}

# A rule is shown with the code of each context column, and not with its name.
shown_in_full <- function(rule, context) {
  if (!is.null(rule$shown)) {
    rule$shown <- substituted(rule$shown, context$in_full)
  }
  rule
}
