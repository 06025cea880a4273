# The model that boosting starts from: independent columns, then sharp trees for
# what the data shows beyond doubt, a pair term for smooth relations, and trees
# for interactions of three columns.

start_parts <- c("sharp", "pair", "triples")

# Each of `parts` is kept unless the `validation` rows, or with none the
# training rows, are against it.
with_start <- function(
  model,
  sample,
  validation,
  parts,
  run,
  is_trial = FALSE
) {
  model$grid <- new_grid(model, sample, model$settings$uniform_mixture)
  model[c("trees", "history", "starts")] <- list(list(), numeric(), raw())
  if (model$settings$start == "independent" || length(model$variables) == 1) {
    return(model)
  }
  for (part in parts) {
    richer <- switch(
      part,
      sharp = with_sharp_trees(model, sample, run),
      pair = with_pair_term(model, sample, run, is_trial),
      triples = with_triples(model, sample, run)
    )
    if (
      !identical(richer, model) &&
        !is_clearly_worse(richer, model, validation %||% sample, run)
    ) {
      model <- richer
    }
  }
  model
}

# A few rows are a noisy judge, and all parts guard against overfitting
# themselves.
is_clearly_worse <- function(model, rival, validation, run) {
  score <- function(model) {
    mean(call_core(
      "pseudo_likelihood",
      model,
      run,
      data = thin_sample(validation)
    ))
  }
  score(model) < score(rival) - 1 / sum(validation$weights)
}

with_sharp_trees <- function(model, sample, run) {
  sharp <- call_core("grow_sharp", model, run, data = sample)
  model$sharp <- if (length(sharp$trees) > 0) sharp
  model
}

# A fit that `is_trial` will be done again, so it is done more roughly.
with_pair_term <- function(model, sample, run, is_trial) {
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
    is_bend = features$is_bend,
    pool_size = pair_pool_size(
      model$settings$num_model_samples / (1 + is_trial),
      length(features$is_bend)
    ),
    max_rounds = 60,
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

# Where chains mix slowly, the pool's noise becomes the model's error. So the
# pool is larger than boosting's wherever that is cheap.
pair_pool_size <- function(num_model_samples, num_features) {
  round(clamp(
    num_model_samples * clamp(100 / num_features, 1, 3),
    4096,
    max_starts
  ))
}
