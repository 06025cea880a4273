# Finding calendars, orders between two columns, and tight differences.

find_calendars <- function(views, rules) {
  times <- Filter(
    function(view) inherits(view$cells, c("Date", "POSIXct")),
    views
  )
  exprs <- lapply(times, calendar_of)
  do.call(
    c,
    unname(Map(
      function(exprs, name) lapply(exprs, new_condition, name, name),
      exprs,
      names(exprs)
    ))
  )
}

calendar_of <- function(view) {
  times <- unique(view$cells[!is.na(view$cells)])
  symbol <- as.symbol(view$name)
  days <- unique(format(times, "%Y-%m-%d"))
  span <- as.double(diff(range(as.Date(days))))
  confined <- function(part, size, count, of = symbol, values = times) {
    seen <- sort(unique(format(values, part)))
    if (count * log(size / length(seen)) >= min_rule_evidence * 0.75) {
      call("%in%", call("format", of, part), seen)
    }
  }
  next_day <- call("+", call("as.Date", call("format", symbol, "%Y-%m-%d")), 1)
  in_month <- if (span > 62) {
    if (all(format(as.Date(days) + 1, "%d") == "01")) {
      confined("%d", 28, length(days), next_day, as.Date(days) + 1)
    } else {
      confined("%d", 28, length(days))
    }
  }
  # A lattice of whole days, or finer, needs no rule until summer time shifts
  # it.
  has_clock <- inherits(times, "POSIXct") &&
    length(unique(as.double(times) %% 86400)) > 1
  exprs <- c(
    in_month,
    if (span > 14) confined("%u", 7, length(days)),
    if (has_clock && span > 2) {
      confined("%H:%M:%S", 24, length(times)) %||%
        confined("%H", 24, length(times))
    }
  )
  if (anyNA(view$cells)) {
    lapply(exprs, function(expr) call("|", call("is.na", symbol), expr))
  } else {
    exprs
  }
}

comparable_pairs <- function(views) {
  numbers <- utils::head(
    Filter(function(view) view$num_distinct > 2, numbers_among(views)),
    100
  )
  probe <- probe_rows(length(views[[1]]$values))
  probes <- lapply(numbers, function(view) as.double(view$values[probe]))
  kinds <- vapply(
    numbers,
    function(view) {
      paste(
        class(view$cells)[is.object(view$cells)],
        attr(view$cells, "units"),
        collapse = ""
      )
    },
    ""
  )
  pairs <- which(
    upper.tri(diag(length(numbers))) & outer(kinds, kinds, "=="),
    arr.ind = TRUE
  )
  lapply(seq_len(nrow(pairs)), function(i) {
    list(
      first = numbers[[pairs[i, 1]]],
      second = numbers[[pairs[i, 2]]],
      probe = probes[[pairs[i, 2]]] - probes[[pairs[i, 1]]],
      first_probe = probes[[pairs[i, 1]]]
    )
  })
}

find_orders <- function(views, rules) {
  pairs <- Filter(
    function(pair) {
      all(pair$probe >= 0, na.rm = TRUE) || all(pair$probe <= 0, na.rm = TRUE)
    },
    without_curves(comparable_pairs(views))
  )
  found <- lapply(pairs, function(pair) {
    order_of(pair$first, pair$second, rules) %||%
      order_of(pair$second, pair$first, rules)
  })
  without_implied_orders(Filter(Negate(is.null), found), views)
}

# A column that is tight with very many others is a point of a curve, such as a
# spectrum. Its orders are the curve's usual shape, and no rule.
without_curves <- function(pairs) {
  names_of <- function(pair) c(pair$first$name, pair$second$name)
  tight <- as.character(unlist(lapply(Filter(is_tight_pair, pairs), names_of)))
  points <- names(which(table(tight) > 12))
  Filter(function(pair) !any(names_of(pair) %in% points), pairs)
}

# An order goes if it follows from two others, through a column with no gaps.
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

order_of <- function(low, high, rules) {
  is_tied <- low$values == high$values
  # Two columns that share a code, such as -999, are not thereby in order.
  rows <- which(!is_tied | is_tied & low$values >= 0)
  is_implied <- all(
    sources_of(rules, low$name) %in% sources_of(rules, high$name)
  ) ||
    high$name %in% sources_of(rules, low$name)
  if (is_implied || !is_bounded_by(low$values[rows], high$values[rows], low)) {
    return(NULL)
  }
  repair_order <- order(
    c(high$num_known, low$num_known),
    -c(high$place, low$place)
  )
  expr <- call(
    if (any(is_tied, na.rm = TRUE)) ">=" else ">",
    as.symbol(high$name),
    as.symbol(low$name)
  )
  columns <- c(high$name, low$name)
  new_condition(expr, columns, columns[repair_order[1]])
}

is_bounded_by <- function(lows, highs, view) {
  gaps <- as.double(highs) - lows
  if (length(gaps) < 30 || any(gaps < 0) || all(gaps == 0)) {
    return(FALSE)
  }
  expected_breaches <- sum(1 - findInterval(highs, sort(lows)) / length(gaps))
  expected_breaches >= min_rule_evidence && crowds_zero(gaps, lows, view)
}

