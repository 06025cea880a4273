# The response model against ranger, early-stopped XGBoost and the joint model
# alone, on tables from R packages. The loss is RMSE or log loss, on a third of
# the rows at a time.
#
#   Rscript response.R [methods] [tables]

source("setup.R")

# Each is a package, its data set and the column to predict.
tables <- list(
  boston = c("MASS", "Boston", "medv"),
  concrete = c("modeldata", "concrete", "compressive_strength"),
  sacramento = c("modeldata", "Sacramento", "price"),
  servo = c("mlbench", "Servo", "Class"),
  ozone = c("mlbench", "Ozone", "V4"),
  quakes = c("datasets", "quakes", "stations"),
  biomass = c("modeldata", "biomass", "HHV"),
  cars = c("modeldata", "car_prices", "Price"),
  quine = c("MASS", "quine", "Days"),
  penguins = c("modeldata", "penguins", "body_mass_g"),
  sonar = c("mlbench", "Sonar", "Class"),
  biopsy = c("MASS", "biopsy", "class"),
  pima = c("mlbench", "PimaIndiansDiabetes", "diabetes"),
  glass = c("mlbench", "Glass", "Type"),
  vehicle = c("mlbench", "Vehicle", "Class"),
  vowel = c("mlbench", "Vowel", "Class"),
  ionosphere = c("mlbench", "Ionosphere", "Class"),
  attrition = c("modeldata", "attrition", "Attrition"),
  credit = c("modeldata", "credit_data", "Status"),
  churn = c("modeldata", "mlc_churn", "churn")
)

load_table <- function(source) {
  table <- complete_table(source)
  setNames(table, c(head(names(table), -1), "y"))
}

by_nrgboost <- function(focus) {
  function(train, test) {
    fit <- nrgboost(y ~ ., train, focus = focus)
    predict(fit, test, type = if (is.factor(test$y)) "prob" else "response")
  }
}

by_ranger <- function(train, test) {
  fit <- ranger::ranger(
    y ~ .,
    train,
    probability = is.factor(train$y),
    num.threads = threads
  )
  predict(fit, test)$predictions
}

# Five folds choose the number of rounds, and all rows are then fitted.
by_xgboost <- function(train, test) {
  params <- list(
    eta = 0.05,
    subsample = 0.8,
    colsample_bytree = 0.8,
    nthread = threads
  )
  if (is.factor(train$y)) {
    params <- c(
      params,
      objective = "multi:softprob",
      num_class = nlevels(train$y),
      eval_metric = "mlogloss"
    )
  }
  inputs <- function(table) data.matrix(table[names(table) != "y"]) + 0
  rows <- xgboost::xgb.DMatrix(
    inputs(train),
    label = as.numeric(train$y) - is.factor(train$y)
  )
  tried <- xgboost::xgb.cv(
    params,
    rows,
    2000,
    nfold = 5,
    early_stopping_rounds = 30,
    verbose = FALSE
  )
  predict(
    xgboost::xgb.train(params, rows, tried$early_stop$best_iteration),
    inputs(test)
  )
}

methods <- list(
  nrgboost = by_nrgboost(NULL),
  joint = by_nrgboost(0),
  ranger = by_ranger,
  xgboost = by_xgboost
)

cross_validate <- function(table, method) {
  set.seed(1)
  part <- rep_len(1:3, nrow(table))[order(order(table$y, runif(nrow(table))))]
  timing <- timed(unlist(lapply(1:3, function(k) {
    test <- table[part == k, ]
    predicted <- suppressWarnings(suppressMessages(method(
      table[part != k, ],
      test
    )))
    if (is.factor(test$y)) {
      -log(pmax(predicted[cbind(seq_along(test$y), test$y)], 1e-4))
    } else {
      (predicted - test$y)^2
    }
  })))
  loss <- mean(timing$value)
  c(loss = if (is.factor(table$y)) loss else sqrt(loss), cpu = timing$cpu)
}

for (name in argument(2, names(tables))) {
  for (method in argument(1, names(methods))) {
    record(
      "response",
      method,
      name,
      1,
      cross_validate(load_table(tables[[name]]), methods[[method]])
    )
  }
}
