# The fitted model: a plain list that saveRDS() keeps whole.
#
# Format 3 has these fields, all under the checksum:
#   format     3L
#   columns    how each column becomes bins and back (schema-column.R)
#   variables  which columns make each variable of the grid (schema-link.R)
#   rules      computed columns and conditions (constraints-rule.R)
#   computed   like `columns`, for those outside the grid
#   column_names  of the training table
#   grid       each variable's size, kind and walls, and its base distribution
#   sharp, pair, triples  the learnt start, or NULL (energy-start.R)
#   trees      as in nrg_tree (src/core/base/model.h)
#   uniform_share  of a density forest, and NULL otherwise
#   starts     the model's stored samples, packed by the core
#   seed       from which sampled answers take their random numbers
#   log_lik    of the training rows, with log Z yet to be taken off
#   faults     where its draws differ from its data (data-faults.R)
#   response   the response model, or NULL (inference-response.R)
#   target, container, settings, num_rows, history, validation
# A change to their meaning needs a new format, a step in verbs-model-migrate.R,
# and a saved model in tests/testthat/fixtures.

model_format <- 3L

format_2_fields <- c(
  "format",
  "columns",
  "variables",
  "rules",
  "computed",
  "column_names",
  "grid",
  "sharp",
  "pair",
  "triples",
  "trees",
  "uniform_share",
  "starts",
  "log_z",
  "seed",
  "target",
  "container",
  "settings",
  "num_rows",
  "log_lik",
  "history",
  "validation"
)

model_fields <- c(format_2_fields, "faults", "response")

checksum_of <- function(model, fields = model_fields, nudge = NA_integer_) {
  .Call(ffi_checksum, list(fields = unclass(model)[fields], nudge = nudge))
}

is_intact <- function(model) {
  if (identical(model[["format"]], 1L)) {
    return(is_intact_format_1(model))
  }
  fields <- if (inherits(model, "nrg_linked")) {
    linked_fields
  } else if (identical(model[["format"]], 2L)) {
    format_2_fields
  } else {
    model_fields
  }
  identical(model[["checksum"]], checksum_of(model, fields))
}

# Adds what is worked out from the finished trees, and seals the model.
finish_model <- function(model, training, run, class, call) {
  model$format <- model_format
  model$seed <- draw_seed()
  warn_of_faults(model$faults)
  model$checksum <- model$log_z <- NULL
  model$rules <- model$rules %||% list()
  is_sampled <- training$weight_type == "sampling"
  model$settings$weight_type <- if (is_sampled) "sampling"
  # Sampling weights count no rows, so totals are scaled to the rows given.
  weights <- training$weights / if (is_sampled) mean(training$weights) else 1
  model$num_rows <- if (is_sampled) length(weights) else sum(weights)
  model$log_lik <- if (identical(model$settings$na, "unknown")) {
    estimate_training_scores(model, run, training$table, weights)
  } else {
    sum_scores(row_scores(model, run, training$table, "state"), weights)
  }
  # Every field is present, so that `$` never matches a longer name.
  fields <- stats::setNames(unclass(model)[model_fields], model_fields)
  structure(
    c(fields, list(checksum = checksum_of(fields), call = without_data(call))),
    class = class
  )
}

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

# do.call() puts whole tables in a call, and a formula brings its environment.
without_data <- function(expr) {
  if (rlang::is_formula(expr)) {
    return(as.call(as.list(unclass(expr))))
  }
  if (is.call(expr)) {
    return(as.call(lapply(as.list(expr), without_data)))
  }
  is_setting <- is.symbol(expr) ||
    is.null(expr) ||
    inherits(expr, "nrg_control") ||
    is.atomic(expr) && length(expr) == 1
  if (is_setting) expr else as.symbol(paste0("<", class(expr)[1], ">"))
}

# Records a table given first as `data`, so that update() can add a formula.
named_call <- function(call, name, formula) {
  if (!is.language(call[[1]])) {
    call[[1]] <- as.symbol(name)
  }
  if (!is.null(formula) && !rlang::is_formula(formula)) {
    both <- match(c("formula", "data"), names(call), nomatch = 0)
    names(call)[both] <- c("data", "formula")[both > 0]
  }
  call
}

# The model that a call works on: a fitted one, checked, and cut to its first
# `num_trees` trees. The others are kept as `later_trees`.
open_model <- function(
  fit,
  num_trees = NULL,
  temperature = 1,
  arg = rlang::caller_arg(fit)
) {
  check_model(fit, arg)
  if (inherits(fit, "nrg_linked")) {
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
  backend <- backend_of(fit)
  check_count(
    num_trees,
    backend$fewest_trees,
    length(fit$trees),
    null_ok = TRUE
  )
  check_number(temperature, 0.01, 100)
  if (temperature != 1 && !backend$has_energy) {
    fail_argument("`temperature` must be 1 for a ", backend$title, ".")
  }
  model <- migrated(fit)
  model$temperature <- temperature
  if (!is.null(num_trees)) {
    model["response"] <- list(NULL)
  }
  with_first_trees(model, num_trees %||% length(model$trees))
}
