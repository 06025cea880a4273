# The fitted model: a plain list that saveRDS() keeps whole.
#
# Format 5 has these fields, all under the checksum:
#   format   5L
#   schema   the database with none of its private rows (database-keys.R)
#   steps    which draw it in turn (fit-steps.R)
#   seed     from which sampled answers take their random numbers
#   faults   where its draws differ from its data (data-faults.R)
#   log_lik  of the training rows of a table with an `id`, or NULL
#   changes  what `min_count` did to the data
#   privacy  the guarantee and ledger of a private fit, or NULL
#
# An energy step's model has these:
#   columns    how each column becomes bins and back (schema-column.R)
#   variables  which columns make each variable of the grid (schema-bundle.R)
#   rules      computed columns and conditions (rule-record.R)
#   computed   like `columns`, for those outside the grid
#   column_names  of the training table
#   grid       each variable's size, kind and walls, and its base distribution
#   sharp, pair, triples  the learnt start, or NULL (energy-start.R)
#   trees      as in nrg_tree (src/core/base/model.h)
#   uniform_share  of a density forest, and NULL otherwise
#   starts     the model's stored samples, packed by the core
#   log_lik    of the training rows, with log Z yet to be taken off
#   response   the response model, or NULL (response-model.R)
#   trends     for imputing where few values were seen (impute-trends.R)
#   log_z, seed, faults, target, settings, num_rows, history, validation
#
# A change to their meaning needs a new format, a step in model-migrate.R,
# and a saved model in tests/testthat/fixtures.

model_format <- 5L

model_fields <- c(
  "format",
  "schema",
  "steps",
  "seed",
  "faults",
  "log_lik",
  "changes",
  "privacy"
)

energy_fields <- c(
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
  "settings",
  "num_rows",
  "log_lik",
  "history",
  "validation",
  "faults",
  "response",
  "trends"
)

# Every field is present, so that `$` never matches a longer name.
with_fields <- function(model, fields) {
  stats::setNames(unclass(model)[fields], fields)
}

checksum_of <- function(model, fields = model_fields, nudge = NA_integer_) {
  .Call(ffi_checksum, list(fields = unclass(model)[fields], nudge = nudge))
}

# Adds what is worked out from a joint model's finished trees.
finish_energy <- function(model, training, run) {
  model$seed <- draw_seed()
  model$checksum <- model$log_z <- NULL
  model$rules <- model$rules %||% list()
  is_sampled <- training$weight_type == "sampling"
  model$settings$weight_type <- if (is_sampled) "sampling"
  # Sampling weights count no rows, so totals are scaled to the rows given.
  weights <- training$weights / if (is_sampled) mean(training$weights) else 1
  model$num_rows <- if (is_sampled) length(weights) else sum(weights)
  # Only a model of one table reports it.
  model$log_lik <- if (is.null(model$faults)) {
    NULL
  } else if (identical(model$settings$na, "unknown")) {
    estimate_training_scores(model, run, training$table, weights)
  } else {
    sum_scores(row_scores(model, run, training$table, "state"), weights)
  }
  with_fields(model, energy_fields)
}

seal_model <- function(model, class, call) {
  fields <- with_fields(model, model_fields)
  structure(
    c(fields, list(checksum = checksum_of(fields), call = without_data(call))),
    class = class
  )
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
