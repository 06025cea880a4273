# Fitting a child table: the order in which its rows are walked, and its chain.

# `rows` has the child's `table`, and each row's `context`, `weights`, `top`
# unit and owner `at`; the `time`, the `leading` columns, and any `unique` ones.
fit_child_part <- function(rows, rules, plan, run) {
  is_loose <- is.na(rows$at)
  parent <- replace(
    rows$at,
    is_loose,
    max(rows$at, 0, na.rm = TRUE) + seq_len(sum(is_loose))
  )
  series <- if (rows$may_have_series) find_series(rows$table, parent, rows$time)
  lead <- series %||% rows$time
  steps <- steps_of(rows$table, lead, !is.null(series))
  if (!is.null(steps)) {
    rows$table[[lead]] <- match(unclass(rows$table[[lead]]), unclass(steps))
  }
  sorted <- do.call(
    order,
    c(list(parent), unname(lapply(rows$table[c(series, rows$time)], xtfrm)))
  )
  sorted <- sorted[rows$weights[sorted] > 0]
  child <- list(
    table = take_rows(rows$table, sorted),
    context = take_rows(rows$context, sorted),
    parent = parent[sorted],
    weights = rows$weights[sorted],
    top = rows$top[sorted],
    leading = c(rows$time, rows$leading),
    time = lead,
    stepping = c(series, rows$time),
    unique = if (is.null(series)) rows$unique else c(series, rows$time)
  )
  progress <- progress_reporter("Learning rows", run$verbose)
  done <- 0
  report <- function() {
    progress(min((done <<- done + 1) / (2 * ncol(child$table)), 1))
  }
  settings <- list(na = plan$na, min_count = plan$min_count, report = report)
  list(
    chain = fit_chain(child, rules, settings, run),
    loose_share = sum(is_loose) / rows$num_parents,
    steps = steps
  )
}

# A series has at least this many rows on average, and this share of all times.
least_series <- c(rows = 3, share = 0.5)

# A parent may have many series over the same times, as a shop has its
# departments' weekly sales. Those are walked one after another, so that a row
# follows its own series' last. Returns the category that names them, or NULL.
find_series <- function(table, parent, time) {
  if (is.null(time)) {
    return(NULL)
  }
  codes <- lapply(table, function(x) match(unclass(x), unclass(x)))
  count <- function(names) {
    length(unique(number_patterns(c(list(parent), unname(codes[names])))))
  }
  if (count(time) == length(parent)) {
    return(NULL)
  }
  least <- max(
    least_series[["rows"]],
    least_series[["share"]] * length(unique(codes[[time]]))
  )
  Find(
    function(name) {
      count(c(name, time)) == length(parent) &&
        least * count(name) <= length(parent)
    },
    setdiff(names(Filter(is_category, table)), time)
  )
}

# Where a category leads the walk, its values in that order: a time's levels, or
# the series that most parents have first.
steps_of <- function(table, lead, is_series) {
  x <- if (!is.null(lead)) table[[lead]]
  if (is_series) {
    counts <- tabulate(match(unclass(x), unclass(x)))
    take_rows(list(x), order(-counts)[seq_len(sum(counts > 0))])[[1]]
  } else if (is.factor(x)) {
    `attributes<-`(seq_len(nlevels(x)), attributes(x[0]))
  }
}
