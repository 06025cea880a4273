# Seconds of the calls that users wait for, each beside the one that they would
# compare it with. They are CPU seconds on one thread, but for the surveys.
#
#   Rscript waits.R [tasks]

source("setup.R")
options(nrgboost.num_threads = 1)

seconds <- function(code, clock = "cpu") {
  set.seed(1)
  capture.output(
    spent <- timed(try(suppressMessages(suppressWarnings(code)), TRUE))
  )
  if (inherits(spent$value, "try-error")) NA else spent[[clock]]
}

# Up to 1,500 rows each of twenty tables.
on_small_tables <- function(work) {
  tables <- lapply(sweep_tables(5), function(table) {
    table[sample(nrow(table), min(0.75 * nrow(table), 1500)), ]
  })
  vapply(tables, function(table) seconds(work(table)), 1)
}

with_gaps <- function(table) {
  replace(table, matrix(runif(prod(dim(table))) < 0.1, nrow(table)), NA)
}

plain_and_unknown <- function(table) {
  c(
    plain = seconds(nrgboost(table)),
    unknown = seconds(nrgboost(table, na = "unknown"))
  )
}

# By the clock, with each package's default threads.
beside_synthpop <- function(table) {
  loadNamespace("synthpop")
  times <- vapply(
    c(one = 1, five = 5),
    function(m) {
      c(
        ours = seconds(nrg_syn(table, m, num_threads = 2), "wall"),
        theirs = seconds(synthpop::syn(table, m = m), "wall")
      )
    },
    c(1, 1)
  )
  setNames(c(times), outer(rownames(times), colnames(times), paste, sep = "."))
}

simulated_survey <- function(size = 3000) {
  common <- rnorm(size)
  amounts <- round(exp(3 + 0.4 * common + 0.3 * rnorm(8 * size)))
  grades <- findInterval(0.6 * common + 0.8 * rnorm(12 * size), qnorm(1:3 / 4))
  data.frame(
    amount = matrix(amounts, size),
    grade = matrix(letters[1 + grades], size),
    stringsAsFactors = TRUE
  )
}

# XGBoost gets as many trees as the joint model and the learner have in all, and
# as many leaves as they have on average.
beside_xgboost <- function(parts) {
  fit <- fit_to(parts, focus = NULL)
  joint <- fit$steps[[1]]$model
  learner <- joint$response$learner
  folds <- c(learner$kinds, learner$locations, learner$scales)
  trees <- c(
    joint$trees,
    learner$shape_trees,
    do.call(c, lapply(folds, `[[`, "trees"))
  )
  leaves <- mean(vapply(trees, function(tree) sum(tree$variable < 0), 1))
  last <- ncol(parts$train)
  booster <- xgboost::xgb.train(
    list(
      grow_policy = "lossguide",
      max_depth = 0,
      max_leaves = round(leaves),
      eta = 0.02,
      nthread = 1
    ),
    xgboost::xgb.DMatrix(
      as.matrix(parts$train[-last]),
      label = parts$train[[last]],
      nthread = 1
    ),
    length(trees)
  )
  rows <- parts$test[sample(nrow(parts$test), 1e5, TRUE), -last]
  c(
    ours = seconds(predict(fit, rows)),
    theirs = seconds(predict(booster, as.matrix(rows))),
    trees = length(trees)
  )
}

fit_and_draw <- function(table, ...) {
  seconds({
    fit <- nrgboost(table, ...)
    simulate(fit, nobs(fit))
  })
}

# One unit of 2,000 rows, beside some of 20.
long_unit <- function(num_short) {
  sizes <- c(2000, rep(20, num_short))
  table <- data.frame(
    unit = rep(seq_along(sizes), sizes),
    day = sequence(sizes)
  )
  table$level <- round(c(arima.sim(list(ar = 0.8), nrow(table))), 2)
  table$state <- sample(letters[1:3], nrow(table), TRUE)
  fit <- NULL
  fitting <- seconds(fit <- nrgboost(table, id = "unit", time = "day"))
  # Enough units that the longest is among them.
  c(fit = fitting, draw = seconds(simulate(fit, 5 * length(sizes))))
}

with_children <- function(count) {
  parents <- data.frame(id = 1:200, a = round(rnorm(200), 1))
  names <- paste0("child", seq_len(count))
  children <- lapply(setNames(nm = names), function(name) {
    id <- rep(1:200, rpois(200, 2))
    x <- round(parents$a[id] + rnorm(length(id)), 1)
    data.frame(id, x, kind = sample(letters[1:3], length(id), TRUE))
  })
  links <- lapply(sprintf("%s$id ~ parents$id", names), as.formula)
  fit_and_draw(c(list(parents = parents), children), links = links)
}

tasks <- list(
  fit_and_draw = function() {
    on_small_tables(function(table) simulate(nrgboost(table), 10000))
  },
  gaps = function() {
    credit <- package_data("modeldata", "credit_data")
    plain_and_unknown(with_gaps(credit[1:1500, ]))
  },
  real_survey = function() {
    survey <- synthpop::SD2011[1:3000, ]
    is_plain <- vapply(survey, nlevels, 1L) <= 16 &
      colMeans(is.na(survey)) < 0.5
    beside_synthpop(survey[is_plain][1:20])
  },
  simulated_survey = function() beside_synthpop(simulated_survey()),
  response = function() beside_xgboost(split_fold(load_data("california"), 1)),
  panel = function() {
    table <- panel(500, 10)
    fit <- nrgboost(score ~ ., table, id = "unit", time = "day")
    c(predict = seconds(predict(fit, table)), rows = nrow(table))
  },
  long_unit = function() c(among_3 = long_unit(2), among_20 = long_unit(19)),
  wide = function() {
    noise <- matrix(rnorm(200 * 300), 200)
    c(
      unrelated = fit_and_draw(data.frame(round(noise, 2))),
      related = fit_and_draw(data.frame(round(noise + rnorm(200), 2)))
    )
  },
  children = function() c(three = with_children(3), thirty = with_children(30))
)

for (task in argument(1, names(tasks))) {
  set.seed(1)
  record("waits", "nrgboost", task, 1, tasks[[task]]())
}
