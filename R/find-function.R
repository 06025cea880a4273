# The search for a column that is a function of one other: a grouping of it, a
# remainder, a log, or the day of a time.

propose_functions <- function(views, min_count) {
  numbers <- numbers_among(views)
  coarse <- Filter(
    function(view) {
      view$num_distinct %in%
        2:max_paired_levels &&
        !inherits(view$cells, time_classes) &&
        !is_context(view)
    },
    views
  )
  probe <- probe_rows(length(views[[1]]$values))
  codes <- vapply(
    coarse,
    function(view) {
      match(view$values[probe], view$values[probe], incomparables = NA)
    },
    integer(length(probe))
  )
  fine <- Filter(function(view) view$num_distinct > max_few_values, numbers)
  own <- Filter(Negate(is_context), fine)
  counts <- numbers_among(coarse)
  moduli <- vapply(counts, `[[`, 1L, "num_distinct")
  few <- lapply(list(own = own, counts = counts), few_values)
  unlist(
    recursive = FALSE,
    lapply(unname(fine), function(view) {
      x <- c(few_values(list(view)))
      is_remainder <- agree_at_first(
        few$counts,
        suppressWarnings(outer(x, moduli, "%%"))
      )
      logs <- lapply(log_functions, function(f) {
        is_log <- agree_at_first(few$own, suppressWarnings(match.fun(f)(x)))
        lapply(own[is_log], function(other) log_of(view, f))
      })
      suspects <- if (length(coarse) > 0) {
        coarse[grouping_suspects(view, coarse, codes, probe)]
      }
      formulas <- c(
        lapply(suspects, grouping_of, fine = view, min_count = min_count),
        lapply(counts[is_remainder], remainder_of, view),
        unlist(logs),
        unlist(lapply(own[steps_as_log(few$own, x)], scaled_log_of, view)),
        if (inherits(view$cells, "POSIXct")) lapply(own, local_day_of, view)
      )
      formulas <- Filter(Negate(is.null), formulas)
      unname(Map(new_proposal, names(formulas), formulas, view$name))
    })
  )
}

# Along the sorted numbers, a grouping changes once for each group. The first
# may come again at the end, as winter does, or "not of working age".
grouping_suspects <- function(fine, coarse, codes, probe) {
  sizes <- vapply(coarse, `[[`, 1L, "num_distinct")
  sorted <- codes[order(fine$values[probe], na.last = NA), , drop = FALSE]
  changes <- colSums(diff(sorted) != 0, na.rm = TRUE)
  # A sparse column also changes seldom, but few rows show few of its values.
  seen <- colSums(codes == seq_len(nrow(codes)), na.rm = TRUE)
  names(coarse)[
    2 * sizes <= fine$num_distinct & changes <= seen & 4 * seen >= sizes
  ]
}

grouping_of <- function(fine, coarse, min_count) {
  rows <- which(!is.na(fine$values) & !is.na(coarse$values))
  rows <- rows[order(fine$values[rows])]
  x <- fine$values[rows]
  y <- coarse$values[rows]
  starts <- which(c(TRUE, y[-1] != y[-length(y)]))
  if (
    length(starts) < 2 ||
      anyDuplicated(y[starts[-1]]) ||
      y[1] %in% y[starts[-c(1, length(starts))]] ||
      any(x[starts[-1]] == x[starts[-1] - 1])
  ) {
    return(NULL)
  }
  # With many groups, the cuts would be a lookup of an identifier. One value set
  # against all others is for skip rules.
  is_skip <- length(unique(y)) == 2 &&
    any(vapply(split(x, y == y[1]), function(x) x[1] == x[length(x)], NA))
  is_grouping <- !is_skip &&
    length(starts) <= min(length(y) / 10, max_groups) &&
    is_function_of(y, findInterval(seq_along(y), starts))
  # The formula must not spell out an age group of three people. Their rows are
  # exceptions in the group before, so that the other groups are kept.
  starts <- starts[diff(c(starts, length(y) + 1)) >= min_count]
  if (is_grouping && length(starts) > 1) {
    cuts <- mapply(roundest_between, x[starts[-1] - 1], x[starts[-1]])
    call(
      "[",
      y[starts],
      call(
        "+",
        call("findInterval", numeric_term(fine$name, fine$cells), cuts),
        1
      )
    )
  }
}

max_groups <- 40

# A cheap first test of each column of `y`, which choose_formulas() settles.
agree_at_first <- function(y, formula) {
  which(colMeans(abs(y - formula) > 0.006, na.rm = TRUE) < 0.1)
}

# A matrix of a few rows of some numbers. The first rows may all be of one town.
few_values <- function(views) {
  along <- seq(0, 1, length.out = 40)
  spaced <- function(view) view$values[1 + along * (length(view$values) - 1)]
  vapply(views, function(view) as.double(spaced(view)), along)
}

# Such as the last digit of a code, or the hour of a count of hours.
remainder_of <- function(view, fine) {
  if (fine$num_distinct > 2 * view$num_distinct) {
    call("%%", numeric_term(fine$name, fine$cells), view$num_distinct)
  }
}

log_functions <- c("log", "log10", "log2", "log1p")

log_of <- function(fine, name) {
  if (fine$num_distinct > 30 && !is.object(fine$cells)) {
    call(name, as.symbol(fine$name))
  }
}

# The log of a price in thousands changes from row to row as that of the price
# does. So would any constant, if the price hardly changed.
steps_as_log <- function(y, x) {
  mirror <- rev(seq_along(x))
  steps <- suppressWarnings(log(x / x[mirror]))
  if (isTRUE(mean(abs(steps) > 0.02, na.rm = TRUE) > 0.25)) {
    # A step has the rounding errors of two rows.
    agree_at_first((y - y[mirror, ]) / 2, steps / 2)
  }
}

scaled_log_of <- function(view, fine) {
  formula <- log_of(fine, "log")
  ends <- stats::quantile(exp(view$values) / fine$values, c(0.1, 0.9), TRUE)
  if (!is.null(formula) && all(is.finite(ends) & ends > 0)) {
    scale <- roundest_between(ends[[1]] * (1 - 1e-6), ends[[2]] * (1 + 1e-6))
    if (scale != 1) call("log", call("*", scale, formula[[2]]))
  }
}

# A date that is a time's own, by the local clock.
local_day_of <- function(view, time) {
  if (inherits(view$cells, "Date")) {
    bquote(as.numeric(as.Date(format(.(as.symbol(time$name)), "%Y-%m-%d"))))
  }
}
