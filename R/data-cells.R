# A column's cells as plain values, whatever its class.

is_category <- function(x) {
  labels <- attr(x, "labels", exact = TRUE)
  fully_labelled <- inherits(x, "haven_labelled") &&
    all(as.vector(unclass(x))[is_known(x)] %in% labels)
  is_text(x) || is.logical(x) || fully_labelled || is_wide_code(x)
}

# Plain values. A double cannot hold every 64-bit integer, so those are text.
category_cells <- function(x) {
  cells <- if (inherits(x, "integer64")) {
    as.character(x)
  } else {
    as.vector(unclass(x))
  }
  replace(cells, which_na(x), NA)
}

# In the same order in every locale, and once whatever their encoding.
sorted_values <- function(cells) {
  values <- unique(cells[!is.na(cells)])
  keys <- if (is.character(values)) as_utf8(values) else values
  values[!duplicated(keys)][order(unique(keys), method = "radix")]
}

# Matches by label, whatever type the labels arrive in: a reader may well have
# made numbers or logicals of them.
match_labels <- function(x, labels) {
  if (is.logical(x)) {
    return(match(x, as.logical(labels), incomparables = NA))
  }
  if (is.numeric(x)) {
    numbers <- suppressWarnings(as.numeric(labels))
    if (all(labels %in% c("FALSE", "TRUE"))) {
      numbers <- as.numeric(as.logical(labels))
    }
    return(match(x, numbers, incomparables = NA))
  }
  found <- match(x, labels)
  if (!anyNA(found)) {
    return(found)
  }
  x <- as_utf8(x)
  labels <- as_utf8(labels)
  found <- match(x, labels)
  loose <- is.na(found) & validEnc(x)
  if (any(loose)) {
    found[loose] <- match(trim(x[loose]), trim(labels))
  }
  found
}

# A column's values as a rule names them.
plain_values <- function(x) {
  if (is.factor(x)) as.character(x) else category_cells(x)
}

fits_integer <- function(numbers) {
  all(numbers == round(numbers) & abs(numbers) < 2^31, na.rm = TRUE)
}

# Labelled vectors compare as their codes, whether or not haven is loaded.
plain_cells <- function(x) {
  if (inherits(x, c("haven_labelled", "AsIs")) && !is.factor(x)) {
    category_cells(x)
  } else {
    x
  }
}
