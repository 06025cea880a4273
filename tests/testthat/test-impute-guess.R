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
