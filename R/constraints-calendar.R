# A weekday and a time of day as parts of a date's state.
#
# Bins cut a date into stretches, so they cannot show a cycle. Where the data
# depend on one, the grid holds the column as whole weeks or days, and the parts
# within them. Days are counted by the local clock.

# `part` is "week", "weekday", "day" or "clock". Weeks start on Mondays.
to_calendar <- function(x, part) {
  local <- as.POSIXlt(x)
  day <- as.double(as.Date(local))
  switch(
    part,
    day = day,
    week = (day + 3) %/% 7,
    weekday = factor((day + 3) %% 7, 0:6),
    clock = round(3600 * local$hour + 60 * local$min + local$sec, 6)
  )
}

# Seconds since 1970 in the zone `tz`, or days if there is no `clock`.
from_calendar <- function(
  tz,
  day = NULL,
  week = NULL,
  weekday = NULL,
  clock = NULL
) {
  day <- day %||% (7 * week + as.double(weekday) - 4)
  if (is.null(clock)) {
    return(day)
  }
  local <- as.POSIXlt(.POSIXct(86400 * day + clock, "UTC"))
  local$isdst[] <- -1L
  local$zone <- local$gmtoff <- NULL
  as.double(as.POSIXct(local, tz = tz))
}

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
      days <- diff(range(to_calendar(time$cells, "day"), na.rm = TRUE))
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
      by_week <- days > 21 &&
        gap > 7 / 2 &&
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

calendar_rule <- function(time, parts, taken) {
  names <- vapply(
    sprintf("%s (%s)", time$name, parts),
    unused_name,
    "",
    taken,
    USE.NAMES = FALSE
  )
  zone <- attr(time$cells, "tzone")[1] %||% ""
  symbols <- stats::setNames(lapply(names, as.symbol), parts)
  codes <- lapply(parts, function(part) {
    call("to_calendar", as.symbol(time$name), part)
  })
  hidden_rule(
    time$name,
    as.call(c(quote(from_calendar), zone, symbols)),
    stats::setNames(codes, names)
  )
}
