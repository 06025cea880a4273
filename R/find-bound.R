# The search for empty regions, among numbers: one column that bounds another.

# A bound may be broken by this share of the rows, or by one, as typing errors.
typo_share <- 0.003

find_orders <- function(views) {
  views <- ordered_candidates(views)
  if (length(views) < 2) {
    return(list())
  }
  views <- c(views, local_days(views))
  # Gaps may leave a pair few of the rows.
  has_gaps <- any(vapply(views, function(view) anyNA(view$values), NA))
  x <- probe_matrix(views, num_probed_rows * if (has_gaps) 8 else 1)
  kinds <- vapply(views, kind_of, "")
  is_given <- vapply(views, is_context, NA)
  are_days <- lengths(lapply(views, `[[`, "term")) > 0
  are_related <- rank_correlation(x) > least_bound_correlation
  found <- lapply(seq_along(views), function(j) {
    is_open <- kinds == kinds[j] & !(is_given & is_given[j])
    is_open <- is_open & !(are_days & are_days[j])
    is_open[j] <- FALSE
    is_lower <- colMeans(x[, j] < x, na.rm = TRUE) <= 0.011
    lapply(which(is_open & (is_lower | are_related[, j])), function(i) {
      fitted <- if (isTRUE(are_related[i, j]) && may_press(x[, i], x[, j])) {
        fitted_bound(views[[i]], views[[j]])
      }
      fitted %||% if (isTRUE(is_lower[i])) order_of(views[[i]], views[[j]])
    })
  })
  found <- unname(Filter(Negate(is.null), unlist(found, recursive = FALSE)))
  is_plain <- vapply(found, is_plain_order, NA)
  c(without_implied_orders(found[is_plain], views), found[!is_plain])
}

# A time compares with a date by its day.
local_days <- function(views) {
  has <- function(class) vapply(views, function(x) inherits(x$cells, class), NA)
  lapply(unname(views[has("POSIXct") & any(has("Date"))]), function(view) {
    view$term <- bquote(as.Date(as.POSIXlt(.(as.symbol(view$name)))))
    view$cells <- as.Date(as.POSIXlt(view$cells))
    `[[<-`(view, "values", as.double(view$cells))
  })
}

term_of <- function(view) view$term %||% as.symbol(view$name)

is_plain_order <- function(rule) {
  all(vapply(as.list(rule$expr)[-1], is.symbol, NA))
}

# A bound that rows press against makes its columns rise together.
least_bound_correlation <- 0.2

ordered_candidates <- function(views) {
  most_related(
    Filter(function(view) view$num_distinct > 2, numbers_among(views)),
    "pairs"
  )
}

# Of the two ends of a bound, the one with more gaps gives way.
new_bound <- function(expr, low, high) {
  ends <- c(high$name, low$name)
  first <- order(c(high$num_known, low$num_known), -c(high$place, low$place))
  new_condition(expr, ends, ends[first[1]], "bound")
}

# `left >= born` goes if `left >= hired` and `hired >= born` are there, unless
# `hired` has gaps, in which those would say nothing.
without_implied_orders <- function(orders, views) {
  ends <- vapply(orders, `[[`, character(2), "columns")
  is_strict <- vapply(orders, function(rule) rlang::is_call(rule$expr, ">"), NA)
  is_whole <- !vapply(views, function(view) anyNA(view$values), NA)
  is_implied <- function(i) {
    upper <- which(ends[1, ] == ends[1, i] & is_whole[ends[2, ]])
    lower <- which(ends[2, ] == ends[2, i])
    lower <- lower[match(ends[2, upper], ends[1, lower])]
    any(!is.na(lower) & (is_strict[upper] | is_strict[lower]) >= is_strict[i])
  }
  orders[!vapply(seq_along(orders), is_implied, NA)]
}

