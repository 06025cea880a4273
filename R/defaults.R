# Settings chosen from the size and shape of the data.

clamp <- function(x, low, high) min(max(x, low), high)

default_num_bins <- function(num_rows) round(clamp(1.5 * num_rows^0.6, 8, 255))

# Fills in each of `chosen` that is NULL.
complete_settings <- function(chosen, num_rows, num_variables) {
  defaults <- list(
    max_leaves = round(clamp(num_rows / 40, 8, 1024)),
    shrinkage = 0.15,
    num_model_samples = round(clamp(8 * num_rows, 8192, 160000)),
    p_refresh = if (chosen$pool == "rejection") 0.1 else 0.02,
    leaf_prior = 2,
    blind_gain = 0,
    blind_share = 0.05,
    column_share = 1,
    num_sweeps = 1, x1 = 1, x2 = 0.3,
    by_rejection = chosen$pool == "rejection"
  )
  utils::modifyList(utils::modifyList(defaults, Filter(Negate(is.null), chosen)), getOption("xx", list()))
}

# The most trees that early stopping may grow.
default_max_trees <- function(num_rows) 400

# With no rows to validate on.
default_num_trees <- function(num_rows) round(clamp(5 * num_rows^0.4, 5, 200))

default_forest_leaves <- function(num_rows) round(clamp(num_rows / 4, 4, 16384))

# Imputation wants little shrinkage towards independence, which would bias the
# analysis that follows.
imputation_settings <- function(num_rows) {
  list(
    num_trees = 60, max_leaves = round(clamp(sqrt(num_rows) / 2, 4, 128)),
    shrinkage = 0.4, leaf_prior = 2, blind_gain = 0, uniform_mixture = 0.01
  )
}
