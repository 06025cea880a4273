# These models are kept small on purpose.
density_forest <- function(...) despite_faults(nrgboost::density_forest(...))

test_that("base types come back as they went in", {
  withr::local_seed(1)
  table <- data.frame(
    day = as.Date("2020-01-01") + sample(400, 99),
    time = as.POSIXct("2021-03-01", tz = "Asia/Tokyo") + 60 * sample(1e5, 99),
    wait = as.difftime(rexp(99), units = "hours"),
    count = rpois(99, 3),
    text = c("b", "a", "\u00e9"),
    flag = runif(99) < 0.5,
    level = factor(sample(c("z", "a"), 99, TRUE), c("z", "unused", "a")),
    grade = ordered(sample(c("low", "high"), 99, TRUE), c("low", "high"))
  )
  fit <- quick_fit(table)
  drawn <- simulate(fit, 300)
  expect_same_types(drawn, table)
  expect_true(all(format(drawn$time, "%S") == "00"))
  expect_false("unused" %in% drawn$level)
  expect_equal(
    predict(fit, table, "level", type = "prob")[, "unused"],
    rep(0, 99)
  )
  expect_warning(
    predict(fit, replace(table, "level", "unused"), "day"),
    "unused"
  )
  predicted <- lapply(names(table)[-4], function(name) {
    predict(fit, table, name)
  })
  expect_same_types(setNames(predicted, names(table)[-4]), table[-4])

  minutes <- table
  units(minutes$wait) <- "mins"
  expect_equal(predict(fit, minutes, "count"), predict(fit, table, "count"))
})

test_that("64-bit integers and labelled vectors come back as they went in", {
  skip_if_not_installed("bit64")
  skip_if_not_installed("haven")
  withr::local_seed(1)
  table <- data.frame(
    big = bit64::as.integer64("9007199254740993000") +
      2L * c(NA, sample(500, 99)),
    small = bit64::as.integer64(sample(-5:5, 100, TRUE))
  )
  table$answer <- haven::labelled(
    sample(c(1, 2, 9), 100, TRUE),
    c(yes = 1, no = 2, refused = 9),
    "Q1"
  )
  table$age <- haven::labelled(
    sample(c(20:60, 99L), 100, TRUE),
    c(unknown = 99L)
  )
  fit <- quick_fit(table)
  drawn <- simulate(fit, 300)
  expect_same_types(drawn, table)
  expect_true(all(
    (drawn$big - min(table$big, na.rm = TRUE)) %% 2L == 0,
    na.rm = TRUE
  ))
  expect_true(all(drawn$big <= max(table$big, na.rm = TRUE), na.rm = TRUE))
  expect_setequal(unclass(drawn$answer), c(1, 2, 9))
  expect_same_types(nrg_impute(fit, table), table)
  expect_false(anyNA(as.double(nrg_impute(fit, table)$big - table$big[2])))
  expect_identical(simulate(fit, given = table[2:3, ])$big, table$big[2:3])
})

test_that("the container comes back", {
  skip_if_not_installed("tibble")
  skip_if_not_installed("data.table")
  for (convert in list(
    identity,
    tibble::as_tibble,
    data.table::as.data.table
  )) {
    table <- convert(airquality)
    fit <- quick_fit(table)
    expect_identical(class(simulate(fit, 3)), class(table))
    expect_identical(class(nrg_impute(fit, table)), class(table))
    expect_equal(sum(is.na(table)), 44)
  }
})

test_that("a column may have thousands of bins or levels", {
  skip_on_cran()
  withr::local_seed(1)
  table <- data.frame(level = factor(rep(1:4096, 3)), x = rnorm(12288))
  table$side <- xor(as.integer(table$level) %% 2 == 0, runif(12288) < 0.05)
  control <- nrg_control(num_bins = 1000, num_model_samples = 30000)
  fit <- nrgboost(
    side ~ .,
    table,
    num_trees = 4,
    max_leaves = 8,
    focus = 0.5,
    control = control
  )
  expect_equal(summary(fit)$columns$bins, c(4096, 1000, 2))
  expect_gt(mean(predict(fit, table) == table$side), 0.8)
  expect_identical(levels(simulate(fit, 10)$level), levels(table$level))
})

