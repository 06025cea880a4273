test_that("draws follow the density: free, given or restricted", {
  withr::local_seed(6)
  fit <- responding_fit()
  cells <- enumerate(fit)
  expect_drawn_from(simulate(fit, 10000), cells)
  expect_drawn_from(
    simulate(fit, 5000, given = data.frame(y = 3)),
    cells[cells$y == 3, ]
  )
  expect_drawn_from(
    simulate(fit, 5000, where = ~ y != 1 & b > 1),
    cells[cells$y != 1 & cells$b > 1, ]
  )
  expect_drawn_from(
    simulate(fit, 5000, where = ~ y > b),
    cells[cells$y > cells$b, ]
  )
})

test_that("each row of `given` gets its own draws, in its own place", {
  withr::local_seed(1)
  fit <- responding_fit()
  cells <- enumerate(fit)
  given <- data.frame(y = sample(c(0L, 3L, NA), 6000, TRUE), tag = 1:6000)
  drawn <- suppressMessages(simulate(fit, 2, given = given))
  origin <- given$y[drawn$tag]
  expect_identical(drawn$tag, rep(1:6000, each = 2))
  expect_drawn_from(drawn[origin %in% 0, ], cells[cells$y == 0, ])
  expect_drawn_from(drawn[origin %in% 3, ], cells[cells$y == 3, ])
  expect_drawn_from(drawn[is.na(origin), ], cells)
})

test_that("rows given a class meet its definition, and seldom repeat", {
  withr::local_seed(1)
  table <- data.frame(matrix(runif(6000), 1000))
  is_case <- function(rows) rows$X1 > 0.7 & rows$X2 > 0.6 | rows$X3 > 0.9
  table$y <- ifelse(is_case(table), "case", "control")
  drawn <- simulate(
    quick_fit(y ~ ., table),
    1000,
    given = data.frame(y = "case")
  )
  expect_gt(mean(is_case(drawn)), 0.9)
  expect_lt(mean(duplicated(drawn)), 0.02)
})

test_that("an imputed input keeps a relation that is tighter than the trees", {
  withr::local_seed(1)
  table <- data.frame(a = rnorm(600), b = rnorm(600))
  table$y <- table$a + table$b + rnorm(600, 0, 0.02)
  fit <- quick_fit(y ~ ., table, rules = no_rules())
  noise <- function(rows) mad(rows$y - rows$a - rows$b)
  filled <- nrg_impute(fit, transform(table, a = NA_real_), m = 2)[[1]]
  expect_near(noise(filled) / noise(simulate(fit, 5000)), 1, 0.2)
})

test_that("`where` reaches a point mass, a gap's far side and NA alike", {
  withr::local_seed(1)
  table <- data.frame(x = rnorm(800), z = rnorm(800))
  table$y <- pmax(table$x + rnorm(800, 0, 0.3), 0) + 5 * (table$z > 1)
  table$y[table$z < -1.2] <- NA
  fit <- quick_fit(y ~ ., table, rules = no_rules())
  free <- simulate(fit, 30000)
  for (where in c(~ y == 0, ~ y > 0 & y < 0.5 | y > 6, ~ is.na(y) | y > 1.5)) {
    met <- free[which(eval(where[[2]], free)), ]
    drawn <- simulate(fit, 3000, where = where)
    expect_true(all(eval(where[[2]], drawn)))
    expect_near(colMeans(drawn[1:2]), colMeans(met[1:2]), 0.09)
  }
})

test_that("a temperature near 1 changes little, and a low one narrows", {
  withr::local_seed(1)
  table <- data.frame(x = rnorm(500))
  table$y <- table$x + rnorm(500, 0, 0.1)
  fit <- quick_fit(y ~ x, table, num_trees = 1, start = "independent")
  noise <- function(temperature) {
    with(simulate(fit, 3000, temperature = temperature), mad(y - x))
  }
  expect_near(noise(0.99) / noise(1), 1, 0.1)
  expect_lt(noise(0.2), 0.9 * noise(1))
})

test_that("candidates yield the draws of which a hundredth would repeat", {
  withr::local_seed(1)
  logs <- c(rnorm(20000, 0, 1.2), rep(-3, 50), rep(-Inf, 5))
  owner <- rep(1:3, c(20000, 50, 5))
  found <- yields_of(logs, owner)
  expect_equal(found$total, c(rowsum(exp(logs), owner)))
  expect_equal(found$yield[2:3], c(50 / 0.99, 0))
  picks <- resampled(exp(logs[1:20000]), round(found$yield[1]))
  expect_near(mean(duplicated(picks)), 0.01, 0.004)
})

test_that("rows that only the response model allows are not missed", {
  withr::local_seed(1)
  table <- data.frame(x = rnorm(600), z = rnorm(600), w = rnorm(600))
  table$y <- factor(ifelse(table$x > 0, "high", "low"))
  model <- joint(quick_fit(y ~ ., table, rules = no_rules()))
  # The joint model all but rules out a "high" at a low x. This learner guesses.
  model$response$learner$kinds <- lapply(
    model$response$learner$kinds,
    function(fold) {
      replace(
        fold,
        c("coefficients", "trees"),
        list(0 * fold$coefficients, list())
      )
    }
  )
  model$response$share <- 0.1
  fit <- reseal(quick_fit(y ~ ., table, num_trees = 0), model)
  free <- simulate(fit, 20000)
  truth <- mean(free$x[free$y == "high"] < -0.5)
  high <- data.frame(y = "high")
  expect_near(truth, 0.03, 0.01)
  expect_near(mean(simulate(fit, 5000, given = high)$x < -0.5), truth, 0.015)
  expect_near(
    nrg_expect(fit, ~ x < -0.5, where = ~ y == "high")$estimate,
    truth,
    0.012
  )
  expect_near(
    suppressMessages(predict(fit, high, "x", "cdf", at = -0.5, effort = 4)),
    truth,
    0.012
  )
})
