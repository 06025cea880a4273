test_that("a unit's best guesses are rounded as their column is", {
  withr::local_seed(1)
  panel <- data.frame(id = rep(1:40, each = 4), year = 1:4)
  panel$wins <- round(rep(rnorm(40, 20, 4), each = 4) + rnorm(160))
  fit <- nrgboost(panel, id = "id", time = "year", num_trees = 2)
  panel$wins[seq(2, 160, 8)] <- NA
  wins <- nrg_impute(fit, panel)$wins
  expect_identical(wins, round(wins))
})

test_that("a unit that outgrows the range is predicted at its end", {
  withr::local_seed(1)
  boys <- data.frame(boy = rep(1:30, each = 7), visit = 1:7)
  steps <- ave(runif(210, 1, 2.5), boys$boy, FUN = cumsum)
  boys$height <- round(rep(rnorm(30, 145, 9), each = 7) + steps, 1)
  fit <- quick_fit(height ~ ., boys, id = "boy", time = "visit")
  tallest <- boys[boys$boy == boys$boy[which.max(boys$height)], ][c(1:7, 7), ]
  tallest[8, c("visit", "height")] <- list(8L, NA)
  expect_equal(predict(fit, tallest)[8], max(boys$height), tolerance = 0.01)
  expect_equal(
    nrg_impute(fit, tallest)$height[8],
    max(boys$height),
    tolerance = 0.01
  )
})

test_that("a missed visit is pointed out where training had none", {
  withr::local_seed(1)
  visits <- data.frame(id = rep(1:60, each = 5), visit = 1:5)
  visits$y <- c(0, 10, 30, 35, 36) + rnorm(300)
  fit <- quick_fit(y ~ ., visits, id = "id", time = "visit")
  asked <- visits[1:5, ]
  expect_no_warning(predict(fit, asked[1:3, ]))
  expect_warning(predict(fit, asked[-2, ]), "`visit` does not follow.*row 2")
  asked$y[2:3] <- NA
  expect_warning(nrg_impute(fit, asked[-2, ]), "`visit` does not follow")
  expect_near(predict(fit, asked)[3], 30, 2)
})

test_that("a rounded rate tells its count, in a large unit's first row too", {
  withr::local_seed(1)
  rows <- data.frame(id = rep(1:50, each = 8), year = 1:8)
  rows$people <- round(rep(rlnorm(50, 14, 0.8), each = 8) * runif(400, 1, 1.2))
  rows$deaths <- round(rows$people * runif(400, 1, 3) / 1e4)
  rows$rate <- round(1e5 * rows$deaths / rows$people, 2)
  fit <- quick_fit(rows, id = "id", time = "year")
  asked <- rows[rows$year == 1, ]
  expect_near(predict(fit, asked, "deaths") / asked$deaths, 1, 0.05)
})
