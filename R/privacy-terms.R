# The terms that a private fit may choose: two or three columns, each at a rung
# of a *ladder* of nested coarsenings.

# The numbers of groups at the rungs. A triple goes no higher than 16.
rung_sizes <- c(2, 4, 8, 16, 32, 128)
max_triple_groups <- 16

# For each rung, each bin's group from 0. `shares` are the model's.
ladder_of <- function(column, shares) {
  shares <- shares + 0.02 / length(shares)
  size <- length(shares)
  order <- if (column$ordered || size <= 2) seq_len(size) else order(-shares)
  through <- c(0, cumsum(shares[order]))
  # A cut after a place parts it from the next. NA is parted from numbers first.
  cuts <- if (column$ordered && column$has_na) size - 1
  rungs <- list()
  for (count in unique(pmin(rung_sizes, size))) {
    while (length(setdiff(cuts, 0)) < count - 1) {
      cuts <- c(cuts, next_cut(through, cuts))
    }
    groups <- findInterval(seq_len(size) - 1, sort(setdiff(cuts, 0)))
    rungs <- c(rungs, list(groups[order(order)]))
  }
  do.call(cbind, rungs)
}

# Halves the heaviest group that has two bins or more.
next_cut <- function(through, cuts) {
  ends <- sort(unique(c(0, cuts, length(through) - 1)))
  k <- which.max(diff(through[ends + 1]) * (diff(ends) > 1))
  inner <- seq(ends[k] + 1, ends[k + 1] - 1)
  inner[which.min(abs(through[inner + 1] - mean(through[ends[k + 0:1] + 1])))]
}

axis_at <- function(variable, groups) {
  list(variable = variable - 1, size = max(groups) + 1, cell = groups)
}

# A set of columns at its finest rungs, with the `ladders` that merge those
# cells, and the number of cells at each choice of `rungs`.
new_candidate <- function(set, ladders) {
  most <- if (length(set) == 3) max_triple_groups else Inf
  ladders <- lapply(ladders[set], function(ladder) {
    ladder[, apply(ladder, 2, max) < most, drop = FALSE]
  })
  finest <- lapply(ladders, function(ladder) ladder[, ncol(ladder)])
  merging <- Map(
    function(ladder, cell) ladder[match(0:max(cell), cell), , drop = FALSE],
    ladders,
    finest
  )
  sizes <- lapply(ladders, function(ladder) apply(ladder, 2, max) + 1)
  list(
    set = set,
    axes = Map(axis_at, set, finest),
    ladders = c(unname(merging), list(matrix(0L)))[1:3],
    num_cells = c(Reduce(outer, sizes))
  )
}

# The term at the `index`-th of a candidate's choices of rungs.
term_of_candidate <- function(candidate, index, ladders) {
  set <- candidate$set
  rungs <- arrayInd(index, vapply(candidate$ladders, ncol, 1L))
  axes <- lapply(seq_along(set), function(k) {
    axis_at(set[k], ladders[[set[k]]][, rungs[k]])
  })
  list(set = set, axes = axes, key = toString(c(set, rungs)))
}

# More would cost time in every round.
max_candidates <- c(pairs = 800, triples = 400)

# All the pairs and triples of `usable` columns, or a sample of them. Triples
# that extend the `chosen` sets come first.
candidate_sets <- function(usable, chosen) {
  extended <- function(sets, most) {
    grid <- expand.grid(set = seq_along(sets), more = usable)
    grid <- grid[sample.int(nrow(grid), min(nrow(grid), 4 * most)), ]
    larger <- Map(function(i, j) sort(c(sets[[i]], j)), grid$set, grid$more)
    utils::head(unique(Filter(function(x) !anyDuplicated(x), larger)), most)
  }
  pairs <- extended(as.list(usable), max_candidates[["pairs"]])
  near <- unique(lapply(chosen, function(set) sort(sample(set, 2))))
  most <- max_candidates[["triples"]]
  triples <- unique(c(extended(near, 0.75 * most), extended(pairs, most)))
  c(pairs, utils::head(triples, most))
}
