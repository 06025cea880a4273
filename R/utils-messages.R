# Errors, warnings and notes, and their wording.
#
# Messages are pasted together, never interpolated, because they quote users'
# column names and values.

# Each kind of error has a function and a class. All that the caller can mend
# are also of the class "nrgboost_error_input".
error_function <- function(kind, by_input = TRUE) {
  class <- paste0(
    "nrgboost_error",
    c(paste0("_", kind), if (by_input) "_input", "")
  )
  function(..., hint = NULL) {
    rlang::abort(c(paste0(...), i = hint), class = class, call = NULL)
  }
}

fail_argument <- error_function("argument")
fail_table <- error_function("table")
fail_column <- error_function("column")
fail_rule <- error_function("rule")
fail_limit <- error_function("limit")
fail_package <- error_function("package")
fail_model <- error_function("model", by_input = FALSE)
fail_memory <- error_function("memory", by_input = FALSE)

caution <- function(..., hint = NULL, class = NULL) {
  rlang::warn(c(paste0(...), i = hint), class = c(class, "nrgboost_warning"))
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

# The word that agrees with one of the `items`, or with several.
one_or_many <- function(items, one, many = paste0(one, "s")) {
  if (length(items) == 1) one else many
}

rows_listed <- function(rows, max = 5) {
  paste(one_or_many(rows, "row"), listed(rows, max))
}

# To follow a count of some rows, as in "3 empty rows, such as row 7".
first_row_of <- function(rows) {
  paste0(one_or_many(rows, ": row ", ", such as row "), rows[1])
}

# The user's columns behind some of a model's. A hidden column has its owner's
# name, and then what it holds in brackets.
visible_names <- function(names) {
  names <- sub(" [(](kind of NA|row before)[)]$", "", names)
  setdiff(names, c("(rows of the unit)", "(position)"))
}

# A hint that lists the columns which an argument may name.
those_columns <- function(names) {
  names <- visible_names(names)
  if (length(names) > 0) {
    paste0("Those are: ", ticked(names, 20), ".")
  } else {
    "There is none."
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

# Runs `code`, and holds back each of our warnings and messages for which
# `is_held`.
holding_back <- function(code, is_held) {
  withCallingHandlers(
    code,
    nrgboost_message = function(m) {
      if (is_held(m)) invokeRestart("muffleMessage")
    },
    nrgboost_warning = function(w) {
      if (is_held(w)) invokeRestart("muffleWarning")
    }
  )
}

silently <- function(code) holding_back(code, function(condition) TRUE)

saying_each_once <- function(code) {
  said <- character()
  holding_back(code, function(condition) {
    said <<- c(conditionMessage(condition), said)
    said[1] %in% said[-1]
  })
}

# All but warnings about a prediction itself.
without_remarks <- function(code) {
  holding_back(code, function(condition) {
    inherits(
      condition,
      c("message", "nrgboost_warning_unseen", "nrgboost_warning_fault")
    )
  })
}

percent <- function(share) paste0(signif(100 * share, 2), "%")