order_of <- function(low, high) {
  is_tied <- low$values == high$values
  # Two columns that share a code, such as -999, are not thereby in order.
  rows <- which(!is_tied | is_tied & low$values >= 0)
  lows <- as.double(low$values[rows])
  if (
    is_bounded_by(lows, as.double(high$values[rows]), is.object(low$cells)) &&
      !rests_on_few(low, rows) &&
      !rests_on_few(high, rows)
  ) {
    operator <- if (any(is_tied, na.rm = TRUE)) ">=" else ">"
    expr <- call(operator, term_of(high), term_of(low))
    new_bound(expr, low, high)
  }
}

# Fewer rows than this may well be in order by chance.
least_ordered_rows <- 30

# Twenty people who changed jobs have sixty rows with a highest wage in the old
# one, but those are only twenty cases. Context that all rows have, such as a
# parent's own date, is no such chance selection.
rests_on_few <- function(view, rows) {
  is_context(view) &&
    length(rows) < length(view$values) / 2 &&
    length(rle(as.double(view$values[rows]))$lengths) < least_ordered_rows
}

# The two ways in which a bound may differ from a plain order: the lower column
# stays under a multiple of the other, or a constant short of it. Each gives
# what must stay under a constant.
excesses_of <- function(lows, highs) {
  are_sizes <- min(lows) >= 0 && min(highs) >= 0 && all(lows[highs == 0] == 0)
  list(
    multiple = if (are_sizes) lows[highs > 0] / highs[highs > 0],
    margin = lows - highs
  )
}

may_press <- function(lows, highs) {
  rows <- utils::head(which(!is.na(lows + highs)), num_probed_rows)
  length(rows) > 0 &&
    min(vapply(excesses_of(lows[rows], highs[rows]), slack_at_top, 1)) <
      1.5 * most_slack
}

# How far the top tenth of some values reaches, as a share of the top half. It
# is 0.2 or less where they press against a bound, and over 0.45 in a normal
# tail.
slack_at_top <- function(x) {
  if (length(x) < least_pressing_rows) {
    return(Inf)
  }
  depths <- max(x) - stats::quantile(x, c(0.9, 0.5), names = FALSE)
  if (depths[2] > 0) depths[1] / depths[2] else Inf
}

most_slack <- 0.3

# In fewer rows, the slack is too noisy to tell.
least_pressing_rows <- 60

# A bound with a constant that the rows show, or NULL if a plain order would do.
fitted_bound <- function(low, high) {
  rows <- which(!is.na(low$values + as.double(high$values)))
  lows <- as.double(low$values[rows])
  highs <- as.double(high$values[rows])
  excesses <- excesses_of(lows, highs)[c(!is.object(low$cells), TRUE)]
  slacks <- vapply(excesses, slack_at_top, 1)
  is_fine <- min(low$num_distinct, high$num_distinct) > max_few_values
  # In other units a column's own edge can pass for a margin, so all are tried.
  for (way in names(sort(slacks[is_fine & slacks < most_slack]))) {
    bound <- pressed_bound(low, high, rows, excesses[[way]], way == "multiple")
    if (!is.null(bound)) {
      return(bound)
    }
  }
}

pressed_bound <- function(low, high, rows, excess, is_multiple) {
  lows <- as.double(low$values[rows])
  highs <- as.double(high$values[rows])
  top <- round_top(excess)
  # `end >= start + 1` is hardly better than `end >= start` if stays last weeks.
  # So the constant must take up over half of the room that rows usually leave.
  gained <- is_multiple - top
  limits <- if (is_multiple) top * highs else highs + top
  is_slight <- gained >= 0 & gained <= top - stats::median(excess)
  span <- pressed_span(excess, highs[highs > 0 | !is_multiple])
  if (
    is_slight ||
      share_by_chance(lows, limits) < least_bound_share ||
      span < least_pressed_span ||
      !is_surprising(lows, limits, 0)
  ) {
    return(NULL)
  }
  limit <- numeric_term(term_of(high), high$cells)
  limit <- if (is_multiple) {
    scaled_term(limit, top)
  } else {
    call(if (top > 0) "+" else "-", limit, abs(top))
  }
  if (!all(limits == round(limits))) {
    limit <- call("round", limit, 9)
  }
  new_bound(call(">=", limit, numeric_term(term_of(low), low$cells)), low, high)
}

