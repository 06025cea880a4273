# Which columns follow from which, by their rules (utils-graph.R).

# Each rule's dependent needs the columns in one `field` of the rule.
rule_graph <- function(rules, field) {
  stats::setNames(lapply(rules, `[[`, field), dependents_of(rules))
}

formula_graph <- function(rules, field = "inputs") {
  rule_graph(of_kind(rules, "computed"), field)
}

# The columns, not themselves computed, from which these follow.
sources_of <- function(rules, names, graph = formula_graph(rules)) {
  setdiff(upstream_of(graph, names), names(graph))
}

# Those of some columns that are not computed, and all that follow from them.
following_from <- function(rules, names) {
  graph <- formula_graph(rules)
  downstream_of(graph, setdiff(names, names(graph)))
}

# These columns, and all the user's that they are computed from.
ancestors_of <- function(rules, names) {
  upstream_of(formula_graph(rules, "sources"), names)
}

# These columns, and all that would give way to them under some rules.
followers_of <- function(names, rules) {
  downstream_of(rule_graph(rules, "columns"), names)
}

# Whether a column could be computed from these, with no second formula or
# circle.
may_compute <- function(rules, name, sources) {
  !name %in% c(names(formula_graph(rules)), ancestors_of(rules, sources))
}

# If only smokers have a number of cigarettes, whether someone smokes is mended
# first. Mended later, it would undo the rule of the cigarettes.
gates_first <- function(rules) {
  graph <- rule_graph(rules, "columns")
  rules[graph_order(Map(setdiff, graph, names(graph)), function(names) 1)]
}

inputs_first <- function(rules) {
  rules[graph_order(rule_graph(rules, "inputs"), fail_circle)]
}

fail_circle <- function(names) {
  fail_rule(
    "The rules compute ",
    ticked(names),
    " from one another, in a circle."
  )
}

# The table that the grid models: hidden parts in place of computed columns.
without_computed <- function(table, rules) {
  cells <- unclass(table)
  for (rule in of_kind(rules, "computed")) {
    cells[names(rule$parts)] <- lapply(
      rule$parts,
      evaluate_rule,
      rule = rule,
      cells = table
    )
    if (!is.null(rule$state)) {
      attr(cells[[rule$state$name]], "splits") <- rule$state$spec$splits
    }
    cells[rule$dependent[!rule$in_grid]] <- NULL
  }
  new_table(cells, nrow(table))
}

without_rules <- function(rules, dropped) {
  computed <- dependents_of(of_kind(dropped, "computed"))
  Filter(
    function(rule) {
      !any(vapply(dropped, identical, NA, rule)) &&
        !isTRUE(rule$of %in% computed)
    },
    rules
  )
}
