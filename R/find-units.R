# Noticing that the rows of a table with no `id` belong to units after all.

# Rows look grouped by a column of many values, each in a few rows, if it is
# named as an identifier, or another column follows it in no smooth way.
likely_units <- function(rules, training) {
  table <- training$unprotected %||% training$table
  constants <- of_kind(rules, "constant")
  is_named <- is_named_as_identifier(names(table))
  keys <- unique(c(names(table)[is_named], vapply(constants, `[[`, "", "key")))
  Filter(
    function(key) {
      x <- plain_values(table[[key]])
      sizes <- tabulate(match(x, unique(x), incomparables = NA))
      jumps <- vapply(
        Filter(function(rule) rule$key == key, constants),
        function(rule) {
          y <- plain_values(table[[rule$dependent]])[order(x, na.last = NA)]
          y <- rle(y[!is.na(y)])$values
          if (is.numeric(y)) sum(diff(sign(diff(y))) != 0) else length(y)
        },
        1L
      )
      # A measurement may repeat, and fix another, but it names no unit.
      is_code <- !is.double(x) || all(x == round(x), na.rm = TRUE)
      is_marked <- is_code && any(jumps >= 0.2 * length(sizes))
      # The largest group may be a heap, such as the zeros of a count.
      length(sizes) >= least_units &&
        sum(sizes[sizes > 1]) - max(sizes) > 0.5 * length(x) &&
        mean(sizes) < length(sizes) &&
        (key %in% names(table)[is_named] || is_marked)
    },
    keys
  )
}

least_units <- 20

mention_groups <- function(rules, training) {
  keys <- if (!isTRUE(training$is_unit)) likely_units(rules, training)
  if (length(keys) > 0) {
    mention(
      "The rows look grouped by ",
      ticked(keys[1]),
      ", but are modelled, and counted, as if each were a different unit.",
      hint = paste0(
        "If a person or a household has several rows, name the column that ",
        "says whose they are as `id`."
      )
    )
  }
  invisible(keys)
}
