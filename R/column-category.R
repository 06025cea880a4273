# Columns of categories: factors, text, logicals and fully labelled codes.
#
# `labels` names every level, and `values` holds it as the column stores it.
# `used` lists the levels seen in training, which are the bins.

learn_category <- function(x, name, weights) {
  cells <- as.vector(unclass(x))
  cells[is.na(x)] <- NA
  if (is.character(cells)) {
    cells <- enc2utf8(cells)
  }
  values <- if (is.factor(x)) {
    seq_along(levels(x))
  } else if (is.logical(x)) {
    c(FALSE, TRUE)
  } else {
    sort(unique(cells), method = "radix")
  }
  used <- which(values %in% cells)
  check_level_count(length(used), sum(pmax(weights[!is.na(cells)], 1)), name)
  list(
    kind = "category",
    values = values,
    labels = enc2utf8(if (is.factor(x)) levels(x) else as.character(values)),
    used = used,
    num_values = length(used),
    ordered = is.ordered(x)
  )
}

check_level_count <- function(num_levels, num_rows, name) {
  if (num_levels >= 30 && num_levels > 0.95 * num_rows) {
    fail_column(
      "Column ",
      ticked(name),
      " looks like an identifier: it has ",
      counted(num_levels),
      " different values in ",
      counted(num_rows),
      " rows.",
      hint = identifier_hint
    )
  }
  if (num_levels > limits$levels) {
    fail_limit(
      "Column ",
      ticked(name),
      " has ",
      counted(num_levels),
      " levels, and the limit is ",
      counted(limits$levels),
      ".",
      hint = "Merge its rare levels into one, or leave it out of the model."
    )
  }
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
  loose <- is.na(found) & validEnc(x)
  if (any(loose)) {
    found[loose] <- match(trim(x[loose]), trim(labels))
  }
  found
}

encode_category <- function(column, x) {
  if (is.factor(x)) {
    distinct <- levels(x)
    index <- x # which indexes by its codes
  } else {
    cells <- if (inherits(x, "integer64")) {
      as.double(x)
    } else {
      as.vector(unclass(x))
    }
    distinct <- unique(cells[!is.na(x)])
    index <- match(cells, distinct)
  }
  match_labels(distinct, column$labels[column$used])[index]
}

decode_category <- function(column, bins) {
  if (column_inherits(column, "integer64")) {
    return(from_number(column, rep(NA_real_, length(bins))))
  }
  with_prototype(column$values[column$used[bins]], column$prototype)
}
