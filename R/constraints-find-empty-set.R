# The search for empty regions, among levels: pairs that never occur, and days
# and times that a calendar leaves out.

# The finer column of a pair gives way.
find_empty_pairs <- function(views, rules) {
  computed <- dependents_of(of_kind(rules, "computed"))
  coded <- Filter(
    function(view) length(view$levels) %in% 2:200 && !view$name %in% computed,
    views
  )
  coded <- utils::head(coded, 60)
  coded <- coded[order(lengths(lapply(coded, `[[`, "levels")))]
  found <- list()
  for (j in seq_along(coded)) {
    found <- c(found, lapply(coded[seq_len(j - 1)], empty_pairs_of, coded[[j]]))
  }
  unname(Filter(Negate(is.null), found))
}

empty_pairs_of <- function(coarse, fine) {
  size <- length(coarse$levels)
  counts <- matrix(
    tabulate(coarse$code + size * (fine$code - 1L), size * length(fine$levels)),
    size
  )
  # NA is for skip rules, and a column that follows from the other for links.
  is_link <- all(colSums(counts > 0) == 1)
  counts[is.na(coarse$levels), ] <- 0
  counts[, is.na(fine$levels)] <- 0
  is_empty <- counts == 0 &
    evidence_of_few(
      0,
      sum(counts),
      outer(rowSums(counts), colSums(counts)) / max(sum(counts), 1)^2
    ) >=
      min_evidence
  if (is_link || !any(is_empty)) {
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
