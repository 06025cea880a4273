# The defaults on tables from R packages, against ranger's.
#
#   Rscript small-tables.R [tables]

source("setup.R")

# Each is a package, its data set and the column to predict.
small_tables <- list(
  mtcars = c("datasets", "mtcars", "mpg"),
  swiss = c("datasets", "swiss", "Fertility"),
  iris = c("datasets", "iris", "Species"),
  faithful = c("datasets", "faithful", "waiting"),
  quakes = c("datasets", "quakes", "mag"),
  boston = c("MASS", "Boston", "medv"),
  glass = c("mlbench", "Glass", "Type"),
  sonar = c("mlbench", "Sonar", "Class"),
  pima = c("MASS", "Pima.te", "type"),
  vehicle = c("mlbench", "Vehicle", "Class"),
  votes = c("mlbench", "HouseVotes84", "Class"),
  penguins = c("modeldata", "penguins", "body_mass_g"),
  concrete = c("modeldata", "concrete", "compressive_strength"),
  attrition = c("modeldata", "attrition", "Attrition"),
  credit = c("modeldata", "credit_data", "Status")
)

load_small <- function(name) {
  source <- small_tables[[name]]
  found <- new.env()
  data(list = source[2], package = source[1], envir = found)
  table <- na.omit(as.data.frame(found[[source[2]]]))
  table[c(setdiff(names(table), source[3]), source[3])]
}

# Predictions for every row of a small table are pooled over the folds.
compare_with_ranger <- function(table, ...) {
  target <- target_of(table)
  folds <- lapply(seq_len(if (nrow(table) < 400) 5 else 2), function(fold) {
    parts <- split_fold(table, fold)
    train <- rbind(parts$train, parts$validation)
    fitting <- timed(fit_to(list(train = train), ...))
    forest <- ranger::ranger(
      x = train[-ncol(train)],
      y = train[[target]],
      probability = is.factor(train[[target]]),
      num.threads = threads
    )
    synthetic <- simulate(fitting$value, nrow(table))
    list(
      ours = as.matrix(predict_target(fitting$value, parts$test)),
      ranger = as.matrix(predict(forest, parts$test)$predictions),
      truth = parts$test[target],
      others = cbind(
        discriminator = discriminator(parts, synthetic),
        copying = copying(list(train = train, test = parts$test), synthetic),
        cpu = fitting$cpu,
        num_trees = summary(fitting$value)$num_trees
      )
    )
  })
  pooled <- do.call(Map, c(list(rbind), folds))
  c(
    rows = nrow(table),
    columns = ncol(table),
    score = score(drop(pooled$ours), pooled$truth[[1]]),
    ranger = score(drop(pooled$ranger), pooled$truth[[1]]),
    colMeans(pooled$others)
  )
}

for (name in argument(1, names(small_tables))) {
  record(
    "small-tables",
    "default",
    name,
    1,
    compare_with_ranger(load_small(name))
  )
}
