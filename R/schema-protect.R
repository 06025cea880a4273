# `min_count`: changing the training rows so that nothing learnt from them rests
# on fewer. Categories are protected before rules are sought, and numbers after,
# as that would spoil their formulas. Each change is described in the training's
# `changes`.

# The columns named in `context` are released as they are, so they are left
# alone.
protect_categories <- function(training, min_count) {
  training$min_count <- min_count
  if (min_count == 1) {
    return(training)
  }
  if (sum(counts_of(training)) < 2 * min_count) {
    fail_argument("`min_count` must be at most half the number of rows.")
  }
  training$unprotected <- training$table
  repeat {
    training <- with_changed_columns(
      training,
      without_rare_na,
      "Filled the few NA of "
    )
    training <- with_changed_columns(
      training,
      pool_levels,
      "Pooled rare levels of "
    )
    is_odd <- in_rare_combination(training)
    if (!any(is_odd) || sum(counts_of(training)[!is_odd]) < 2 * min_count) {
      break
    }
    training$num_dropped <- sum(training$num_dropped, is_odd)
    training <- training_rows(training, training$weights * !is_odd)
  }
  training
}

protect_numbers <- function(training) {
  if ((training$min_count %||% 1) == 1) {
    return(training)
  }
  training <- with_changed_columns(training, top_code, "Top- or bottom-coded ")
  with_changed_columns(training, blur_rare_values, NULL)
}

with_changed_columns <- function(training, change, label) {
  for (name in setdiff(names(training$table), training$context)) {
    x <- training$table[[name]]
    changed <- change(x, counts_of(training), training$min_count)
    if (!is.null(label) && !identical(changed, x)) {
      done <- if (any(is_known(changed))) {
        label
      } else {
        "Blanked the few values of "
      }
      training$changes[[done]] <- union(training$changes[[done]], name)
    }
    training$table[[name]] <- changed
  }
  training
}

describe_changes <- function(training) {
  c(
    unlist(
      Map(
        function(label, names) paste0(label, ticked(names, 20), "."),
        names(training$changes),
        training$changes
      ),
      use.names = FALSE
    ),
    if (!is.null(training$num_dropped)) {
      paste0(
        "Left out ",
        counted(training$num_dropped, "row"),
        " with a rare combination of levels."
      )
    }
  )
}

without_rare_na <- function(x, counts, least) {
  known <- which(is_known(x))
  if (length(known) %in% c(0, length(x))) {
    return(x)
  }
  if (sum(counts[known]) < least) {
    return(without_unused_labels(
      replace_cells(
        x,
        known,
        if (inherits(x, "integer64")) bit64::NA_integer64_ else NA
      ),
      x
    ))
  }
  if (sum(counts[-known]) >= least) {
    return(x)
  }
  donors <- known[sample.int(
    length(known),
    length(x) - length(known),
    replace = TRUE
  )]
  replace_cells(x, -known, unclass(x)[donors])
}

# Rare levels become "Other", if that is common enough and the column can hold
# it. Or else each joins the nearest common level of an ordered factor, or the
# commonest.
pool_levels <- function(x, counts, least) {
  if (!is_category(x)) {
    return(x)
  }
  cells <- category_cells(x)
  first <- match(cells, cells, incomparables = NA)
  totals <- sum_by(counts[!is.na(first)], first[!is.na(first)], length(x))[
    first
  ]
  rare <- which(totals < least)
  if (length(rare) == 0) {
    return(x)
  }
  common <- unique(first[which(totals >= least)])
  is_named <- is_text(x) && !is.ordered(x)
  pooled <- if (
    is_named &&
      (sum(counts[rare]) >= least || "Other" %in% plain_values(x)[common])
  ) {
    fill_column(x, rare, "Other")
  } else if (is.ordered(x) && length(common) > 0) {
    nearest <- max.col(-abs(outer(cells[rare], cells[common], "-")), "first")
    replace_cells(x, rare, cells[common][nearest])
  } else {
    replace_cells(x, rare, unclass(x)[which.max(totals)])
  }
  without_unused_labels(pooled, x)
}

# Forgets the labels that `before` used, and `x` no longer does.
without_unused_labels <- function(x, before) {
  gone <- if (is_category(before)) {
    setdiff(plain_values(before), plain_values(x))
  }
  if (is.factor(x)) {
    kept <- !levels(x) %in% gone
    x <- replace_cells(x, seq_along(x), cumsum(kept)[unclass(x)])
    attr(x, "levels") <- levels(x)[kept]
  } else if (inherits(x, "haven_labelled")) {
    attr(x, "labels") <- attr(x, "labels")[!attr(x, "labels") %in% gone]
  }
  x
}

# Two levels that few rows share, where chance would have put many. A model
# would draw that pair only because of those rows.
in_rare_combination <- function(training) {
  counts <- counts_of(training)
  views <- most_related(
    Filter(has_few_levels, view_columns(training$table)),
    "levels"
  )
  is_odd <- logical(length(counts))
  for (j in seq_along(views)) {
    for (other in views[seq_len(j - 1)]) {
      size <- length(other$levels)
      cell <- other$code + size * (views[[j]]$code - 1L)
      seen <- matrix(
        sum_by(counts, cell, size * length(views[[j]]$levels)),
        size
      )
      expected <- outer(rowSums(seen), colSums(seen)) / sum(seen)
      is_rare <- seen < training$min_count &
        stats::ppois(seen, expected) < 1e-3 &
        seen < expected / 8
      is_odd <- is_odd | is_rare[cell]
    }
  }
  is_odd
}
