# From users' new rows to the bins of a fitted model.

read_newdata <- function(model, newdata, arg = "newdata") {
  if (missing(newdata) || is.null(newdata)) {
    fail_argument("`", arg, "` is needed, as the model keeps no training rows.")
  }
  table <- as_table(newdata, arg)
  names(table) <- spelt_as(names(table), names(model$columns))
  check_unique_names(names(table), names(model$columns), arg)
  table
}

mention_absent <- function(model, table, except = NULL, arg = "newdata") {
  absent <- setdiff(names(model$columns), c(names(table), except))
  if (length(absent) > 0) {
    mention(
      "Treating ",
      ticked(absent),
      " as unknown, as `",
      arg,
      "` has no such column.",
      hint = hint_of_case(setdiff(names(table), names(model$columns)), absent)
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

# A list of each column's bins, with NA where a cell is unknown. `on_unseen` is
# called with a description of the levels that training did not have.
encode_table <- function(
  model,
  table,
  na,
  skip = NULL,
  on_unseen = warn_unseen
) {
  check_choice(na, c("unknown", "state"))
  cells <- unclass(table)
  lapply(model$columns, function(column) {
    x <- if (!column$name %in% skip) cells[[column$name]]
    if (is.null(x)) {
      return(rep(NA_integer_, nrow(table)))
    }
    bins <- encode_column(column, x, na)
    if (anyNA(bins) && any(unseen <- is.na(bins) & is_known(x))) {
      on_unseen(paste0(
        "Column ",
        ticked(column$name),
        " has values not seen in training: ",
        quoted(unique(x[unseen])),
        "."
      ))
    }
    bins
  })
}

warn_unseen <- function(problem) {
  caution(problem, hint = "They are treated as unknown.")
}

# The rows whose every cell is known, as the core takes them, with their
# weights.
scorable_sample <- function(model, data, arg, weights = NULL) {
  table <- read_newdata(model, data, arg)
  check_has_columns(table, names(model$columns), arg)
  query <- new_query(
    model,
    encode_table(model, table, "state", on_unseen = identity)
  )
  usable <- is_scorable(query)
  reason <- "Such a row has a level, NA or combination that training lacked."
  if (!any(usable)) {
    fail_table("`", arg, "` has no row that the model can use.", hint = reason)
  }
  if (!all(usable)) {
    mention(
      "Leaving out ",
      counted(sum(!usable), "row"),
      " of `",
      arg,
      "`.",
      hint = reason
    )
  }
  reweighted(list(rows = query$codes), usable * (weights %||% 1))
}

read_given <- function(model, given) {
  if (is.null(given)) {
    return(new_table(list(), 1))
  }
  given <- read_newdata(model, given, "given")
  strangers <- setdiff(names(given), names(model$columns))
  if (length(strangers) > 0) {
    mention(
      "Passing ", ticked(strangers), " of `given` through, as the model has no such column.",
      hint = hint_of_case(strangers, names(model$columns))
    )
}
  given
}
