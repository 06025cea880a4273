# Monte Carlo estimates and their errors, from independent groups of particles.

mean_of_groups <- function(groups) {
  if (length(groups) == 1) groups[[1]] else Reduce(`+`, groups) / length(groups)
}

# Widened, as so few groups make two errors cover less than 95%.
error_of_groups <- function(groups) {
  count <- length(groups)
  # So that groups which are all the same have an error of exactly 0.
  groups <- lapply(groups, `-`, groups[[1]])
  mean <- mean_of_groups(groups)
  if (count == 1) {
    return(0 * mean)
  }
  squares <- mean_of_groups(lapply(groups, function(x) (x - mean)^2))
  sqrt(squares / (count - 1)) * stats::qt(0.975, count - 1) / 2
}

# The first answer is the whole one, and any others are from its groups.
with_errors <- function(answers, wants_errors) {
  errors <- if (wants_errors) {
    error_of_groups(if (length(answers) > 1) answers[-1] else answers)
  }
  if (wants_errors) cbind(answers[[1]], errors) else answers[[1]]
}

# Each column estimates a mass without bias, in logs. Where a few groups of them
# carry the mean, their own spread understates its error, so the spread of the
# logs is a floor.
pool_islands <- function(logs, num_groups = ncol(logs)) {
  top <- logs[cbind(seq_len(nrow(logs)), max.col(logs, "first"))]
  islands <- lapply(seq_len(ncol(logs)), function(j) {
    exp(pmax(logs[, j] - top, -700))
  })
  masses <- lapply(split(islands, seq_len(num_groups)), mean_of_groups)
  mean <- mean_of_groups(masses)
  cbind(
    estimate = top + log(mean),
    se = pmax(
      error_of_groups(masses) / mean,
      error_of_groups(lapply(masses, log))
    )
  )
}

# As NRG_ERROR_GROUPS in the core.
num_error_groups <- 8

# Draws of one island of chains lie together, and are not independent.
draws_per_batch <- 256
