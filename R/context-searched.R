# The context in which a child's rules are sought. With it, "each step once" is
# a pair of levels that never occurs, and a running balance is a formula.

# A column with up to this many levels has a count of each as context.
max_counted_levels <- 24

# Each is a list of `code`, the `searches` that use it, and a `role` if it says
# something of the row itself: "own", or "running" if it takes in earlier rows
# too.
context_for_rules <- function(child) {
  time <- shared_time(child)
  columns <- setdiff(names(child$cells), dependents_of(child$ranks))
  c(
    offer_to_searches(quote(row_number()), c("formulas", "orders")),
    offer_to_searches(
      quote(row_number() + rows_left()),
      c("formulas", "levels", "orders")
    ),
    offer_to_searches(quote(row_number() == 1), c("levels", "gates")),
    offer_to_searches(quote(rows_left() == 0), c("levels", "gates")),
    if (!is.null(time)) {
      x <- as.symbol(time)
      offer_to_searches(bquote(.(x) == lag(.(x))), "levels", "own")
    },
    do.call(c, lapply(columns, earlier_values, child)),
    do.call(c, lapply(names(child$cells), earlier_levels, child, time)),
    do.call(c, lapply(telling_keys(child), values_by_level, child))
  )
}

offer_to_searches <- function(code, searches, role = NA_character_) {
  list(list(code = code, searches = searches, role = role))
}

every_search <- c("formulas", "orders", "levels", "gates")

earlier_values <- function(name, child) {
  x <- child$cells[[name]]
  symbol <- as.symbol(name)
  key <- best_key(name, child)
  is_amount <- is_plain_number(x) &&
    any(vapply(child$given, is_plain_number, NA)) &&
    !name %in% child$sorted &&
    all(unclass(x) >= 0, na.rm = TRUE)
  c(
    offer_to_searches(call("lag", symbol), every_search),
    if (anyNA(x)) offer_to_searches(call("last_known", symbol), every_search),
    if (!is.null(key)) {
      offer_to_searches(
        window_code("last_known", symbol, as.symbol(key)),
        every_search
      )
    },
    if (is_amount) {
      total <- bquote(round(sum_before(.(symbol)) + .(symbol), 8))
      offer_to_searches(total, "orders", "running")
    }
  )
}

# The levels of a category that are few enough to count, or NULL.
counted_levels <- function(x) {
  levels <- if (is_category(x)) sorted_values(plain_values(x))
  if (length(levels) <= max_counted_levels) levels
}

# Whether each level has occurred under the parent, and at this very time.
earlier_levels <- function(name, child, time) {
  levels <- counted_levels(child$cells[[name]])
  withins <- c(list(NULL), lapply(setdiff(time, name), as.symbol))
  flags <- lapply(withins, function(within) {
    lapply(levels, function(level) {
      count <- window_code("sum_before", among(name, level), within = within)
      offer_to_searches(call(">", count, 0), "levels")[[1]]
    })
  })
  c(
    unlist(flags, recursive = FALSE),
    if (length(levels) > 2) whole_sets(name, levels, child, time)
  )
}

# Whether the levels so far, at this time or under this parent, make one of the
# sets that are seen in the end. It is offered where hardly any set is new.
whole_sets <- function(name, levels, child, time) {
  bit <- bquote(as.integer(2^(match(.(as.symbol(name)), .(levels)) - 1)))
  within <- if (length(setdiff(time, name)) > 0) as.symbol(time)
  before <- window_code("union_before", bit, within = within)
  context <- new_context(c(names(child$cells), names(child$given)))
  so_far <- bquote(bitwOr(.(before), .(bit)))
  column <- context_name(so_far, context)
  sets <- with_context(child_frame(child, context$codes), column)$cells[[
    column
  ]]
  group <- group_rows(c(list(child$parent), child$cells[time]))
  sets <- sets[!duplicated(group, fromLast = TRUE)]
  if (mean(!vctrs::vec_duplicate_detect(sets)) <= most_new_share / 2) {
    is_whole <- call("%in%", so_far, unique(sets))
    c(
      offer_to_searches(is_whole, "levels", "running"),
      if (!is.null(within)) offer_to_searches(call("lag", is_whole), "levels")
    )
  }
}

