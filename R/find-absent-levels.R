# The search for empty regions, among levels: pairs that never occur, and days
# and times that a calendar leaves out.

# The finer column of a pair gives way. `parent` says which rows follow one
# another under one parent, if any do.
find_empty_pairs <- function(views, rules, parent = NULL) {
  # A walk mends a computed column through its sources.
  computed <- if (is.null(parent)) dependents_of(of_kind(rules, "computed"))
  coded <- Filter(has_few_levels, views[!names(views) %in% computed])
  is_given <- vapply(coded, is_context, NA)
  given <- most_related(coded[is_given], "pairs")
  coded <- most_related(coded[!is_given], "levels")
  coded <- coded[order(lengths(lapply(coded, `[[`, "levels")))]
  found <- lapply(seq_along(coded), function(j) {
    lapply(c(coded[seq_len(j - 1)], given), empty_pairs_of, coded[[j]], parent)
  })
  unname(Filter(Negate(is.null), unlist(found, recursive = FALSE)))
}

empty_pairs_of <- function(coarse, fine, parent) {
  size <- length(coarse$levels)
  cells <- coarse$code + size * (fine$code - 1L)
  if (!is.null(parent)) {
    # A pair that lasts from row to row is seen once.
    cells <- cells[c(TRUE, diff(cells) != 0 | diff(parent) != 0)]
  }
  counts <- matrix(tabulate(cells, size * length(fine$levels)), size)
  # NA is for skip rules. A joint model bundles a column that follows from the
  # other.
  is_bundled <- is.null(parent) && all(colSums(counts > 0) == 1)
  counts[is.na(coarse$levels), ] <- 0
  counts[, is.na(fine$levels)] <- 0
  chances <- outer(rowSums(counts), colSums(counts)) / max(sum(counts), 1)^2
  is_empty <- counts == 0 &
    chances > 0 &
    (evidence_of_few(0, sum(counts), chances) >= min_evidence |
      are_closed(counts) |
      t(are_closed(t(counts))))
  if (!is.null(parent) && is_context(coarse)) {
    is_empty[, first_only_levels(coarse, fine, parent)] <- FALSE
  }
  if (is_bundled || !any(is_empty)) {
    return(NULL)
  }
  cells <- lapply(which(rowSums(is_empty) > 0), function(i) {
    call(
      "&",
      among(coarse$name, coarse$levels[i]),
      among(fine$name, fine$levels[is_empty[i, ]])
    )
  })
  new_condition(
    negated(joined("|", cells)),
    c(coarse$name, fine$name),
    fine$name
  )
}

# Nobody has been married before in the first year of a panel, if only because
# there is no earlier row. Of all that is alike in first rows, the one rule on
# `row_number() == 1` says enough. These are the levels of first rows alone.
first_only_levels <- function(coarse, fine, parent) {
  is_first <- !duplicated(parent)
  start <- unique(coarse$code[is_first])
  if (length(start) == 1 && start %in% coarse$code[!is_first]) {
    setdiff(fine$code[is_first], fine$code[!is_first])
  }
}

# A level is *closed* if it goes with only some levels of the other column, as a
# ward leads to only a few. No one empty cell need be surprising, but together
# they are. And few of its pairs were seen just once, which by Good and Turing
# is how often a new one would come. Returns a matrix like `counts`.
are_closed <- function(counts) {
  sizes <- rowSums(counts)
  shares <- colSums(counts) / max(sum(counts), 1)
  evidence <- evidence_of_few(0, sizes, pmin(c((counts == 0) %*% shares), 1)) -
    lchoose(sum(shares > 0), rowSums(counts > 0))
  is_closed <- evidence >= least_level_evidence &
    rowSums(counts == 1) <= most_new_share * sizes
  array(is_closed & sum(evidence[is_closed]) >= min_evidence, dim(counts))
}

least_level_evidence <- 5

most_new_share <- 0.02

find_calendars <- function(views) {
  times <- Filter(
    function(view) inherits(view$cells, c("Date", "POSIXct")),
    views
  )
  unlist(
    recursive = FALSE,
    lapply(unname(times), function(view) {
      lapply(calendar_of(view), new_condition, view$name, view$name)
    })
  )
}

calendar_of <- function(view) {
  times <- unique(view$cells[!is.na(view$cells)])
  symbol <- as.symbol(view$name)
  days <- unique(format(times, "%Y-%m-%d"))
  span <- as.double(diff(range(as.Date(days))))
  confined <- function(part, size, count, of = symbol, values = times) {
    seen <- sort(unique(format(values, part)))
    if (
      evidence_of_few(0, count, max(1 - length(seen) / size, 0)) >= min_evidence
    ) {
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

# A walk draws a time as a step from the last. With visits on days 0, 7, 30 and
# 90, one wrong step would put all later rows on days when nobody is seen. So a
# rule lists the days, if hardly any is one unit's alone. Even steps need none.
find_visits <- function(views, training, rules) {
  computed <- dependents_of(of_kind(rules, "computed"))
  name <- setdiff(utils::head(training$walk$sorted, 1), computed)
  view <- if (length(name) > 0) views[[name]]
  if (!isTRUE(view$is_number) || view$num_distinct > max_visits) {
    return(NULL)
  }
  x <- as.double(unclass(training$table[[name]]))
  days <- sort(unique(x))
  support <- count_people(people_of(training), match(x, days), length(days))
  is_listed <- support >= training$min_count - 1e-6
  is_shared <- x %in% days[is_listed & support > 1]
  is_uneven <- count_distinct(signif(diff(days), 6)) > 1
  if (mean(!is_shared) <= most_new_share && is_uneven) {
    expr <- call("%in%", numeric_term(name, view$cells), days[is_listed])
    list(new_condition(expr, name, name))
  }
}

# More days than this are no schedule, but a span of time with a few left out.
max_visits <- 100
