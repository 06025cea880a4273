# What the paper does not measure: likelihood against a known truth and against
# arf, imputation, finding errors, and the coverage of multiple imputation.
#
#   Rscript questions.R [questions] [data sets] [methods]
#   Rscript questions.R imputation adult nrgboost,arf

source("setup.R")
source("rival-arf.R")

# Fits each data set once, whichever questions ask for it.
fits <- new.env()
default_fit <- function(parts) {
  key <- target_of(parts$train)
  if (is.null(fits[[key]])) {
    fits[[key]] <- withr::with_seed(
      1,
      fit_to(parts, validation = parts$validation)
    )
  }
  fits[[key]]
}

gaussian <- function() {
  root <- chol(0.6^abs(outer(1:6, 1:6, "-")))
  noise <- matrix(rnorm(40000 * 6), ncol = 6)
  table <- as.data.frame(noise %*% root)
  test <- 20001:40000
  log_lik <- logLik(nrgboost(table[-test, ]), table[test, ])
  c(
    truth = 6 * mean(dnorm(noise[test, ], log = TRUE)) - sum(log(diag(root))),
    log_lik = c(log_lik) / 20000,
    log_lik_se = attr(log_lik, "se") / 20000
  )
}

# Uniform noise within each column's resolution makes every column continuous.
jittered <- function(table) {
  resolution <- summary(nrgboost(table, num_trees = 0))$columns$resolution
  for (j in which(!is.na(resolution))) {
    table[[j]] <- table[[j]] + resolution[j] * runif(nrow(table), -0.5, 0.5)
  }
  table
}

# arf gives some rows no density, so both are also scored without those.
likelihood <- function(name) {
  parts <- split_fold(jittered(load_data(name)), 1)
  ours <- predict(
    fit_to(parts, validation = parts$validation),
    parts$test,
    type = "log_density"
  )
  theirs <- lik_arf(fit_arf(parts$train, 50, alpha = 0), parts$test)
  finite <- is.finite(theirs)
  c(
    nrgboost_all = mean(ours),
    nrgboost = mean(ours[finite]),
    arf = mean(theirs[finite]),
    nrgboost_median = median(ours),
    arf_median = median(theirs),
    arf_finite = mean(finite)
  )
}

average_tables <- function(tables) {
  list2DF(lapply(do.call(Map, c(list(data.frame), tables)), function(versions) {
    if (is.numeric(versions[[1]])) {
      return(rowMeans(versions))
    }
    apply(versions, 1, function(values) names(which.max(table(values))))
  }))
}

# Each learns from the complete training rows, and gives its best guess: for
# mice, the mean or mode of five imputations.
imputers <- list(
  nrgboost = function(parts, gappy) {
    nrg_impute(default_fit(parts), gappy)
  },
  missRanger = function(parts, gappy) {
    both <- missRanger::missRanger(
      rbind(gappy, parts$train),
      num.trees = 50,
      maxiter = 3,
      num.threads = threads,
      verbose = 0
    )
    both[seq_len(nrow(gappy)), ]
  },
  mice = function(parts, gappy) {
    both <- rbind(gappy, parts$train)
    # Its regressions are singular unless the numbers are on one scale.
    scales <- vapply(Filter(is.numeric, parts$train), sd, numeric(1))
    both[names(scales)] <- Map(`/`, both[names(scales)], scales)
    imputed <- mice::mice(
      both,
      method = "pmm",
      m = 5,
      maxit = 5,
      printFlag = FALSE
    )
    filled <- average_tables(lapply(
      mice::complete(imputed, "all"),
      head,
      nrow(gappy)
    ))
    replace(filled, names(scales), Map(`*`, filled[names(scales)], scales))
  },
  arf = function(parts, gappy) {
    as.data.frame(arf::expct(
      fit_arf(parts$train, 10, alpha = 0)$density,
      names(gappy),
      gappy,
      evidence_row_mode = "separate",
      verbose = FALSE,
      parallel = FALSE
    ))[names(gappy)]
  }
)