# Columns that are merely far apart, or alike, are in order by chance. Under a
# true bound, their differences crowd against zero.
crowds_zero <- function(gaps, lows, view) {
  # Two amounts that are zero together say nothing of a bound.
  is_telling <- gaps > 0 | lows != 0
  quantiles <- stats::quantile(gaps[is_telling], c(0.05, 0.5), names = FALSE)
  any(
    quantiles[1] <= 0.25 * min(quantiles[2], 4 * stats::sd(lows)),
    # The model would break it often, as a normal curve fitted to the gaps does.
    sum(is_telling) * stats::pnorm(-mean(gaps) / stats::sd(gaps)) >= 8 &&
      all(gaps > 0),
    is.object(view$cells),
    is_tight(gaps, lows, view)
  )
}

# Bins that span a column cannot hold a difference of only a few of them.
is_tight <- function(gaps, values, view) {
  spread <- function(x) {
    diff(stats::quantile(x, c(0.1, 0.9), na.rm = TRUE, names = FALSE))
  }
  share <- if (is.object(view$cells)) 0.25 else 0.03
  # Two sparse columns are not tight for being zero together.
  gaps[which(gaps == 0 & values == 0)] <- NA
  # Most pairs fail on a few rows, which spares their quantiles.
  few <- gaps[!is.na(gaps)][1:40]
  is_near <- abs(few[-1] - few[-40]) <=
    share * (max(values, -Inf, na.rm = TRUE) - min(values, Inf, na.rm = TRUE))
  sum(!is.na(gaps)) >= 20 &&
    mean(is_near, na.rm = TRUE) >= 0.25 &&
    view$num_distinct > 20 &&
    any(gaps != 0, na.rm = TRUE) &&
    spread(gaps) < share * spread(values[!is.na(gaps)])
}

# The columns of each order that continues another, if there are several. To
# mend a long chain, such as running totals, would push it one way.
chain_steps <- function(rules) {
  is_order <- function(rule) {
    rlang::is_call(rule$expr, c("<", "<=", ">", ">=")) &&
      all(vapply(as.list(rule$expr)[-1], is.symbol, NA))
  }
  ends <- lapply(Filter(is_order, rules), `[[`, "columns")
  inner <- unlist(ends)[duplicated(unlist(ends))]
  steps <- Filter(function(columns) any(columns %in% inner), ends)
  if (length(steps) >= 3) lapply(steps, sort)
}

is_step <- function(pair, steps) {
  length(steps) > 0 &&
    list(sort(c(pair$first$name, pair$second$name))) %in% steps &&
    isTRUE(
      stats::sd(pair$probe, TRUE) < 0.7 * stats::sd(pair$first_probe, TRUE)
    )
}

is_tight_pair <- function(pair) {
  is_tight(pair$probe, pair$first_probe, pair$first)
}

# The second column of a tight pair is computed from the first and their
# `difference`, which takes its place in the grid. Each column takes the
# partner that it follows most closely.
find_tight_pairs <- function(table, rules, detect) {
  named <- unique(unlist(lapply(rules, `[[`, "columns")))
  views <- view_columns(if (detect) table else unclass(table)[named])
  steps <- chain_steps(rules)
  pairs <- Filter(
    function(pair) is_tight_pair(pair) || is_step(pair, steps),
    if (length(views) > 1) comparable_pairs(views)
  )
  spreads <- vapply(pairs, function(pair) stats::IQR(pair$probe, TRUE), 1)
  found <- list()
  for (pair in pairs[order(spreads)]) {
    if (pair$first$num_known < pair$second$num_known) {
      pair[c("first", "second")] <- pair[c("second", "first")]
    }
    names <- c(pair$second$name, pair$first$name)
    is_usable <- !names[1] %in% dependents_of(found) &&
      (detect ||
        any(vapply(rules, function(rule) setequal(rule$columns, names), NA))) &&
      may_compute(c(rules, found), names[1], names[2])
    if (is_usable) {
      found <- c(found, list(tight_rule(pair$first, pair$second, names(table))))
    }
  }
  found
}

tight_rule <- function(first, second, taken) {
  name <- utils::tail(
    make.unique(c(taken, paste(second$name, "-", first$name))),
    1
  )
  start <- numeric_term(first$name, first$cells)
  gap <- call("-", numeric_term(second$name, second$cells), start)
  digits <- digits_of(c(first$values, second$values))
  rounded <- function(expr) {
    if (isTRUE(digits > 0)) call("round", expr, digits) else expr
  }
  widest <- max(abs(as.double(second$values) - first$values), na.rm = TRUE)
  rule <- new_computed(
    second$name,
    rounded(call("+", start, as.symbol(name))),
    c(first$name, name)
  )
  rule$expr <- call(
    "<=",
    call("abs", gap),
    roundest_between(widest, 1.2 * widest)
  )
  rule$columns <- c(second$name, first$name)
  c(rule, list(difference = list(name = name, formula = rounded(gap))))
}
