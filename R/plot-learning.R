# The plot of scores against the number of trees.

plot_learning <- function(model, run, table) {
  curves <- learning_curves(model, run, table)
  if (length(curves) == 0) {
    fail_argument(
      "The learning curve of a ",
      backend_of(model)$title,
      " needs `data`."
    )
  }
  local_par(mfrow = c(1, length(curves)), mar = c(4, 4, 2.5, 1))
  for (name in names(curves)) {
    curve <- curves[[name]]
    plot(
      curve$trees,
      curve$score,
      type = "o",
      pch = 20,
      cex = 0.6,
      col = model_colour,
      main = name,
      xlab = "Trees",
      ylab = curve$label
    )
    graphics::abline(v = length(model$trees), lty = 3)
  }
}

learning_curves <- function(model, run, table) {
  fewest <- backend_of(model)$fewest_trees
  sizes <- unique(round(
    fewest + (length(model$trees) - fewest) * (0:15 / 15)^2
  ))
  at_sizes <- function(score) {
    vapply(sizes, function(size) score(with_first_trees(model, size)), 1)
  }
  curves <- list()
  if (backend_of(model)$has_energy) {
    log_z <- at_sizes(function(early) log_normaliser(early, run)[["estimate"]])
    gains <- c(0, cumsum(model$history))[sizes + 1] - log_z + log_z[1]
    curves$Training <- list(
      trees = sizes,
      score = gains,
      label = "Log-likelihood gained, a row"
    )
  }
  if (!is.null(model$validation)) {
    scored <- which(!is.na(model$validation$scores))
    curves$Validation <- list(
      trees = scored - 1,
      score = model$validation$scores[scored],
      label = "Pseudo-likelihood, a cell"
    )
  }
  if (!is.null(table)) {
    scores <- at_sizes(function(early) {
      mean(row_log_densities(early, run, table, "state")$estimate)
    })
    curves$Data <- list(
      trees = sizes,
      score = scores,
      label = "Log-likelihood, a row"
    )
  }
  curves
}
