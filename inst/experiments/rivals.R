# The packages that nrgboost is compared with.

fit_arf <- function(train, num_trees = 50) {
  forest <- arf::adversarial_rf(
    train,
    num_trees = num_trees,
    verbose = FALSE,
    parallel = FALSE
  )
  list(forest = forest, density = arf::forde(forest, train, parallel = FALSE))
}

simulate_arf <- function(fit, num_rows) {
  as.data.frame(arf::forge(fit$density, num_rows, parallel = FALSE))
}

lik_arf <- function(fit, rows) {
  arf::lik(fit$density, rows, arf = fit$forest, batch = 500, parallel = FALSE)
}

# The same as nrgboost's "response" or "prob". Probabilities are the shares of
# 100 conditional draws: arf::lik() ignores a leaf that rules a level out.
predict_arf <- function(fit, test) {
  target <- target_of(test)
  ask <- function(verb, ...) {
    answer <- verb(
      fit$density,
      ...,
      evidence = test[names(test) != target],
      evidence_row_mode = "separate",
      verbose = FALSE,
      parallel = FALSE
    )
    answer[[target]]
  }
  if (is.numeric(test[[target]])) {
    return(ask(arf::expct, query = target))
  }
  drawn <- factor(ask(arf::forge, n_synth = 100), levels(test[[target]]))
  unclass(table(rep(seq_len(nrow(test)), each = 100), drawn)) / 100
}

xgboost_objective <- function(truth) {
  if (is.numeric(truth)) {
    return(list(objective = "reg:squarederror"))
  }
  list(objective = "multi:softprob", num_class = nlevels(truth))
}

# The best of three tree sizes, each stopped early on the validation rows.
fit_xgboost <- function(parts) {
  sets <- lapply(parts[c("train", "validation")], function(table) {
    truth <- table[[ncol(table)]]
    as_xgb_matrix(table[-ncol(table)], as.numeric(truth) - is.factor(truth))
  })
  sizes <- if (nrow(parts$train) > 1e5) c(256, 1024) else c(8, 32, 256)
  fits <- lapply(sizes, function(max_leaves) {
    settings <- list(
      eta = 0.1,
      grow_policy = "lossguide",
      max_leaves = max_leaves,
      max_depth = 0,
      subsample = 0.8,
      colsample_bytree = 0.8,
      nthread = threads
    )
    xgboost::xgb.train(
      c(settings, xgboost_objective(parts$train[[ncol(parts$train)]])),
      sets$train,
      nrounds = 2000,
      evals = sets["validation"],
      early_stopping_rounds = 30,
      verbose = 0
    )
  })
  fits[[which.max(vapply(fits, score_xgboost, numeric(1), parts$validation))]]
}

score_xgboost <- function(fit, table) {
  score(predict(fit, as_xgb_matrix(table[-ncol(table)])), table[[ncol(table)]])
}

typical_value <- function(x) {
  if (is.factor(x)) levels(x)[which.max(tabulate(x))] else median(x)
}
