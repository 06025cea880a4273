test_that("a ratio of two sizes that rise together keeps its relations", {
  withr::local_seed(1)
  table <- data.frame(pupils = round(exp(rnorm(400, 7, 1.3))))
  table$teachers <- table$pupils / rnorm(400, 20, 1.8)
  table$ratio <- table$pupils / table$teachers
  table$spent <- round(rnorm(400, 9000 - 200 * table$ratio, 450))
  drawn <- simulate(nrgboost(table), 5000)
  expect_equal(drawn$ratio, drawn$pupils / drawn$teachers)
  expect_near(
    cor(drawn$ratio, drawn$spent),
    cor(table$ratio, table$spent),
    0.07
  )
})

test_that("slips of a cent leave a sum's slopes at 1", {
  withr::local_seed(1)
  views <- list(list(name = "a", cells = 1), list(name = "b", cells = 1))
  x <- matrix(rlnorm(600, 7), 300)
  slips <- 0.01 * (x[, 1] > quantile(x[, 1], 0.97))
  formulas <- fit_formulas(rowSums(x) + slips, x, views, in_logs = FALSE)
  expect_identical(formulas[[1]], quote(a + b))
})
