# The defaults on tables from R packages, against ranger's.
#
#   Rscript small-tables.R [tables]

source("setup.R")

# Each is a package, its data set and the column to predict.
small_tables <- list(
  stackloss = c("datasets", "stackloss", "stack.loss"),
  attitude = c("datasets", "attitude", "rating"),
  crime = c("MASS", "UScrime", "y"),
  cars = c("MASS", "Cars93", "MPG.highway"),
  zoo = c("mlbench", "Zoo", "type"),
  cats = c("MASS", "cats", "Hwt"),
  servo = c("mlbench", "Servo", "Class"),
  ozone = c("mlbench", "Ozone", "V4"),
  sonar = c("mlbench", "Sonar", "Class"),
  meats = c("modeldata", "meats", "fat"),
  biopsy = c("MASS", "biopsy", "class"),
  sacramento = c("modeldata", "Sacramento", "price"),
  dna = c("mlbench", "DNA", "Class"),
  jobs = c("modeldata", "hpc_data", "class"),
  churn = c("modeldata", "mlc_churn", "churn")
)

# Both models get the validation rows to train on too.
predict_fold <- function(table, fold) {
  parts <- split_fold(table, fold)
  train <- rbind(parts$train, parts$validation)
  fit <- fit_to(list(train = train))
  forest <- ranger::ranger(
    x = train[-ncol(train)],
    y = train[[ncol(train)]],
    probability = is.factor(train[[ncol(train)]]),
    num.threads = threads
  )
  synthetic <- if (fold == 1) simulate(fit, nrow(table))
  list(
    ours = as.matrix(predict_target(fit, parts$test)),
    ranger = as.matrix(predict(forest, parts$test)$predictions),
    truth = parts$test[ncol(table)],
    samples = if (fold == 1) {
      cbind(
        discriminator(parts, synthetic),
        copying(list(train = train, test = parts$test), synthetic)
      )
    }
  )
}

# A small table's predictions are pooled over all five folds.
compare_with_ranger <- function(table) {
  folds <- if (nrow(table) < 1000) 1:5 else 1
  by_fold <- lapply(folds, predict_fold, table = table)
  pooled <- do.call(Map, c(list(rbind), by_fold))
  c(
    rows = nrow(table),
    columns = ncol(table),
    score = score(drop(pooled$ours), pooled$truth[[1]]),
    ranger = score(drop(pooled$ranger), pooled$truth[[1]]),
    discriminator = pooled$samples[1],
    copying = pooled$samples[2]
  )
}

for (name in argument(1, names(small_tables))) {
  record(
    "small-tables",
    "default",
    name,
    1,
    compare_with_ranger(complete_table(small_tables[[name]]))
  )
}
