# Bare models that are good only for one column's conditional distribution.

fit_conditional <- function(
  table,
  target,
  settings,
  num_trees,
  run,
  validation = 0
) {
  training <- c(
    new_training(table),
    list(target = target, container = "data.frame")
  )
  # No tree uses the pool, so it is as small as can be.
  chosen <- utils::modifyList(
    check_control(nrg_control(
      num_model_samples = 1,
      start = "independent",
      uniform_mixture = 0.01
    )),
    c(settings, focus = 1)
  )
  c(
    fit_model(training, chosen, num_trees, validation, run),
    list(seed = draw_seed())
  )
}

# The chance of each of the target's bins, in a row for each row of `table`.
predict_conditional <- function(model, table, run) {
  bins <- encode_table(
    model,
    table,
    "state",
    skip = model$target,
    on_unseen = identity
  )

  predict_column(model, run, bins, model$columns[[model$target]], "bins")
}
