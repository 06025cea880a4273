# From a computed column's value back to one of its inputs.

# A formula is taken to be monotone in each input, and its solutions are
# checked. Those that are not have a table (rule-lookup.R).
is_solvable <- function(rule, model, input) {
  !is_lookup(rule, model) &&
    column_named(model, rule$dependent)$kind == "number" &&
    column_named(model, input)$kind == "number"
}

# The range of an input in which a formula gives each row's value, as from
# solution_range().
formula_range <- function(rule, model, cells, input, ...) {
  column <- column_named(model, input)
  column$prototype$type <- "double"
  solution_range(
    rule,
    list(rule$formula, as.symbol(rule$dependent)),
    column,
    cells_with(cells[c(rule$dependent, rule$inputs)], column),
    seq_along(cells[[1]]),
    ...,
    slack = max(0.5 * 10^-(rule$digits %||% Inf), rule$slack / (1 + 1e-6))
  )
}

# The input's value where just one fits, and otherwise NA. It is sought beyond
# the training range only if none fits within it, as a formula may turn there.
only_solution <- function(rule, model, cells, input) {
  column <- column_named(model, input)
  is_whole <- column$lattice$step > 0
  # Off a lattice, the noise of storage would only blur the one solution.
  is_noisy <- is_unrounded_find(rule) && !is_whole
  sharp <- if (is_noisy) `[[<-`(rule, "slack", 0) else rule
  # Draws solve for a column of the grid, but not for a computed one.
  share <- if (input %in% names(model$columns)) {
    1e-9 * !is_whole
  } else {
    solved_width
  }
  ends <- c(column$lattice$min, column$lattice$max)
  tolerance <- diff(to_position(column$lattice, ends)) * share
  solve <- function(cells, ends) {
    range <- formula_range(sharp, model, cells, input, ends = ends)
    middles <- round_if(range$low / 2 + range$high / 2, is_whole)
    numbers <- from_position(column$lattice, middles)
    is_point <- abs(range$high - range$low) <= tolerance &
      (range$low <= range$high | !is_whole)
    # No whole age has a logarithm of 3.5, and no whole pounds are 40.0 kg, so
    # the value beside it is taken.
    is_between <- is_whole &
      rule$origin == "found" &
      range$low > range$high &
      from_position(column$lattice, range$low) > ends[1] &
      from_position(column$lattice, range$high) < ends[2]
    if (any(is_between)) {
      numbers[is_between] <- nearer_end(rule, column, cells, range)[is_between]
    }
    numbers[!(is_point | is_between)] <- NA
    numbers <- as_stored(column, numbers, solving_error)
    cells[[input]] <- from_number(column, numbers)
    is_broken <- breaks_formula(rule, list(cells = cells)) & !is_between
    list(
      values = replace_cells(cells[[input]], which(is_broken), NA),
      has_several = range$high - range$low > tolerance
    )
  }
  inside <- solve(cells, ends)
  rows <- which(is.na(inside$values) & !inside$has_several)
  if (length(rows) == 0) {
    return(inside$values)
  }
  beyond <- solve(take_rows(cells, rows), widened_ends(column))
  replace_cells(inside$values, rows, beyond$values)
}

# Of a column's size. Solved earnings of 2e-9 are the 0 that many rows have.
solving_error <- 1e-12

# A rounded formula leaves its source a little room. Within this share of the
# column's range, the middle may serve for all.
solved_width <- 0.01

# Of the two ends of an input's `range`, the one at which a formula misses less.
nearer_end <- function(rule, column, cells, range) {
  ends <- lapply(range, from_position, lattice = column$lattice)
  misses <- lapply(ends, function(numbers) {
    cells[[column$name]] <- from_number(column, numbers)
    value <- side_value(rule, rule$formula, cells, cells[[rule$dependent]])
    abs(value - as.double(cells[[rule$dependent]]))
  })
  ifelse(misses$low < misses$high, ends$low, ends$high)
}

is_unrounded_find <- function(rule) {
  rule$origin == "found" && is.null(rule$digits)
}

# Of whole kilograms and centimetres, only 108 and 200 give a body mass index of
# exactly 27. Whoever types 27 means about that. So where most known `cells`
# of such a formula have few digits, it is given some slack.
with_typed_slack <- function(rule, model, cells) {
  if (rule$kind != "computed" || !is_unrounded_find(rule)) {
    return(rule)
  }
  column <- column_named(model, rule$dependent)
  is_whole <- function(name) {
    is_solvable(rule, model, name) && column_named(model, name)$lattice$step > 0
  }
  x <- if (column$kind == "number") as_number(column, cells[[column$name]])
  x <- x[!is.na(x)]
  if (
    length(x) > 0 &&
      mean(abs(x - signif(x, typed_digits)) <= 1e-14 * abs(x)) > 0.5 &&
      all(vapply(rule$sources, is_whole, NA))
  ) {
    size <- min(column$lattice$max - column$lattice$min, stats::median(abs(x)))
    rule$slack <- max(rule$slack, typed_share * size)
  }
  rule
}

typed_digits <- 6

# Of a value, or of its column's range. For that index it is about 0.18, within
# which each height has a weight. With less, a few heights would be favoured.
typed_share <- 0.007

# A new patient may weigh more than any in training, and their height and body
# mass index say how much. But no end passes 0, where a square or a ratio turns.
widened_ends <- function(column) {
  ends <- c(column$lattice$min, column$lattice$max)
  wide <- ends + c(-1, 1) * solved_spans * diff(ends)
  wide <- ifelse(wide * ends > 0, wide, ends / solved_spans)
  limit <- if (column$prototype$type == "integer") 2^31 - 1 else Inf
  pmin(pmax(wide, -limit), limit)
}

solved_spans <- 10

count_values <- function(column) {
  if (column$kind == "category") {
    0
  } else if (column$lattice$step == 0) {
    Inf
  } else {
    diff(range(column$edges))
  }
}
