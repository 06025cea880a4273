# From a table's cells to the bins of a model, and to the states of its grid.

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
  gappy <- vapply(bins, anyNA, NA) & names(bins) %in% visible_names(names(bins))
  problems <- unlist(Map(
    describe_unseen,
    columns[gappy],
    lapply(columns[gappy], read),
    bins[gappy],
    list(model)
  ))
  if (length(problems) > 0) {
    on_unseen(paste(
      c(
        utils::head(problems, 5),
        if (length(problems) > 5) {
          paste0(
            "There are also such values in ",
            ticked(names(problems)[-(1:5)]),
            "."
          )
        }
      ),
      collapse = "\n"
    ))
  }
  bins[seq_along(model$columns)]
}

# A model does not know which levels `min_count` pooled: that is the point.
describe_unseen <- function(column, x, bins, model) {
  if (!is.null(x) && anyNA(bins) && any(unseen <- is.na(bins) & is_known(x))) {
    paste0(
      "Column ",
      ticked(column$name),
      " has values not seen in training",
      if (isTRUE(model$settings$min_count > 1)) ", or too rare for `min_count`",
      ": ",
      quoted(unique(x[unseen])),
      "."
    )
  }
}

warn_unseen <- function(problem, hint = "They are treated as unknown.") {
  caution(problem, hint = hint, class = "nrgboost_warning_unseen")
}

# A matrix with a column for each variable: each row's state, counted from 0. It
# is NA where a cell is unknown, or bundled columns contradict one another.
states_of <- function(model, bins) {
  states <- lapply(model$variables, function(variable) {
    cells <- bins[variable$columns]
    if (length(cells) == 1) {
      return(cells[[1]] - 1L)
    }
    pattern <- group_rows(Map(c, asplit(variable$bins, 2), cells))
    is_state <- seq_along(pattern) <= nrow(variable$bins)
    match(pattern[!is_state], pattern[is_state]) - 1L
  })
  matrix(unlist(states, use.names = FALSE), ncol = length(states))
}

table_states <- function(model, table) {
  states_of(model, encode_table(model, table, "state", on_unseen = identity))
}

# The rows whose every cell is known, as the core takes them, with their
# weights. `table` has the grid's columns.
usable_sample <- function(model, table, arg, weights = NULL) {
  states <- table_states(model, table)
  usable <- stats::complete.cases(states)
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
  reweighted(list(rows = states), usable * (weights %||% 1))
}

reweighted <- function(sample, weights) {
  if (all(weights > 0)) {
    return(list(rows = sample$rows, weights = weights))
  }
  list(
    rows = sample$rows[weights > 0, , drop = FALSE],
    weights = weights[weights > 0]
  )
}