test_that("NA is a state, whose rate and pattern are reproduced", {
  withr::local_seed(1)
  n <- 3000
  age <- sample(5:80, n, TRUE)
  smokes <- runif(n) < 0.3
  table <- data.frame(
    age,
    smokes,
    income = ifelse(age < 18, NA, rlnorm(n)),
    daily = ifelse(smokes, rpois(n, 9), NA),
    random = ifelse(runif(n) < 0.25, NaN, rnorm(n))
  )
  fit <- quick_fit(table, num_trees = 80, max_leaves = 16, pool = 32768)
  drawn <- simulate(fit, 5000)
  expect_near(colMeans(is.na(drawn)), colMeans(is.na(table)), 0.03)
  expect_identical(is.na(drawn$daily), !drawn$smokes)
  expect_identical(is.na(drawn$income), drawn$age < 18)
  expect_message(guessed <- nrg_impute(fit, table[1:100, ]), "rule skips")
  expect_message(imputed <- nrg_impute(fit, table[1:100, ], m = 1)[[1]])
  for (filled in list(guessed, imputed)) {
    expect_identical(is.na(filled$income), filled$age < 18)
    expect_false(anyNA(filled$random))
  }

  row <- data.frame(age = 10, smokes = NA, income = NA, daily = NA, random = 0)
  expect_lt(predict(fit, row, "age"), 13)
  expect_gt(predict(fit, row, "age", na = "unknown"), 35)
  expect_gt(
    predict(fit, row, "income", type = "distribution", na = "state")[, "NA"],
    0.95
  )
  expect_true(all(is.na(
    simulate(fit, 20, given = row["daily"], na = "state")$daily
  )))
})

test_that("NA may be a level of a factor", {
  withr::local_seed(1)
  table <- data.frame(
    g = addNA(factor(rep(c("a", "b", NA), 20))),
    x = rnorm(60)
  )
  expect_setequal(as.integer(draw_like(table)$g), 1:3)
})

test_that("degenerate tables work", {
  withr::local_seed(1)
  tables <- list(
    data.frame(
      x = 1:30,
      constant = pi,
      word = "a",
      nothing = NA,
      no_date = .Date(NA_real_)
    ),
    data.frame(x = rnorm(30)),
    data.frame(x = c(1.5, 2), f = c("a", "b")),
    iris[1, ],
    as.data.frame(matrix(rnorm(200), 5)),
    iris[rep(c(1, 51, 101), 40), ],
    data.frame(x = c(-1e300, 0, 1e-300, 1e300)),
    data.frame(x = c(0.1 + 0.2, 0.3, pi))
  )
  for (table in tables) {
    fit <- despite_faults(nrgboost(
      table,
      control = nrg_control(num_model_samples = 1024)
    ))
    drawn <- simulate(fit, 20)
    expect_same_types(drawn, table)
    expect_identical(sapply(drawn, anyNA), sapply(table, anyNA))
    expect_true(all(is.finite(predict(fit, table, names(table)[1]))))
    expect_true(all(is.finite(predict(fit, drawn, type = "log_density"))))
  }
  expect_identical(unique(draw_like(tables[[1]])$constant), pi)
})

test_that("any name is just a name", {
  withr::local_seed(1)
  names <- c(
    "my col",
    "gr\u00f6\u00dfe",
    "weights",
    "data",
    "{stop('x')}",
    "%s",
    "`",
    "drop",
    "..."
  )
  table <- setNames(as.data.frame(matrix(rnorm(450), 50)), names)
  table[1, ] <- c(1, rep(NA, 8))
  fit <- quick_fit(`my col` ~ ., table)
  expect_named(simulate(fit, 2, where = ~ `my col` > 0 & data < weights), names)
  expect_named(simulate(fit, given = table[1:2, 4:9]), names)
  expect_false(anyNA(nrg_impute(fit, table)))
  expect_message(
    predict(fit, table[-5], na = "unknown"),
    "{stop('x')}",
    fixed = TRUE
  )
  expect_output(print(summary(fit)), "%s", fixed = TRUE)
  expect_s3_class(nrg_compare(table, simulate(fit, 50), table), "nrg_compare")
})
