# Normalised densities, in the data's own units.

log_z_islands <- 16

# Past this standard error the islands disagree by a factor of e or more, and
# the error itself is no longer known.
max_trusted_se <- 1 / sqrt(log_z_islands)

can_list_grid <- function(engine) {
  sizes <- engine$grid$num_bins
  engine$is_forest || prod(sizes) / max(sizes) <= 32 * engine$max_lanes
}

# Estimates of log Z after each number of trees from 0, in rows. They come from
# fresh chains: the pool would flatter the trees that were fitted to it.
estimate_log_z <- function(engine) {
  num_stages <- ceiling(engine$effort * max(32, length(engine$trees) / 5))
  effort <- new_effort(256, log_z_islands, num_stages)
  trace <- call_core("estimate_log_z", engine, effort = effort)
  pool_islands(matrix(trace, ncol = log_z_islands, byrow = TRUE))
}

log_normaliser <- function(model, engine) {
  if (can_list_grid(engine)) {
    everything <- c(free_query(engine$grid), exact = TRUE)
    return(chunk_log_masses(engine, everything)[1, ])
  }
  stored <- if (engine$effort == 1) model$log_z
  (stored %||% estimate_log_z(engine))[length(engine$trees) + 1, ]
}

# A row that contradicts a relation between linked columns pays this for each
# cell that it takes to do so.
log_clash_penalty <- log(1e-9)

# Each row's energy on the grid, with its standard error.
row_energies <- function(model, engine, table, na) {
  query <- new_query(model, encode_table(model, table, na))
  masses <- log_masses(engine, query)
  list(
    estimate = unname(masses[, "estimate"]) + query$clashes * log_clash_penalty,
    se = unname(masses[, "se"]),
    informative = rowSums(query$codes != free_code) > 0
  )
}

# Each row's log density, and the Monte Carlo errors of it and of log Z.
row_log_densities <- function(model, engine, table, na) {
  energies <- row_energies(model, engine, table, na)
  log_z <- log_normaliser(model, engine)
  # A row of which nothing is known has probability one, with no error.
  informative <- energies$informative
  estimate <- ifelse(informative, energies$estimate - log_z[["estimate"]], 0)
  for (column in model$columns[intersect(names(model$columns), names(table))]) {
    if (column$kind == "number") {
      within <- log_density_within(
        column,
        as_number(column, table[[column$name]])
      )
      estimate <- estimate + replace(within, is.na(within), 0)
    }
  }
  list(
    estimate = estimate,
    se = energies$se * informative,
    informative = informative,
    log_z_se = log_z[["se"]]
  )
}

# The error of log Z is shared by all rows, and their own errors are not.
total_log_lik <- function(densities, weights = 1) {
  shared <- sum(weights * densities$informative) * densities$log_z_se
  list(
    estimate = sum(weights * densities$estimate),
    se = sqrt(shared^2 + sum((weights * densities$se)^2)),
    log_z_se = densities$log_z_se
  )
}
