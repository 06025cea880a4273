# What a table's rows know of other tables, in a fit and in a draw alike.

hidden_name <- function(link, what) {
  sprintf(
    "%s (%s)",
    in_table(link$child, paste(link$columns, collapse = "+")),
    what
  )
}

# More would blur the match on each.
max_wanted_columns <- 6

offered_columns <- function(link, values) {
  parent <- values[[link$parent]]
  own <- names(parent)[!grepl("^.*[$].* [(].*[)]$", names(parent))]
  parent[c(utils::head(own, max_wanted_columns), hidden_name(link, "count"))]
}

# The parent's count comes last, and is NA where the link is.
wanted_columns <- function(link, values) {
  wanted <- take_rows(offered_columns(link, values), link$at)
  stats::setNames(
    unclass(wanted),
    hidden_name(link, paste("wants", seq_along(wanted)))
  )
}

# What a table's rows know of their owner: its columns, its own context, and
# summaries of its rows in the tables that were drawn before.
context_of_rows <- function(state, database, name, at) {
  link <- database$links[[owner_link(database, name)]]
  parent <- state$values[[link$parent]]
  context <- c(
    parent[names(parent) != hidden_name(link, "count")],
    state$contexts[[link$parent]]
  )
  for (sibling in setdiff(names(state$contexts), name)) {
    other <- database$links[[owner_link(database, sibling)]]
    if (other$parent == link$parent) {
      means <- means_by_parent(
        state$values[[sibling]][value_columns(database, sibling)],
        other$at,
        nrow(parent)
      )
      context <- c(
        context,
        stats::setNames(means, in_table(sibling, names(means)))
      )
    }
  }
  own <- names(database$tables[[name]])
  names(context) <- make.unique(c(own, names(context)))[-seq_along(own)]
  take_rows(new_table(context, nrow(parent)), at)
}

means_by_parent <- function(table, at, size) {
  numbers <- Filter(
    function(x) !is_category(x) || is.logical(x),
    unclass(table)
  )
  lapply(numbers, function(x) {
    x <- as.double(unclass(x))
    known <- which(!is.na(x + at))
    signif(sum_by(x[known], at[known], size) / tabulate(at[known], size), 6) +
      ifelse(tabulate(at[known], size) > 0, 0, NA)
  })
}
