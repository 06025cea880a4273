# Signs that a file was read wrongly. Left alone, each would give a poor model
# and no hint of why.

missing_words <- c("", "na", "n/a", "#n/a", "nan", "null", "?", ".", "-")

is_text <- function(x) is.character(x) || is.factor(x)

# Numbers as people write them: 1.5, 1,5, 1 200, 12%, $5 or 1e-3.
looks_like_number <- function(text) {
  pattern <- paste0(
    "^[-+]?[$\u20ac\u00a3]? ?[.,]?[0-9]+([.,' \u00a0][0-9]{3})*([.,][0-9]*)?",
    "([eE][-+]?[0-9]+)? ?[%\u20ac]?$"
  )
  grepl(pattern, trim(text))
}

trim <- function(text) trimws(text, whitespace = "[\\h\\v]")

# The value that best shows why a column was not read as numbers.
odd_example <- function(text) {
  text <- text[!is.na(text)]
  unreadable <- is.na(suppressWarnings(as.numeric(text)))
  quoted(c(text[unreadable], text)[1])
}

text_as_number_hint <- paste(
  "Convert it to numbers. `read.csv2()` reads decimal commas, and",
  "`na.strings` names the words for a missing value."
)

check_not_misread <- function(table) {
  texts <- Filter(is_text, unclass(table))
  labels <- lapply(texts, function(x) {
    labels <- enc2utf8(as.character(unique(x)))
    labels[!is.na(labels)]
  })
  Map(check_valid_text, labels, names(labels))
  if (ncol(table) == 1 && length(texts) == 1) {
    check_separator(labels[[1]], names(table))
  }
  Map(check_not_numbers, texts, labels, names(texts))
  Map(check_not_dates, texts, labels, names(texts))
  mention_stray_spaces(labels)
  mention_empty_rows(table)
  mention_row_numbers(table)
}

check_valid_text <- function(labels, name) {
  if (!all(validUTF8(labels))) {
    fail_column(
      "Column ",
      ticked(name),
      " has text that is not valid in its encoding.",
      hint = "Read the file again with its `fileEncoding`."
    )
  }
}

check_separator <- function(labels, name) {
  labels <- labels[!looks_like_number(labels) & trim(labels) != ""]
  # R turns the separators in the header into dots.
  joined_header <- grepl("[.,;\t]", name)
  for (separator in c(";", "\t", ",")) {
    in_all <- length(labels) > 1 && all(grepl(separator, labels, fixed = TRUE))
    if (in_all && joined_header) {
      fail_table(
        "`data` has one column, with ",
        quoted(separator),
        " in every value.",
        hint = paste0(
          "The file was probably read with the wrong separator. Try `sep = ",
          quoted(separator),
          "`."
        )
      )
    }
  }
}

# A factor of whole numbers, or of a few tidy labels, was made on purpose.
is_deliberate_factor <- function(x, labels) {
  few_and_tidy <- length(labels) <= 20 &&
    !any(grepl(",", labels, fixed = TRUE) | tolower(labels) %in% missing_words)
  is.ordered(x) ||
    is.factor(x) && (all(grepl("^-?[0-9]+$", labels)) || few_and_tidy)
}

check_not_numbers <- function(x, labels, name) {
  words <- labels[!tolower(trim(labels)) %in% missing_words]
  numeric <- length(words) > 0 && mean(looks_like_number(words)) > 0.8
  if (!numeric || is_deliberate_factor(x, labels)) {
    return(invisible())
  }
  problem <- paste0(
    "Column ",
    ticked(name),
    " holds numbers as text, such as ",
    odd_example(labels),
    "."
  )
  hints <- paste(text_as_number_hint, "If they are codes, use `factor()`.")
  if (length(labels) > 20) {
    fail_column(problem, hint = hints)
  }
  caution(problem, " It is modelled as categories.", hint = hints)
}

check_not_dates <- function(x, labels, name) {
  pattern <- "^[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}|^([0-9]{1,2}[-/.]){2}[0-9]{4}"
  if (
    is.character(x) && length(labels) > 20 && mean(grepl(pattern, labels)) > 0.8
  ) {
    fail_column(
      "Column ",
      ticked(name),
      " holds dates as text, such as ",
      quoted(labels[1]),
      ".",
      hint = "Convert it with `as.Date()` or `as.POSIXct()`."
    )
  }
}

mention_stray_spaces <- function(labels) {
  padded <- vapply(labels, function(x) any(trim(x) != x), logical(1))
  if (any(padded)) {
    caution(
      "Some values of ",
      ticked(names(labels)[padded]),
      " start or end with a space, which makes them levels of their own.",
      hint = "Use `trimws()`, or read the file with `strip.white = TRUE`."
    )
  }
}

mention_empty_rows <- function(table) {
  empty <- seq_len(nrow(table))
  for (x in table) {
    x <- x[empty]
    blank <- if (is_text(x)) grepl("^\\s*$", x, useBytes = TRUE) else FALSE
    empty <- empty[is.na(x) | blank]
  }
  if (ncol(table) > 1 && length(empty) > 0) {
    mention(
      "`data` has ",
      counted(length(empty), "empty row"),
      ", such as row ",
      empty[1],
      ". Empty rows are modelled like any others.",
      hint = "Remove them if they are only blank lines of a file."
    )
  }
}

# Distinct whole numbers could be real data, so the name must agree. `X` and
# `...1` are what readers call a file's row names.
mention_row_numbers <- function(table) {
  named <- grepl("^(X|[.]{3}1)$|(^|[._])(id|Id|ID)$", names(table))
  suspects <- Filter(
    function(x) {
      is.numeric(x) && length(x) >= 30 && fits_integer(x) && !anyDuplicated(x)
    },
    unclass(table)[named]
  )
  if (length(suspects) > 0) {
    mention(
      "Modelling ",
      ticked(names(suspects)),
      ", though a different whole number in each row suggests an identifier.",
      hint = identifier_hint
    )
  }
}

identifier_hint <- "Leave it out, as in `nrgboost(~ . - id, data)`."
