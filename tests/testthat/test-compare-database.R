test_that("dummies of a few units and of their years are no fault", {
  withr::local_seed(1)
  panel <- data.frame(id = rep(1:20, each = 15), year = 1:15, y = rnorm(300))
  panel[paste0("in", 1:15)] <- 1 * outer(panel$year, 1:15, "==")
  panel[paste0("of", 1:20)] <- 1 * outer(panel$id, 1:20, "==")
  fit <- quick_fit(panel, id = "id", time = "year")
  expect_false(any(fit$faults$kind == "correlation"))
})
