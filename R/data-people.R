# Whose rows they are. `min_count` counts people, and never their rows.
#
# `people` has `ids`, with a vector for each private table that the rows descend
# from, which numbers each row's ancestor there; and `counts`, which is how many
# people each row's own person stands for.

people_of <- function(training) {
  list(
    ids = training$people %||% list(seq_along(training$weights)),
    counts = counts_of(training)
  )
}

people_rows <- function(people, rows) {
  list(ids = lapply(people$ids, `[`, rows), counts = people$counts[rows])
}

# The support of each group of rows: the least, over those tables, of the
# distinct people in it. A row of no group is NA.
count_people <- function(people, groups, num_groups = max(groups, 0)) {
  supports <- lapply(people$ids, function(ids) {
    is_first <- !vctrs::vec_duplicate_detect(ids) |
      !duplicated(group_rows(list(ids, groups)))
    rows <- which(is_first & !is.na(groups))
    sum_by(people$counts[rows], groups[rows], num_groups)
  })
  do.call(pmin, supports)
}

count_people_in <- function(people, rows) {
  count_people(people, replace(NA * people$counts, rows, 1L), 1)
}

# The `ids` of a table's rows. A row that links to no one is someone else's.
people_in <- function(database, name) {
  links <- Filter(
    function(link) !link$parent %in% database$public,
    links_from(database$links, name)
  )
  ids <- lapply(links, function(link) {
    lapply(people_in(database, link$parent), function(ids) {
      with_lone_rows(ids[link$at])
    })
  })
  unique(unlist(ids, recursive = FALSE)) %||%
    list(seq_len(nrow(database$tables[[name]])))
}

# Gives each NA a number of its own.
with_lone_rows <- function(at) {
  replace(at, is.na(at), max(at, 0L, na.rm = TRUE) + seq_len(sum(is.na(at))))
}
