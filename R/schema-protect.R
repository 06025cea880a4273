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
  training$unprotected <- training$unprotected %||% training$table
  repeat {
    training <- with_common_levels(training)
    is_odd <- in_rare_combination(training)
    left <- count_people_in(people_of(training), !is_odd)
    if (!any(is_odd) || left < 2 * min_count) {
      break
    }
    training$num_dropped <- sum(training$num_dropped, is_odd)
    training <- training_rows(training, training$weights * !is_odd)
  }
  training
}

with_common_levels <- function(training) {
  training <- with_changed_columns(
    training,
    without_rare_na,
    "Filled the few NA of "
  )
  with_changed_columns(training, pool_levels, "Pooled rare levels of ")
}

protect_numbers <- function(training) {
  with_changed_columns(with_top_codes(training), blur_rare_values, NULL)
}

with_top_codes <- function(training) {
  with_changed_columns(training, top_code, "Top- or bottom-coded ")
}

with_changed_columns <- function(training, change, label) {
  if ((training$min_count %||% 1) == 1) {
    return(training)
  }
  for (name in setdiff(names(training$table), training$context)) {
    x <- training$table[[name]]
    changed <- change(x, people_of(training), training$min_count)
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

without_rare_na <- function(x, people, least) {
  known <- which(is_known(x))
  if (length(known) == 0) {
    return(x)
  }
  if (count_people_in(people, known) < least) {
    return(without_unused_labels(
      replace_cells(
        x,
        known,
        if (inherits(x, "integer64")) bit64::NA_integer64_ else NA
      ),
      x
    ))
  }
  if (length(known) == length(x) || count_people_in(people, -known) >= least) {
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
pool_levels <- function(x, people, least) {
  if (!is_category(x)) {
    return(x)
  }
  cells <- category_cells(x)
  first <- match(cells, cells, incomparables = NA)
  totals <- count_people(people, first, length(x))[first]
  rare <- which(totals < least)
  if (length(rare) == 0) {
    return(x)
  }
  common <- unique(first[which(totals >= least)])
  is_named <- is_text(x) && !is.ordered(x)
  pooled <- if (
    is_named &&
      (count_people_in(people, rare) >= least ||
        "Other" %in% plain_values(x)[common])
  ) {
    fill_column(x, rare, "Other")
  } else if (is.ordered(x) && length(common) > 0) {
    nearest <- max.col(-abs(outer(cells[rare], cells[common], "-")), "first")
    replace_cells(x, rare, cells[common][nearest])
  } else if (length(common) == 0) {
    take_cells(x, NA * seq_along(x))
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
  people <- people_of(training)
  context <- if (!is.null(training$walk)) training$context
  views <- view_columns(training$table, context)
  views <- most_related(Filter(has_few_levels, views), "levels")
  is_odd <- logical(length(people$counts))
  for (j in seq_along(views)) {
    for (other in views[seq_len(j - 1)]) {
      if (!is_context(other) || !is_context(views[[j]])) {
        is_odd <- is_odd | in_rare_pair(other, views[[j]], people, training)
      }
    }
  }
  is_odd
}

in_rare_pair <- function(first, second, people, training) {
  size <- length(first$levels)
  cell <- first$code + size * (second$code - 1L)
  seen <- matrix(
    sum_by(people$counts, cell, size * length(second$levels)),
    size
  )
  expected <- outer(rowSums(seen), colSums(seen)) / sum(seen)
  is_rare <- stats::ppois(seen, expected) < 1e-3 & seen < expected / 8
  if (any(is_rare & seen > 0)) {
    is_rare <- is_rare &
      count_people(people, cell, length(seen)) < training$min_count
  }
  is_rare[cell]
}
