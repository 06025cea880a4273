# The model that boosting starts from: independent columns, then sharp trees for
# what the data shows beyond doubt, a pair term for smooth relations, and trees
# for interactions of three columns. Each is a *term* (energy-accept.R).

start_terms <- c("sharp", "pair", "triples")

# The model of independent columns.
without_start <- function(encoded, settings) {
  model <- c(encoded$model, list(settings = settings))
  model$grid <- new_grid(model, encoded$sample, settings$uniform_mixture)
  model[c("trees", "history", "starts")] <- list(list(), numeric(), raw())
  model
}

# Adds each of `terms` that is accepted. A refit has no `validation` rows,
# and tries no ridge under the `least_ridge` that its trial needed.
with_start <- function(model, sample, validation, terms, run, least_ridge = 0) {
  if (model$settings$start == "independent" || length(model$variables) == 1) {
    return(model)
  }
  for (term in terms) {
    for (add_term in attempts_at(term, least_ridge)) {
      richer <- add_term(model, sample, run)
      if (
        !is.null(richer[[term]]) &&
          is_accepted(richer, model, sample, validation, run)
      ) {
        model <- richer
        break
      }
    }
  }
  model
}

# The functions that add a term, to be tried in turn.
attempts_at <- function(term, least_ridge) {
  switch(
    term,
    sharp = list(with_sharp_trees),
    pair = lapply(unique(pmax(pair_ridges, least_ridge)), function(ridge) {
      function(model, sample, run) with_pair_term(model, sample, ridge, run)
    }),
    triples = list(with_triples)
  )
}

# Where features determine one another, as two columns' NA flags may, the
# likelihood rises for ever with their weight. The first ridge keeps weights to
# the hundreds, and shrinks a correlation of 0.99 by under 0.0001. If that fit
# is refused, the second leaves the tightest relations to the trees, and
# still takes all the others.
pair_ridges <- c(1e-6, 0.01)

terms_of <- function(model) {
  Filter(function(term) !is.null(model[[term]]), start_terms)
}

with_sharp_trees <- function(model, sample, run) {
  sharp <- call_core("grow_sharp", model, run, data = sample)
  model$sharp <- if (length(sharp$trees) > 0) sharp
  model
}

with_pair_term <- function(model, sample, ridge, run) {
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
    pool_size = pair_pool_size(
      model$settings$num_model_samples,
      sum(features$num_features),
      sum(sample$weights)
    ),
    ridge = ridge,
    stiffening = model$settings$stiffening %||% 1,
    max_rounds = max_pair_rounds,
    seed = draw_seed()
  )
  if (!isTRUE(max(abs(fitted$own), abs(fitted$weights)) < 1e9)) {
    return(model)
  }
  model$pair <- c(
    features[c("features", "num_features")],
    fitted[c("own", "weights")],
    ridge = ridge
  )
  model$starts <- fitted$starts
  calibrate_shares(model, sample, run)
}

# Only relations tighter than a bin, which never settle, use them all.
max_pair_rounds <- 40

# The pool must measure the product of each pair of features, so it grows with
# their square, until it measures them far better than the data does.
pair_pool_size <- function(num_model_samples, num_features, num_rows) {
  wanted <- min(0.4 * num_features^2, most_pool_for_row * num_rows)
  round(clamp(max(num_model_samples, wanted), 4096, max_starts))
}

most_pool_for_row <- 20
