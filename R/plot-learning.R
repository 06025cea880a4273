# The plot of scores against the number of trees.

plot_learning <- function(model, engine, table) {
  curves <- learning_curves(model, engine, table)
  if (length(curves) == 0) {
    fail("The learning curve of a density forest needs `data`.")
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
    graphics::abline(v = length(engine$trees), lty = 3)
  }
}

learning_curves <- function(model, engine, table) {
  fewest <- as.numeric(engine$is_forest)
  sizes <- unique(round(
    fewest + (length(engine$trees) - fewest) * (0:15 / 15)^2
  ))
  at_sizes <- function(score) {
    vapply(
      sizes,
      function(size) score(new_engine(model, engine$num_threads, size)),
      1
    )
  }
  curves <- list()
  if (!engine$is_forest) {
    log_z <- at_sizes(function(e) log_normaliser(model, e)[["estimate"]])
    gains <- c(0, cumsum(model$history))[sizes + 1] - log_z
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
    scores <- at_sizes(function(e) {
      mean(row_log_densities(model, e, table, "state")$estimate)
    })
    curves$Data <- list(
      trees = sizes,
      score = scores,
      label = "Log-likelihood, a row"
    )
  }
  curves
}
