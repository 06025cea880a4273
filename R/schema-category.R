# Columns of categories: factors, text, logicals and fully labelled codes.
#
# `labels` names every level, and `values` holds it as the column stores it.
# `used` lists the levels seen in training, which are the bins.

learn_category <- function(x, name, weights) {
  cells <- category_cells(x)
  values <- if (is.factor(x)) {
    seq_along(levels(x))
  } else if (is.logical(x)) {
    c(FALSE, TRUE)
  } else {
    sorted_values(cells)
  }
  used <- if (is.character(cells)) {
    seq_along(values)
  } else {
    which(values %in% cells)
  }
  check_level_count(length(used), sum(pmax(weights[!is.na(cells)], 1)), name)
  list(
    kind = "category",
    values = values,
    labels = as_utf8(if (is.factor(x)) levels(x) else values),
    used = used,
    num_values = length(used),
    ordered = is.ordered(x)
  )
}

looks_like_identifier <- function(num_levels, num_rows) {
  num_levels >= 30 && num_levels > 0.95 * num_rows
}

check_level_count <- function(num_levels, num_rows, name) {
  if (looks_like_identifier(num_levels, num_rows)) {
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

encode_category <- function(column, x) {
  if (is.factor(x)) {
    is_used <- tabulate(x, nlevels(x)) > 0
    distinct <- levels(x)[is_used]
    index <- cumsum(is_used)[x]
  } else {
    cells <- category_cells(x)
    distinct <- unique(cells[!is.na(cells)])
    index <- match(cells, distinct)
  }
  match_labels(distinct, column$labels[column$used])[index]
}

decode_category <- function(column, bins) {
  values <- column$values[column$used[bins]]
  if (column_inherits(column, "integer64")) {
    check_installed("bit64", paste("for column", ticked(column$name)))
    values <- unclass(bit64::as.integer64(values))
  }
  with_prototype(values, column$prototype)
}
