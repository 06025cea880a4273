# Simulated units: how time and memory grow with them, and imputing by cluster.
#
#   Rscript units.R [growth,million,schools]

source("setup.R")
options(nrgboost.num_threads = 1)

fit_and_draw <- function(table, ...) {
  timed({
    fit <- suppressMessages(nrgboost(table, ...))
    simulate(fit, nobs(fit))
  })$cpu
}

by_unit <- function(table) fit_and_draw(table, id = "unit", time = "day")

growth <- function() {
  table <- panel(500, 10)
  c(
    without_id = fit_and_draw(table[-1]),
    with_id = by_unit(table),
    more_units = by_unit(panel(5000, 10)),
    more_rows = by_unit(panel(500, 100))
  )
}

million <- function() {
  table <- panel(1e5, 10)
  tables <- list(
    units = unique(table[c("unit", "arm", "age")]),
    rows = table[setdiff(names(table), c("arm", "age"))]
  )
  c(
    cpu = fit_and_draw(
      tables,
      links = rows$unit ~ units$unit,
      time = c(rows = "day")
    ),
    peak_mb = peak_mb()
  )
}

# Forty schools of 15, with a share of 0.3 of the noise between them. About a
# third of the marks are missing, more often where `x` is high.
impute_schools <- function() {
  table <- data.frame(school = rep(1:40, each = 15), x = rnorm(600))
  table$z <- rnorm(40)[table$school]
  table$y <- (table$x + table$z) /
    2 +
    rnorm(40, 0, sqrt(0.3))[table$school] +
    rnorm(600, 0, sqrt(0.7))
  table$y[runif(600) < plogis(table$x - 0.8)] <- NA
  predictors <- mice::make.predictorMatrix(table)
  predictors["y", "school"] <- -2
  imputed <- mice::mice(
    table,
    5,
    c("", "", "", "nrgboost"),
    predictors,
    maxit = 1,
    printFlag = FALSE
  )
  fits <- lapply(mice::complete(imputed, "all"), function(rows) {
    nlme::lme(y ~ x + z, rows, random = ~ 1 | school)
  })
  covers <- function(term, truth) {
    pooled <- mice::pool.scalar(
      vapply(fits, function(fit) nlme::fixef(fit)[[term]], 1),
      vapply(fits, function(fit) vcov(fit)[term, term], 1),
      n = if (term == "x") 600 else 40,
      k = 2
    )
    abs(pooled$qbar - truth) < qt(0.975, pooled$df) * sqrt(pooled$t)
  }
  variances <- sapply(fits, function(fit) as.numeric(nlme::VarCorr(fit)[, 1]))
  c(
    between = mean(variances[1, ] / colSums(variances)),
    intercept = covers("(Intercept)", 0),
    pupil_slope = covers("x", 0.5),
    school_slope = covers("z", 0.5)
  )
}

schools <- function() rowMeans(replicate(300, impute_schools()))

for (part in argument(1, c("growth", "million", "schools"))) {
  set.seed(1)
  record("units", part, "simulated", 1, match.fun(part)())
}
