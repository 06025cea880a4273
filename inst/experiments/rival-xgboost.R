# XGBoost, the predictor that nrgboost is compared with.

xgboost_objective <- function(truth) {
  if (is.numeric(truth)) {
    return(list(objective = "reg:squarederror"))
  }
  list(objective = "multi:softprob", num_class = nlevels(truth))
}

# The best of three tree sizes, each stopped early on the validation rows. A
# long table gets one size and longer steps, to finish within the hour.
fit_xgboost <- function(parts) {
  sets <- lapply(parts[c("train", "validation")], function(table) {
    truth <- table[[ncol(table)]]
    as_xgb_matrix(table[-ncol(table)], as.numeric(truth) - is.factor(truth))
  })
  is_long <- nrow(parts$train) > 1e5
  sizes <- if (is_long) 1024 else c(8, 32, 256)
  fits <- lapply(sizes, function(max_leaves) {
    settings <- list(
      eta = if (is_long) 0.3 else 0.1,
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
