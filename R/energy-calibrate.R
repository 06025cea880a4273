# Giving each level, NA and point mass its share, after the pair term and after
# the trees.
#
# A step that fits noise adds mass on average, since exp() is convex. So mass
# creeps towards the rows that have the most detail to fit, and too slowly for
# any one split to be worth making. Iterative scaling of the stored samples
# finds the energies that undo that, and the pair term takes them.

# Samples added to both shares, so that a rare state hardly moves.
calibration_prior <- 20

calibrate_shares <- function(model, sample, run) {
  if (is.null(model$pair) || length(model$starts) == 0) {
    return(model)
  }
  states <- exact_where_small(model, run, stored_states(model, run))
  count <- nrow(states)
  owner <- rep(seq_along(model$variables), model$grid$num_bins)
  # Bins between two walls are of one kind, and move together.
  kinds <- lapply(split(model$grid$walls, owner), function(walls) {
    cumsum(c(1L, utils::head(walls, -1)))
  })
  weights <- rep(1, count)
  for (j in rep(which(vapply(kinds, max, 1) > 1), 2)) {
    tally <- function(rows, weights) {
      totals <- sum_by(weights, kinds[[j]][rows[, j] + 1L], max(kinds[[j]]))
      totals / sum(totals) * count + calibration_prior
    }
    ratios <- (tally(sample$rows, sample$weights) /
      tally(states, weights))[kinds[[j]]]
    weights <- weights * ratios[states[, j] + 1L]
    model$pair$own[owner == j] <- model$pair$own[owner == j] + log(ratios)
  }
  picks <- resampled(weights, count)
  with_stored_states(model, run, states[picks, , drop = FALSE])
}
