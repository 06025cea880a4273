# Opening a fitted model: checking it, and bringing it to the present format.

check_model <- function(model, arg = rlang::caller_arg(model)) {
  # This takes no time if they are one object, and R copies an object to change
  # it.
  if (!is.null(model) && identical(model, cache$checked)) {
    return(invisible())
  }
  if (!inherits(model, "nrgboost") || !is.list(model)) {
    fail_argument(
      "`",
      arg,
      "` must be a model from `nrgboost()` or `density_forest()`, ",
      "not ",
      describe(model),
      "."
    )
  }
  format <- model[["format"]]
  if (is_number(format) && format > model_format) {
    fail_model(
      "The model has format ",
      format,
      ", and this version of nrgboost reads ",
      "formats up to ",
      model_format,
      ".",
      hint = "Install a newer version of nrgboost."
    )
  }
  if (!is_intact(model)) {
    fail_model(
      "The model is damaged: it has changed since it was fitted.",
      hint = "Load it again from its file, or fit it again."
    )
  }
  cache$checked <- model
}

# The model as a plain list of the present format. What is worked out from a
# joint model is remembered by its `checksum`.
open_fit <- function(fit, arg = rlang::caller_arg(fit)) {
  check_model(fit, arg)
  model <- unclass(fit)
  if (model$format < model_format) {
    model <- remembered(model, "migrated", migrate_model(model))
  }
  for (k in seq_along(model$steps)) {
    if (!is.null(model$steps[[k]][["model"]])) {
      model$steps[[k]]$model$checksum <- c(fit$checksum, k)
    }
  }
  model
}

# The joint model of a fit to one table, as open_energy() gives it.
open_model <- function(
  fit,
  num_trees = NULL,
  temperature = 1,
  arg = rlang::caller_arg(fit)
) {
  model <- open_fit(fit, arg)
  if (!is_one_table(model$schema)) {
    fail_argument(
      "This needs a model of independent rows, and `",
      arg,
      "` is of units or linked tables.",
      hint = paste0(
        "`?nrgboost-linked` lists what applies. Other questions can be asked",
        " of `simulate()`'s draws."
      )
    )
  }
  open_energy(model$steps[[1]]$model, num_trees, temperature)
}

# For the arguments that only a model of independent rows takes.
check_unused <- function(...) {
  used <- names(Filter(function(x) !is.null(x) && !isFALSE(x), list(...)))
  if (length(used) > 0) {
    fail_argument(
      ticked(used),
      one_or_many(used, " needs", " need"),
      " a model of independent rows."
    )
  }
}
