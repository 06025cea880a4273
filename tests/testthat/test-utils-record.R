test_that("a record refuses a field that it lacks", {
  rule <- new_condition(quote(a < b), c("a", "b"), "a")
  expect_null(rule$formula)
  expect_error(rule$colums, "no field `colums`")
  expect_error(rule$colums <- "a", "no field `colums`")
  expect_error(new_rule("condition", "a", colums = "a"))
})

test_that("a fit's rules are records, and so are those of a saved model", {
  saved <- readRDS(test_path("fixtures", "format-4-kinds.rds"))$rules$model
  fresh <- quick_fit(simulate(saved, 300, seed = 1))
  for (fit in list(saved, fresh)) {
    classes <- vapply(open_model(fit)$rules, class, "")
    expect_identical(unique(classes), "nrgboost_rule")
  }
})
