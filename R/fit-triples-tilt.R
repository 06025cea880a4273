# Fitting the trees of an interaction to the data, through the model's pool.

# Returns the `trees`, and the `energies` that they add to the pool's rows. The
# products come to have the data's means, and each axis keeps its marginal.
fit_tilt <- function(axes, blocks, products, pool, weights) {
  cells <- lapply(axes, function(axis) axis$cell[pool[, axis$variable] + 1L])
  features <- step_features(axes, blocks, cells)
  fine <- do.call(cbind, products$drawn)
  wanted <- mean_by(do.call(cbind, products$real), weights)
  means <- colMeans(features)
  slopes <- numeric(ncol(features))
  # The steps only approximate the scores, so their aim is corrected in turns.
  for (turn in 1:3) {
    energies <- drop(features %*% slopes)
    gaps <- wanted - mean_by(fine, exp(energies - max(energies)))
    means[seq_along(gaps)] <- means[seq_along(gaps)] + gaps
    slopes <- tilt_to_means(features, means, slopes, 0.5 / sum(weights))
  }
  leaves <- lapply(seq_along(blocks), leaves_of, axes, blocks, cells, slopes)
  list(
    trees = Map(function(block, x) grid_tree(axes[block], x), blocks, leaves),
    energies = Reduce(
      `+`,
      Map(function(block, x) x[do.call(cbind, cells[block])], blocks, leaves)
    )
  )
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
    now <- mean_by(features, shares)
    step <- solve(
      crossprod(features * sqrt(shares)) -
        tcrossprod(now) +
        diag(ridge, length(slopes)),
      now - means + ridge * slopes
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
