# Pseudo-likelihood cannot see the weights of modes. Where chains mix slowly,
# late trees may move mass to where neither the data nor the pool has rows,
# while it still rises.

# The number of trees at which the likelihood of the validation rows peaks, if
# the later ones clearly do more harm than good, and otherwise all of them.
# Fresh chains measure it.
trees_before_drift <- function(model, validation, run) {
  num_trees <- length(model$trees)
  if (num_trees < 30) {
    return(num_trees)
  }
  counts <- round(num_trees * (1:12 / 12)^1.5)
  schedule <- new_schedule(128, 8, 40)
  trace <- call_core(
    "estimate_log_z",
    model,
    run,
    schedule = schedule,
    seed = draw_seed()
  )
  log_z <- pool_islands(matrix(
    trace,
    ncol = schedule$num_islands,
    byrow = TRUE
  ))
  sample <- thin_sample(validation)
  query <- list(codes = sample$rows, restrictions = list())
  energies <- vapply(
    counts,
    function(count) {
      exact_masses("list", with_first_trees(model, count), run, query)[,
        "estimate"
      ]
    },
    numeric(nrow(sample$rows))
  )
  scores <- colSums(matrix(energies, ncol = 12) * sample$weights) /
    sum(sample$weights) -
    log_z[counts + 1, "estimate"]
  peak <- which.max(scores)
  # An estimate of log Z errs low far more often than high, so the peak's error
  # matters most.
  fall <- scores[peak] - scores[12] - 2 * log_z[counts[peak] + 1, "se"]
  is_harmful <- fall > least_drift &&
    fall > least_drift + pseudo_gain_after(counts[peak], model, validation, run)
  if (is_harmful) counts[peak] else num_trees
}

# In nats a row.
least_drift <- 0.25

# What the trees after the first `count` add to a validation row's
# pseudo-likelihood. Predictions and imputations would lose that with them.
pseudo_gain_after <- function(count, model, validation, run) {
  gain <- mean_pseudo_likelihood(model, validation, run) -
    mean_pseudo_likelihood(with_first_trees(model, count), validation, run)
  length(model$variables) * max(gain, 0)
}
