test_that("a weight of 2 means the row twice, and 0 means not at all", {
  table <- cbind(iris, w = rep_len(0:3, 150))
  weighted <- withr::with_seed(1, quick_fit(~., table, weights = w))
  repeated <- withr::with_seed(1, quick_fit(iris[rep(1:150, table$w), ]))
  same <- c("columns", "variables", "grid", "trees", "num_rows", "starts")
  expect_equal(weighted[same], repeated[same])
  expect_equal(c(logLik(weighted)), c(logLik(repeated)))
})

test_that("a table of counts can hold rows out", {
  withr::local_seed(1)
  titanic <- as.data.frame(Titanic)
  fit <- nrgboost(Survived ~ ., titanic, weights = Freq)
  expect_identical(nobs(fit), 2201L)
  woman <- data.frame(Class = "1st", Sex = "Female", Age = "Adult")
  expect_gt(predict(fit, woman, type = "prob")[, "Yes"], 0.88)
})
