# Which classes of column can be modelled, and how each is put back together.

check_plain_column <- function(x, name) {
  if (is.factor(x) || is.numeric(x) && is.null(attributes(x))) {
    return(invisible())
  }
  is_plain <- typeof(x) %in% c("logical", "integer", "double", "character")
  # scale() leaves a matrix of one column, which is harmless.
  if (!is_plain || length(unclass(x)) != NROW(x) || !comes_back_whole(x)) {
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

# What a class that we do not know keeps beside its values.
own_attributes <- function(x) {
  known <- c(
    "factor",
    "Date",
    "POSIXct",
    "difftime",
    "haven_labelled",
    "AsIs",
    "ts",
    "table"
  )
  if (is.object(x) && !inherits(x, known)) {
    shape <- c("names", "dim", "dimnames")
    attributes(x)[setdiff(names(attributes(x)), c(kept_attributes, shape))]
  }
}

# Only the values are modelled, so nothing else may vary from row to row.
comes_back_whole <- function(x) {
  !isS4(x) && !any(length(x) > 1 & lengths(own_attributes(x)) == length(x))
}

prototype_of <- function(x) {
  kept <- attributes(x)[intersect(names(attributes(x)), kept_attributes)]
  if (stats::is.ts(x) || is.table(x)) {
    kept$class <- NULL
  }
  list(type = typeof(x), attributes = c(kept, own_attributes(x)))
}

with_prototype <- function(values, prototype) {
  `attributes<-`(as.vector(values, prototype$type), prototype$attributes)
}

column_inherits <- function(column, class) {
  any(class %in% column$prototype$attributes$class)
}

# The ranges of values that SPSS declares missing, in rows of a matrix.
missing_codes <- function(attributes) {
  codes <- attributes[["na_values"]]
  rbind(cbind(codes, codes, deparse.level = 0), attributes[["na_range"]])
}

# Most columns have no NA, and anyNA() can tell without allocating. It does not
# see a class's own kinds of NA, and is.na() sees SPSS's only if haven is
# loaded.
which_na <- function(x) {
  is_plain <- !is.object(x) || is.factor(x)
  if (is_plain && !anyNA(unclass(x))) {
    return(integer())
  }
  absent <- is.na(x)
  codes <- missing_codes(attributes(x))
  for (i in seq_len(NROW(codes))) {
    absent <- absent | unclass(x) >= codes[i, 1] & unclass(x) <= codes[i, 2]
  }
  which(as.vector(absent))
}

is_known <- function(x) replace(rep(TRUE, length(x)), which_na(x), FALSE)

# Assigns beneath the class, whose own method may not be loaded.
replace_cells <- function(x, at, values) {
  cells <- unclass(x)
  cells[at] <- unclass(values)
  `attributes<-`(cells, attributes(x))
}
