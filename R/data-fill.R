# Putting values into the gaps of a user's own column.

# `values` have the training data's type, and `x` keeps its own where it can.
fill_column <- function(x, at, values) {
  if (is.logical(x) && length(at) == length(x)) {
    return(values) # a bare NA has no type of its own
  }
  if (is.factor(x)) {
    labels <- as.character(if (is.factor(values)) values else unclass(values))
    levels(x) <- union(
      levels(x),
      labels[is.na(match_labels(labels, levels(x)))]
    )
    return(replace_cells(x, at, match_labels(labels, levels(x))))
  }
  replace_cells(x, at, stored_like(x, values))
}

stored_like <- function(x, values) {
  if (inherits(x, "integer64")) {
    return(bit64::as.integer64(values))
  }
  values <- in_same_units(x, values)
  if (is_text(values) && !is.character(x)) {
    values <- utils::type.convert(as.character(values), as.is = TRUE)
  }
  if (is.character(x)) {
    return(as.character(if (is.factor(values)) values else unclass(values)))
  }
  cells <- if (inherits(values, "integer64")) {
    as.double(values)
  } else {
    unclass(values)
  }
  if (is.integer(x) && is.double(cells) && fits_integer(cells)) {
    as.integer(cells)
  } else {
    cells
  }
}

in_same_units <- function(x, values) {
  if (inherits(x, "difftime") && inherits(values, "difftime")) {
    return(as.double(values, units = units(x)))
  }
  if (inherits(x, "units") && inherits(values, "units")) {
    units(values) <- units(x)
  }
  values
}
