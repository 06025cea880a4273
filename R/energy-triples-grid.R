# The coarse grids on which interactions are sought and fitted.

# The search grows with the cube of the scores, so only so many take part.
max_axis_scores <- 48

# Variables with higher `claims` take part first.
axes_of <- function(model, num_rows, claims = 0 * model$grid$num_bins) {
  bases <- split(
    exp(model$grid$base / units_per_nat),
    rep(seq_along(model$variables), model$grid$num_bins)
  )
  axes <- lapply(seq_along(bases), function(j) {
    axis_of(model, j, num_rows * bases[[j]] / sum(bases[[j]]))
  })
  widths <- vapply(axes, function(axis) ncol(axis$scores), 1L)
  used <- cumsum(widths[order(-claims)])[order(order(-claims))]
  axes[widths > 0 & used <= max_axis_scores]
}

# A variable's `scores` in each bin, the coarse `cell` that holds each bin, and
# the mean scores of those cells, as `steps`.
axis_of <- function(model, j, counts) {
  ordered <- model$grid$ordered[j]
  offer <- offer_features(model$variables[[j]], counts, model$columns)
  is_graded <- ordered && length(counts) > 2
  if (is_graded) {
    scores <- pmin(pmax(offer$values[, offer$rank == 0, drop = FALSE], -3), 3)
    group <- findInterval(scores, seq(-1.925, 1.925, by = 0.55))
    cell <- cumsum(c(1, diff(group) != 0))
  } else {
    scores <- offer$values[, seq_len(min(ncol(offer$values), 4)), drop = FALSE]
    cell <- if (ordered) seq_along(counts) else max.col(cbind(0.5, scores))
    # Bundled columns' flags may overlap, and leave one of them no cell.
    cell <- match(cell, sort(unique(cell)))
  }
  scores <- whiten(scores, counts / sum(counts))$values
  list(
    variable = j,
    ordered = ordered,
    is_graded = is_graded,
    scores = scores,
    cell = cell,
    steps = rowsum(scores * counts, cell) / c(rowsum(counts, cell))
  )
}

# Each axis's scores in some rows, centred and scaled in those rows.
scores_in <- function(axes, rows, weights = rep(1, nrow(rows))) {
  lapply(axes, function(axis) {
    x <- axis$scores[rows[, axis$variable] + 1L, , drop = FALSE]
    x <- sweep(x, 2, weighted_means(x, weights))
    structure(
      sweep(x, 2, pmax(sqrt(weighted_means(x^2, weights)), 0.1), "/"),
      is_graded = axis$is_graded
    )
  })
}

weighted_means <- function(x, weights) {
  drop(crossprod(weights, x)) / sum(weights)
}

grid_sizes <- function(axes) vapply(axes, function(axis) nrow(axis$steps), 1L)

# A tree with a leaf for each cell of the axes' grid. `energies` is their array.
grid_tree <- function(model, run, axes, energies) {
  axes <- lapply(axes, function(axis) {
    list(
      variable = axis$variable - 1,
      size = nrow(axis$steps),
      cell = as.integer(axis$cell) - 1L
    )
  })
  call_core(
    "grid_tree",
    model,
    run,
    axes = axes,
    energies = as.double(energies)
  )
}
