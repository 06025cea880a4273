# The fitted model: a plain list that saveRDS() keeps whole.
#
# Format 1 has these fields, all under the checksum:
#   format     1L
#   columns    how each column becomes bins and back (columns.R)
#   variables  which columns make each variable of the grid (links.R)
#   skip_rules which variables decide where a column is NA (skip-rules.R)
#   grid       each variable's size and kind, and the starting model
#   trees      as in nrg_tree (src/core/model.h)
#   uniform_share  of a density forest, and NULL otherwise
#   starts     model samples from which chains start (draw.R)
#   log_z      estimates after each number of trees, unless the grid is listable
#   seed       from which sampled answers take their random numbers
#   target, container, settings, num_rows, log_lik, history, validation
# A change to their meaning needs a new format, a migration in check_model(),
# and a saved model in tests/testthat/fixtures.

model_format <- 1L

model_fields <- c(
  "format",
  "columns",
  "variables",
  "skip_rules",
  "grid",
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

checksum_of <- function(model) .Call(ffi_checksum, unclass(model)[model_fields])

# Adds what is worked out from the finished trees, and seals the model.
finish_model <- function(model, training, run, class, call) {
  model$format <- model_format
  model$seed <- draw_seed()
  is_sampled <- training$weight_type == "sampling"
  model$settings$weight_type <- if (is_sampled) "sampling"
  # Sampling weights count no rows, so totals are scaled to the rows given.
  weights <- training$weights / if (is_sampled) mean(training$weights) else 1
  model$num_rows <- if (is_sampled) length(weights) else sum(weights)

  model$log_z <- if (!can_list_grid(model, run)) estimate_log_z(model, run)
  densities <- row_log_densities(model, run, training$table, "state")
  model$log_lik <- total_log_lik(densities, weights)
  # Every field is present, so that `$` never matches a longer name.
  fields <- stats::setNames(unclass(model)[model_fields], model_fields)
  structure(
    c(fields, list(checksum = checksum_of(fields), call = without_data(call))),
    class = class
  )
}

check_model <- function(model, arg = rlang::caller_arg(model)) {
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
  if (!identical(model[["checksum"]], checksum_of(model))) {
    fail_model(
      "The model is damaged: it has changed since it was fitted.",
      hint = "Load it again from its file, or fit it again."
    )
  }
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

# For each column, the number of the variable that holds it.
variable_of <- function(model) {
  members <- lapply(model$variables, `[[`, "columns")
  rep(seq_along(members), lengths(members))[order(unlist(members))]
}

# The variable that holds a column, and the column's bin in each of its states.
locate_column <- function(model, name) {
  column <- match(name, names(model$columns))
  j <- variable_of(model)[column]
  variable <- model$variables[[j]]
  list(variable = j, bins = variable$bins[, variable$columns == column])
}
