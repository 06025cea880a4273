# Between plain doubles and the types that hold numbers: integers, dates, times,
# durations, 64-bit integers and labelled numbers.

time_classes <- c("Date", "POSIXct", "difftime")

# 64-bit integers that span more than a double can count.
is_wide <- function(x) {
  inherits(x, "integer64") &&
    !all(is.na(x)) &&
    suppressWarnings(diff(as.double(range(x, na.rm = TRUE)))) >= 2^52
}

is_wide_code <- function(x) {
  is_wide(x) && length(unique(x)) <= min(limits$levels, max(length(x) / 2, 29))
}

# 64-bit integers too large for a double are measured from an `offset`. Wide
# ones are rounded, but their bounds and repeated values are `spelt` out. Both
# are kept as text, which loads without bit64.
describe_integer64 <- function(x) {
  if (!inherits(x, "integer64")) {
    return(NULL)
  }
  x <- x[!is.na(x)]
  if (is_wide(x)) {
    list(
      offset = "0",
      spelt = as.character(unique(c(range(x), x[duplicated(x)])))
    )
  } else {
    list(offset = if (max(abs(x)) < 2^52) "0" else as.character(min(x)))
  }
}

# `x` in the units of the training data. Bare numbers are taken to be in them.
in_training_units <- function(column, x) {
  wanted <- column$prototype$attributes$units
  if (inherits(x, "difftime")) {
    return(as.double(
      as.difftime(as.vector(unclass(x)), units = units(x)),
      units = wanted
    ))
  }
  if (!inherits(x, "units") || identical(attr(x, "units"), wanted)) {
    return(x)
  }
  check_installed("units", paste("for column", ticked(column$name)))
  if (
    !column_inherits(column, "units") ||
      !units::ud_are_convertible(as.character(units(x)), as.character(wanted))
  ) {
    fail_column(
      "Column ",
      ticked(column$name),
      " is in ",
      quoted(as.character(units(x))),
      ", but in training it had ",
      if (is.null(wanted)) "no units" else quoted(as.character(wanted)),
      "."
    )
  }
  `units<-`(x, wanted)
}

check_number_type <- function(column, x) {
  if (
    is.numeric(x) && !is.object(x) && is.null(column$prototype$attributes$class)
  ) {
    return(invisible())
  }
  if (is_text(x) && !column_inherits(column, time_classes)) {
    fail_column(
      "Column ",
      ticked(column$name),
      " should hold numbers, but holds text, ",
      "such as ",
      odd_example(as.character(x)),
      ".",
      hint = text_as_number_hint
    )
  }
  wanted <- c(
    intersect(column$prototype$attributes$class, time_classes),
    "numeric"
  )
  found <- c(
    intersect(class(x), time_classes),
    if (is_text(x) || is.logical(x)) class(x) else "numeric"
  )
  if (wanted[1] != found[1]) {
    fail_column(
      "Column ",
      ticked(column$name),
      " must be <",
      wanted[1],
      ">, as in training, not <",
      found[1],
      ">."
    )
  }
}

as_number <- function(column, x) {
  absent <- which_na(x)
  if (length(absent) == length(x)) {
    return(rep(NA_real_, length(x)))
  }
  check_number_type(column, x)
  x <- in_training_units(column, x)
  if (!is.null(column$offset) && column$offset != "0") {
    x <- bit64::as.integer64(x) - bit64::as.integer64(column$offset)
  }
  numbers <- if (inherits(x, "integer64")) {
    suppressWarnings(as.double(x))
  } else {
    as.double(unclass(x))
  }
  numbers[absent] <- NA
  check_finite(numbers, column$name)
  numbers
}

check_finite <- function(numbers, name) {
  # Beyond this, differences of two values could overflow.
  if (max(-min(numbers, na.rm = TRUE), numbers, na.rm = TRUE) > 1e300) {
    infinite <- which(abs(numbers) > 1e300)
    fail_column(
      "Column ",
      ticked(name),
      " has the value ",
      format(numbers[infinite[1]]),
      " in row ",
      infinite[1],
      ".",
      hint = "Replace it with NA or a finite value under 1e300."
    )
  }
}

from_number <- function(column, numbers) {
  if (column_inherits(column, "integer64")) {
    check_installed("bit64", paste("for column", ticked(column$name)))
    offset <- bit64::as.integer64(column$offset %||% "0")
    spelt <- bit64::as.integer64(as.character(column$spelt))
    at <- match(numbers, suppressWarnings(as.double(spelt)))
    whole <- bit64::as.integer64(replace(numbers, !is.na(at), 0)) + offset
    whole <- replace_cells(whole, !is.na(at), spelt[at[!is.na(at)]])
    numbers <- unclass(whole)[seq_along(numbers)]
  }
  with_prototype(numbers, column$prototype)
}

# A mean or a quantile: a time stays one, and anything else is a double.
as_statistic <- function(column, numbers) {
  if (column_inherits(column, time_classes)) {
    kept <- column$prototype$attributes
    kept$class <- setdiff(kept$class, "IDate")
    attributes(numbers) <- c(attributes(numbers), kept)
    return(numbers)
  }
  numbers + as.double(column$offset %||% 0)
}

plain_numbers <- function(x) {
  numbers <- if (inherits(x, "integer64")) {
    suppressWarnings(as.double(x))
  } else {
    as.double(unclass(x))
  }
  pmin(pmax(replace(numbers, which_na(x), NA), -2^62), 2^62)
}
