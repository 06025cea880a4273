# The real table's rules in the synthetic one.

# The real table's rules, and how many rows of each table break them.
compare_rules <- function(real, synthetic, rules) {
  found <- listed_rules(silently(rules_of(new_training(real), rules)))
  table <- rule_table(found)
  code <- vapply(found, function(rule) as_code(rule$shown), "")
  breaches <- vapply(
    found,
    function(rule) sum(breaks_rule(rule, synthetic)),
    1L
  )
  data.frame(
    table[c("rule", "origin")],
    real = table$exceptions,
    synthetic = vapply(
      table$rule,
      function(rule) max(breaches[code == rule]),
      1L,
      USE.NAMES = FALSE
    )
  )
}

# A found rule held in one sample, so another real one may break it a few times.
broken_rules <- function(rules, num_rows) {
  is_strict <- rules$origin == "declared" & rules$real == 0
  allowed <- stats::qnbinom(
    1e-3 / max(nrow(rules), 1),
    1.5 * rules$real + 3,
    num_rows[[1]] / sum(num_rows[1:2]),
    lower.tail = FALSE
  )
  rules[rules$synthetic > allowed * !is_strict, ]
}
