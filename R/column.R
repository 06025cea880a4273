# The one place that turns a column into bins and back.
#
# A column is a "number" (column-number.R) or a "category" (column-category.R).
# Either has `num_values` bins for its values and, if it had NA in training, one
# more for NA. Its `prototype` restores its type.

check_plain_column <- function(x, name) {
  is_plain <- typeof(x) %in% c("logical", "integer", "double", "character")
  # scale() leaves a matrix of one column, which is harmless.
  if (!is_plain || length(unclass(x)) != NROW(x)) {
    kind <- if (is.matrix(x)) {
      "matrix"
    } else {
      setdiff(c(class(x), typeof(x)), "AsIs")
    }
    fail_column(
      "Column ",
      ticked(name),
      " is a <",
      kind[1],
      ">, which cannot be modelled.",
      hint = "Leave it out, or make it plain columns of numbers, dates or text."
    )
  }
  if (inherits(x, "integer64")) {
    check_installed("bit64", paste("for column", ticked(name)))
  }
}

learn_column <- function(x, name, weights, num_bins) {
  known <- !is.na(x)
  column <- list(name = name, prototype = prototype_of(x))
  details <- if (is_category(x) || !any(known)) {
    learn_category(x, name, weights)
  } else {
    column$offset <- wide_integer_offset(x)
    learn_number(as_number(column, x)[known], weights[known], num_bins)
  }
  column <- c(column, details, has_na = !all(known))
  column$num_bins <- column$num_values + column$has_na
  column
}

is_category <- function(x) {
  labels <- attr(x, "labels", exact = TRUE)
  fully_labelled <- inherits(x, "haven_labelled") &&
    all(as.vector(unclass(x))[!is.na(x)] %in% labels)
  is_text(x) || is.logical(x) || fully_labelled
}

# Other attributes, such as names or na.action, may describe single rows.
kept_attributes <- c(
  "class",
  "levels",
  "tzone",
  "units",
  "label",
  "labels",
  "na_values",
  "na_range",
  "format.stata",
  "format.spss",
  "format.sas",
  "display_width"
)

prototype_of <- function(x) {
  kept <- attributes(x)[intersect(names(attributes(x)), kept_attributes)]
  if (stats::is.ts(x) || is.table(x)) {
    kept$class <- NULL
  }
  list(type = typeof(x), attributes = kept)
}

with_prototype <- function(values, prototype) {
  `attributes<-`(as.vector(values, prototype$type), prototype$attributes)
}

column_inherits <- function(column, class) {
  any(class %in% column$prototype$attributes$class)
}

# Most columns have no NA, and anyNA() can tell without allocating. It does not
# see a class's own kinds of NA.
which_na <- function(x) {
  is_plain <- !is.object(x) || is.factor(x)
  if (is_plain && !anyNA(unclass(x))) integer() else which(is.na(x))
}

# The bin of each value, or NA where it is unknown. An NA is the column's NA bin
# if `na` is "state" and it has one.
encode_column <- function(column, x, na) {
  check_plain_column(x, column$name)
  absent <- which_na(x)
  bins <- if (length(absent) == length(x)) {
    rep(NA_integer_, length(x))
  } else if (column$kind == "number") {
    encode_number(column, as_number(column, x))
  } else {
    encode_category(column, x)
  }
  if (na == "state" && column$has_na) {
    bins[absent] <- column$num_bins
  }
  bins
}

# Values of the column's own type. `within` places a number in its bin, from 0
# to 1.
decode_column <- function(column, bins, within) {
  bins[bins > column$num_values] <- NA
  if (column$kind == "number") {
    from_number(column, decode_number(column, bins, within))
  } else {
    decode_category(column, bins)
  }
}

# Weights on the column's bins that rule out NA, or NULL if there is no need.
value_weights <- function(column) {
  if (column$has_na && column$num_values > 0) rep(1:0, c(column$num_values, 1))
}

# `x` as it would be in the training data, with no value changed.
cast_column <- function(column, x) {
  if (column$kind == "category") {
    return(decode_category(column, encode_column(column, x, "unknown")))
  }
  numbers <- as_number(column, x)
  if (!fits_integer(numbers)) {
    column$prototype$type <- "double"
  }
  from_number(column, numbers)
}

fits_integer <- function(numbers) {
  all(numbers == round(numbers) & abs(numbers) < 2^31, na.rm = TRUE)
}

# Assigns beneath the class, whose own method may not be loaded.
replace_cells <- function(x, at, values) {
  cells <- unclass(x)
  cells[at] <- unclass(values)
  `attributes<-`(cells, attributes(x))
}
