# Growing a density forest.

# In the order of nrg_criterion in the core.
forest_criteria <- c("kl", "ise", "random")

grow_forest <- function(training, settings, num_trees, run) {
  encoded <- encode_training(training, settings$num_bins)
  sample <- encoded$sample
  model <- encoded$model
  model$grid <- new_grid(model, sample, uniform_share = 1)
  model$trees <- list()
  model$settings <- settings
  model$uniform_share <- 0.001
  add_density_trees(model, sample, NULL, num_trees, run)
}

add_density_trees <- function(model, sample, validation, num_trees, run) {
  report <- progress_reporter("Growing", run$verbose)
  num_new <- num_trees - length(model$trees)
  added <- lapply(seq_len(num_new), function(i) {
    report((i - 1) / num_new)
    call_core(
      "density_tree",
      model,
      run,
      trees = list(),
      settings = model$settings,
      seed = draw_seed(),
      criterion = match(model$settings$criterion, forest_criteria),
      data = list(
        rows = sample$rows,
        weights = bootstrap_weights(sample$weights)
      )
    )
  })
  model$trees <- c(model$trees, added)
  model
}

bootstrap_weights <- function(weights) {
  size <- clamp(round(sum(weights)), 1, .Machine$integer.max)
  stats::rmultinom(1, size, weights)[, 1] * (sum(weights) / size)
}
