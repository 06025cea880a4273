# The search for a column that up to three others fix: a region by its town, a
# month's name by the month of a date, a fare by its two stations and its class.

# A list with an element for each column that is fixed: its `view`, and the
# views of its `keys`. One key is tried first, and then up to `most`.
#
# Several keys are tried for a flag only `with_flags`. A joint model had better
# keep `did == post * treated` in its grid, where the trees can see its effects.
# A walk's learners see a computed column as they do any other.
find_fixed <- function(views, most = 3, with_flags = FALSE) {
  keys <- c(most_related(views, "pairs"), date_parts_of(views))
  keys <- Filter(function(key) key$num_distinct <= 0.7 * key$num_known, keys)
  keys <- lapply(keys, function(key) {
    key$code <- replace(group_rows(key["values"]), is_unkeyed(key$values), NA)
    key
  })
  agreement <- agreement_within(keys, c(views, keys))
  is_amount <- vapply(keys, is_amount_key, NA)
  found <- lapply(Filter(Negate(is_context), views), function(view) {
    is_other <- vapply(keys, `[[`, "", "name") != view$name
    singles <- Filter(
      function(key) {
        key$num_distinct >= max(view$num_distinct, 2) &&
          is_constant_within(view, list(values = key$code))
      },
      keys[which(agreement[, view$name] == 1 & is_other)]
    )
    sets <- lapply(unname(singles), list)
    is_tried <- most > 1 && view$num_distinct >= 3 - with_flags
    if (
      is_tried && all(is_amount[names(singles)]) && view$name %in% names(keys)
    ) {
      # Pay tells the hourly rate, but only because it is worked out from it.
      is_told <- is_amount & (agreement[, view$name] > 0.9) %in% TRUE
      open <- is_other & !is_told
      shared <- agreement[view$name, names(keys)]
      sets <- c(sets, joint_keys(view, keys[open], shared[open], most))
    }
    lapply(sets, function(keys) list(view = view, keys = keys))
  })
  unlist(unname(found), recursive = FALSE)
}

is_amount_key <- function(key) {
  key$is_number && key$num_distinct > max_few_values
}

# A pool of rare levels need not have one value.
is_unkeyed <- function(x) {
  if (is.character(x)) x %in% c(NA, "Other") else is.na(x)
}

date_parts <- c("%Y", "%m", "%u", "%d", "%H", "%V", "%Y-%m")

# A view of each part of each date, with the `term` that gives it.
date_parts_of <- function(views) {
  dates <- Filter(function(x) inherits(x$cells, c("Date", "POSIXct")), views)
  parts <- lapply(unname(most_related(dates, "rates")), function(date) {
    first <- which(!duplicated(date$values))
    local <- as.POSIXlt(date$cells[first])
    lapply(date_parts, function(part) {
      values <- format(local, part)[match(date$values, date$values[first])]
      view <- view_column(values, date$name, date$place)
      c(view, term = call("format", as.symbol(date$name), part))
    })
  })
  parts <- unlist(parts, recursive = FALSE)
  names <- make.unique(c(names(views), vapply(parts, `[[`, "", "name")))
  stats::setNames(as.list(parts), names[-seq_along(views)])
}

# So many pairs of rows rule out nearly all keys, at little cost.
num_probed_pairs <- 200

# A row for each key and a column for each view: among pairs of rows with the
# same key, the share that have the same value.
agreement_within <- function(keys, views) {
  pairs <- lapply(keys, function(key) {
    rows <- order(key$code, na.last = NA)
    at <- which(diff(key$code[rows]) == 0)
    at <- at[rows_by_weight(rep(1, length(at)), num_probed_pairs)]
    cbind(rows[at], rows[at + 1])
  })
  key <- rep(seq_along(keys), vapply(pairs, nrow, 1L))
  pairs <- do.call(rbind, c(list(matrix(0L, 0, 2)), pairs))
  shares <- lapply(views[!duplicated(names(views))], function(view) {
    is_same <- view$values[pairs[, 1]] == view$values[pairs[, 2]]
    mean_by(as.double(is_same), key, length(keys))
  })
  `rownames<-`(do.call(cbind, shares), names(keys))
}

