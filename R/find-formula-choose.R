# Which of the proposed formulas compute their columns, where several could.
# find-formula-score.R says what each one gains.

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
        tie_weight * stranded_tie(x, views) -
        blur_weight * share_lost_to_bins(x, views) +
        0.3 * (x$exact_share >= nearly_all) -
        (rounds_away_detail(x, views) || undoes_exact(x, scored, views)) -
        has_exact_twin(x, scored) -
        hides_calendar(x, views) -
        stand_in_demerit * isTRUE(x$is_stand_in) +
        0.1 * (is_one_column(x$formula) - is_joint_lookup(x$formula)) +
        partial_copy_merit * is_partial_copy(x, views) +
        context_merit(x, views) * !has_better_formula(x, scored, views)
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

# A count of days had better follow from its date than the reverse, as only a
# date that is drawn can keep its weekly cycle.
hides_calendar <- function(branch, views) {
  is_time <- function(name) inherits(views[[name]]$cells, c("Date", "POSIXct"))
  is_time(branch$dependent) && !any(vapply(branch$sources, is_time, NA))
}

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

# A rate is `accepted / applied` in three decimals. The rate times `applied` is
# only near to `accepted`, though in a large college that looks the sharper.
has_exact_twin <- function(branch, others) {
  columns <- function(x) c(x$dependent, x$sources)
  is_twin <- function(other) {
    other$stored_share >= nearly_all &&
      setequal(columns(other), columns(branch)) &&
      is.null(looked_up_values(other$formula))
  }
  branch$stored_share < 0.5 && any(vapply(others, is_twin, NA))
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
# The step is then better solved for `growth`, which keeps both. And `did` is
# nearly always its last value, but it is always `post * treated`.
has_better_formula <- function(branch, others, views) {
  own_sources <- function(x) {
    Filter(function(name) !is_context(views[[name]]), x$sources)
  }
  is_better <- function(other) {
    is_transform <- length(own_sources(branch)) > 0 &&
      setequal(setdiff(own_sources(other), branch$sources), other$sources)
    other$dependent == branch$dependent &&
      (is_transform || branch$stored_share < 1) &&
      other$stored_share == 1 &&
      length(other$holds) > length(branch$holds)
  }
  any(vapply(others, is_better, NA))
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

# A third of a column's variance outweighs any difference in exactness.
blur_weight <- 5

# Pupils and teachers rise together over three orders of size, so a draw's place
# within their bins moves their ratio nearly as much as districts differ in it.
# The ratio would lose its relations, and the formula is better solved for the
# teachers. Returns the share of a column's variance, in ranks, that is so lost.
share_lost_to_bins <- function(branch, views) {
  is_amount <- function(view) {
    view$is_number && !is.object(view$cells) && !is_context(view)
  }
  own <- views[c(branch$dependent, branch$sources)]
  is_open <- length(own) >= 3 &&
    all(vapply(own, is_amount, NA)) &&
    branch$stored_share >= nearly_all &&
    !is_joint_lookup(branch$formula)
  if (!is_open) {
    return(0)
  }
  rows <- branch$holds[probe_rows(length(branch$holds))]
  num_bins <- usual_num_bins(length(branch$holds))
  cells <- lapply(seq_along(own)[-1], function(k) {
    x <- own[[k]]$values[rows]
    bins <- ceiling(rank(x) / length(x) * num_bins)
    replace(x, order(x), x[order(bins, even_places(seq_along(x), k))])
  })
  rule <- new_computed(branch$dependent, branch$formula, branch$sources)
  names(cells) <- branch$sources
  blurred <- evaluate_rule(rule, branch$formula, cells)
  kept <- suppressWarnings(stats::cor(
    rank(own[[1]]$values[rows]),
    rank(blurred)
  ))^2
  max(1 - kept, 0, na.rm = TRUE)
}

# A column that leaves the grid is lost to the trees that predict a response, so
# then a formula must be exact. A response model follows a close one anyway.
# Steps are no loss, as they show the trees what a curve's height hides.
suits_response <- function(branch, target) {
  is.null(target) ||
    branch$stored_share >= 0.5 ||
    isTRUE(branch$is_step) && !target %in% c(branch$dependent, branch$sources)
}
