# The backend of boosted models.

boosted_backend <- function() {
  list(
    title = "NRGBoost model",
    fewest_trees = 0,
    settings = c(names(formals(nrgboost)), names(formals(nrg_control))),
    has_energy = TRUE,
    can_list = function(lanes, run) lanes <= max(run$max_lanes, 1),
    masses = boosted_masses,
    chances = boosted_chances,
    means = boosted_means,
    draw = boosted_draw,
    add_trees = boost,
    count_start = function(model) sum(model$grid$num_bins - 1)
  )
}

boosted_masses <- function(model, run, query) {
  if (query$exact) {
    return(exact_masses("list", model, run, query))
  }
  schedule <- new_schedule(16, num_islands = 8, num_stages = 24 * run$effort)
  islands <- ask_core("estimate_masses", model, run, query, schedule = schedule)
  pool_islands(matrix(islands, ncol = schedule$num_islands, byrow = TRUE))
}

boosted_chances <- function(model, run, query, target) {
  ask_core(
    if (query$exact) "list" else "estimate_chances",
    model,
    run,
    query,
    target = target - 1,
    schedule = new_schedule(64, num_stages = 12, num_sweeps = 3)
  )
}

boosted_means <- function(model, run, query, target, values) {
  if (!query$exact) {
    return(means_from_chances(model, run, query, target, values))
  }
  cbind(ask_core(
    "list_means",
    model,
    run,
    query,
    target = target - 1,
    bin_values = values
  ))
}

# Each column estimates a mass without bias, in logs. Where a few islands carry
# the mean, their own spread understates its error, so the spread of the logs
# is a floor.
pool_islands <- function(logs) {
  row_sds <- function(x) sqrt(rowSums((x - rowMeans(x))^2) / (ncol(x) - 1))
  top <- logs[cbind(seq_len(nrow(logs)), max.col(logs, "first"))]
  masses <- exp(logs - top)
  spread <- pmax(row_sds(masses) / rowMeans(masses), row_sds(logs))
  cbind(estimate = top + log(rowMeans(masses)), se = spread / sqrt(ncol(logs)))
}

log_z_islands <- 16

# Past this standard error the islands disagree by a factor of e or more, and
# the error itself is no longer known.
max_trusted_se <- 1 / sqrt(log_z_islands)

# Estimates of log Z after each number of trees from 0, in rows. They come from
# fresh chains: the pool would flatter the trees that were fitted to it.
estimate_log_z <- function(model, run) {
  num_stages <- ceiling(run$effort * max(32, length(model$trees) / 5))
  schedule <- new_schedule(256, log_z_islands, num_stages)
  trace <- call_core("estimate_log_z", model, run, schedule = schedule)
  pool_islands(matrix(trace, ncol = log_z_islands, byrow = TRUE))
}
