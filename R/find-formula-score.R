# How much likelier the rows are for one proposed formula, and where it holds.
#
# A *proposal* is a `dependent`, a `formula` and its `sources`. Each row is held
# out in turn, and its value gets a chance from the other rows twice: by the
# residuals that they have, and by those blurred as a grid of bins would blur
# them. The log of the ratio is the row's *gain*.

# Trees resolve a relation to about the span of this share of a column's rows.
# A span between two dates is of interest itself, so it is held to more.
blurred_share <- c(number = 0.12, date = 0.7)

# A formula must gain this many nats in each row where it holds, or hold in
# nearly all. Less is within the reach of the pair term and the trees.
least_row_gain <- 1

# So that no one exact hit in a continuous column outweighs the others.
most_row_gain <- 6

max_branches <- 3

# The proposal as a branch, with its `evidence` and the rows where it `holds`,
# or NULL. Only the rows that are `open` count.
score_proposal <- function(proposal, view, table, open = TRUE) {
  value <- evaluate_rule(
    new_computed(view$name, proposal$formula, proposal$sources),
    proposal$formula,
    table
  )
  residuals <- if (view$is_number) {
    residuals_from(
      as.double(view$values),
      as.double(unclass(value)),
      view$digits
    )
  } else {
    as.double(view$values != value)
  }
  rows <- which(is.finite(residuals) & open)
  if (length(rows) < fewest_telling_rows) {
    return(NULL)
  }
  gains <- row_gains(residuals[rows], view, rows)
  band <- if (isTRUE(proposal$is_step)) {
    range(residuals[rows])
  } else {
    band_of(residuals[rows], gains, view)
  }
  holds <- residuals[rows] >= band[1] & residuals[rows] <= band[2]
  stored_share <- mean(abs(residuals[rows]) <= precision_lost(view))
  evidence <- if (isTRUE(proposal$is_step)) {
    most_row_gain * length(rows)
  } else {
    sum(gains[holds])
  }
  slips <- if (view$is_number) {
    abs(view$values[rows] - unclass(value)[rows])[holds]
  }
  is_rounded <- view$is_number &&
    any(slips > 1e-9 * abs(view$values[rows][holds]))
  # A half may be rounded either way, so `count - 0.5` would hit two values.
  is_all_halves <- is_rounded && all(abs(2 * slips / view$step - 1) < 1e-6)
  least <- max(
    min_evidence + proposal$cost,
    least_row_gain * sum(holds) * (stored_share < nearly_all)
  )
  if (
    hits_by_chance(proposal, view, residuals[rows], band, is_rounded) ||
      is_all_halves ||
      evidence < least
  ) {
    return(NULL)
  }
  proposal$formula <- as_rounded(proposal$formula, view, is_rounded & band == 0)
  c(
    proposal,
    list(
      low = band[1],
      high = band[2],
      rounding = if (is_rounded && any(band != 0)) view$step / 2,
      evidence = evidence,
      exact_share = mean(residuals[rows] == 0),
      stored_share = stored_share,
      holds = rows[holds],
      tried = rows
    )
  )
}

# A formula that misses by no more than single precision does is as good as
# exact. Its `stored_share` counts those rows, and its `exact_share` does not.
precision_lost <- function(view) {
  is_unrounded <- view$is_number && is.null(view$digits)
  if (is_unrounded) storage_noise * stats::sd(view$values, na.rm = TRUE) else 0
}

# Rounding makes any close fit hit a coarse column, floor() any half of it, and
# a close fit's residual 0 as often as the values beside it.
hits_by_chance <- function(proposal, view, residuals, band, is_rounded) {
  hits <- sum(residuals == 0)
  is_partial <- hits < nearly_all * length(residuals)
  is_coarse <- is_rounded &&
    diff(range(view$values, na.rm = TRUE)) <= 30 * view$step
  is_blunt <- view$is_number &&
    all(band == 0) &&
    sum(abs(residuals) < 1.5 * view$step) > 2 * hits
  !isTRUE(proposal$is_step) &&
    (is_coarse || is_blunt) ||
    is_partial && rlang::is_call(proposal$formula, c("floor", "ceiling"))
}

fewest_telling_rows <- 10

row_gains <- function(residuals, view, rows) {
  count <- length(rows)
  sorted <- sort(residuals)
  near <- function(reach) {
    findInterval(residuals + reach, sorted) -
      findInterval(residuals - reach, sorted, left.open = TRUE)
  }
  hits <- (near(0) - 1) / count
  if (!view$is_number) {
    hits[residuals != 0] <- 0
    return(pmin(pmax(log(hits / view$shares[rows]), -1), most_row_gain))
  }
  # The chance of one step, from the span of a twentieth of the residuals. At 0,
  # and where that span is just a few days, the ties say more. But a heap at
  # another value only shows that the formula has the wrong constant.
  rank <- findInterval(residuals, sorted)
  side <- max(count %/% 40, 4)
  span <- sorted[pmin(rank + side, count)] - sorted[pmax(rank - side, 1)]
  sharp <- pmax(
    hits * (residuals == 0 | span <= 2 * view$step & hits < 0.4),
    pmin(2 * side / count * view$step / (span + view$step), 1)
  )
  blur <- view$blur[rows]
  blurred <- pmax(near(blur / 2) / count * view$step / blur, view$shares[rows])
  pmin(pmax(log(sharp / blurred), -1), most_row_gain)
}

