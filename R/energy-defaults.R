# Settings chosen from the size and shape of the data.

# A sweep visits every bin of every column, so a wide table gets fewer of them.
default_num_bins <- function(num_rows, num_columns) {
  min(usual_num_bins(num_rows), round(max(13000 / num_columns, 32)))
}

# Fills in each of `chosen` that is NULL.
complete_settings <- function(chosen, num_rows, num_columns) {
  length <- ramp(num_rows, 12000, 30000)
  bulk <- ramp(num_rows, 2000, 12000) * ramp(num_columns, 40, 160)
  by_rejection <- chosen$pool == "rejection"
  # A large, wide table has more dependence than small, cautious trees can
  # reach.
  max_leaves <- chosen$max_leaves %||%
    round(clamp(num_rows^0.75 / 5 * (1 + bulk), 8, 6000))
  defaults <- list(
    max_leaves = max_leaves,
    shrinkage = default_shrinkage(num_rows),
    num_model_samples = default_pool_size(num_rows, max_leaves),
    max_ratio_in_leaf = round(2 * 4^bulk, 1),
    p_refresh = if (by_rejection) {
      0.1
    } else {
      default_refresh(num_rows, chosen$start)
    },
    column_share = 1,
    blind_gain = round(25 * length),
    # Half the rows of an average leaf.
    leaf_prior = round(clamp(num_rows / max_leaves / 2, 10, 30)),
    by_rejection = by_rejection
  )
  utils::modifyList(defaults, Filter(Negate(is.null), chosen))
}

# From independent columns, the trees must learn the tightest relations too. A
# small pool follows those too slowly, and the likelihood then drifts down.
default_refresh <- function(num_rows, start) {
  smallness <- 1 - ramp(num_rows, 500, 10000)
  round(0.015 + 0.035 * smallness * (start == "independent"), 3)
}

# A long table runs out of trees before it is overfitted, so its steps are
# longer.
default_shrinkage <- function(num_rows) {
  round(0.22 + 0.08 * ramp(num_rows, 6e4, 2e5), 2)
}

# The pool's noise should be well under the data's, as far as time allows, and
# each leaf needs samples of its own.
default_pool_size <- function(num_rows, max_leaves) {
  affordable <- clamp(max(num_rows / 3, 100 * max_leaves), 70000, 5e5)
  round(clamp(5.5 * num_rows, 4096, affordable))
}

# The most trees that early stopping may grow. Time grows with their square, but
# a very long table gains from every one.
default_max_trees <- function(num_rows, num_columns) {
  for_short <- clamp(5 * num_columns, 260, 800)
  for_long <- (260 + 60 * ramp(num_columns, 40, 160)) *
    (1 + 0.4 * ramp(num_rows, 4e4, 1e5))
  round(for_short + (for_long - for_short) * ramp(num_rows, 3000, 8000))
}

# With no rows to validate on.
default_num_trees <- function(num_rows, num_columns = 2) {
  round(clamp(5 * num_rows^0.4, 5, 200)) * (num_columns > 1)
}

default_forest_leaves <- function(num_rows) round(clamp(num_rows / 4, 4, 16384))

# The settings that the user chose, checked.
read_settings <- function(
  num_trees,
  max_leaves,
  shrinkage,
  focus,
  na,
  control
) {
  check_count(num_trees, 0, limits$trees, null_ok = TRUE)
  check_count(max_leaves, 2, limits$leaves, null_ok = TRUE)
  check_number(shrinkage, 1e-4, 1, null_ok = TRUE)
  check_number(focus, 0, 1, null_ok = TRUE)
  check_choice(na, c("state", "unknown"))
  c(
    list(
      max_leaves = max_leaves,
      shrinkage = shrinkage,
      focus = focus,
      na = na
    ),
    check_control(control)
  )
}
