# A learner step: one column of a child's row, given its context and the columns
# before it. Cells are points here (schema-points.R).
#
# A cell is of one of the `kinds`: NA; equal to one of its `repeats`, such as
# its last value; its `base` plus one of the `atoms`; or another. Another is
# drawn through the normal score of its gap from the base. So a learner of a
# mean suits a column of any shape, and draws look like the column.

# `offer` names the context that the step may use (walk-column-inputs.R).
# `rows` has the `cells` of all of it, and each row's `weights`, `people` and
# `parent`.
fit_column <- function(column, offer, rows, settings, run) {
  y <- rows$cells[[offer$points]]
  repeats <- choose_repeats(y, rows$cells[offer$repeats], column, offer$codes)

  step <- new_step(kind = "learner", name = column$name, repeats = repeats)
  is_new <- repeat_of(y, rows$cells[repeats]) == 0
  step$base <- choose_base(
    y[is_new],
    lapply(rows$cells[offer$bases], `[`, is_new),
    offer$is_stepping
  )
  gaps <- less_base(y, base_values(step$base, rows$cells))
  step$atoms <- values_with_support(
    union(offer$atoms, choose_atoms(gaps[is_new], column)),
    replace(gaps, !is_new, NA),
    rows$people,
    settings$min_count
  )
  kind <- kind_of_cells(step, gaps, repeat_of(y, rows$cells[repeats]))
  kind[is.na(y) & !offer$is_na_known[rows$at] & !all(is.na(y))] <- NA
  other <- which(kind == other_kind(step))
  is_rare <- count_people_in(rows$people, other) < settings$min_count
  if (is_rare && length(other) < sum(!is.na(kind))) {
    kind[other] <- NA
    other <- integer()
  }
  known <- which(!is.na(kind))
  step$kinds <- sort(unique(kind[known]))
  if (length(step$kinds) > 1) {
    step$kind_learner <- learn_from(
      factor(kind[known]),
      known,
      offer,
      rows,
      run
    )
  }
  if (length(other) > 0) {
    scored <- normal_scores(gaps[other], column, offer, rows, other, settings)
    step$scale <- scored$scale
    step$score_learner <- learn_from(scored$scores, other, offer, rows, run)
  }
  step
}

# With fewer rows than this for its dozens of inputs, a learner's slopes may
# need holding back. With more, that only makes effects too small.
few_column_rows <- 200

# Small errors add up along a parent's rows, so where there are rows enough to
# show them, the learners take shorter steps.
column_effort <- function(num_rows) {
  effort <- learner_effort("fair", num_rows)
  length <- ramp(num_rows, 5000, 50000)
  utils::modifyList(
    effort,
    list(
      penalties = if (num_rows < few_column_rows) {
        c(0.3, 3, 30)
      } else {
        effort$penalties
      },
      max_inputs = 48,
      max_slopes = 100,
      num_parts = if (length > 0) 8 else effort$num_parts,
      max_leaves = min(effort$max_leaves, 28),
      leaf_prior = 2 + 8 * length,
      shrinkage = 0.15 - 0.07 * length,
      max_rounds = round(300 * (1 + length)),
      patience = round(10 * (1 + length)),
      shape_shrinkage = 0.3 - 0.15 * length,
      num_shape_trees = round(30 + 50 * length)
    )
  )
}

# A learner that knows its inputs by their `names`.
learn_from <- function(y, at, offer, rows, run) {
  inputs <- Filter(
    function(x) count_distinct(x) > 1,
    lapply(rows$cells[union(offer$sure, offer$inputs)], function(x) {
      if (is.factor(x)) x[at] else as.double(x[at])
    })
  )
  effort <- column_effort(length(at))
  effort$num_sure <- sum(names(inputs) %in% offer$sure)
  # The rows of one parent are held out together, if there are parents enough.
  units <- rows$parent[at]
  if (count_distinct(units) < 2 * effort$num_parts) {
    units <- seq_along(at)
  }
  fold <- assign_folds(units, effort)
  learner <- fit_learner(y, inputs, rows$weights[at], effort, run, fold = fold)
  with_input_names(learner, names(inputs))
}

with_input_names <- function(learner, names) {
  learner$names <- as.character(names[learner$used])
  learner$used <- seq_along(learner$used)
  learner
}

na_kind <- 1

other_kind <- function(step) length(step$repeats) + length(step$atoms) + 2

# For each cell, the first of the `repeats` that it equals, or 0.
repeat_of <- function(y, repeats) {
  found <- integer(length(y))
  for (k in rev(seq_along(repeats))) {
    found[which(y == repeats[[k]])] <- k
  }
  found
}

kind_of_cells <- function(step, gaps, repeated = 0 * gaps) {
  atom <- match(gaps, step$atoms, nomatch = length(step$atoms) + 1)
  kind <- 1 + ifelse(repeated > 0, repeated, length(step$repeats) + atom)
  replace(kind, is.na(gaps), 1)
}

