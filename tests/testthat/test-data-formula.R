test_that("a formula chooses columns and the default target", {
  columns_of <- function(...) {
    names(joint(quick_fit(..., num_trees = 0))$columns)
  }
  expect_equal(columns_of(~ wt + mpg, mtcars), c("mpg", "wt"))
  expect_equal(columns_of(~ . - Species, iris), names(iris)[1:4])
  expect_equal(
    columns_of(mpg ~ (wt + hp) - hp - 1, data = mtcars),
    c("mpg", "wt")
  )
  expect_equal(columns_of(mtcars, mpg ~ wt), c("mpg", "wt"))
  expect_equal(columns_of(data = iris), names(iris))
  expect_equal(predict(iris_fit(), iris), predict(iris_fit(), iris, "Species"))
})
