test_that("a typed value of an unrounded formula stands for those near it", {
  withr::local_seed(1)
  table <- data.frame(
    cm = round(rnorm(900, 170, 9)),
    age = sample(18:80, 900, TRUE)
  )
  table$kg <- round((table$cm / 100)^2 * rnorm(900, 26, 4))
  table$bmi <- table$kg / (table$cm / 100)^2
  table$log_age <- log(table$age)
  table$y <- table$age / 10 + rnorm(900)
  fit <- quick_fit(table)
  given <- data.frame(bmi = c(21, 27, 31))
  expect_near(silently(predict(fit, given, "cm")), 170, 4)
  expect_silent(drawn <- simulate(fit, 50, given = given))
  expect_near(drawn$kg / (drawn$cm / 100)^2, drawn$bmi, 0.2)
  expect_identical(
    silently(predict(fit, data.frame(log_age = c(3, 3.5, 4)), "y")),
    silently(predict(fit, data.frame(age = c(20, 33, 55)), "y"))
  )
})

test_that("a value that a rounded formula skips is taken as the nearest", {
  withr::local_seed(1)
  table <- data.frame(pounds = sample(85:220, 500, TRUE))
  table$kg <- round(0.4536 * table$pounds, 1)
  table$y <- table$pounds / 20 + rnorm(500)
  fit <- quick_fit(table)
  expect_identical(
    silently(predict(fit, data.frame(kg = c(40, 90)), "y")),
    silently(predict(fit, data.frame(pounds = c(88, 198)), "y"))
  )
})
