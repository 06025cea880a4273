# What the data show of a link: how its rows match, and what totals them.

# What the data show of link i: a table in which both its ends always have the
# same ancestor; an earlier link whose parent it never repeats; and whether a
# pair of parents never repeats.
learn_match <- function(i, database) {
  link <- database$links[[i]]
  own <- lineage(database, link$child)[-1]
  theirs <- lineage(database, link$parent, link$at)
  shares <- function(name) all(own[[name]] == theirs[[name]], na.rm = TRUE)
  first <- Position(function(other) other$child == link$child, database$links)
  partner <- setdiff(c(owner_link(database, link$child), first), i)[1]
  partner <- if (!is.na(partner)) partner
  other <- if (!is.null(partner)) database$links[[partner]]
  pairs <- other$at * (max(link$at, 0, na.rm = TRUE) + 1) + link$at
  list(
    link = i,
    within = Find(shares, intersect(names(own), names(theirs))),
    partner = partner,
    is_distinct = identical(other$parent, link$parent) &&
      !any(other$at == link$at, na.rm = TRUE),
    is_unique = length(pairs) > 0 && !anyDuplicated(pairs, incomparables = NA),
    is_single = !anyDuplicated(link$at, incomparables = NA)
  )
}

# Each of this table's columns that counts its rows under a `link`, or totals
# their `source` column.
find_totals <- function(database, name) {
  table <- database$tables[[name]]
  numbers <- function(name) {
    Filter(
      function(x) is.numeric(x) && !is_category(x),
      database$tables[[name]][value_columns(database, name)]
    )
  }
  totals <- list()
  for (i in which(vapply(
    database$links,
    function(link) link$parent == name,
    NA
  ))) {
    link <- database$links[[i]]
    for (source in c(list(NULL), names(numbers(link$child)))) {
      sums <- totals_of(
        database$tables[[link$child]],
        source,
        link$at,
        nrow(table)
      )
      agrees <- function(x) {
        known <- !is.na(x)
        length(unique(x[known])) > 1 &&
          mean((abs(x - sums) <=
            1e-9 * abs(sums) + 0.011 * any(sums %% 1 != 0))[known]) >=
            nearly_all
      }
      for (column in setdiff(
        names(Filter(agrees, numbers(name))),
        names(totals)
      )) {
        totals[[column]] <- list(link = i, source = source)
      }
    }
  }
  totals
}

totals_of <- function(child, source, at, size) {
  x <- if (is.null(source)) 0 * at + 1 else as.double(child[[source]])
  known <- which(!is.na(x + at))
  round(sum_by(x[known], at[known], size), 8)
}
