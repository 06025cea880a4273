# The columns that a release keeps, and its strata.

# The real rows whose kept columns a copy of `size` rows has.
kept_rows <- function(database, size) {
  weights <- database$weights
  if (size == length(weights)) {
    return(seq_len(size))
  }
  is_even <- all(weights == weights[1])
  sample.int(length(weights), size, size > length(weights) || !is_even, weights)
}

# A kept column that only names the rows is passed through, and not modelled.
with_kept <- function(database, plan) {
  fixed <- union(plan$keep, plan$strata)
  if (length(fixed) == 0) {
    return(database)
  }
  if (!is_one_table(database)) {
    fail_argument(
      "`keep` and `strata` are for a table with one row for each unit.",
      hint = "Use `public` for a table that may be released as it is."
    )
  }
  table <- database$tables[[1]]
  check_column_names(plan$keep, table, "keep")
  check_column_names(plan$strata, table, "strata")
  if (all(names(table) %in% fixed)) {
    fail_argument("`keep` and `strata` leave no column to synthesise.")
  }
  passed <- Filter(function(name) is_identifier(table[[name]], name), fixed)
  database$fresh[[1]] <- union(database$fresh[[1]], passed)
  new_database(database, list(kept = setdiff(fixed, passed), unchanged = fixed))
}

# Each stratum is released by itself, with its share of the rows.
release_strata <- function(database, count, plan) {
  if (length(plan$strata) == 0) {
    return(release_part(database, count, plan))
  }
  table <- database$tables[[1]]
  rows <- unname(split(seq_len(nrow(table)), group_rows(table[plan$strata])))
  check_enough(min(lengths(rows)), "A stratum of `strata`", "row")
  totals <- cumsum(vapply(rows, function(own) sum(database$weights[own]), 1))
  keeps_all <- length(plan$keep) > 0 && count == nrow(table)
  sizes <- diff(c(0, round(count * totals / sum(database$weights))))
  parts <- Map(
    function(own, size) release_part(database_rows(database, own), size, plan),
    rows,
    if (keeps_all) lengths(rows) else sizes
  )
  places <- if (keeps_all) order(unlist(rows)) else sample.int(count)
  gathered <- function(name) unlist(lapply(parts, `[[`, name))
  shares <- lengths(rows) / nrow(table)
  list(
    copies = lapply(seq_len(plan$m), function(i) {
      tables <- lapply(parts, function(part) part$copies[[i]]$tables[[1]])
      copy <- parts[[1]]$copies[[i]]
      copy$tables[[1]] <- take_rows(join_strata(tables, table), places)
      copy
    }),
    copying = sum(shares * gathered("copying")),
    copying_error = sqrt(sum((shares * gathered("copying_error"))^2)),
    changes = unique(gathered("changes")),
    grouped = unique(gathered("grouped"))
  )
}

# Strata may have pooled different levels.
join_strata <- function(tables, original) {
  for (name in names(Filter(is.factor, original))) {
    used <- unlist(lapply(tables, function(table) levels(table[[name]])))
    levels <- union(intersect(levels(original[[name]]), used), used)
    tables <- lapply(tables, function(table) {
      codes <- match(levels(table[[name]]), levels)[unclass(table[[name]])]
      table[[name]] <- `attr<-`(
        replace_cells(table[[name]], seq_along(codes), codes),
        "levels",
        levels
      )
      table
    })
  }
  new_table(stack_tables(tables), sum(vapply(tables, nrow, 1L)))
}
