# How every figure is measured: folds, scores and the discriminator.

threads <- as.integer(Sys.getenv("NRGBOOST_THREADS", "2"))
options(nrgboost.num_threads = threads)

# 64% of the rows for training, 16% for validation and 20% for testing.
split_fold <- function(table, fold) {
  set.seed(2025)
  part <- sample(rep_len(1:25, nrow(table)))
  offset <- (part - 1 - 5 * (fold - 1)) %% 25
  list(
    train = table[offset >= 9, ],
    validation = table[offset >= 5 & offset < 9, ],
    test = table[offset < 5, ]
  )
}

target_of <- function(table) names(table)[ncol(table)]

dropped_input <- c(
  california = "Longitude",
  adult = "marital_status",
  covertype = "elevation"
)

# R squared of means; AUC or accuracy of a matrix with a column for each level.
score <- function(predicted, truth) {
  if (is.numeric(truth)) {
    1 - sum((truth - predicted)^2) / sum((truth - mean(truth))^2)
  } else if (nlevels(truth) == 2) {
    nrgboost:::area_under_curve(predicted[, 2], as.integer(truth) == 2)
  } else {
    mean(max.col(predicted, "first") == as.integer(truth))
  }
}

predict_target <- function(fit, table, target = target_of(table), ...) {
  type <- if (is.numeric(table[[target]])) "response" else "prob"
  predict(fit, table, target, type = type, ...)
}

score_fit <- function(fit, table, ...) {
  score(predict_target(fit, table, ...), table[[target_of(table)]])
}

as_xgb_matrix <- function(table, label = NULL) {
  table[] <- lapply(table, function(x) if (is.factor(x)) x else as.double(x))
  xgboost::xgb.DMatrix(table, label = label, nthread = threads)
}

# XGBoost's test AUC at its best validation round. All 400 rounds are run, as a
# weak signal is found late. `synthetic` has as many rows as the three parts.
discriminator <- function(parts, synthetic) {
  part <- sample(rep(names(parts), vapply(parts, nrow, integer(1))))
  sets <- lapply(setNames(nm = names(parts)), function(name) {
    both <- rbind(parts[[name]], synthetic[part == name, names(parts$train)])
    as_xgb_matrix(both, rep(1:0, each = nrow(parts[[name]])))
  })
  booster <- xgboost::xgb.train(
    list(
      objective = "binary:logistic",
      eval_metric = "auc",
      eta = 0.1,
      grow_policy = "lossguide",
      max_leaves = 64,
      max_depth = 0,
      nthread = threads
    ),
    sets$train,
    nrounds = 400,
    evals = sets[c("validation", "test")],
    verbose = 0
  )
  log <- attr(booster, "evaluation_log")
  log$test_auc[which.max(log$validation_auc)]
}

copying <- function(parts, synthetic) {
  tables <- nrgboost:::comparable_tables(parts$train, synthetic, parts$test)
  nrgboost:::copying_index(tables, nrgboost:::new_run(threads))
}

total_rows <- function(parts) sum(vapply(parts, nrow, integer(1)))

sample_quality <- function(parts, synthetic) {
  c(
    discriminator = discriminator(parts, synthetic),
    copying = copying(parts, synthetic)
  )
}

# The value of `code`, with its CPU and wall seconds.
timed <- function(code) {
  before <- proc.time()
  value <- code
  spent <- proc.time() - before
  list(value = value, cpu = spent[[1]] + spent[[2]], wall = spent[[3]])
}
