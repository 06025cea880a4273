# `min_count` for rules.

# A lookup spells out a value for every key, and a tight pair's bound its widest
# gap.
protect_rules <- function(rules, training) {
  original <- training$table
  is_safe <- function(rule) {
    is_lookup <- rule$origin == "found" &&
      "match" %in% all.names(rule$formula) &&
      !"format" %in% all.names(rule$formula)
    keys <- if (is_lookup) {
      plain_values(original[[rule$inputs]])[is_known(original[[
        rule$dependent
      ]])]
    }
    !is_lookup || min(tabulate(match(keys, unique(keys)))) >= training$min_count
  }
  if (training$min_count == 1) {
    return(rules)
  }
  rules <- Filter(
    function(rule) (rule$support %||% Inf) >= training$min_count,
    rules
  )
  lapply(Filter(is_safe, rules), function(rule) {
    if (!is.null(rule$difference)) {
      gaps <- abs(evaluate_rule(rule, rule$difference$formula, original))
      widest <- max(
        top_code(gaps, counts_of(training), training$min_count),
        na.rm = TRUE
      )
      rule$expr[[3]] <- if (widest > 0) {
        roundest_between(widest, 1.2 * widest)
      } else {
        0
      }
    }
    rule
  })
}
