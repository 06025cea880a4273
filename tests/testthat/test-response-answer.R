# Every answer is checked against the model's own density of each whole row.

# The share of each value of `target` among the cells that agree with `row`.
enumerated_chances <- function(cells, row, target) {
  agrees <- Reduce(`&`, Map(`==`, cells[names(row)], row), TRUE)
  c(prop.table(tapply(cells$p * agrees, cells[[target]], sum)))
}

chances_of <- function(fit, row, target, ...) {
  type <- if (target %in% c("a", "flag")) "prob" else "distribution"
  suppressMessages(predict(fit, row, target, type, ...))
}

whole_row <- data.frame(a = "y", b = 4L, flag = TRUE, y = 1L)

test_that("any column is predicted exactly, whichever others are known", {
  fit <- responding_fit()
  cells <- enumerate(fit)
  expect_near(sum(cells$p), 1, 1e-5)
  # Or the joint model alone would pass too.
  alone <- reseal(fit, replace(joint(fit), "response", list(NULL)))
  expect_gt(sum(abs(cells$p - enumerate(alone)$p)), 0.2)
  for (target in names(whole_row)) {
    others <- setdiff(names(whole_row), target)
    for (known in c(combn(others, 2, simplify = FALSE), others, list(others))) {
      row <- whole_row[known]
      answer <- chances_of(fit, row, target, mc_se = TRUE)
      if (all(attr(answer, "mc_se") == 0)) {
        expect_near(answer, enumerated_chances(cells, row, target), 1e-4)
      } else {
        # All three inputs are unknown, and have over 32 combinations.
        expect_identical(known, "y")
        expect_near(answer, enumerated_chances(cells, row, target), 0.02)
      }
    }
  }
})

test_that("sampled answers are right to within their errors", {
  fit <- responding_fit()
  cells <- enumerate(fit)
  local_sampled_path()
  for (asked in list(c("a", "y"), c("y", "b"), c("y", "flag"))) {
    row <- whole_row[asked[1]]
    answer <- chances_of(fit, row, asked[2], effort = 4, mc_se = TRUE)
    gaps <- abs(answer - enumerated_chances(cells, row, asked[2]))
    expect_true(all(gaps < 5 * attr(answer, "mc_se")))
    expect_lt(max(gaps), 0.04)
  }
})

test_that("densities, energies and surprises are of the same distribution", {
  fit <- responding_fit()
  cells <- enumerate(fit)
  score <- function(...) suppressMessages(predict(fit, ...))
  row <- whole_row[c("b", "y")]
  expect_near(
    score(row, type = "log_density"),
    log(sum(cells$p[cells$b == 4 & cells$y == 1])),
    1e-4
  )
  expect_near(
    score(row, "b", type = "log_density"),
    log(enumerated_chances(cells, row["y"], "b")[["4"]]),
    0.03
  )
  chances <- enumerated_chances(cells, whole_row[-1], "a")
  expect_near(logLik(fit, whole_row, target = "a"), log(chances[["y"]]), 1e-4)
  expect_near(
    score(whole_row, type = "surprise")[, "a"],
    -log(sum(chances[chances <= chances[["y"]]])),
    1e-4
  )
  expect_near(sd(score(cells[1:4], type = "energy") - log(cells$p)), 0, 1e-4)
})

friedman_rows <- function(n) {
  table <- data.frame(matrix(runif(n * 4), n), coin = runif(n) < 0.5)
  table$y <- 10 *
    sin(pi * table$X1 * table$X2) +
    10 * table$X3 +
    rnorm(n, 0, 0.5)
  table
}

friedman_fit <- once(function() quick_fit(y ~ ., friedman_rows(800)))

test_that("inputs of pure noise may be unknown at no cost", {
  test <- withr::with_seed(2, friedman_rows(200))
  error <- function(rows) sd(predict(friedman_fit(), rows) - test$y)
  expect_near(error(transform(test, X4 = NA, coin = NA)) / error(test), 1, 0.06)
})

test_that("a row's answer depends on no other row, nor on R's random state", {
  rows <- withr::with_seed(2, friedman_rows(6))
  rows[1:2, c("X1", "X2", "X4")] <- NA
  rows[3, "X1"] <- NA
  rows[4, "y"] <- NA
  for (target in c("y", "X3")) {
    ask <- function(rows) predict(friedman_fit(), rows, target, "quantile")
    alone <- do.call(rbind, lapply(split(rows, 1:6), ask))
    expect_equal(withr::with_seed(5, ask(rows)), alone, tolerance = 1e-9)
  }
})

test_that("an input's intervals given the response have their coverage", {
  drawn <- simulate(friedman_fit(), 400, seed = 1)
  ends <- predict(friedman_fit(), drawn, "X3", "quantile", probs = c(0.1, 0.9))
  expect_near(mean(drawn$X3 > ends[, 1] & drawn$X3 < ends[, 2]), 0.8, 0.06)
})

test_that("an input is predicted more finely than its bins", {
  withr::local_seed(1)
  table <- data.frame(a = rnorm(300), b = rnorm(300))
  table$y <- table$a + table$b + rnorm(300, 0, 0.02)
  fit <- quick_fit(y ~ ., table, rules = no_rules())
  test <- table[abs(table$a) < 1.5, ][1:40, ]
  expect_lt(sd(predict(fit, test, "a") - (test$y - test$b)), 0.01)
  ends <- predict(fit, test, "a", "quantile", probs = c(0.16, 0.84))
  expect_near(median(ends[, 2] - ends[, 1]) / 2, 0.02, 0.007)
})

test_that("a best guess of the response is its mean, though there is a rule", {
  withr::local_seed(1)
  table <- transform(friedman_rows(300), twice = 2 * X1 + X2)
  fit <- quick_fit(y ~ ., table, rules = nrg_rules(X3 <= X3 + X4))
  expect_equal(
    nrg_impute(fit, transform(table, y = NA_real_))$y,
    predict(fit, table)
  )
})

test_that("thinning keeps each owner's total and mean, or all of a few", {
  masses <- c(dnorm(-100:100, 20, 15), 0.2, 0, 0.8)
  owner <- rep(c(3, 7), c(201, 3))
  kept <- thin_masses(masses, owner, 32)
  is_first <- kept$places <= 201
  expect_equal(kept$thinned, 3)
  expect_lte(sum(is_first), 32)
  expect_near(sum((kept$weight * kept$places)[is_first]), 121, 0.5)
  expect_equal(kept$places[!is_first], c(202, 204))
  expect_equal(kept$weight[!is_first], c(0.2, 0.8))
})

test_that("a survey item as the response keeps its tie to the others' sum", {
  withr::local_seed(1)
  latent <- sqrt(0.15) * rnorm(600) + sqrt(0.85) * matrix(rnorm(12000), 600)
  items <- as.data.frame(array(
    findInterval(latent, c(-1, -0.3, 0.3, 1)),
    dim(latent)
  ))
  slope <- function(x) cov(x[, 1], rowSums(x[, -1])) / var(rowSums(x[, -1]))
  for (table in list(items, as.data.frame(lapply(items, factor)))) {
    drawn <- simulate(silently(nrgboost(V1 ~ ., table, num_trees = 5)), 6000)
    expect_near(slope(data.matrix(drawn)) / slope(items), 1, 0.17)
  }
})
