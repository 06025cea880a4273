# What the data show of a link that is not its table's owner.

# More would blur the match on each.
max_wanted_columns <- 3

# A column must go with a row's own by this much more than chance.
least_wanted_strength <- 5

# A match step for link i:
#   wanted   the parent's column behind each hidden one that a row draws
#   again    a hidden column of how many rows ago the owner had this parent
#   within   a table in which both ends always have the same ancestor
#   partner  an earlier link, whose parent this one never is (`is_distinct`),
#            or never has twice with the same one (`is_unique`)
#   conditions  between the row's other `sources` and its parent's `offers`
learn_match <- function(i, database, detects) {
  link <- database$links[[i]]
  own <- owner_rows(database, link$child)[-1]
  theirs <- owner_rows(database, link$parent, link$at)
  shares <- function(name) all(own[[name]] == theirs[[name]], na.rm = TRUE)
  earlier <- c(
    owner_link(database, link$child),
    other_links(database, link$child)
  )
  earlier <- earlier[seq_len(match(i, earlier) - 1)]
  other <- if (length(earlier) > 0) database$links[[earlier[1]]]
  pairs <- other$at * (max(link$at, 0, na.rm = TRUE) + 1) + link$at
  again <- if (comes_back(database, i)) hidden_name(link, "again")
  sources <- ancestor_sources(database, link$child, earlier, 0)
  new_step(
    list(
      kind = "match",
      table = link$child,
      link = i,
      wanted = wanted_columns(database, i, sources),
      again = again,
      within = Find(shares, intersect(names(own), names(theirs))),
      partner = if (length(earlier) > 0) earlier[1],
      is_distinct = identical(other$parent, link$parent) &&
        !any(other$at == link$at, na.rm = TRUE),
      is_unique = !is.null(again) ||
        length(pairs) > 0 && !anyDuplicated(pairs, incomparables = NA),
      is_single = !anyDuplicated(link$at, incomparables = NA)
    ),
    if (detects) {
      match_conditions(database, i, sources[!are_guides(sources, database)])
    }
  )
}

# Whether an owner's rows go back to the same parent far more than by chance.
comes_back <- function(database, i) {
  owner <- owner_link(database, database$links[[i]]$child)
  if (is.null(owner)) {
    return(FALSE)
  }
  repeats <- function(at) {
    pairs <- group_rows(list(database$links[[owner]]$at, at))
    sum(duplicated(pairs) & !is.na(at + database$links[[owner]]$at))
  }
  at <- database$links[[i]]$at
  repeats(at) > 10 + 1.5 * repeats(at[with_seed(1, sample.int(length(at)))])
}

# For each row, how many rows ago its owner last had the same parent, or 0.
rows_since_same <- function(database, i, order) {
  owner <- database$links[[owner_link(database, database$links[[i]]$child)]]
  rows <- rows_in_order(database, owner, order)
  places <- seq_along(rows)
  parent <- with_lone_rows(owner$at)[rows]
  last <- fold_rows("last_known", places, parent, database$links[[i]]$at[rows])
  replace(places - last, is.na(last), 0L)[order(rows)]
}

# The parent's columns that go most with what is known of a row before its
# match, and then the parent's count.
wanted_columns <- function(database, i, sources) {
  link <- database$links[[i]]
  owner <- owner_link(database, link$child)
  rows <- which(!is.na(link$at))
  rows <- rows[rows_by_weight(rep(1, length(rows)), max_compared_rows)]
  known <- if (is.null(owner)) {
    database$tables[[link$child]][database$values[[link$child]]]
  } else {
    cells_of_sources(sources, database, link$child)
  }
  bins <- lapply(take_rows(known, rows), function(x) {
    input_bins(learn_input(as_input(x), 12), as_input(x))
  })
  if (!is.null(owner)) {
    bins <- c(bins, list(with_lone_rows(database$links[[owner]]$at)[rows]))
  }
  count <- hidden_name(link, "count")
  offered <- database$tables[[link$parent]][setdiff(
    database$offered[[link$parent]],
    count
  )]
  offered <- Filter(
    function(x) !is_category(x) || count_distinct(x) <= max_paired_levels,
    offered[sort(names(offered), method = "radix")]
  )
  strengths <- vapply(
    offered,
    function(x) {
      x <- as_input(take_cells(x, link$at[rows]))
      targets <- standard_targets(if (is.factor(x)) x else rank(x))
      max(vapply(bins, strength_of_bins, 1, targets), 0)
    },
    1
  )
  most <- min(sum(strengths > least_wanted_strength), max_wanted_columns)
  columns <- c(names(offered)[utils::head(order(-strengths), most)], count)
  stats::setNames(
    columns,
    hidden_name(link, paste("wants", seq_along(columns)))
  )
}

# The rules between a row's two sides, such as that a patient sees a doctor of
# the same region.
match_conditions <- function(database, i, sources) {
  link <- database$links[[i]]
  offers <- ancestor_sources(database, link$child, i, 0)
  offers <- named_apart(offers[!are_guides(offers, database)], names(sources))
  rows <- order(link$at, na.last = NA)
  rows <- rows[rows_by_weight(rep(1, length(rows)), max_child_rows[["rules"]])]
  table <- take_rows(
    cells_of_sources(c(sources, offers), database, link$child),
    rows
  )
  views <- if (length(sources) > 0) view_columns(table, names(sources))
  if (length(views) < 2) {
    return(NULL)
  }
  copies <- lapply(propose_copies(lapply(views, with_blur)), function(copy) {
    new_computed(copy$dependent, copy$formula, copy$sources)
  })
  rules <- c(
    copies,
    find_orders(views),
    find_empty_pairs(views, list(), link$at[rows])
  )
  is_between <- function(rule) {
    sum(rule$columns %in% names(sources)) == 1 && !any(breaks_rule(rule, table))
  }
  rules <- lapply(Filter(is_between, rules), with_exceptions, table)
  used <- unlist(lapply(rules, `[[`, "columns"))
  list(
    conditions = rules,
    sources = sources[names(sources) %in% used],
    offers = lapply(offers[names(offers) %in% used], function(source) {
      `[[<-`(source, "path", source$path[-1])
    })
  )
}