# Whether the values `y` follow from `key`. Each row after a key's first could
# have shown that they do not.
is_function_of <- function(y, key) {
  first <- match(key, key)
  if (length(y) == 0 || any(y != y[first])) {
    return(FALSE)
  }
  level <- match(y, y)
  is_trial <- first != seq_along(first)
  misses <- 1 - tabulate(level)[level[is_trial]] / length(y)
  sum(evidence_of_few(0, 1, misses)) >= min_evidence
}

is_constant_within <- function(view, key) {
  rows <- which(!is.na(view$values) & !is.na(key$values))
  is_function_of(view$values[rows], key$values[rows])
}

# Rows with the same fare tend to have the same stations. So the keys are sought
# among this many columns, which those rows share most beyond chance.
num_key_suspects <- 6

# With fewer rows for each combination, the keys merely name people.
fewest_rows_for_keys <- 4

# A list of the smallest set of keys that fixes a column, or of none. `shared`
# is how often rows with one value of the column agree in each key.
joint_keys <- function(view, keys, shared, most) {
  chance <- vapply(keys, function(x) sum(prop.table(tabulate(x$code))^2), 1)
  excess <- (shared - chance) / (1 - chance)
  is_common <- vapply(keys, has_rows_for_key, NA)
  keys <- keys[utils::head(
    intersect(order(-excess), which(is_common)),
    num_key_suspects
  )]
  y <- match(view$values, view$values, incomparables = NA)
  probe <- probe_rows(length(y))
  strays <- function(set, rows = seq_along(y)) {
    count_strays(y[rows], lapply(set, function(key) key$code[rows]))
  }
  is_fixed <- function(set, ...) strays(set, ...)[["share"]] <= 1 - nearly_all
  if (length(keys) < 2 || !is_fixed(keys, probe)) {
    return(list())
  }
  # Any keys at all nearly fix a rare flag.
  most_strays <- if (view$num_distinct > 2) 1 - nearly_all else 0
  # Each key must be needed: without it, many rows would have strayed.
  is_telling <- function(set) {
    whole <- strays(set)
    fewer <- min(vapply(seq_along(set), function(k) strays(set[-k])[1], 1))
    whole[["rows_for_key"]] >= fewest_rows_for_keys &&
      whole[["share"]] <= min(most_strays, fewer / chance_ratio) &&
      fewer * whole[["trials"]] >= min_evidence
  }
  sets <- lapply(seq(2, min(most, length(keys))), function(size) {
    utils::combn(keys, size, simplify = FALSE)
  })
  Filter(
    length,
    list(Find(
      function(set) is_fixed(set, probe) && is_telling(set),
      unlist(sets, recursive = FALSE)
    ))
  )
}

has_rows_for_key <- function(key) {
  key$num_known >= fewest_rows_for_key * key$num_distinct
}

# The `trials` are the rows after each key's first. A `share` of them stray from
# their key's commonest value.
count_strays <- function(y, keys) {
  rows <- which(!is.na(Reduce(`+`, keys, as.double(y))))
  key <- group_rows(lapply(keys, `[`, rows))
  usual <- usual_rows(y[rows], key)
  trials <- length(rows) - length(usual)
  c(
    share = sum(y[rows] != y[rows][usual][key]) / max(trials, 1),
    trials = trials,
    rows_for_key = length(rows) / max(length(usual), 1)
  )
}

# For each key from 1, a row that has its commonest value.
usual_rows <- function(y, key) {
  cell <- group_rows(list(key, y))
  rows <- order(key, -tabulate(cell)[cell])
  rows[!duplicated(key[rows])]
}
