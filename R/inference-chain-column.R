# One column of a child row, given its inputs. Cells are *points* here: a
# number, or the bin of a category.
#
# The cell, less a `base` that it follows closely, is of one of the `kinds`: NA,
# the same as in the row before, a common value, or another. Another is drawn
# through its normal score, so a learner of a mean suits a column of any shape,
# and draws look like the column.

# A factor with more levels is put in an order, and drawn as a number is.
max_chain_classes <- 16

# `rows` has the `private` and shared `inputs`, `weights` and `top` unit of
# each, its `last` value of the column, and the `bases` that it could follow.
fit_chain_column <- function(y, column, rows, settings, run) {
  base <- choose_base(y, rows$bases, settings$is_time)
  gaps <- less_base(y, base_values(base, rows$bases))
  recipe <- list(
    base = base,
    atoms = chain_atoms(gaps, column, rows$top, settings$min_count),
    has_na = settings$na == "state" && anyNA(y) || all(is.na(y))
  )
  recipe$repeats <- is.null(base) &&
    !all(gaps %in% c(NA, recipe$atoms)) &&
    tends_to_repeat(y, rows$last)
  kind <- kind_of_cells(recipe, gaps, y == rows$last)
  other <- which(kind == other_kind(recipe))
  if (
    length(unique(rows$top[other])) < settings$min_count &&
      length(other) < sum(!is.na(kind))
  ) {
    kind[other] <- NA
    other <- integer()
  }
  learn <- function(y, at) {
    effort <- c(
      learner_effort("fair", length(at)),
      num_sure = length(rows$private)
    )
    fit_learner(
      y,
      lapply(c(rows$private, rows$inputs), `[`, at),
      rows$weights[at],
      effort,
      run,
      fold = assign_folds(rows$top[at], effort)
    )
  }
  known <- which(!is.na(kind))
  recipe$kinds <- sort(unique(kind[known]))
  if (length(recipe$kinds) > 1) {
    recipe$kind_learner <- learn(factor(kind[known]), known)
  }
  if (length(other) > 0) {
    scored <- normal_scores(
      gaps[other],
      column,
      rows,
      other,
      settings$min_count
    )
    recipe$scale <- scored$scale
    recipe$score_learner <- learn(scored$scores, other)
  }
  recipe
}

other_kind <- function(recipe) length(recipe$atoms) + 3

kind_of_cells <- function(recipe, gaps, is_same) {
  kind <- match(gaps, recipe$atoms, nomatch = length(recipe$atoms) + 1) + 2
  kind[recipe$repeats & is_same & kind == other_kind(recipe)] <- 2
  replace(kind, is.na(gaps), if (recipe$has_na) 1 else NA)
}

# A base must leave under this share of a column's spread. A looser tie is
# within the reach of normal scores.
tight_base_share <- 0.3

choose_base <- function(y, bases, is_time) {
  if (is_time && "last" %in% names(bases)) {
    return(list(name = "last", centre = 0))
  }
  spread <- function(x) {
    mean(abs(x - stats::median(x, na.rm = TRUE)), na.rm = TRUE)
  }
  centres <- lapply(bases, stats::median, na.rm = TRUE)
  spreads <- unlist(Map(
    function(x, centre) spread(y - replace(x, is.na(x), centre)),
    bases,
    centres
  ))
  best <- which.min(spreads)
  # A base would smear a value that is common in itself, such as 0.
  is_heaped <- function(x) max(tabulate(match(x, x, incomparables = NA)))
  if (
    length(best) > 0 &&
      spreads[best] < tight_base_share * spread(y) &&
      is_heaped(y) <= max(0.1 * length(y), is_heaped(y - bases[[best]]))
  ) {
    list(name = names(bases)[best], centre = centres[[best]])
  }
}

base_values <- function(base, bases) {
  if (is.null(base)) {
    0
  } else {
    replace(bases[[base$name]], is.na(bases[[base$name]]), base$centre)
  }
}

# Rounding lets equal differences of decimals be equal.
less_base <- function(y, base) if (identical(base, 0)) y else round(y - base, 9)

# All of a few values, or the commonest few of many.
chain_atoms <- function(x, column, top, min_count) {
  values <- unique(x[!is.na(x)])
  at <- match(x, values)
  counts <- tabulate(at, length(values))
  units <- tabulate(at[!duplicated(at + length(values) * top)], length(values))
  is_few <- length(values) <=
    if (column$kind == "category") max_chain_classes else 5
  is_common <- counts >= max(0.08 * length(x), 10) &
    rank(-counts, ties.method = "first") <= 3
  sort(values[(is_few | is_common) & units >= min_count])
}

tends_to_repeat <- function(y, last) {
  by_chance <- sum((tabulate(match(y, y, incomparables = NA)) / length(y))^2)
  same <- sum(y == last, na.rm = TRUE)
  same >= 10 && same > (0.05 + 2 * by_chance) * length(y)
}

