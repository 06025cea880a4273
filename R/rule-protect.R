# `min_count` for rules.

# A rule's code spells out values: a lookup's for every key, or a code. None may
# rest on under `min_count` rows.
protect_rules <- function(rules, training) {
  least <- training$min_count
  is_safe <- function(rule) {
    if (rule$kind != "computed" || rule$origin != "found") {
      return(TRUE)
    }
    values <- plain_values(training$table[[rule$dependent]])
    listed <- c(looked_up_values(rule$shown), rule$state$spec$codes)
    spelt <- values[values %in% listed]
    all(tabulate(match(spelt, unique(spelt)), length(unique(spelt))) >= least)
  }
  if (least == 1) {
    return(rules)
  }
  without_rules(rules, Filter(Negate(is_safe), rules))
}
