# Which of the proposed formulas the rows are the likelier for.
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

# Takes the proposals that gain most first. That computes a detailed column
# from coarse ones, and never the reverse. Returns each `dependent` with its
# `branches` and `codes`. suits(branch) says whether one may come first.
choose_formulas <- function(proposals, views, table, rules, suits) {
  scored <- lapply(proposals, function(proposal) {
    score_proposal(proposal, views[[proposal$dependent]], table)
  })
  scored <- Filter(function(branch) !is.null(branch) && suits(branch), scored)
  scored <- Filter(
    function(branch) {
      !bars_exact(branch, scored, views) &&
        !restates_formulas(branch, scored, views[[branch$dependent]], table)
    },
    scored
  )
  # An exact formula comes before one that is merely close, and a plain
  # difference before a fitted line. Among near equals, the first is plainest.
  merit <- vapply(
    scored,
    function(x) {
      log(x$evidence * length(x$holds)) -
        tie_weight * stranded_tie(x, views) +
        0.3 * (x$exact_share >= nearly_all) -
        (rounds_away_detail(x, views) || undoes_exact(x, scored, views)) -
        stand_in_demerit * isTRUE(x$is_stand_in) +
        0.1 * (is_one_column(x$formula) - is_joint_lookup(x$formula)) +
        partial_copy_merit * is_partial_copy(x, views) +
        context_merit(x, views) * !is_transformed(x, scored, views)
    },
    1
  )
  # And of two dates, the later follows from the earlier.
  lateness <- vapply(
    views[dependents_of(scored)],
    function(view) {
      if (is.object(view$cells) && view$is_number) {
        mean(view$values, na.rm = TRUE)
      } else {
        0
      }
    },
    1
  )
  scored <- scored[order(-round(merit, 2), -lateness)]
  found <- list()
  for (branch in scored) {
    if (may_compute(c(rules, found), branch$dependent, branch$sources)) {
      view <- views[[branch$dependent]]
      usable <- Filter(
        function(other) {
          other$dependent == view$name &&
            may_compute(c(rules, found), view$name, other$sources)
        },
        proposals
      )
      branches <- with_further_branches(branch, usable, view, table)
      sources <- unique(unlist(lapply(branches, `[[`, "sources")))
      found <- c(
        found,
        list(list(
          kind = "computed",
          dependent = view$name,
          sources = sources,
          branches = branches,
          codes = codes_of(view, branches)
        ))
      )
    }
  }
  found
}

# A list of the pounds for each number of ounces stands in only where no formula
# is found, as a formula also suits a new number. No other merit is as large.
stand_in_demerit <- 2

# A side is the root of a whole area. The area is also the side's square,
# rounded, but then most drawn sides would be the root of no whole number.
rounds_away_detail <- function(branch, views) {
  source <- views[[branch$sources[1]]]
  length(branch$sources) == 1 &&
    rlang::is_call(branch$formula, "round") &&
    source$num_distinct <= views[[branch$dependent]]$num_distinct &&
    is.null(source$digits)
}

# Likewise, `size` is `rank / share` rounded, where `share` is `rank / size` to
# its last digit. Most drawn shares would be those of no whole size.
undoes_exact <- function(branch, others, views) {
  is_undone <- function(other) {
    other$dependent %in%
      branch$sources &&
      branch$dependent %in% other$sources &&
      other$stored_share >= nearly_all &&
      is.null(views[[other$dependent]]$digits)
  }
  rlang::is_call(branch$formula, "round") && any(vapply(others, is_undone, NA))
}

# A date is nearly 30.4 months plus its day. But the month and the day follow
# from the date exactly, which that close formula would leave no room for.
bars_exact <- function(branch, others, views) {
  is_exact_part <- function(other) {
    other$exact_share >= nearly_all &&
      !isTRUE(other$is_stand_in) &&
      identical(other$sources, branch$dependent) &&
      other$dependent %in% branch$sources &&
      !rounds_away_detail(other, views)
  }
  branch$exact_share < 0.5 && any(vapply(others, is_exact_part, NA))
}

