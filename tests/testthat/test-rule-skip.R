test_that("a skip rule holds under conditions too", {
  withr::local_seed(1)
  table <- data.frame(
    job = sample(c("none", "a", "b"), 300, TRUE),
    x = rnorm(300)
  )
  table$pay <- ifelse(table$job == "none", NA, rpois(300, 20))
  fit <- quick_fit(table, num_trees = 2)
  expect_setequal(simulate(fit, 200, where = ~ is.na(pay))$job, "none")
  expect_setequal(
    simulate(fit, 200, given = data.frame(pay = 20))$job,
    c("a", "b")
  )
  expect_false(anyNA(simulate(fit, 200, where = ~ job == "a")$pay))
  expect_snapshot(error = TRUE, {
    simulate(fit, given = data.frame(job = "none"), where = ~ pay > 20)
  })
})
