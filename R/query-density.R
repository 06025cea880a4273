# Normalised densities, in the data's own units.

can_list_grid <- function(model, run) {
  sizes <- model$grid$num_bins
  # This is listed once, so it may be 32 times as large as a row's.
  lanes <- prod(sizes) / max(sizes) / 32
  backend_of(model)$can_list(if (run$max_lanes > 0) lanes else Inf, run)
}

log_normaliser <- function(model, run) {
  if (can_list_grid(model, run)) {
    everything <- c(free_query(model$grid), exact = TRUE)
    return(backend_of(model)$masses(model, run, everything)[1, ])
  }
  stored <- if (run$effort == 1) model$log_z
  (stored %||% estimate_log_z(model, run))[length(model$trees) + 1, ]
}

# A row that contradicts a relation between linked columns pays this for each
# cell that it takes to do so.
log_clash_penalty <- log(1e-9)

# Each row's energy on the grid, with its standard error.
row_energies <- function(model, run, table, na) {
  query <- new_query(model, encode_table(model, table, na))
  masses <- log_masses(model, run, query)
  list(
    estimate = unname(masses[, "estimate"]) + query$clashes * log_clash_penalty,
    se = unname(masses[, "se"]),
    informative = rowSums(query$codes != free_code) > 0
  )
}

# Each row's log density, and the Monte Carlo errors of it and of log Z.
row_log_densities <- function(model, run, table, na) {
  energies <- row_energies(model, run, table, na)
  log_z <- log_normaliser(model, run)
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
