# Checks of users' arguments.

limits <- list(
  rows = 1e8,
  columns = 5000,
  levels = 4096,
  bins = 4096,
  leaves = 65536,
  trees = 1e5,
  pool = 2^25,
  cells = 2^31 - 1
)

is_number <- function(x) is.numeric(x) && length(x) == 1 && is.finite(x)

check_number <- function(
  x,
  min,
  max,
  whole = FALSE,
  null_ok = FALSE,
  arg = rlang::caller_arg(x)
) {
  if (null_ok && is.null(x)) {
    return(invisible())
  }
  if (!is_number(x) || any(x < min, x > max, whole && x != round(x))) {
    fail_argument(
      "`",
      arg,
      "` must be a ",
      if (whole) "whole ",
      "number from ",
      counted(min),
      " to ",
      counted(max),
      ", not ",
      describe(x),
      "."
    )
  }
}

check_count <- function(
  x,
  min,
  max,
  null_ok = FALSE,
  arg = rlang::caller_arg(x)
) {
  check_number(x, min, max, whole = TRUE, null_ok = null_ok, arg = arg)
}

check_flag <- function(x, arg = rlang::caller_arg(x)) {
  if (!rlang::is_bool(x)) {
    fail_argument("`", arg, "` must be TRUE or FALSE, not ", describe(x), ".")
  }
}

check_string <- function(x, arg = rlang::caller_arg(x)) {
  if (!rlang::is_string(x)) {
    fail_argument("`", arg, "` must be a string, not ", describe(x), ".")
  }
}

check_choice <- function(x, choices, arg = rlang::caller_arg(x)) {
  if (!rlang::is_string(x) || !x %in% choices) {
    fail_argument(
      "`",
      arg,
      "` must be one of ",
      quoted(choices, max = 10),
      ", not ",
      describe(x),
      "."
    )
  }
}

check_no_dots <- function(...) {
  if (...length() == 0) {
    return(invisible())
  }
  names <- setdiff(...names(), c("", NA))
  if (length(names) == 0) {
    fail_argument(
      "Too many unnamed arguments.",
      hint = "Give each setting its name."
    )
  }
  known <- setdiff(names(formals(sys.function(sys.parent()))), "...")
  fail_argument(
    "Unknown argument: ",
    ticked(names),
    ".",
    hint = paste0("The arguments are ", ticked(known, max = Inf), ".")
  )
}

check_size <- function(num_rows, num_columns, what) {
  if (num_rows > limits$rows || 1 * num_rows * num_columns > limits$cells) {
    fail_limit(
      what,
      " comes to ",
      counted(num_rows, "row"),
      " of ",
      counted(num_columns, "column"),
      ".",
      hint = paste0(
        "The limits are ",
        counted(limits$rows),
        " rows and ",
        counted(limits$cells),
        " cells."
      )
    )
  }
}

check_installed <- function(package, purpose) {
  if (!requireNamespace(package, quietly = TRUE)) {
    fail_package("The ", package, " package is needed ", purpose, ".")
  }
}

check_column_names <- function(names, table, arg = rlang::caller_arg(names)) {
  if (
    !is.null(names) && (!is.character(names) || !all(names %in% names(table)))
  ) {
    strangers <- if (is.character(names)) {
      quoted(setdiff(names, names(table)))
    } else {
      describe(names)
    }
    fail_argument(
      "`",
      arg,
      "` must name columns of the table, not ",
      strangers,
      "."
    )
  }
}
