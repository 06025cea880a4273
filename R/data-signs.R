# Signs of rows, columns or levels that the user probably does not want
# modelled.

# A factor's one padded level does no harm, unless it has a twin.
mention_stray_spaces <- function(labels, texts) {
  is_padded <- function(x, text) {
    sum(trim(x) != x) > is.factor(text) || anyDuplicated(trim(x)) > 0
  }
  padded <- as.logical(unlist(Map(is_padded, labels, texts)))
  if (any(padded)) {
    caution(
      "Some values of ",
      ticked(names(labels)[padded]),
      " start or end with a space, which makes them levels of their own.",
      hint = "Use `trimws()`, or read the file with `strip.white = TRUE`."
    )
  }
}

mention_empty_rows <- function(table, arg, numbers) {
  empty <- seq_len(nrow(table))
  for (x in table) {
    x <- x[empty]
    blank <- if (is_text(x)) grepl("^\\s*$", x, useBytes = TRUE) else FALSE
    empty <- empty[is.na(x) | blank]
  }
  if (ncol(table) > 1 && length(empty) > 0) {
    mention(
      ticked(arg),
      " has ",
      counted(length(empty), "empty row"),
      first_row_of(numbers[empty]),
      ". Empty rows are modelled like any others.",
      hint = "Remove them if they are only blank lines of a file."
    )
  }
}

mention_lookalikes <- function(labels, name) {
  note <- function(alike, how, hint) {
    mention(
      "Column ",
      ticked(name),
      " has levels that differ only in ",
      how,
      ", such as ",
      quoted(alike, 2),
      ".",
      hint = hint
    )
  }
  folded <- tolower(labels)
  if (anyDuplicated(folded)) {
    alike <- labels[folded == folded[anyDuplicated(folded)]]
    note(alike, "letter case", "If they are one level, use `tolower()`.")
  }
  # An accent is either part of its letter, or a mark that follows it.
  mark <- "[\u0300-\u036f\u1160-\u11ff\u3099\u309a]"
  marked <- grepl(mark, labels, perl = TRUE)
  outline <- gsub(paste0(".", mark, "+|[^ -~]"), "?", folded, perl = TRUE)
  twins <- intersect(outline[marked], outline[!marked])
  if (length(twins) > 0) {
    note(
      labels[outline == twins[1]],
      "Unicode form",
      "Use `utf8::utf8_normalize()`."
    )
  }
}

# The row that is the sum of all the others, up to rounding, or NA.
row_of_total <- function(x) {
  x <- as.double(unclass(x))
  top <- which.max(abs(x))
  is_total <- sum(x != 0, na.rm = TRUE) > 3 &&
    abs(sum(x[-top], na.rm = TRUE) / x[top] - 1) < 0.002
  if (isTRUE(is_total)) top else NA_integer_
}

mention_totals <- function(table, arg, numbers) {
  rows <- vapply(Filter(is.numeric, unclass(table)), row_of_total, 1L)
  for (row in unique(rows[!is.na(rows)])) {
    summed <- names(rows)[rows %in% row]
    # In one column of many, and in mid-table, it could be chance.
    if (length(summed) >= length(rows) / 2 || row == nrow(table)) {
      caution(
        "Row ",
        numbers[row],
        " of ",
        ticked(arg),
        " looks like a row of totals: it sums the others in ",
        ticked(summed),
        ".",
        hint = "Remove it, or it is modelled like any other row."
      )
    }
  }
}

# Distinct whole numbers could be real data, so the name must agree. `X` and
# `...1` are what readers call a file's row names.
is_named_as_identifier <- function(names) {
  grepl("^(X|[.]{3}1)$|[a-z](Id|ID)$", names, useBytes = TRUE) |
    grepl(
      paste0(
        "(^|[._ ])(id|key)$|^id[._ ]|^([a-z]|case|row|subj|user)id$",
        "|^(seqn|serial|rownames?)$"
      ),
      names,
      ignore.case = TRUE,
      useBytes = TRUE
    )
}

suggests_identifier <- function(x, name) {
  is_nearly_unique <- function(share) {
    num_distinct <- length(unique(x))
    num_distinct >= 30 && num_distinct > share * sum(!is.na(x))
  }
  if (is_text(x)) {
    # Text that is wholly unique is made up, or refused with its levels.
    return(is_nearly_unique(0.6) && !is_nearly_unique(0.95))
  }
  is.numeric(x) &&
    is_named_as_identifier(name) &&
    all(unclass(x) %% 1 == 0 | inherits(x, "integer64"), na.rm = TRUE) &&
    is_nearly_unique(0.8)
}

identifier_hint <- "Leave an identifier out, as in `nrgboost(~ . - id, data)`."

is_identifier <- function(x, name) {
  length(unique(x)) > max(0.95 * length(x), 10) &&
    (is_text(x) || is_named_as_identifier(name))
}
