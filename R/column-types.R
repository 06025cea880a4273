# Between plain doubles and the types that hold numbers: integers, dates, times,
# durations, 64-bit integers and labelled numbers.

time_classes <- c("Date", "POSIXct", "difftime")

# 64-bit integers too large for a double are measured from their minimum. It is
# kept as text, which loads without bit64.
wide_integer_offset <- function(x) {
  if (!inherits(x, "integer64")) {
    return(NULL)
  }
  if (max(abs(x), na.rm = TRUE) < 2^52) {
    "0"
  } else {
    as.character(min(x, na.rm = TRUE))
  }
}

check_number_type <- function(column, x) {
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
  if (inherits(x, "difftime")) {
    x <- as.double(
      as.difftime(as.vector(unclass(x)), units = units(x)),
      units = column$prototype$attributes$units
    )
  }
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
    numbers <- unclass(bit64::as.integer64(numbers) + offset)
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
