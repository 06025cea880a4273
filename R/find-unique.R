# The search for values that never repeat in a set: in some columns of a row, as
# ranks do not, or in a parent's rows, as line numbers do not. The evidence is
# the number of repeats that chance would have given.

# A column joins a set if it should have had so many repeats with its members.
least_expected_repeats <- 5

# For each column of each set, the condition that it differs from the others. A
# draw with two third places then has one of them drawn among the places left.
find_distinct_columns <- function(views) {
  others <- views
  views <- most_related(Filter(function(x) x$num_distinct > 2, views), "levels")
  expected <- repeats_avoided(views)
  rules <- list()
  while (max(expected, 0) > 0) {
    set <- c(arrayInd(which.max(expected), dim(expected)))
    repeat {
      within <- expected[, set, drop = FALSE]
      gains <- rowSums(within) * (rowSums(within == 0) == 0)
      if (max(gains) < least_expected_repeats) {
        break
      }
      set <- c(set, which.max(gains))
    }
    if (sum(expected[set, set]) / 2 >= min_evidence) {
      members <- with_lopsided_ranks(views[sort(set)], others)
      rules <- c(rules, differing_rules(members))
      set <- which(names(views) %in% names(members))
    }
    expected[set, set] <- 0
  }
  rules
}

# A favourite is nearly always first, so chance would seldom tie it with any one
# rival. It joins a set that is known already if it takes that set's values, and
# never in the same row.
with_lopsided_ranks <- function(members, views) {
  values <- lapply(members, `[[`, "values")
  joins <- function(view) {
    is_tied <- function(x) any(x == view$values, na.rm = TRUE)
    rank_kind(view) == rank_kind(members[[1]]) &&
      is.null(Find(is_tied, values)) &&
      any(stats::na.omit(view$values) %in% unlist(values))
  }
  joining <- Find(joins, views)
  if (is.null(joining)) {
    return(members)
  }
  with_lopsided_ranks(
    views[names(views) %in% c(names(members), joining$name)],
    views
  )
}

rank_kind <- function(view) if (view$is_number) kind_of(view) else "?"

# For each two columns, the rows in which chance would have made them equal; or
# 0 if they are equal in more than a few, or are in order.
repeats_avoided <- function(views) {
  expected <- matrix(0, length(views), length(views))
  rows <- probe_rows(length(views[1][[1]]$values))
  probes <- lapply(views, function(view) view$values[rows])
  kinds <- vapply(views, rank_kind, "")
  for (k in which(upper.tri(expected) & outer(kinds, kinds, "=="))) {
    pair <- c(row(expected)[k], col(expected)[k])
    x <- probes[pair]
    is_apart <- sum(x[[1]] == x[[2]], na.rm = TRUE) <= typo_share * length(rows)
    if (is_apart && any(x[[1]] %in% x[[2]])) {
      expected[k] <- repeats_of_pair(views[[pair[1]]], views[[pair[2]]])
    }
  }
  expected + t(expected)
}

repeats_of_pair <- function(first, second) {
  rows <- which(!is_unkeyed(first$values) & !is.na(second$values))
  x <- first$values[rows]
  y <- second$values[rows]
  by_chance <- sum(tabulate(match(x, x))[match(y, x)], na.rm = TRUE) / length(x)
  is_mixed <- !first$is_number || min(sum(x < y), sum(x > y)) > by_chance / 2
  is_avoided <- is_mixed && sum(x == y) <= by_chance / chance_ratio
  if (isTRUE(is_avoided)) by_chance else 0
}

differing_rules <- function(views) {
  terms <- lapply(unname(views), function(view) same_as(view, view)$formula)
  pairs <- utils::combn(length(terms), 2)
  tests <- apply(pairs, 2, function(x) joined("!=", terms[x]), simplify = FALSE)
  lapply(rev(seq_along(views)), function(j) {
    new_condition(
      joined("&", tests[colSums(pairs == j) > 0]),
      names(views),
      names(views)[j],
      shown = joined("&", tests)
    )
  })
}

# Fewer repeats than this in shuffled rows are no evidence against them.
least_shuffled_repeats <- 10

# The columns whose values together never repeat under a parent, or NULL. They
# are added in turn to the time, by how many repeats they remove.
find_unique <- function(child) {
  repeats <- function(cells) count_repeats(child, cells)
  cells <- child$cells
  codes <- coded_cells(child)
  set <- child$sorted
  while (length(set) < 4 && repeats(cells[set]) > 0) {
    others <- setdiff(names(codes), set)
    if (length(others) == 0) {
      return(NULL)
    }
    counts <- vapply(others, function(x) repeats(cells[c(set, x)]), 1)
    set <- c(set, others[which.min(counts)])
  }
  if (length(set) == 0 || repeats(cells[set]) > 0) {
    return(NULL)
  }
  # The user named the time, so it needs no evidence.
  if (identical(set, child$sorted)) {
    return(set)
  }
  if (would_repeat(child, set)) set
}

# Runners have a lane and a place, and neither repeats in a race. These are the
# columns that do so alone, beside those `found` already. One that only ever
# rises has its order to keep it so.
find_lone_unique <- function(child, found) {
  is_later <- duplicated(child$parent)
  is_unique <- function(name) {
    x <- child$cells[[name]]
    steps <- sign(c(0, diff(xtfrm(x))))[is_later]
    count_repeats(child, child$cells[name]) == 0 &&
      length(unique(steps)) > 1 &&
      would_repeat(child, name)
  }
  as.list(Filter(is_unique, setdiff(names(coded_cells(child)), found)))
}

# A measurement seldom repeats in any case, so only codes are tried.
coded_cells <- function(child) {
  most <- max(2 * tabulate(child$parent), 50)
  Filter(
    function(x) is_category(x) || count_distinct(x) <= most,
    child$cells[sort(names(child$cells), method = "radix")]
  )
}

count_repeats <- function(child, cells) {
  length(child$parent) - max(group_rows(c(list(child$parent), cells)))
}

# Whether a set would repeat, were its last column shuffled.
would_repeat <- function(child, set) {
  cells <- child$cells[set]
  shuffled <- with_seed(1, sample.int(nrow(cells)))
  cells[length(set)] <- take_rows(cells[length(set)], shuffled)
  count_repeats(child, cells) >= least_shuffled_repeats
}
