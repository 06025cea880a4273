# Public benchmarks other than the paper's. Each table is read from
# <suite>/<name>.csv.xz in the folder that NRGBOOST_DATA names.
#
#   Rscript suites.R [suites] [tables]

source("setup.R")

read_parts <- function(path) {
  table <- read.csv(path, stringsAsFactors = TRUE)
  if (is.null(table$part)) list(all = table) else split(table[-1], table$part)
}

binary_suite <- function(parts) {
  held <- parts[[grep("^valid", names(parts))]]
  fitting <- timed(nrgboost(parts$train, validation = held))
  log_lik <- suppressWarnings(logLik(fitting$value, parts$test))
  c(
    c(log_lik = c(log_lik), log_lik_se = attr(log_lik, "se")) /
      nrow(parts$test),
    cpu = fitting$cpu
  )
}

regression_suite <- function(parts) {
  probs <- (1:50 - 0.5) / 50
  truth <- parts$test$y
  crps <- function(quantiles) {
    mean(
      (truth - quantiles) *
        (rep(probs, each = length(truth)) - (truth < quantiles))
    )
  }
  marginal <- crps(matrix(
    quantile(parts$train$y, probs),
    length(truth),
    50,
    byrow = TRUE
  ))
  fitting <- timed(nrgboost(y ~ ., parts$train))
  quantiles <- predict(
    fitting$value,
    parts$test,
    type = "quantile",
    probs = c(probs, 0.05, 0.95)
  )
  forest <- ranger::ranger(
    y ~ .,
    parts$train,
    mtry = ncol(parts$train) %/% 2,
    quantreg = TRUE,
    num.threads = threads
  )
  c(
    skill = 1 - crps(quantiles[, 1:50]) / marginal,
    coverage = mean(truth >= quantiles[, 51] & truth <= quantiles[, 52]),
    forest = 1 -
      crps(
        predict(
          forest,
          parts$test,
          type = "quantiles",
          quantiles = probs
        )$predictions
      ) /
        marginal,
    num_trees = summary(fitting$value)$num_trees,
    cpu = fitting$cpu
  )
}

# First the model sees half the normal rows, and ranks the rest. Then it sees
# all the rows, and ranks those.
anomaly_suite <- function(parts) {
  is_anomaly <- parts$all$anomaly %in% c(1, TRUE)
  table <- parts$all[names(parts$all) != "anomaly"]
  aucs <- function(seen, ranked, neighbour) {
    fit <- suppressWarnings(nrgboost(table[seen, ]))
    scaled <- t(table) / pmax(apply(table[seen, ], 2, sd), 1e-12)
    squares <- apply(scaled[, ranked], 2, function(row) {
      sort(colSums((scaled[, seen] - row)^2), partial = neighbour)[neighbour]
    })
    scores <- list(
      outlier = predict(fit, table[ranked, ], type = "outlier"),
      density = -predict(fit, table[ranked, ], type = "log_density"),
      neighbours = squares
    )
    vapply(scores, nrgboost:::area_under_curve, 1, is_anomaly[ranked])
  }
  seen <- sample(which(!is_anomaly), sum(!is_anomaly) %/% 2)
  # Among all the rows, each one's nearest is itself.
  c(clean = aucs(seen, -seen, 5), all = aucs(TRUE, TRUE, 51))
}

one_hot <- function(table) {
  do.call(
    cbind,
    lapply(table, function(x) {
      if (is.factor(x)) diag(nlevels(x))[x, ] else as.double(x)
    })
  )
}

# As a two-sample statistic, which is n / 2 times the distance itself.
energy_distance <- function(truth, filled) {
  first <- scale(one_hot(truth))
  second <- scale(
    one_hot(filled),
    attr(first, "scaled:center"),
    attr(first, "scaled:scale")
  )
  distances <- as.matrix(dist(rbind(first, second)))
  own <- seq_len(nrow(truth))
  nrow(truth) /
    2 *
    (2 *
      mean(distances[own, -own]) -
      mean(distances[own, own]) -
      mean(distances[-own, -own]))
}

imputation_suite <- function(parts) {
  truth <- parts$all
  gappy <- truth
  gappy[matrix(runif(prod(dim(truth))) < 0.2, nrow(truth))] <- NA
  with_mice <- function(method) {
    mice::complete(suppressWarnings(mice::mice(
      gappy,
      m = 1,
      method = method,
      printFlag = FALSE,
      remove.collinear = FALSE
    )))
  }
  runs <- list(
    impute = timed(nrg_impute(gappy, m = 1)[[1]]),
    mice = timed(with_mice("nrgboost")),
    cart = timed(with_mice("cart"))
  )
  c(
    vapply(runs, function(run) energy_distance(truth, run$value), 1),
    cpu = vapply(runs, `[[`, 1, "cpu")
  )
}

# 1 where XGBoost cannot tell the rows apart, and 0 where it always can.
detection <- function(real, synthetic) {
  rows <- one_hot(rbind(real, synthetic))
  is_real <- seq_len(nrow(rows)) <= nrow(real)
  fold <- sample(rep_len(1:3, nrow(rows)))
  aucs <- vapply(
    1:3,
    function(k) {
      data <- xgboost::xgb.DMatrix(
        rows[fold != k, ],
        label = is_real[fold != k],
        nthread = threads
      )
      booster <- xgboost::xgb.train(
        list(objective = "binary:logistic", nthread = threads),
        data,
        nrounds = 100
      )
      nrgboost:::area_under_curve(
        predict(booster, rows[fold == k, ]),
        is_real[fold == k]
      )
    },
    1
  )
  1 - mean(2 * pmax(aucs, 0.5) - 1)
}

synthesis_suite <- function(parts) {
  release <- timed(nrg_syn(parts$train, min_count = 1))
  synthetic <- release$value$syn
  c(
    detection = detection(parts$train, synthetic),
    copying = copying(parts, synthetic),
    cpu = release$cpu
  )
}

suites <- list(
  binary = binary_suite,
  regression = regression_suite,
  anomaly = anomaly_suite,
  imputation = imputation_suite,
  synthesis = synthesis_suite
)

for (suite in argument(1, names(suites))) {
  folder <- file.path(Sys.getenv("NRGBOOST_DATA"), suite)
  for (name in argument(2, sub("[.].*", "", list.files(folder)))) {
    for (seed in seq_len(if (suite == "imputation") 3 else 1)) {
      set.seed(seed)
      path <- file.path(folder, paste0(name, ".csv.xz"))
      record(
        "suites",
        suite,
        name,
        seed,
        suppressMessages(suites[[suite]](read_parts(path)))
      )
    }
  }
}