# Random `scores` within each value's share of a normal distribution, and the
# `scale` that turns them back: the `ends` of its bins, as probabilities.
normal_scores <- function(x, column, rows, at, min_count) {
  weights <- rows$weights[at]
  scale <- list()
  if (column$kind == "category") {
    scale$levels <- ordered_levels(x, lapply(rows$inputs, `[`, at))
    x <- bins <- match(x, scale$levels)
  } else {
    shown <- protected_in_units(x, rows$top[at], min_count)
    evenly <- weigh_rows(list(
      weights = weights / mean(weights),
      weight_type = "sampling"
    ))
    scale$column <- learn_column(
      shown,
      column$name,
      evenly,
      default_num_bins(length(x), 1)
    )
    bins <- encode_number(scale$column, shown)
  }
  masses <- sum_by(
    weights,
    bins,
    scale$column$num_values %||% length(scale$levels)
  )
  scale$ends <- c(0, cumsum(masses + 1e-6) / sum(masses + 1e-6))
  sorted <- order(x, stats::runif(length(x)))
  places <- (cumsum(weights[sorted]) - weights[sorted] / 2) / sum(weights)
  list(scale = scale, scores = stats::qnorm(places)[order(sorted)])
}

# Along the direction in which the inputs tell the levels apart most.
ordered_levels <- function(x, inputs) {
  design <- encode_inputs(
    lapply(inputs, learn_input, 2),
    inputs,
    length(x)
  )$design
  design <- scale(design)
  design[!is.finite(design)] <- 0
  sums <- rowsum(design, x)
  counts <- c(rowsum(1 + 0 * x, x))
  places <- svd(sums / sqrt(counts), nu = 1, nv = 0)$u / sqrt(counts)
  sort(unique(x))[order(places)]
}

# The `points` of a column in some rows, and the log of the chance of each that
# `is_given`. uniform() makes a random number for each row. Unless `may_be_na`,
# a drawn cell has a value.
fill_chain_column <- function(
  recipe,
  column,
  rows,
  given,
  is_given,
  uniform,
  may_be_na,
  run
) {
  size <- length(given)
  inputs <- c(rows$private, rows$inputs)
  chances <- matrix(0, size, other_kind(recipe))
  chances[, recipe$kinds] <- if (is.null(recipe$kind_learner)) {
    1
  } else {
    learner_segments(recipe$kind_learner, inputs, size, run)$weight
  }
  last <- rep_len(rows$last, size)
  chances[is.na(last), 2] <- 0
  if (!may_be_na) {
    chances[!is_given, 1] <- 1e-12 * chances[!is_given, 1]
  }
  chances <- chances / (rowSums(chances) + 1e-300)
  base <- rep_len(base_values(recipe$base, rows$bases), size)
  kind <- pick_columns(chances, uniform())
  points <- base + c(NA, NA, recipe$atoms, NA)[kind]
  points[kind == 2] <- last[kind == 2]
  gaps <- less_base(given, base)
  given_kind <- kind_of_cells(recipe, gaps, FALSE)
  kind[is_given] <- given_kind[is_given]
  # As a density, so that it adds to that of the other values.
  unit <- if (column$kind == "number") position_length(column$lattice) else 1
  likelihood <- chances[cbind(seq_len(size), given_kind)] /
    ifelse(is.na(given), 1, unit)
  within <- uniform()
  other <- which(kind == other_kind(recipe))
  if (!is.null(recipe$scale) && length(other) > 0) {
    segments <- learner_segments(
      recipe$score_learner,
      lapply(inputs, `[`, other),
      length(other),
      run
    )
    points[other] <- base[other] +
      from_scores(recipe$scale, segment_quantiles(segments, within[other]))
    if (any(is_given)) {
      likelihood[other] <- likelihood[other] *
        density_of_gaps(recipe$scale, segments, gaps[other])
    }
  }
  is_same <- (given == last) %in% TRUE & kind %in% other_kind(recipe)
  likelihood <- replace(likelihood, is.na(likelihood), 0) +
    is_same * chances[, 2] / unit
  if (column$kind == "number") {
    points <- on_lattice(column, points)
  }
  list(
    points = ifelse(is_given, given, points),
    log_chances = is_given * log(likelihood + least_chain_chance)
  )
}

# Of a cell that training never saw.
least_chain_chance <- 1e-9

from_scores <- function(scale, scores) {
  places <- stats::pnorm(scores)
  bins <- findInterval(places, scale$ends, all.inside = TRUE)
  if (is.null(scale$column)) {
    return(scale$levels[bins])
  }
  decode_number(
    scale$column,
    bins,
    (places - scale$ends[bins]) / diff(scale$ends)[bins]
  )
}

density_of_gaps <- function(scale, segments, gaps) {
  bins <- if (is.null(scale$column)) {
    match(gaps, scale$levels)
  } else {
    encode_number(scale$column, gaps)
  }
  ends <- stats::qnorm(scale$ends)
  chances <- segment_cdf(segments, ends[bins + 1]) -
    segment_cdf(segments, ends[bins])
  # The learner's tails end, and the column's do not.
  chances <- 0.995 * chances + 0.005 * diff(scale$ends)[bins]
  if (is.null(scale$column)) {
    chances
  } else {
    chances * exp(log_within(scale$column, gaps))
  }
}
