# The `where` condition of simulate(), as rules.

forced_where <- function(where) {
  tryCatch(where, error = function(e) {
    fail_rule(
      "`where` could not be evaluated: ",
      conditionMessage(e),
      hint = "Start it with `~`, as in `where = ~ age > 60`."
    )
  })
}

# A condition for each part of `where` that `&` joins.
read_where <- function(model, where) {
  where <- forced_where(where)
  if (!is.null(where) && !rlang::is_formula(where, lhs = FALSE)) {
    fail_rule(
      "`where` must be a one-sided formula, such as `~ age > 60`, not ",
      describe(where),
      "."
    )
  }
  columns <- table_columns(model)
  lapply(split_conjunction(where[[2]]), function(expr) {
    names <- intersect(all.vars(expr), names(columns))
    rule <- new_condition(
      expr,
      names,
      names[1],
      "where",
      "declared",
      env = environment(where)
    )
    if (length(names) == 0) {
      fail_rule(
        rule_label(rule),
        " names no column that it can restrict.",
        hint = columns_for_where(names(columns))
      )
    }
    check_by_row(rule, example_rows(columns[names]))
    rule
  })
}

# Rows in which each column runs through its bins, to try a rule on.
example_rows <- function(columns) {
  size <- max(vapply(columns, `[[`, 1, "num_bins"), 1000)
  cells <- Map(
    function(column, j) {
      places <- 1 + column$num_bins * even_places(seq_len(size), j)
      decode_column(column, floor(places), places %% 1)
    },
    columns,
    seq_along(columns)
  )
  new_table(cells, size)
}

# A table of units has a hidden count of each one's rows.
columns_for_where <- function(names) {
  is_count <- endsWith(names, " (count)")
  paste0(
    if (any(is_count)) {
      "It can name the columns that are the same in all of a unit's rows. "
    },
    those_columns(names[!is_count])
  )
}
