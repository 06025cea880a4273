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
    is_lookup <- "[" %in% all.names(rule$shown)
    spelt <- if (is_lookup) {
      values[!is.na(values)]
    } else {
      values[values %in% rule$state$spec$codes]
    }
    all(tabulate(match(spelt, unique(spelt)), length(unique(spelt))) >= least)
  }
  if (least == 1) {
    return(rules)
  }
  without_rules(rules, Filter(Negate(is_safe), rules))
}
