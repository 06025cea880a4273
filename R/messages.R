# Errors, warnings and notes, and their wording.
#
# Messages are pasted together, never interpolated, because they quote users'
# column names and values.

fail <- function(..., hint = NULL, class = "nrgboost_error_input") {
  rlang::abort(
    c(paste0(...), i = hint),
    class = c(class, "nrgboost_error"),
    call = NULL
  )
}

caution <- function(..., hint = NULL) {
  rlang::warn(c(paste0(...), i = hint), class = "nrgboost_warning")
}

mention <- function(..., hint = NULL) {
  rlang::inform(c(paste0(...), i = hint), class = "nrgboost_message")
}

listed <- function(items, max = 5) {
  more <- length(items) - max
  paste0(
    paste(utils::head(items, max), collapse = ", "),
    if (more > 0) paste0(" and ", more, " more")
  )
}

ticked <- function(names, max = 5) listed(paste0("`", names, "`"), max)

quoted <- function(values, max = 5) {
  listed(encodeString(as.character(values), quote = "\""), max)
}

counted <- function(number, noun = NULL, plural = paste0(noun, "s")) {
  digits <- format(number, big.mark = ",", scientific = FALSE, trim = TRUE)
  if (is.null(noun)) {
    digits
  } else {
    paste(digits, if (number == 1) noun else plural)
  }
}

describe <- function(x) {
  if (is.null(x)) {
    "NULL"
  } else if (is.atomic(x) && length(x) == 1 && !is.object(x)) {
    if (is.character(x)) quoted(x) else format(x)
  } else {
    paste0("<", class(x)[1], "> of length ", length(x))
  }
}

decimals <- function(x, digits) formatC(x, format = "f", digits = digits)
