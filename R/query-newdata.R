# From users' new rows to the bins of a fitted model.

read_newdata <- function(model, newdata, arg = "newdata") {
  read_new_table(newdata, names(table_columns(model)), arg)
}

# `names` are those of the training table.
read_new_table <- function(newdata, names, arg) {
  if (missing(newdata) || is.null(newdata)) {
    fail_argument(
      "`",
      arg,
      "` is needed, as the model does not keep its training table."
    )
  }
  table <- as_table(newdata, arg)
  names(table) <- spelt_as(names(table), names)
  check_unique_names(names(table), names, arg)
  table
}

mention_absent <- function(model, table, except = NULL, arg = "newdata") {
  absent <- setdiff(names(table_columns(model)), c(names(table), except))
  absent <- intersect(absent, visible_names(absent))
  absent <- if (length(absent) > 0) intersect(absent, density_columns(model))
  if (length(absent) > 0) {
    mention(
      "Treating ",
      ticked(absent),
      " as unknown, as `",
      arg,
      "` has no such ",
      one_or_many(absent, "column"),
      ".",
      hint = hint_of_case(
        setdiff(names(table), names(table_columns(model))),
        absent
      )
    )
  }
}

hint_of_case <- function(names, wanted) {
  names <- names[validUTF8(names)]
  lookalikes <- names[tolower(names) %in% tolower(wanted[validUTF8(wanted)])]
  if (length(lookalikes) > 0) {
    paste0("It has ", ticked(lookalikes), ", but letter case matters.")
  }
}

# As usable_sample(), from a user's table.
scorable_sample <- function(model, data, arg, weights = NULL) {
  table <- read_newdata(model, data, arg)
  table <- with_na_kinds_like(table, names(model$columns))
  check_has_columns(table, density_columns(model), arg)
  usable_sample(model, with_implied(model, table, "state"), arg, weights)
}

# Only one table's `given` may have columns to pass through.
read_given <- function(schema, given) {
  if (is.null(given)) {
    return(new_table(list(), 1))
  }
  names <- value_columns(schema, top_table(schema))
  given <- read_new_table(given, names, "given")
  strangers <- setdiff(names(given), names)
  if (length(strangers) > 0 && !is_one_table(schema)) {
    fail_argument(
      "`given` fixes a unit's own columns, and ",
      ticked(strangers[1]),
      " is not one.",
      hint = those_columns(names)
    )
  }
  if (length(strangers) > 0) {
    mention(
      "Passing ",
      ticked(strangers),
      " of `given` through, as the model has no such ",
      one_or_many(strangers, "column"),
      ".",
      hint = hint_of_case(strangers, names)
    )
  }
  given
}
