# The search for a weekly or a daily cycle in a date or a time.

# `gaps` has the usual days between rows, for a time that orders them. Steps
# from row to row already show a cycle that is much longer than those.
find_cycles <- function(views, barred, gaps = list()) {
  times <- Filter(
    function(view) {
      inherits(view$cells, c("Date", "POSIXct")) && !view$name %in% barred
    },
    views
  )
  unname(Filter(
    Negate(is.null),
    lapply(times, function(time) {
      steps <- diff(sort(unique(to_calendar(time$cells, "day"))))
      days <- sum(steps)
      others <- Filter(Negate(is_context), views[names(views) != time$name])
      others <- most_related(others, "pairs")
      gap <- gaps[[time$name]] %||% Inf
      has_clock <- inherits(time$cells, "POSIXct")
      by_hour <- has_clock &&
        days > 3 &&
        gap > 1 / 2 &&
        depends_on(to_calendar(time$cells, "clock") %/% 10800, others)
      weekdays <- to_calendar(time$cells, "weekday")
      # A rule can mend a weekday only while the day is drawn, and not once
      # its clock is.
      # The first days of months fall unevenly on weekdays, but in no cycle.
      by_week <- all(days > 21, min(steps, Inf) < 7, gap > 7 / 2) &&
        (depends_on(weekdays, others) || by_hour && lacks_weekdays(weekdays))
      if (by_week || by_hour) {
        calendar_rule(
          time,
          c(
            if (by_week) c("week", "weekday") else "day",
            if (has_clock) "clock"
          ),
          names(views)
        )
      }
    })
  ))
}

# Whether several weekdays occur, and chance does not explain those that do not.
lacks_weekdays <- function(weekdays) {
  count <- sum(tabulate(weekdays) > 0)
  count > 1 && sum(!is.na(weekdays)) * log(7 / count) >= min_evidence
}

# Whether the rows fall unevenly on the phases that occur, or another column
# moves with them.
depends_on <- function(phases, others) {
  rows <- which(!is.na(phases))
  phases <- as.integer(factor(phases[rows]))
  counts <- tabulate(phases)
  statistics <- c(
    sum((counts - mean(counts))^2) / mean(counts),
    vapply(
      others,
      function(view) {
        scores <- rank(
          if (view$is_number) view$values[rows] else view$code[rows]
        )
        spread <- stats::var(scores)
        if (spread > 0) {
          sum(rowsum(scores - mean(scores), phases)^2 / counts) / spread
        } else {
          0
        }
      },
      1
    )
  )
  length(counts) > 1 &&
    -stats::pchisq(
      max(statistics),
      length(counts) - 1,
      lower.tail = FALSE,
      log.p = TRUE
    ) >=
      min_evidence / 2 + log(length(statistics))
}
