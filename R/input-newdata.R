# From users' new rows to the bins of a fitted model.

read_newdata <- function(model, newdata, arg = "newdata") {
  if (missing(newdata) || is.null(newdata)) {
    fail_argument(
      "`",
      arg,
      "` is needed, as the model does not keep its training table."
    )
  }
  table <- as_table(newdata, arg)
  names(table) <- spelt_as(names(table), names(table_columns(model)))
  check_unique_names(names(table), names(table_columns(model)), arg)
  table
}

mention_absent <- function(model, table, except = NULL, arg = "newdata") {
  absent <- setdiff(names(table_columns(model)), c(names(table), except))
  absent <- if (length(absent) > 0) intersect(absent, density_columns(model))
  if (length(absent) > 0) {
    mention(
      "Treating ",
      ticked(absent),
      " as unknown, as `",
      arg,
      "` has no such column.",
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
  read <- function(column) if (!column$name %in% skip) cells[[column$name]]
  columns <- c(model$columns, model$computed)
  bins <- lapply(columns, function(column) {
    if (is.null(read(column))) {
      rep(NA_integer_, nrow(table))
    } else {
      encode_column(column, read(column), na)
    }
  })
  gappy <- vapply(bins, anyNA, NA)
  problems <- unlist(Map(
    describe_unseen,
    columns[gappy],
    lapply(columns[gappy], read),
    bins[gappy]
  ))
  if (length(problems) > 0) {
    on_unseen(paste(
      c(
        utils::head(problems, 5),
        if (length(problems) > 5) {
          paste0("So have ", ticked(names(problems)[-(1:5)]), ".")
        }
      ),
      collapse = "\n"
    ))
  }
  bins[seq_along(model$columns)]
}

describe_unseen <- function(column, x, bins) {
  if (!is.null(x) && anyNA(bins) && any(unseen <- is.na(bins) & is_known(x))) {
    paste0(
      "Column ",
      ticked(column$name),
      " has values not seen in training: ",
      quoted(unique(x[unseen])),
      "."
    )
  }
}

warn_unseen <- function(problem) {
  caution(
    problem,
    hint = "They are treated as unknown.",
    class = "nrgboost_warning_unseen"
  )
}

# The rows whose every cell is known, as the core takes them, with their
# weights.
scorable_sample <- function(model, data, arg, weights = NULL) {
  table <- read_newdata(model, data, arg)
  check_has_columns(table, density_columns(model), arg)
  query <- new_query(
    model,
    encode_table(
      model,
      with_implied(model, table),
      "state",
      on_unseen = identity
    )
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
  strangers <- setdiff(names(given), names(table_columns(model)))
  if (length(strangers) > 0) {
    mention(
      "Passing ",
      ticked(strangers),
      " of `given` through, as the model has no such column.",
      hint = hint_of_case(strangers, names(table_columns(model)))
    )
  }
  given
}
