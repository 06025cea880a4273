# Whether a richer model is accepted in place of a simpler one.
#
# Pseudo-likelihood sees overfitting, but cannot see the weights of modes. The
# comparison of draws with data can. So both are asked.

is_accepted <- function(richer, simpler, sample, validation, run) {
  (is.null(validation) ||
    !is_clearly_worse(richer, simpler, validation, run)) &&
    !spoils_columns(richer, sample, run)
}

mean_pseudo_likelihood <- function(model, sample, run) {
  mean(call_core("pseudo_likelihood", model, run, data = thin_sample(sample)))
}

# A few rows are a noisy judge, and each term guards against overfitting itself.
# So it may lose a nat over all the held-out rows. The pair term holds a table's
# clear effects, which are worth only a few nats there. It is refused only for a
# loss that neither chance nor its features' own noise explains.
is_clearly_worse <- function(richer, simpler, validation, run) {
  added <- sum(richer$pair$num_features) - sum(simpler$pair$num_features)
  allowed <- if (added > 0) pair_allowance + nats_per_feature * added else 1
  mean_pseudo_likelihood(richer, validation, run) <
    mean_pseudo_likelihood(simpler, validation, run) -
      allowed / sum(validation$weights)
}

# About twice the most that sound pair terms lost, on simulated tables.
pair_allowance <- 6

nats_per_feature <- 0.15

# Enough to measure a share to 0.01.
gate_rows <- 2048

# If `has_plan` and `messages > 0` always agree, the pair term may put a false
# mode where they do not. The stored samples have hardly begun to move there,
# but draws go on. So the gate's samples are swept four times as far as those.
gate_sweeps <- 20

# Independent columns have every column right by itself, and boosting mends
# relations far more easily than the weights of modes. So a term must leave no
# large fault in a single column. Sharp trees are normalised, and cannot.
spoils_columns <- function(model, sample, run) {
  if (length(model$starts) == 0) {
    return(FALSE)
  }
  stored <- stored_states(model, run)
  picks <- rows_by_weight(rep(1, nrow(stored)), gate_rows)
  states <- list(
    sample$rows[
      rows_by_weight(sample$weights, max_compared_rows),
      ,
      drop = FALSE
    ],
    swept(model, run, stored[picks, , drop = FALSE], gate_sweeps)
  )
  tables <- lapply(states, function(x) as_table(x, "states"))
  weights <- rep(sum(sample$weights) / nrow(tables[[1]]), nrow(tables[[1]]))
  any(
    find_faults(tables[[1]], tables[[2]], weights, with_pairs = FALSE)$is_large
  )
}