# Adds what row_gains() needs of a column: each row's value's `shares` of the
# other rows, the `step` of a number, and the `blur` about each row.
with_blur <- function(view) {
  first <- match(view$values, view$values)
  view$shares <- (tabulate(first)[first] - 1) / view$num_known + 1e-300
  if (view$is_number) {
    view$ranks <- rank(utils::head(as.double(view$values), 500))
  }
  if (view$is_number && view$num_known > 0) {
    sorted <- sort(as.double(view$values))
    view$digits <- digits_of(sorted)
    view$step <- if (is.null(view$digits)) {
      ifelse(is_single_precision(sorted), 2^-23, 1e-12) *
        max(abs(sorted), 1e-280)
    } else {
      10^-view$digits
    }
    side <- ceiling(
      blurred_share[[1 + is.object(view$cells)]] / 2 * length(sorted)
    )
    rank <- findInterval(view$values, sorted)
    spans <- sorted[pmin(rank + side, length(sorted))] -
      sorted[pmax(rank - side, 1)]
    # A far code or tail would make any residual look sharp.
    view$blur <- pmax(
      pmin(spans, diff(stats::quantile(sorted, c(0.1, 0.9), names = FALSE))),
      3 * view$step
    )
  }
  view
}

# The residuals that count as the formula's: only 0, unless those around it are
# tight too. Then their tails belong, as far as the bulk's width again.
band_of <- function(residuals, gains, view) {
  is_tight <- residuals != 0 & gains > least_row_gain / 2
  others <- sum(residuals != 0)
  is_slip <- sum(is_tight) > 0 &&
    max(abs(residuals[is_tight])) < 2.5 * view$step
  if (
    !view$is_number ||
      !(sum(is_tight) > 0.5 * others ||
        is_slip && view$num_distinct > 30 && !any(gains[residuals == 0] < 2))
  ) {
    return(c(0, 0))
  }
  bulk <- range(stats::quantile(
    residuals[is_tight | residuals == 0],
    c(0.01, 0.99),
    names = FALSE,
    type = 1
  ))
  reach <- bulk + c(-1, 1) * (diff(bulk) + view$step) * 1.5
  ends <- range(residuals[residuals >= reach[1] & residuals <= reach[2]])
  if (all(ends == 0)) {
    return(ends)
  }
  # Round ends are no one row's.
  room <- 0.09 * max(abs(ends))
  c(
    -roundest_between(-ends[1] - 1e-9 * room, room - ends[1]),
    roundest_between(ends[2] - 1e-9 * room, ends[2] + room)
  )
}

# The rows that a formula leaves may follow another proposal, or a variant of
# the first, as when staff pay half.
with_further_branches <- function(first, proposals, view, table) {
  branches <- list(first)
  open <- replace(
    !view$values %in% c(NA, codes_of(view, branches)),
    first$holds,
    FALSE
  )
  while (length(branches) < max_branches && sum(open) >= fewest_telling_rows) {
    # Beside a formula that never fails, a partial one only stands in for a gap.
    is_whole <- length(first$holds) == length(first$tried)
    scored <- Filter(
      function(x) {
        !is.null(x) && (!is_whole || length(x$holds) > 0.9 * length(x$tried))
      },
      lapply(
        c(proposals, variants_of(first, view, table, open)),
        score_proposal,
        view,
        table,
        open
      )
    )
    if (length(scored) == 0) {
      break
    }
    best <- scored[[which.max(vapply(scored, `[[`, 1, "evidence"))]]
    open[best$holds] <- FALSE
    branches <- c(branches, list(best))
  }
  branches
}

# A branch's formula times, and plus, the constant that most `open` rows show.
variants_of <- function(branch, view, table, open) {
  if (!view$is_number || branch$exact_share < 0.3) {
    return(NULL)
  }
  formula <- branch$formula
  formula <- if (rlang::is_call(formula, "round")) formula[[2]] else formula
  rule <- new_computed(view$name, formula, branch$sources)
  value <- as.double(unclass(evaluate_rule(rule, formula, table)))
  commonest <- function(x, plain) {
    x <- x[open & is.finite(x) & !x %in% plain]
    x[which.max(tabulate(match(x, x)))]
  }
  ratio <- commonest(signif(view$values / value, 2), 0:1)
  gap <- commonest(residuals_from(view$values, value, view$digits), 0)
  formulas <- c(
    if (!is.na(ratio) && !is.object(view$cells)) {
      call("*", ratio, if (is.call(formula)) call("(", formula) else formula)
    },
    if (!is.na(gap)) call(if (gap > 0) "+" else "-", formula, abs(gap))
  )
  lapply(
    formulas,
    new_proposal,
    dependent = view$name,
    sources = branch$sources,
    cost = 0
  )
}

# Repeated values at which the formulas mostly fail, such as a cap or -999.
codes_of <- function(view, branches) {
  if (!view$is_number) {
    return(numeric())
  }
  first <- match(view$values, view$values)
  size <- length(first)
  tried <- tabulate(first[branches[[1]]$tried], size)
  held <- tabulate(first[unlist(lapply(branches, `[[`, "holds"))], size)
  is_end <- view$values %in% range(view$values, na.rm = TRUE)
  as.double(view$values[
    tried >= max(fewest_telling_rows, 0.01 * size) &
      held <= tried * ifelse(is_end, 0.3, 0)
  ])
}

is_one_column <- function(formula) {
  length(setdiff(all.names(formula), c("as.numeric", "as.character"))) == 1
}

as_rounded <- function(formula, view, needs_rounding) {
  if (all(needs_rounding) && !is.null(view$digits)) {
    return(call("round", formula, view$digits))
  }
  formula
}
