# Whose rows they are. `min_count` counts people, and never their rows.
#
# `people` has `ids`, with a vector for each private table that the rows descend
# from, which numbers each row's ancestor there; and `counts`, which is how many
# people each row's own person stands for.

people_of <- function(training) {
  size <- length(training$weights)
  list(
    ids = training$people %||% list(seq_len(size)),
    counts = if (isTRUE(training$is_counted)) {
      training$weights
    } else {
      rep(1 / (training$num_fillings %||% 1), size)
    }
  )
}

# A parent with fewer rows is a category, as three shippers are, if its child's
# rows are someone else's too, or are parents themselves.
least_people <- 20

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

# The `ids` of a table's rows, by the name of each table whose rows are people.
# A row that links to no one is someone else's.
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
  ids <- unlist(ids, recursive = FALSE)
  are_many <- vapply(ids, vctrs::vec_unique_count, 1L) >= least_people
  if (any(are_many) || length(links_to(database, name)) > 0) {
    ids <- ids[are_many]
  }
  own <- list(seq_len(nrow(database$tables[[name]])))
  if (length(ids) > 0) ids else stats::setNames(own, name)
}

# The `ids` of one table's rows, which have no key to go by. A record that was
# loaded twice is one person's, and so is an amount that a family shares.
people_of_rows <- function(table) {
  shared <- Filter(is_shared_amount, unclass(table))
  c(
    list(records_of(table)),
    lapply(unname(shared), function(x) {
      with_lone_rows(match(x, x, incomparables = c(NA, 0)))
    })
  )
}

# Equal rows get one number, unless chance could have made them equal.
records_of <- function(table) {
  rows <- group_rows(table)
  size <- length(rows)
  if (max(rows) == size || has_few_cells(table, max(rows))) {
    return(seq_len(size))
  }
  is_first <- !duplicated(rows)
  rarity <- log_share <- 0
  for (x in table) {
    value <- group_rows(list(x))
    is_blank <- category_cells(x) %in% c(NA, 0)
    shares <- tabulate(value[is_first]) / max(rows)
    rarity <- rarity - log(shares[value]) * !is_blank
    log_share <- log_share + log(tabulate(value) / size)[value]
  }
  is_copy <- rarity > log(chance_ratio * max(rows)) &
    tabulate(rows)[rows] > chance_ratio * size * exp(log_share)
  with_lone_rows(replace(rows, !is_copy, NA))
}

# What happens this many times more often than by chance is no chance.
chance_ratio <- 20

# Numbers of five digits or more, most of which stand in a few rows each.
is_shared_amount <- function(x) {
  if (!is_plain_number(x)) {
    return(FALSE)
  }
  x <- as.double(x[!x %in% c(NA, 0)])
  values <- unique(x)
  sizes <- tabulate(match(x, values))
  length(values) >= least_people &&
    mean(signif(values, 4) != values) > 0.8 &&
    sum(sizes[sizes > 1]) > 0.5 * length(x) &&
    max(sizes) < min(6 * mean(sizes), length(values) / 2) &&
    stats::median(diff(sort(values))) > 10^(1 - digits_of(values) %||% 9)
}

# Gives each NA a number of its own.
with_lone_rows <- function(at) {
  replace(at, is.na(at), max(at, 0L, na.rm = TRUE) + seq_len(sum(is.na(at))))
}

people_of_table <- function(database, name) {
  table <- database$tables[[name]]
  list(
    ids = if (is_one_table(database) && ncol(table) > 0) {
      people_of_rows(table[value_columns(database, name)])
    } else {
      people_in(database, name)
    },
    counts = (if (isTRUE(database$is_counted)) {
      weights_under_top(database, name, database$weights)
    }) %||%
      rep(1, nrow(table))
  )
}
