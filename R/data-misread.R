# Signs that a file was read wrongly. Left alone, each would give a poor model
# and no hint of why.

missing_words <- c("", "na", "n/a", "#n/a", "nan", "null", "?", ".", "-")

# Numbers as people write them: 1.5, 1,5, 1 200, 12%, $5 or 1e-3.
looks_like_number <- function(text) {
  pattern <- paste0(
    "^[-+]?[$\u20ac\u00a3]? ?[.,]?[0-9]+([.,' \u00a0][0-9]{3})*([.,][0-9]*)?",
    "([eE][-+]?[0-9]+)? ?[%\u20ac]?$"
  )
  grepl(pattern, trim(text))
}

# Amounts that came as text never repeat, and yet are no key. Codes are all
# digits.
is_misread_amount <- function(x) {
  text <- as_utf8(x[!is.na(x)])
  text <- text[validUTF8(text)]
  isTRUE(mean(looks_like_number(text)) > 0.8) && !all(grepl("^[0-9 +]+$", text))
}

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

check_not_misread <- function(
  table,
  arg = "data",
  numbers = seq_len(nrow(table))
) {
  texts <- Filter(is_text, unclass(table))
  labels <- lapply(texts, function(x) {
    labels <- as_utf8(unique(x))
    labels[!is.na(labels)]
  })
  Map(check_valid_text, labels, names(labels))
  Map(check_not_numbers, texts, labels, names(texts))
  Map(check_not_dates, texts, labels, names(texts))
  mention_stray_spaces(labels, texts)
  mention_empty_rows(table, arg, numbers)
  Map(mention_lookalikes, labels, names(labels))
  mention_totals(table, arg, numbers)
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

# A file that was read with the wrong separator is one column. If it has decimal
# commas too, the text before each has become the row's name. Commas may well be
# in every row's name, or in every key of a linked table.
check_was_split <- function(table, arg) {
  # R turns the separators in the header into dots.
  is_joined <- is.data.frame(table) &&
    ncol(table) == 1 &&
    grepl("[.,;\t]", names(table), useBytes = TRUE)
  if (is_joined) {
    check_separator(table[[1]], c(";", "\t", if (arg == "data") ","), arg)
    check_separator(attr(table, "row.names"), ";", arg)
  }
}

check_separator <- function(x, separators, arg) {
  labels <- as_utf8(if (is_text(x)) unique(x) else character())
  labels <- labels[!is.na(labels) & validUTF8(labels)]
  labels <- labels[!looks_like_number(labels) & trim(labels) != ""]
  for (separator in separators) {
    if (length(labels) > 1 && all(grepl(separator, labels, fixed = TRUE))) {
      fail_table(
        ticked(arg),
        " has one column, with ",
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
    " holds numbers as text, with cells such as ",
    odd_example(labels),
    "."
  )
  remedy <- if (is_deliberate_factor(factor(x), labels)) {
    "use `factor()`."
  } else {
    "put a letter before each, with `paste0()`."
  }
  hints <- paste(text_as_number_hint, "If they are codes,", remedy)
  could_be_codes <- all(grepl("^-?[0-9]+$", labels)) &&
    length(labels) < length(x) / 20
  if (length(labels) > 20 && !could_be_codes) {
    fail_column(problem, hint = hints)
  }
  caution(problem, " It is modelled as categories.", hint = hints)
}

# Ways of writing a date, with or without a time after it.
date_patterns <- local({
  month <- "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[.]?"
  day <- "([012]?[0-9]|3[01])(st|nd|rd|th)?"
  year <- "([0-9]{2}){1,2}"
  forms <- c(
    paste0("[0-9]{4}", c("-", "/", "[.]"), day, "[-/.]", day),
    paste0(day, c("-", "/"), day, "[-/]", year),
    paste0(day, "[.] ?", day, "[.] ?", year),
    paste0("(", day, "[-/. ]*)?", month, "[-/, ]*", year),
    paste0(month, "[-/ ]*", day, "[-/, ]+", year),
    "(19|20)[0-9]{2}[01][0-9][0-3][0-9]"
  )
  paste0("^([a-z]+day,? )?", forms, "([ t,].*)?$")
})

check_not_dates <- function(x, labels, name) {
  words <- setdiff(tolower(trim(labels)), missing_words)
  words <- words[probe_rows(length(words))]
  fits <- lapply(date_patterns, grepl, words)
  num_forms <- sum(vapply(fits, any, NA))
  is_dated <- isTRUE(mean(Reduce(`|`, fits)) > 0.8) &&
    !all(looks_like_number(words))
  if (!is_dated || is.ordered(x) || length(labels) <= 20 && num_forms == 1) {
    return(invisible())
  }
  problem <- paste0(
    "Column ",
    ticked(name),
    " holds dates as text",
    if (num_forms > 1) " in mixed formats",
    ", such as ",
    quoted(labels[1]),
    "."
  )
  hint <- "Convert it with `as.Date()` or `as.POSIXct()`."
  plain <- "^[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}|^([0-9]{1,2}[-/.]){2}[0-9]{4}"
  is_hopeless <- is.character(x) &&
    mean(grepl(plain, labels)) > 0.8 ||
    length(labels) > 0.95 * length(x)
  if (is_hopeless && length(labels) > 20) {
    fail_column(problem, hint = hint)
  }
  caution(problem, " It is modelled as categories.", hint = hint)
}
