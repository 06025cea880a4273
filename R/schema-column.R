# The one place that turns a column into bins and back.
#
# A column is a "number" (schema-number.R) or a "category" (schema-category.R).
# Either has `num_values` bins for its values and, if it had NA in training, one
# more for NA. Its `prototype` restores its type.

column_fields <- list(
  name = NULL,
  kind = NULL, # "number" or "category"
  prototype = NULL, # its type and attributes (data-class.R)
  ordered = NULL,
  num_values = NULL,
  has_na = FALSE,
  num_bins = NULL,
  # Of a category (schema-category.R):
  values = NULL,
  labels = NULL,
  used = NULL,
  # Of a number (schema-number.R):
  lattice = NULL,
  edges = NULL,
  breaks = NULL,
  pieces = NULL,
  tails = NULL,
  fences = NULL,
  masses = NULL,
  walls = NULL,
  # Of 64-bit integers (data-types.R):
  offset = NULL,
  spelt = NULL,
  # As a walk's input (schema-points.R):
  common = NULL,
  knots = NULL,
  # With finer bins (response-input.R):
  coarse = NULL,
  share = NULL,
  # In a private fit (privacy-fit.R):
  counts = NULL,
  sd = NULL,
  usual = NULL
)

new_column <- function(...) {
  column <- new_record("nrgboost_column", column_fields, ...)
  stopifnot(rlang::is_string(column$kind, c("number", "category")))
  column$num_bins <- column$num_values + column$has_na
  column
}

# `rows` is from weigh_rows().
learn_column <- function(x, name, rows, num_bins, min_count = 1) {
  known <- is_known(x)
  column <- list(name = name, prototype = prototype_of(x))
  details <- if (is_category(x) || !any(known)) {
    learn_category(x, name, rows$weight)
  } else {
    column <- c(column, describe_integer64(x))
    learn_number(
      as_number(column, x)[known],
      lapply(rows, `[`, known),
      num_bins,
      missing_codes(attributes(x)),
      min_count,
      attr(x, "splits")
    )
  }
  new_column(column, details, has_na = !all(known))
}

# A column in which every row counts once.
plain_column <- function(x, name, num_bins = 64) {
  learn_column(x, name, weigh_rows(list(weights = rep(1, length(x)))), num_bins)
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
  if (inherits(x, "integer64") && column_inherits(column, "integer64")) {
    return(with_prototype(unclass(x), column$prototype))
  }
  numbers <- as_number(column, x)
  if (!fits_integer(numbers)) {
    column$prototype$type <- "double"
  }
  from_number(column, numbers)
}
