test_that("an absent column is unknown too, and is mentioned", {
  fit <- iris_fit()
  expect_silent(with_na <- predict(fit, replace(iris, "Petal.Width", NA)))
  expect_message(absent <- predict(fit, iris[1:3]), "`Petal.Width` as unknown")
  expect_identical(absent, with_na)
})

test_that("newdata is matched by name and label", {
  fit <- listable_fit()
  rows <- withr::with_seed(2, listable_table(50))
  rows <- rows[rows$a != "x", ]
  expected <- predict(fit, rows)
  same <- function(...) {
    expect_identical(predict(fit, transform(rows, ...)), expected)
  }
  expect_identical(predict(fit, rev(rows)), expected)
  same(extra = I(as.list(b)), y = "ignored")
  same(a = droplevels(a))
  same(a = factor(a, c("z", "y")))
  same(a = paste0(" ", a))
  same(b = as.double(b), flag = as.integer(flag))
  same(flag = as.character(flag))
})

test_that("labels that a reader made numbers or logicals still match", {
  withr::local_seed(1)
  table <- data.frame(
    code = factor(sample(c(7L, 100000L), 100, TRUE)),
    sex = c("F", "T"),
    y = rnorm(100)
  )
  fit <- quick_fit(y ~ ., table)
  expect_identical(
    predict(fit, data.frame(code = 1e5, sex = FALSE)),
    predict(fit, data.frame(code = "100000", sex = "F"))
  )
})

test_that("an unseen level is unknown, with a warning that names it", {
  fit <- listable_fit()
  row <- data.frame(a = "new", b = 1, flag = TRUE)
  expect_warning(predicted <- predict(fit, row), "`a`.*\"new\"")
  expect_identical(predicted, predict(fit, replace(row, "a", NA)))
})
