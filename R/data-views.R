# Columns as the searches for rules and for rare combinations see them.

# A number with up to this many values is also taken as levels.
max_few_values <- 12

# Pairs of levels are sought in columns with up to this many.
max_paired_levels <- 200

# What the searches need of each column that varies: its `name` and `cells`; its
# plain `values`; whether it `is_number`; and if it has few values, those as
# `levels`, with each row's `code` among them. NA is a level too. They are in
# the order of their names, so that no search depends on where a column stands.
view_columns <- function(table, context = NULL) {
  usable <- Filter(
    function(x) !inherits(x, c("integer64", "units")),
    unclass(table)
  )
  usable <- usable[order(as_utf8(names(usable)), method = "radix")]
  views <- Filter(
    function(view) {
      view$num_known >= 10 &&
        (view$num_distinct > 1 || view$num_known < length(view$values))
    },
    Map(view_column, usable, names(usable), seq_along(usable))
  )
  is_given <- names(views) %in% context
  Map(
    c,
    views,
    lapply(is_given, function(x) list(is_context = x)),
    lapply(relatedness(lapply(views, `[[`, "values"), is_given), function(x) {
      list(relatedness = x)
    })
  )
}

view_column <- function(x, name, place) {
  values <- plain_values(x)
  distinct <- unique(values)
  is_number <- !is_category(x)
  has_levels <- !is_number ||
    length(distinct) <= max_few_values && !is.object(plain_cells(x))
  levels <- if (has_levels) {
    c(sorted_values(distinct), if (anyNA(distinct)) NA)
  }
  list(
    name = name,
    place = place,
    cells = plain_cells(x),
    values = values,
    is_number = is_number,
    num_known = sum(!is.na(values)),
    num_distinct = sum(!is.na(distinct)),
    levels = levels,
    code = if (has_levels) match(values, levels)
  )
}

is_context <- function(view) isTRUE(view$is_context)

has_few_levels <- function(view) {
  length(view$levels) >= 2 && length(view$levels) <= max_paired_levels
}

# How many columns each kind of search can afford, as its time grows with their
# square or their cube.
column_budgets <- c(
  linear = 300,
  pairs = 100,
  levels = 60,
  compared = 40,
  triples = 30,
  rates = 12
)

# The views that a search spends its budget on.
most_related <- function(views, search) {
  views[are_most_related(vapply(views, `[[`, 1, "relatedness"), search)]
}

are_most_related <- function(scores, search) {
  rank(-scores, ties.method = "first") <= column_budgets[[search]]
}

# Enough rows to tell a close relation from none.
num_probed_rows <- 400

# A cheap screen of all columns: each one's strongest correlation with another.
# Those that are `given` count only with the others, and come after them.
relatedness <- function(columns, is_given = logical(length(columns))) {
  if (length(columns) <= min(column_budgets) || all(is_given)) {
    return(numeric(length(columns)))
  }
  rows <- rows_by_weight(rep(1, length(columns[[1]])), num_probed_rows)
  scores <- lapply(columns, function(x) screening_scores(x[rows]))
  owner <- rep(seq_along(scores), vapply(scores, ncol, 1L))
  x <- scale(do.call(cbind, unname(scores)))
  x[!is.finite(x)] <- 0
  own <- x[, !is_given[owner], drop = FALSE]
  strongest <- lapply(split(seq_along(owner), owner %/% 200), function(at) {
    products <- abs(crossprod(own, x[, at, drop = FALSE]))
    products[outer(owner[!is_given[owner]], owner[at], "==")] <- 0
    apply(products, 2, max)
  })
  strongest <- vapply(split(unlist(strongest), owner), max, 1) / length(rows)
  round(unname(strongest), 10) + !is_given
}

# A number's ranks and gaps, or flags of a few common levels.
screening_scores <- function(x) {
  if (is.numeric(x)) {
    ranks <- rank(x, na.last = "keep")
    return(cbind(
      replace(ranks, is.na(x), mean(ranks, na.rm = TRUE)),
      if (anyNA(x)) is.na(x)
    ))
  }
  codes <- match(x, c(sorted_values(x), NA))
  1 * outer(codes, utils::head(order(-tabulate(codes)), 3), "==")
}

numbers_among <- function(views) {
  most_related(
    Filter(
      function(view) {
        view$is_number && view$num_distinct > 1 && view$num_known >= 20
      },
      views
    ),
    "linear"
  )
}

probe_matrix <- function(views, count) {
  rows <- rows_by_weight(rep(1, length(views[[1]]$values)), count)
  do.call(cbind, lapply(views, function(view) as.double(view$values[rows])))
}

# Of a matrix's columns. A constant one has NA.
rank_correlation <- function(x) {
  ranks <- `[<-`(x, apply(x, 2, rank, na.last = "keep"))
  use <- if (anyNA(x)) "pairwise.complete.obs" else "everything"
  suppressWarnings(stats::cor(ranks, use = use))
}

# Numbers compare with numbers, and dates with dates.
kind_of <- function(view) {
  paste(
    class(view$cells)[is.object(view$cells)],
    attr(view$cells, "units"),
    collapse = ""
  )
}