# The last value under the same key must be this much nearer than the last.
key_gain <- 0.85

# The column under whose levels this one is best followed, as a laboratory value
# is under its test; or NULL.
best_key <- function(name, child) {
  x <- child$cells[[name]]
  points <- if (is_category(x)) {
    match(plain_values(x), plain_values(x), incomparables = NA)
  } else {
    rank(unclass(x), na.last = "keep")
  }
  gaps_by <- function(by) {
    last <- fold_rows("last_known", points, child$parent, by)
    if (is_category(x)) 1 * (points != last) else abs(points - last)
  }
  keys <- Filter(
    function(key) is_key(child$cells[[key]]),
    sort(setdiff(names(child$cells), c(name, child$sorted)), method = "radix")
  )
  keys <- if (!name %in% child$sorted) keys
  keys <- Filter(
    function(key) count_distinct(child$cells[[key]]) < count_distinct(x),
    utils::head(keys, max_keys)
  )
  plain <- if (length(keys) > 0) gaps_by(NULL)
  ratios <- vapply(
    keys,
    function(key) {
      gaps <- gaps_by(child$cells[[key]])
      rows <- which(!is.na(gaps))
      is_common <- length(rows) >= max(0.15 * length(x), 30)
      if (is_common) sum(gaps[rows]) / (sum(plain[rows]) + 1e-9) else Inf
    },
    1
  )
  if (any(ratios < key_gain)) keys[which.min(ratios)]
}

# The keys under which a parent's last value is much nearer than a stranger's.
# Such a key says what a row is, and is never computed from its value.
lasting_keys <- function(child) {
  keys <- lapply(
    names(Filter(Negate(is_category), child$cells)),
    function(name) {
      key <- best_key(name, child)
      if (!is.null(key)) {
        ranks <- rank(unclass(child$cells[[name]]), na.last = "keep")
        last <- fold_rows("last_known", ranks, child$parent, child$cells[[key]])
        shuffled <- with_seed(1, sample.int(length(ranks)))
        strangers <- shuffled[order(group_rows(child$cells[key])[shuffled])]
        apart <- mean(abs(diff(ranks[strangers])), na.rm = TRUE)
        if (isTRUE(mean(abs(ranks - last), na.rm = TRUE) < key_gain * apart)) {
          key
        }
      }
    }
  )
  unique(unlist(keys))
}

max_keys <- 12

is_key <- function(x) {
  count_distinct(x) > 1 &&
    (is_category(x) || count_distinct(x) <= max_few_values)
}

# A key with up to this many levels may give each level's numbers a column.
max_split_levels <- 6

# The few pairs of a number and a key that explains most of it, such as a
# member's age and role.
telling_keys <- function(child) {
  cells <- child$cells[setdiff(names(child$cells), child$sorted)]
  keys <- Filter(
    function(x) length(counted_levels(x)) %in% 2:max_split_levels,
    cells
  )
  numbers <- Filter(function(x) !is_category(x) && !is_key(x), cells)
  pairs <- expand.grid(
    number = as.character(names(numbers)),
    key = as.character(names(keys)),
    stringsAsFactors = FALSE
  )
  shares <- unlist(Map(
    function(number, key) share_explained(numbers[[number]], keys[[key]]),
    pairs$number,
    pairs$key
  ))
  best <- utils::head(order(-as.double(shares)), min(sum(shares > 0.15), 3))
  lapply(best, function(k) as.list(pairs[k, ]))
}

# Of the variance of a number's ranks.
share_explained <- function(x, key) {
  rows <- which(!is.na(x))
  ranks <- rank(unclass(x)[rows])
  means <- stats::ave(ranks, group_rows(list(key))[rows])
  sum((means - mean(ranks))^2) / (sum((ranks - mean(ranks))^2) + 1e-300)
}

values_by_level <- function(pair, child) {
  offers <- lapply(counted_levels(child$cells[[pair$key]]), function(level) {
    is_other <- negated(among(pair$key, level))
    own <- call("replace", as.symbol(pair$number), is_other, NA)
    c(
      offer_to_searches(own, "orders", "own"),
      offer_to_searches(call("max_before", own), "orders"),
      offer_to_searches(call("min_before", own), "orders")
    )
  })
  unlist(offers, recursive = FALSE)
}
