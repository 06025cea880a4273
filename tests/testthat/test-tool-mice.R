test_that("mice imputes every type, and follows the predictors", {
  skip_if_not_installed("mice")
  withr::local_seed(1)
  gappy <- iris
  gappy$Species[1:15 * 10] <- NA
  gappy$Petal.Length[1:15 * 10 - 1] <- NA
  impute <- function(...) {
    mice::complete(mice::mice(
      gappy,
      method = "nrgboost",
      m = 1,
      maxit = 1,
      printFlag = FALSE,
      ...
    ))
  }
  error <- function(filled) {
    mean(abs(filled$Petal.Length - iris$Petal.Length)) * 10
  }
  for (filled in list(
    impute(),
    impute(blocks = list(c("Species", "Petal.Length")))
  )) {
    expect_gt(mean(filled$Species == iris$Species), 0.97)
    expect_lt(error(filled), 0.8)
  }
  expect_lt(error(impute(formulas = list(Petal.Length ~ Petal.Width))), 0.8)
  weak <- mice::make.predictorMatrix(gappy)
  weak["Petal.Length", -2] <- 0
  expect_gt(error(impute(predictorMatrix = weak)), 1)
})
