# One interface to all that ties a row's cells together.
#
# A rule is a list with a `kind`. Each kind has some of these steps:
#   narrow    (rule, model, query): weights on its columns' bins
#   restrict  (rule, model, query): codes and restrictions of its variables
#   mend      (rule, model, run, states, query): redraws cells that break it
#   judge     (rule, table): for each of its conditions, which rows meet it

rule_steps <- function(rule) {
  switch(
    rule$kind,
    link = list(restrict = restrict_link),
    skip = list(restrict = restrict_gate, mend = mend_skip),
    where = list(narrow = narrow_where, judge = judge_where)
  )
}

# Passes `value` through one step of each rule that has it.
apply_rules <- function(rules, step, value, call) {
  for (rule in rules) {
    action <- rule_steps(rule)[[step]]
    if (!is.null(action)) {
      value <- call(action, rule, value)
    }
  }
  value
}

# Links define the grid's variables, so every query needs them.
link_rules <- function(model) {
  linked <- which(lengths(lapply(model$variables, `[[`, "columns")) > 1)
  lapply(linked, function(j) list(kind = "link", variable = j))
}

# The rules that hold in a model's draws, in the order that they restrict a
# query: later skip rules first, as a gate may itself follow an earlier one.
drawing_rules <- function(model) {
  c(link_rules(model), lapply(rev(model$skip_rules), c, kind = "skip"))
}

# Counts `clashes` for each row, and keeps the wording of the first.
note_clashes <- function(query, clashes, problem, hint) {
  query$clashes <- query$clashes + clashes
  if (any(clashes > 0) && is.null(query$conflict)) {
    query$conflict <- list(problem(which(clashes > 0)[1]), hint = hint)
  }
  query
}
