# Fitting the trees of an interaction to the data, through the model's pool.

# Returns the `leaves`, and the `energies` that they add to the pool's rows, or
# NULL if no safe ones are found. Where columns share their gaps, no tilt may
# reach the data's means, and only a stiffer ridge keeps the leaves in bounds.
fit_tilt <- function(axes, blocks, products, pool, sample) {
  cells <- cells_in(axes, pool)
  real_cells <- cells_in(axes, sample$rows)
  features <- step_features(axes, blocks, cells)
  for (ridge in 0.5 / sum(sample$weights) + c(0, 0.01, 0.1)) {
    slopes <- tilt_slopes(features, products, sample$weights, ridge)
    leaves <- lapply(seq_along(blocks), leaves_of, axes, blocks, cells, slopes)
    energies <- energies_of_leaves(leaves, blocks, cells)
    real <- energies_of_leaves(leaves, blocks, real_cells)
    if (is_safe_tilt(leaves, energies, weighted_means(real, sample$weights))) {
      return(list(leaves = leaves, energies = energies))
    }
  }
  NULL
}

# The tilt must make the data likelier. And large leaves that cancel in the
# pool's rows must not add up to a peak in rows too rare for the pool to hold.
is_safe_tilt <- function(leaves, energies, real_energy) {
  peak <- sum(vapply(leaves, max, 1))
  real_energy > log(mean(exp(energies))) && peak - max(energies) < 6
}

cells_in <- function(axes, rows) {
  lapply(axes, function(axis) axis$cell[rows[, axis$variable] + 1L])
}

energies_of_leaves <- function(leaves, blocks, cells) {
  Reduce(
    `+`,
    Map(function(block, x) x[do.call(cbind, cells[block])], blocks, leaves)
  )
}

# The slopes under which the products have the data's means, and each axis keeps
# its marginal.
tilt_slopes <- function(features, products, weights, ridge) {
  fine <- do.call(cbind, products$drawn)
  wanted <- weighted_means(do.call(cbind, products$real), weights)
  means <- colMeans(features)
  slopes <- numeric(ncol(features))
  # The steps only approximate the scores, so their aim is corrected in turns.
  for (turn in 1:3) {
    energies <- drop(features %*% slopes)
    gaps <- wanted - weighted_means(fine, exp(energies - max(energies)))
    means[seq_along(gaps)] <- means[seq_along(gaps)] + gaps
    slopes <- tilt_to_means(features, means, slopes, ridge)
  }
  slopes
}

# The products of the axes' steps in some `cells`, then a flag for each cell of
# each axis. The attribute `owner` has the block of each.
step_features <- function(axes, blocks, cells) {
  steps <- Map(
    function(axis, cell) {
      structure(axis$steps[cell, , drop = FALSE], is_graded = axis$is_graded)
    },
    axes,
    cells
  )
  products <- products_in(steps, blocks)
  used <- unlist(blocks)
  is_first <- !duplicated(used)
  flags <- lapply(used[is_first], function(j) {
    diag(nrow(axes[[j]]$steps))[cells[[j]], -1, drop = FALSE]
  })
  structure(
    do.call(cbind, c(products, flags)),
    owner = c(
      unlist(lapply(products, attr, "owner")),
      rep(seq_along(blocks), lengths(blocks))[is_first][owners_of(flags)]
    )
  )
}

# Newton's method, for the slopes of the energy under which the rows of
# `features` have these `means`. The `ridge` keeps them finite if none do.
tilt_to_means <- function(features, means, slopes, ridge) {
  for (round in 1:15) {
    energies <- drop(features %*% slopes)
    shares <- exp(energies - max(energies))
    shares <- shares / sum(shares)
    moments <- moments_of(features, shares)
    now <- moments$means
    step <- solve_penalised(
      moments$covariance,
      now - means + ridge * slopes,
      ridge
    )
    changes <- drop(features %*% step) - sum(now * step)
    slopes <- slopes - step / max(1, max(abs(changes)) / 4)
    if (sum(shares * changes^2) < 0.001) {
      break
    }
  }
  slopes
}

# The array of one block's leaves. A cell that the pool never visits must not
# gain more than any that it does.
leaves_of <- function(number, axes, blocks, cells, slopes) {
  block <- blocks[[number]]
  sizes <- grid_sizes(axes[block])
  places <- arrayInd(seq_len(prod(sizes)), sizes)
  everywhere <- rep(list(rep(1, nrow(places))), length(axes))
  everywhere[block] <- asplit(places, 2)
  features <- step_features(axes, blocks, everywhere)
  leaves <- array(
    features %*% (slopes * (attr(features, "owner") == number)),
    sizes
  )
  visited <- leaves[do.call(cbind, cells[block])]
  pmin(pmax(leaves, min(visited)), max(visited)) - mean(visited)
}
