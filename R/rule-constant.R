# Imputing a column that is constant within a key, such as a subject's year of
# birth, from the table's other rows. The model holds none of those values.

# For each row, the first row with its key in which `is_source`, or NA.
first_with_key <- function(key, is_source) {
  key <- plain_values(key)
  which(is_source)[match(key, key[is_source], incomparables = NA)]
}

constant_rules <- function(rules, table) {
  Filter(
    function(rule) all(rule$columns %in% names(table)),
    of_kind(rules, "constant")
  )
}

with_constants_shared <- function(rules, table) {
  for (rule in constant_rules(rules, table)) {
    x <- table[[rule$dependent]]
    source <- first_with_key(table[[rule$key]], is_known(x))
    rows <- which(!is_known(x) & !is.na(source))
    table[[rule$dependent]] <- replace_cells(x, rows, unclass(x)[source[rows]])
  }
  table
}

# Gaps that share a key take the first one's value.
one_for_each_key <- function(rules, table, gaps, values) {
  for (rule in Filter(
    function(rule) rule$dependent %in% names(gaps),
    constant_rules(rules, table)
  )) {
    x <- values[[rule$dependent]]
    source <- first_with_key(
      table[[rule$key]][gaps[[rule$dependent]]],
      !is.na(x)
    )
    rows <- which(!is.na(x) & !is.na(source))
    values[[rule$dependent]] <- replace_cells(x, rows, unclass(x)[source[rows]])
  }
  values
}
