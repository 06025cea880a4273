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
