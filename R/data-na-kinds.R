# SPSS's missing codes and Stata's tagged NAs. A column that has any is modelled
# with a hidden one beside it, which says what kind each of its NA is.

na_kind_name <- function(name) sprintf("%s (kind of NA)", name)

is_na_kind <- function(names) endsWith(names, na_kind_name(""))

# haven keeps a tag in the low byte of the upper half of an NA's bits.
tag_byte <- 5

bytes_of <- function(x) matrix(writeBin(x, raw(), endian = "little"), 8)

# A code as its number, a tag as ".a" and a plain NA as ".". NULL if all are
# plain.
na_kinds <- function(x) {
  rows <- if (is.numeric(unclass(x)) && !inherits(x, "integer64")) which_na(x)
  values <- if (length(rows) > 0) as.double(unclass(x)[rows])
  if (is.null(values)) {
    return(NULL)
  }
  tags <- c(letters, LETTERS, "_")[match(
    as.integer(bytes_of(values)[tag_byte, ]),
    c(97:122, 65:90, 95)
  )]
  kinds <- ifelse(
    is.na(values),
    paste0(".", replace(tags, is.na(tags), "")),
    sprintf("%.17g", values)
  )
  if (any(kinds != ".")) {
    levels <- names(sort(-table(kinds)))
    factor(replace(rep(NA, length(x)), rows, kinds), levels)
  }
}

with_na_kinds <- function(table) {
  kinds <- Filter(length, lapply(table, na_kinds))
  with_columns(table, stats::setNames(kinds, na_kind_name(names(kinds))))
}

# New rows get the hidden columns among `names` that their model has.
with_na_kinds_like <- function(table, names) {
  for (name in names(table)[na_kind_name(names(table)) %in% names]) {
    x <- table[[name]]
    table[[na_kind_name(name)]] <- na_kinds(x) %||% ifelse(is_known(x), NA, ".")
  }
  table
}

value_of_kind <- function(kind) {
  if (!startsWith(kind, ".")) {
    return(if (kind == "Other") NA_real_ else as.double(kind))
  }
  bytes <- bytes_of(NA_real_)
  bytes[tag_byte] <- c(charToRaw(kind), as.raw(0))[2]
  readBin(c(bytes), "double", endian = "little")
}

without_na_kinds <- function(table) {
  names <- names(table)[na_kind_name(names(table)) %in% names(table)]
  for (name in names) {
    x <- table[[name]]
    kinds <- table[[na_kind_name(name)]]
    rows <- which(is.na(unclass(x)))
    values <- vapply(levels(kinds), value_of_kind, 1, USE.NAMES = FALSE)
    values <- values[pmax(as.integer(kinds[rows]), 1, na.rm = TRUE)]
    table[[name]] <- replace_cells(x, rows, as.vector(values, typeof(x)))
  }
  without_column(table, na_kind_name(names))
}