# The names of the candidates that the cells equal well beyond chance. `codes`
# are always among them.
choose_repeats <- function(y, candidates, column, codes) {
  chosen <- character()
  for (name in names(candidates)) {
    is_open <- !is.na(y + candidates[[name]]) &
      repeat_of(y, candidates[chosen]) == 0
    x <- y[is_open]
    values <- candidates[[name]][is_open]
    by_chance <- sum(tabulate(match(x, x))[match(values, x)], na.rm = TRUE) /
      max(length(x), 1)
    hits <- sum(x == values)
    bar <- by_chance + min(by_chance, (length(x) - by_chance) / 3)
    if (column$kind == "number") {
      # A number that merely stays near its last value is often equal to it.
      bar <- max(
        bar,
        sum(x != values & abs(x - values) < 3 * half_step(column))
      )
    }
    if (
      hits > 0 && name %in% codes || hits >= 10 && hits > bar + 0.03 * length(x)
    ) {
      chosen <- c(chosen, name)
    }
  }
  chosen
}

# A base must leave under this share of a column's spread. A looser tie is
# within the reach of normal scores.
tight_base_share <- 0.4

# A column that `is_stepping`, as a time is, follows the first base where it
# can.
choose_base <- function(y, bases, is_stepping) {
  spread <- function(x) {
    mean(abs(x - stats::median(x, na.rm = TRUE)), na.rm = TRUE)
  }
  centres <- vapply(bases, stats::median, 1, na.rm = TRUE)
  if (is_stepping && !is.na(centres[1])) {
    return(list(name = names(bases)[1], centre = centres[[1]]))
  }
  spreads <- unlist(Map(
    function(x, centre) spread(y - replace(x, is.na(x), centre)),
    bases,
    centres
  ))
  best <- which.min(spreads)
  # A base would smear a value that is common in itself.
  heap <- function(x) max(tabulate(match(x, x, incomparables = NA)))
  if (
    length(best) > 0 &&
      spreads[best] < tight_base_share * spread(y) &&
      heap(y) <= max(0.1 * length(y), heap(less_base(y, bases[[best]])))
  ) {
    list(name = names(bases)[best], centre = centres[[best]])
  }
}

base_values <- function(base, cells) {
  if (is.null(base)) {
    0
  } else {
    replace(cells[[base$name]], is.na(cells[[base$name]]), base$centre)
  }
}

# Rounding lets equal differences of decimals be equal.
less_base <- function(y, base) if (identical(base, 0)) y else round(y - base, 9)

# Each atom costs a tree in every round.
max_column_atoms <- c(category = max_counted_levels, number = 6)

# All of a few values; or of many, the commonest levels, or the numbers that
# stand out from their neighbours.
choose_atoms <- function(x, column) {
  x <- x[!is.na(x)]
  values <- unique(x)
  if (length(values) <= max_column_atoms[[column$kind]]) {
    return(values)
  }
  counts <- tabulate(match(x, values))
  is_common <- if (column$kind == "number") {
    values %in% find_atoms(x, 2 * half_step(column)) | counts > 0.5 * length(x)
  } else {
    counts >= max(0.05 * length(x), 10)
  }
  utils::head(
    values[is_common][order(-counts[is_common])],
    max_column_atoms[["number"]]
  )
}

# Those of some values that enough people have.
values_with_support <- function(values, x, people, min_count) {
  supports <- count_people(people, match(x, values), length(values))
  sort(as.double(values[supports >= min_count]))
}

# Random `scores` within each value's share of a normal distribution, and the
# `scale` that turns them back: the `ends` of its bins, as probabilities.
normal_scores <- function(x, column, offer, rows, at, settings) {
  weights <- rows$weights[at] / mean(rows$weights[at])
  scale <- list(step = 1)
  if (column$kind == "category") {
    inputs <- lapply(rows$cells[offer$inputs], `[`, at)
    inputs <- inputs[telling_inputs(factor(x), inputs, max_ordering_inputs)]
    scale$levels <- ordered_levels(x, inputs)
    x <- bins <- match(x, scale$levels)
  } else {
    training <- list(
      table = list(gaps = structure(x, splits = offer$splits)),
      weights = weights,
      weight_type = "sampling",
      people = people_rows(rows$people, at)$ids,
      min_count = settings$min_count
    )
    shown <- protect_numbers(training)$table$gaps
    num_bins <- default_num_bins(length(x), 1)
    scale$column <- learn_column(
      shown,
      column$name,
      weigh_rows(training),
      num_bins
    )
    bins <- encode_number(scale$column, shown)
  }
  masses <- 1e-6 +
    sum_by(weights, bins, scale$column$num_values %||% length(scale$levels))
  scale$ends <- c(0, cumsum(masses) / sum(masses))
  sorted <- order(x, stats::runif(length(x)))
  places <- (cumsum(weights[sorted]) - weights[sorted] / 2) / sum(weights)
  list(scale = scale, scores = stats::qnorm(places)[order(sorted)])
}

max_ordering_inputs <- 24

# Along the direction in which the inputs tell the levels apart most.
ordered_levels <- function(x, inputs) {
  inputs <- lapply(inputs, function(x) if (is.factor(x)) x else as.double(x))
  design <- scale(design_of(inputs, length(x)))
  design[!is.finite(design)] <- 0
  counts <- c(rowsum(1 + 0 * x, x))
  places <- svd(rowsum(design, x) / sqrt(counts), nu = 1, nv = 0)$u /
    sqrt(counts)
  sort(unique(x))[order(places)]
}
