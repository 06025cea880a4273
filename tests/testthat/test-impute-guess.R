test_that("a guess is a mean where a known flag's source is absent", {
  withr::local_seed(1)
  table <- data.frame(mileage = round(runif(600, 10, 40)))
  table$size <- 8 - table$mileage / 8 + rnorm(600)
  table$is_thirsty <- table$mileage < 20
  asked <- data.frame(is_thirsty = c(TRUE, FALSE), size = NA_real_)
  fit <- quick_fit(table)
  guessed <- silently(nrg_impute(fit, asked, effort = 30))$size
  expect_near(guessed, silently(predict(fit, asked, "size")), 0.1)
  expect_near(guessed, tapply(table$size, !table$is_thirsty, mean), 0.4)
})

test_that("the guesses of a count and of its flag agree", {
  withr::local_seed(1)
  table <- data.frame(x = rnorm(800))
  is_any <- runif(800) < plogis(table$x - 1)
  table$count <- is_any * sample(c(1L, 3L, 7L, 12L), 800, TRUE)
  table$any <- as.integer(is_any)
  asked <- transform(table[1:100, ], count = NA_integer_, any = NA_integer_)
  filled <- nrg_impute(quick_fit(table), asked)
  expect_equal(filled$any, as.integer(filled$count > 0))
  expect_gt(cor(filled$count, asked$x), 0.5)
})
