# Real, synthetic and held-out tables in a form that compares.

# The tables with plain columns: doubles, and factors with shared levels.
comparable_tables <- function(real, synthetic, holdout) {
  tables <- list(real = real, synthetic = synthetic)
  tables$holdout <- holdout
  tables <- Map(as_table, tables, names(tables))
  names <- names(tables$real)
  for (arg in names(tables)) {
    check_unique_names(names(tables[[arg]]), names, arg)
    check_has_columns(
      tables[[arg]],
      names,
      arg,
      hint = "Every column of `real` is compared, so drop the others from it."
    )
    if (nrow(tables[[arg]]) == 0 || length(names) == 0) {
      fail_table("`", arg, "` is empty.")
    }
  }
  columns <- lapply(stats::setNames(nm = names), function(name) {
    comparable_columns(lapply(tables, `[[`, name), name)
  })
  lapply(stats::setNames(nm = names(tables)), function(arg) {
    new_table(lapply(columns, `[[`, arg), nrow(tables[[arg]]))
  })
}

comparable_columns <- function(versions, name) {
  lapply(versions, check_plain_column, name)
  if (!is_text(versions$real) && !is.logical(versions$real)) {
    column <- list(name = name, prototype = prototype_of(versions$real))
    return(lapply(versions, as_number, column = column))
  }
  labels <- lapply(versions, as_utf8)
  seen <- unique(unlist(labels))
  lapply(labels, factor, union(intersect(levels(versions$real), seen), seen))
}
