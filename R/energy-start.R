# The model that boosting starts from: independent columns, then sharp trees for
# what the data shows beyond doubt, a pair term for smooth relations, and trees
# for interactions of three columns. Each is a *term*, and passes one gate.

start_terms <- c("sharp", "pair", "triples")

# The model of independent columns.
without_start <- function(encoded, settings) {
  model <- c(encoded$model, list(settings = settings))
  model$grid <- new_grid(model, encoded$sample, settings$uniform_mixture)
  model[c("trees", "history", "starts")] <- list(list(), numeric(), raw())
  model
}

# Adds each of `terms` that passes the gate. A refit has no `validation` rows.
with_start <- function(model, sample, validation, terms, run) {
  if (model$settings$start == "independent" || length(model$variables) == 1) {
    return(model)
  }
  for (term in terms) {
    add <- switch(
      term,
      sharp = with_sharp_trees,
      pair = with_pair_term,
      triples = with_triples
    )
    richer <- add(model, sample, run)
    if (
      !is.null(richer[[term]]) &&
        passes_gate(richer, model, sample, validation, run)
    ) {
      model <- richer
    }
  }
  model
}

terms_of <- function(model) {
  Filter(function(term) !is.null(model[[term]]), start_terms)
}

with_sharp_trees <- function(model, sample, run) {
  sharp <- call_core("grow_sharp", model, run, data = sample)
  model$sharp <- if (length(sharp$trees) > 0) sharp
  model
}

with_pair_term <- function(model, sample, run) {
  features <- learn_features(model, sample)
  if (sum(features$num_features > 0) < 2) {
    return(model)
  }
  fitted <- call_core(
    "fit_pair",
    model,
    run,
    data = sample,
    features = features$features,
    in_data = list(
      features = features$in_data,
      num_features = features$num_features
    ),
    num_features = features$num_features,
    is_spline = features$is_spline,
    pool_size = pair_pool_size(model$settings$num_model_samples),
    max_rounds = max_pair_rounds,
    seed = draw_seed()
  )
  if (!isTRUE(max(abs(fitted$own), abs(fitted$weights)) < 1e9)) {
    return(model)
  }
  model$pair <- c(
    features[c("features", "num_features")],
    fitted[c("own", "weights")]
  )
  model$starts <- fitted$starts
  model
}

# Only relations tighter than a bin, which never settle, use them all.
max_pair_rounds <- 40

# A smaller pool cannot measure the products of some hundred features.
pair_pool_size <- function(num_model_samples) {
  round(clamp(num_model_samples, 4096, max_starts))
}
