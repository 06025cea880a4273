# The one learner of a column given others. It serves the response model, the
# later rows of a unit, imputation and the discriminator.
#
# A row's value is one of the column's *atoms* (its classes, or the numbers that
# stand out), or it is location + scale * residual. Each part has scores
# (learner-scores.R), and energy trees shape the residual.

# So heavy a penalty leaves the scale no slope at all.
flat_scale_penalty <- 1e9

# How hard a learner tries. "best" is for a response, "quick" is for a learner
# that is fitted many times, and "fair" lies between.
learner_effort <- function(level, num_rows) {
  is_long <- num_rows > 10000
  sizes <- c(4, 12, 40, 120, 400)
  sizes <- sizes[
    sizes <= max(num_rows / 12, 4) & sizes >= min(num_rows / 400, 40)
  ]
  effort <- list(
    # Each fold's fit is made only as far as time allows.
    num_parts = if (num_rows > 5000) 10 else 5,
    num_folds = clamp(80000 %/% num_rows, 1, 5),
    num_bins = round(clamp(2 * sqrt(num_rows), 16, 250)),
    penalties = c(0.03, 3, 30, 300),
    max_leaves = sizes,
    shrinkage = 0.07,
    max_rounds = if (is_long) 900 else 450,
    patience = 25,
    row_share = 0.7,
    column_share = 0.6,
    leaf_prior = 2,
    min_data_in_leaf = 1,
    num_shape_trees = 60,
    shape_shrinkage = 0.3,
    max_inputs = Inf,
    max_slopes = 200,
    frees_causes = TRUE,
    scale_penalties = c(3, 30, flat_scale_penalty),
    rows_for_scale_slope = 1,
    is_imputing = FALSE
  )
  lighter <- list(
    num_folds = clamp(15000 %/% num_rows, 1, 3),
    num_parts = if (num_rows > 5000) 5 else 3,
    num_bins = round(clamp(2 * sqrt(num_rows), 16, 100)),
    max_leaves = round(clamp(sqrt(num_rows) / 4, 4, 64)),
    penalties = 0.3,
    max_inputs = 32,
    max_slopes = 50,
    frees_causes = FALSE
  )
  utils::modifyList(
    effort,
    switch(
      level,
      best = list(),
      fair = c(
        lighter,
        shrinkage = 0.15,
        max_rounds = 300,
        patience = 10,
        num_shape_trees = 30
      ),
      quick = c(
        lighter,
        shrinkage = 0.3,
        max_rounds = 60,
        patience = 8,
        num_shape_trees = 8,
        # A prediction does best with a shrunken scale, but an imputation that
        # has one is biased. So its few slopes are kept at their full size.
        scale_penalties = list(c(3, 100)),
        rows_for_scale_slope = 100,
        is_imputing = TRUE
      )
    )
  )
}

# Rows of a unit share a fold. The rows that are `first` make fold 1, and no
# fold holds out every row.
assign_folds <- function(units, effort, first = NULL) {
  units <- match(units, unique(units))
  others <- seq_len(effort$num_parts)
  if (length(first) > 0) {
    others <- others[-1]
  }
  fold <- rep_len(others, max(units))[sample.int(max(units))][units]
  fold[first] <- 1
  as.double(fold * (fold <= effort$num_folds))
}

# `y` has no NA, and is a factor, or numbers that are a multiple of `step`
# apart.
fit_learner <- function(
  y,
  columns,
  weights,
  effort,
  run,
  step = 0,
  fold = assign_folds(seq_along(y), effort)
) {
  used <- telling_inputs(y, columns, effort$max_inputs, effort$num_sure %||% 0)
  columns <- columns[used]
  inputs <- unname(lapply(columns, learn_input, effort$num_bins))
  if (effort$is_imputing && !is.factor(y)) {
    held <- inputs
    inputs <- with_straight_tails(inputs, columns, as.double(unclass(y)))
    # A slope of the spread's log would then grow without bound.
    if (!identical(inputs, held)) effort$scale_penalties <- flat_scale_penalty
  }
  lesson <- list(
    weights = weights / mean(weights),
    fold = fold,
    columns = columns,
    encoded = encode_inputs(inputs, columns, length(y))
  )
  atoms <- find_atoms(y, step)
  y <- as.double(unclass(y))
  kind <- match(y, atoms, nomatch = length(atoms) + 1)
  rest <- which(kind > length(atoms))
  learner <- list(used = used, inputs = inputs, atoms = atoms, step = step)
  if (max(kind) > 1) {
    lesson[c("outcome", "num_classes")] <- list(kind - 1, max(kind))
    # Beside a number's other values, its atoms are a small part of the answer.
    own <- if (length(rest) > 0) side_effort(effort) else effort
    learner$kinds <- fit_scores(lesson_rows(lesson, seq_along(y)), own, run)
  }
  if (length(rest) > 0) {
    lesson[c("outcome", "num_classes")] <- list(y, 0)
    lesson <- lesson_rows(lesson, rest)
    learner <- c(learner, fit_spread(lesson, inputs, step, effort, run))
  }
  learner
}

side_effort <- function(effort) {
  effort$max_leaves <- effort$max_leaves[1]
  effort$shrinkage <- max(effort$shrinkage, 0.15)
  effort$patience <- min(effort$patience, 8)
  effort$max_rounds <- min(effort$max_rounds, 150)
  effort$penalties <- max(utils::head(effort$penalties, 3))
  effort
}

# Where too few rows are left for any to be held out, a fit has no trees.
lesson_rows <- function(lesson, rows) {
  fold <- lesson$fold[rows]
  list(
    outcome = lesson$outcome[rows],
    num_classes = lesson$num_classes,
    weights = lesson$weights[rows],
    fold = if (length(unique(fold)) > 1) fold else 0 * fold,
    columns = lapply(lesson$columns, `[`, rows),
    encoded = input_rows(lesson$encoded, rows)
  )
}

# Each atom costs a tree in every round.
max_atoms <- 12

# An end of the range that has this share of the rows is a heap.
piled_share <- 0.2

# A factor's levels; all of a few values; or the values that are common, and far
# commoner than their neighbours.
find_atoms <- function(y, step) {
  values <- sort(unique(as.double(unclass(y))))
  span <- diff(range(values))
  is_few <- length(values) <= 4 ||
    length(values) <= max_atoms &&
      length(y) >= 5 * length(values) &&
      step * length(values) < span
  if (is.factor(y) || is_few) {
    return(values)
  }
  counts <- tabulate(match(y, values))
  is_next <- diff(values) < 1.5 * step
  around <- c(0, counts[-length(counts)] * is_next) + c(counts[-1] * is_next, 0)
  # No smooth spread piles up at its end as the zeros of a long-tailed count do.
  is_piled <- seq_along(values) %in%
    c(1, length(values)) &
    counts > pmax(around, piled_share * length(y))
  standing <- which(
    counts >= clamp(0.02 * length(y), 10, 400) &
      (counts > 2 * around + 5 | is_piled)
  )
  sort(values[utils::head(standing[order(-counts[standing])], max_atoms)])
}