# Say that `billed` is `hours`, or 0 where `is_free`. A list of what is billed
# for each number of hours says no more, and knows nothing of a new number.
restates_formulas <- function(branch, others, view, table) {
  is_plain <- function(other) {
    other$dependent == view$name &&
      all(other$sources %in% branch$sources) &&
      other$exact_share >= 0.5 &&
      is.null(looked_up_values(other$formula))
  }
  plain <- if (is_joint_lookup(branch$formula)) Filter(is_plain, others)
  if (length(plain) == 0) {
    return(FALSE)
  }
  branches <- with_further_branches(plain[[1]], list(), view, table)
  is_said <- branch$holds %in%
    unlist(lapply(branches, `[[`, "holds")) |
    view$values[branch$holds] %in% codes_of(view, branches)
  mean(is_said) >= nearly_all
}

# Say that `taxed` is `income` where that is high, and NA elsewhere. Then
# `taxed` follows from `income`. The other way round, nothing could say when it
# is NA.
is_partial_copy <- function(branch, views) {
  is_one_column(branch$formula) &&
    branch$exact_share >= nearly_all &&
    views[[branch$dependent]]$num_known < views[[branch$sources[1]]]$num_known
}

# More than the two ways round can differ by in their evidence.
partial_copy_merit <- 0.3

# `open == lag(close)` can only compute `open`, as the row before is drawn
# already. So it goes before `open == close - change`, which could compute any
# of its three.
context_merit <- function(branch, views) {
  is_given <- vapply(views[branch$sources], is_context, NA)
  if (branch$exact_share == 1 && is_by_date(branch)) {
    # An hour may also be the row's number, but it must first be its time's.
    4
  } else if (any(is_given) && branch$exact_share >= nearly_all) {
    2 + 1 / (1 + sum(!is_given))
  } else {
    0
  }
}

# `log_pop` is its last value plus `growth`, but it is first the log of `pop`.
# The step is then better solved for `growth`, which keeps both.
is_transformed <- function(branch, others, views) {
  own_sources <- function(x) {
    Filter(function(name) !is_context(views[[name]]), x$sources)
  }
  is_transform <- function(other) {
    other$dependent == branch$dependent &&
      setequal(setdiff(own_sources(other), branch$sources), other$sources) &&
      other$stored_share == 1 &&
      length(other$holds) > length(branch$holds)
  }
  length(own_sources(branch)) > 0 && any(vapply(others, is_transform, NA))
}

is_by_date <- function(proposal) "format" %in% all.names(proposal$formula)

# A nat of such a tie counts for about as much as a row's gain, of which there
# are up to six.
tie_weight <- 0.2

# The grid sees a computed column only through its sources. If `weight` is about
# `volume * density`, and `price` follows `weight` more tightly than it does
# either of those, then computing `weight` would blur that tie. The formula is
# better solved for `density`. Returns the tightest such tie's excess, in nats a
# row.
stranded_tie <- function(branch, views) {
  numbers <- Filter(function(view) view$is_number && !is_context(view), views)
  own <- intersect(c(branch$dependent, branch$sources), names(numbers))
  others <- setdiff(names(numbers), own)
  # Solved for another column, an exact formula would be exact no more.
  is_free <- length(own) >= 3 && branch$exact_share < nearly_all
  if (!is_free || own[1] != branch$dependent || length(others) == 0) {
    return(0)
  }
  ranks <- do.call(cbind, lapply(numbers, `[[`, "ranks"))
  squares <- suppressWarnings(stats::cor(
    ranks[, others, drop = FALSE],
    ranks[, own]
  ))^2
  # A column in the very same order is computed from this one, or the reverse.
  nats <- -log1p(-ifelse(squares > 0.9999 | is.na(squares), 0, squares)) / 2
  max(nats[, 1] - apply(nats[, -1, drop = FALSE], 1, max), 0)
}

# A column that leaves the grid is lost to the trees that predict a response, so
# then a formula must be exact. A response model follows a close one anyway.
# Steps are no loss, as they show the trees what a curve's height hides.
suits_response <- function(branch, target) {
  is.null(target) ||
    branch$stored_share >= 0.5 ||
    isTRUE(branch$is_step) && !target %in% c(branch$dependent, branch$sources)
}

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
      stored_precision(sorted) * max(abs(sorted), 1e-280)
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

# Stata and many databases keep a number in single precision, to 7 digits.
stored_precision <- function(x) {
  singles <- readBin(
    writeBin(x, raw(), size = 4),
    "double",
    length(x),
    size = 4
  )
  if (identical(singles, x)) 2^-23 else 1e-12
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
