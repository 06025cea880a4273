# Rules: all that ties a row's cells together, as records with a `kind`.
#
# A "computed" rule is a change of representation. Its `dependent` column leaves
# the grid, and is its `formula` of some `inputs`. Those are other columns, its
# `sources`, and hidden `parts` that take its place (rule-state.R,
# rule-calendar.R).
#
# A "condition" is a constraint that a row must meet, of one `type`:
#   skip    leaves the columns named in `skips` no choice but NA in some rows
#   bound   an order between numbers, or a bound on their sum
#   never   a set of values that never occurs
#   state   keeps a hidden part in step with its formula's sources
#   range   keeps a computed column within the range that it had in training
#
# A "constant" says only that its `dependent` is the same in rows with the same
# `key`. It binds no draw, and serves imputation.
#
# Each has its R code as `expr`, the user's `columns` in it, its `origin`, and
# its `exceptions` in training. A rule with no `shown` code is not listed.

of_kind <- function(rules, kind) rules[vapply(rules, `[[`, "", "kind") == kind]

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

# Counts `clashes` for each row, and keeps the wording of the first.
note_clashes <- function(query, clashes, problem, hint) {
  query$clashes <- query$clashes + clashes
  if (any(clashes > 0) && is.null(query$conflict)) {
    query$conflict <- list(problem(which(clashes > 0)[1]), hint = hint)
  }
  query
}

# The `dependent` column is the one that gives way in a draw.
new_condition <- function(
  expr,
  columns,
  dependent,
  type = "never",
  origin = "found"
) {
  list(
    kind = "condition",
    type = type,
    expr = expr,
    shown = expr,
    columns = unique(columns),
    dependent = dependent,
    origin = origin
  )
}

# One that the package adds for itself. It is mended where it can be, and is
# never a reason to reject a row.
inner_condition <- function(expr, columns, dependent, type) {
  rule <- new_condition(expr, columns, dependent, type)
  rule$shown <- NULL
  c(rule, exceptions = 0L)
}

is_inner <- function(rule) isTRUE(rule$type %in% c("state", "range"))

# `slack` is how far a number may be from its formula, and `digits`, if any, how
# it is rounded. Only earlier formats keep a dependent `in_grid` too.
new_computed <- function(dependent, formula, sources, origin = "found") {
  expr <- call("==", as.symbol(dependent), formula)
  list(
    kind = "computed",
    expr = expr,
    shown = expr,
    columns = c(dependent, sources),
    dependent = dependent,
    origin = origin,
    formula = formula,
    inputs = sources,
    sources = sources,
    slack = 0,
    in_grid = FALSE
  )
}

# Which rows of a table, or of a list of cells, break a rule.
breaks_rule <- function(rule, cells) {
  if (rule$kind == "constant") {
    return(logical(length(cells[[1]])))
  }
  if (rule$kind == "condition") {
    return(evaluate_rule(rule, as_test(rule$expr), cells) %in% FALSE)
  }
  if (!is.null(rule$parts)) {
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