# On 500 of the test rows, as arf is slow: for numbers, the mean absolute error
# in standard deviations; for categories, the share wrong.
imputation <- function(name, method) {
  parts <- split_fold(load_data(name), 1)
  truth <- parts$test[sample(nrow(parts$test), 500), ]
  gaps <- matrix(runif(prod(dim(truth))) < 0.2, nrow(truth))
  filled <- imputers[[method]](parts, replace(truth, gaps, NA))
  is_number <- vapply(truth, is.numeric, logical(1))
  errors <- vapply(
    seq_along(truth),
    function(j) {
      guess <- filled[[j]][gaps[, j]]
      actual <- truth[[j]][gaps[, j]]
      if (is_number[j]) {
        mean(abs(guess - actual)) / sd(parts$train[[j]])
      } else {
        mean(as.character(guess) != as.character(actual))
      }
    },
    numeric(1)
  )
  c(numbers = mean(errors[is_number]), categories = mean(errors[!is_number]))
}

# The bias of some `terms` of a regression, and the coverage of their pooled
# intervals, over tables from simulate_table().
coverage <- function(method, simulate_table, formula, terms, truth) {
  runs <- replicate(100, {
    imputed <- mice::mice(
      simulate_table(),
      method = method,
      m = 5,
      maxit = 1,
      printFlag = FALSE
    )
    fits <- lapply(mice::complete(imputed, "all"), lm, formula = formula)
    pooled <- summary(mice::pool(fits), conf.int = TRUE)[terms, ]
    c(
      bias = pooled$estimate - truth,
      coverage = pooled$`2.5 %` < truth & pooled$`97.5 %` > truth
    )
  })
  rowMeans(runs)
}

# y = x + z + x z / 2 + noise. A third of x is missing, more often where y is
# high.
with_interaction <- function(method, n = 500) {
  simulate_table <- function() {
    table <- data.frame(x = rnorm(n), z = rnorm(n))
    table$y <- table$x + table$z + table$x * table$z / 2 + rnorm(n)
    table$x[runif(n) < plogis(table$y - 1)] <- NA
    table
  }
  truth <- c(slope = 1, interaction = 0.5)
  coverage(method, simulate_table, y ~ x * z, c(2, 4), truth)
}

# y = x + noise, and y is nearly always missing where x is high.
extrapolation <- function(method, n = 300) {
  simulate_table <- function() {
    table <- data.frame(x = rnorm(n))
    table$y <- table$x + rnorm(n, 0, 0.5)
    table$y[runif(n) < plogis(3 * table$x - 1)] <- NA
    table
  }
  coverage(method, simulate_table, y ~ x, 2, 1)
}

# Thirty cells each are multiplied by ten in a weight, in a blood pressure, or
# misspelt.
errors <- function() {
  table <- nhanes_adults()
  table <- table[sample(nrow(table), 3000), ]
  rows <- sample(3000, 90)
  wrong <- rep(c("Weight", "BPSysAve", "Race1"), each = 30)
  table$Race1 <- as.character(table$Race1)
  for (i in seq_along(rows)) {
    value <- table[rows[i], wrong[i]]
    at <- sample(nchar(value), 1)
    table[rows[i], wrong[i]] <- if (is.numeric(value)) {
      10 * value
    } else {
      paste0(substr(value, 1, at - 1), sample(letters, 1), substring(value, at))
    }
  }
  surprise <- predict(nrgboost(table), table, type = "surprise")
  numbers <- as.matrix(Filter(is.numeric, table))
  robust <- robustbase::covMcd(numbers)
  among_top <- function(scores) sum(order(-scores)[1:90] %in% rows)
  c(
    cell = sum(colnames(surprise)[max.col(surprise[rows, ])] == wrong),
    rows = among_top(apply(surprise, 1, max)),
    mahalanobis = among_top(mahalanobis(numbers, robust$center, robust$cov))
  )
}

ask <- function(question, method, name, code) {
  set.seed(1)
  record("questions", paste(c(question, method), collapse = "_"), name, 1, code)
}

for (question in argument(
  1,
  c(
    "gaussian",
    "likelihood",
    "imputation",
    "errors",
    "coverage",
    "extrapolation"
  )
)) {
  switch(
    question,
    gaussian = ask(question, NULL, "simulated", gaussian()),
    errors = ask(question, NULL, "nhanes", errors()),
    coverage = for (method in c("nrgboost", "pmm", "cart")) {
      ask(question, method, "simulated", with_interaction(method))
    },
    extrapolation = for (method in c("nrgboost", "pmm", "cart")) {
      ask(question, method, "simulated", extrapolation(method))
    },
    likelihood = for (name in argument(2, c("abalone", "california"))) {
      ask(question, NULL, name, likelihood(name))
    },
    imputation = for (name in argument(2, c("california", "adult"))) {
      for (method in argument(3, names(imputers))) {
        ask(question, method, name, imputation(name, method))
      }
    }
  )
}