# The share of the `highs` that the tenth of the rows nearest to a bound span.
pressed_span <- function(excess, highs) {
  is_near <- excess >= stats::quantile(excess, 0.9, names = FALSE)
  diff(stats::quantile(rank(highs)[is_near], c(0.1, 0.9))) / length(highs)
}

# Two sizes that grow over the years come nearest in one run of years, which
# spans 0.08. A true bound is pressed along much of its length.
least_pressed_span <- 0.16

# The roundest number that the highest of these could be pressing against. It
# is all but surely within seven of their usual steps.
round_top <- function(x) {
  step <- (max(x) - stats::quantile(x, 0.9, names = FALSE)) / (0.1 * length(x))
  error <- 1e-12 * max(abs(x))
  signif(roundest_between(max(x) - error, max(x) + 7 * step + error), 11)
}

# Of the rows that would break a bound, were its columns unrelated.
share_by_chance <- function(lows, highs) {
  mean(1 - findInterval(highs, sort(lows)) / length(lows))
}

# A fitted bound that hardly a row could break is only one column's own edge,
# however sure a long table makes it.
least_bound_share <- 0.03

# Whether unrelated columns would have broken the bound far more often.
is_surprising <- function(lows, highs, breaches, least = min_evidence) {
  by_chance <- share_by_chance(lows, highs)
  evidence_of_few(breaches, length(lows), by_chance) >= least
}

# A table has few pairs of dates, and most are in order, as being hired comes
# before leaving. So one chance in 3,000 will do for those.
min_evidence_for_dates <- 8

is_bounded_by <- function(lows, highs, are_dates = FALSE) {
  gaps <- highs - lows
  breaches <- sum(gaps < 0)
  if (
    length(gaps) < least_ordered_rows ||
      breaches > max(typo_share * length(gaps), length(gaps) >= 100) ||
      all(gaps == 0)
  ) {
    return(FALSE)
  }
  # A count is below an amount only where both are all but 0.
  if (stats::median(gaps) > 20 * stats::sd(lows)) {
    return(FALSE)
  }
  kept <- gaps > 0 | gaps == 0 & lows != 0
  # Sizes that only grow together are near each other where both are small.
  is_pressed <- has_edge(gaps[kept], breaches) &&
    (min(lows) <= 0 || has_edge(log(highs[kept] / lows[kept]), breaches))
  is_pressed &&
    is_surprising(lows, highs, breaches) ||
    are_dates &&
      breaches == 0 &&
      is_surprising(lows, highs, 0, min_evidence_for_dates)
}

# Columns that are merely far apart, or alike, are in order by chance. Under a
# true bound their differences crowd against zero, so that a smooth model of
# them would often cross it: far more often than any typos do.
has_edge <- function(gaps, breaches) {
  middle <- stats::quantile(gaps, c(0.05, 0.16, 0.5), names = FALSE)
  spread <- max(
    stats::sd(pmin(gaps, 4 * middle[3] + 1e-300)),
    middle[3] - middle[2]
  )
  expected <- length(gaps) *
    max(
      stats::pnorm(-middle[3] / spread),
      0.05 * (middle[1] <= 0.25 * middle[3]),
      na.rm = TRUE
    )
  expected >= 1.5 + 12 * breaches
}

# `gross >= net` needs no rule if `gross == net + tax` never fails.
is_implied_order <- function(order, rules) {
  exact <- Filter(
    function(rule) !isTRUE(rule$state$has_own),
    of_kind(rules, "computed")
  )
  ends <- order$columns
  ends[2] %in%
    ancestors_of(exact, ends[1]) ||
    ends[1] %in% ancestors_of(exact, ends[2])
}
