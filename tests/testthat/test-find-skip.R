# Slow, so it is left to the full run of the tests.
skip_on_cran()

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
  expect_warning(
    drawn <- simulate(
      fit,
      9,
      given = data.frame(job = "none"),
      where = ~ pay > 20
    ),
    "was found in the data, but could not be met"
  )
  expect_identical(drawn$job == "none" & drawn$pay > 20, rep(TRUE, 9))
})

test_that("a prediction of a skipped cell is pointed out, and is not plotted", {
  withr::local_seed(1)
  age <- sample(60, 400, TRUE)
  fit <- quick_fit(
    pay ~ .,
    data.frame(age, pay = ifelse(age < 18, NA, rlnorm(400))),
    num_trees = 2
  )
  expect_message(
    predict(fit, data.frame(age = c(30, 5))),
    "skips `pay` in row 2"
  )
  expect_gte(min(plot(fit, "effect", columns = "age", draw = FALSE)$value), 17)
})

test_that("the skip rules of format 1 still hold", {
  saved <- readRDS(test_path("fixtures", "format-1.rds"))
  for (model in saved$models) {
    drawn <- simulate(model, 500, seed = 1)
    expect_identical(is.na(drawn$count), drawn$grade == "0")
    expect_identical(
      nrow(unique(drawn[c("city", "country")])),
      length(unique(drawn$city))
    )
  }
})

test_that("the living get no year of death, and their gaps are filled", {
  withr::local_seed(1)
  pay <- round(exp(10 + rnorm(500, 0, 0.5) + matrix(rnorm(1500, 0, 0.1), 500)))
  died <- ifelse(runif(500) < 0.3, sample(2001:2003, 500, TRUE), NA)
  is_dead <- outer(died, 2001:2003, "<") & !is.na(died)
  is_gap <- runif(1500) < 0.1 & !is_dead
  filled <- silently(nrg_impute(data.frame(
    died,
    replace(pay, is_dead | is_gap, NA)
  )))
  expect_identical(filled$died, died)
  expect_identical(unname(is.na(filled[-1])), unname(is_dead))
})
