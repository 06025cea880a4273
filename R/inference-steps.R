# What each kind of rule does to a query and to draws. It has some of these:
#   narrow    (rule, model, query): weights on its columns' bins
#   restrict  (rule, model, query): codes and restrictions of its variables
#   mend      (rule, model, run, draws): sets or redraws cells that break it
#   judge     (rule, draws): for each of its conditions, which rows meet it

rule_steps <- function(rule) {
  switch(
    rule$kind,
    link = list(restrict = restrict_link),
    computed = list(
      restrict = restrict_input,
      mend = mend_computed,
      judge = judge_rule
    ),
    condition = list(
      narrow = narrow_condition,
      mend = mend_condition,
      judge = judge_rule
    ),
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

# The rules that hold in a model's draws.
drawing_rules <- function(model) c(link_rules(model), model$rules)
