test_that("a best guess is the conditional mean or mode of each cell", {
  fit <- listable_fit()
  rows <- data.frame(
    a = c(NA, "x", "z"),
    b = c(5L, NA, 1L),
    flag = TRUE,
    y = c(3L, NA, 0L)
  )
  filled <- nrg_impute(fit, rows)
  expect_identical(
    filled$a,
    c(as.character(predict(fit, rows[1, ], "a")), "x", "z")
  )
  expect_identical(
    filled$b,
    c(5L, as.integer(round(predict(fit, rows[2, ], "b"))), 1L)
  )
  expect_identical(filled[3, ], rows[3, ])
})

test_that("draws fill a row's cells jointly", {
  fit <- listable_fit()
  rows <- data.frame(a = "y", b = NA, flag = NA, y = rep(2L, 2500))
  drawn <- nrg_impute(fit, rows, m = 2, seed = 1)
  expect_length(drawn, 2)
  expect_false(identical(drawn[[1]], drawn[[2]]))
  expect_drawn_from(
    do.call(rbind, drawn),
    subset(enumerate(fit), a == "y" & y == 2)
  )
  expect_identical(nrg_impute(fit, rows, m = 2, seed = 1), drawn)
})

test_that("observed cells, types, row names and other columns are untouched", {
  withr::local_seed(1)
  fit <- quick_fit(airquality)
  table <- cbind(airquality, note = c(NA, "a", "b"))[153:1, ]
  for (filled in c(
    list(nrg_impute(fit, table)),
    nrg_impute(fit, table, m = 1)
  )) {
    expect_false(anyNA(filled[1:6]))
    filled[is.na(table)] <- NA
    expect_identical(filled, table)
  }
  expect_identical(nrg_impute(fit, na.omit(table), m = 1), list(na.omit(table)))
  matrix <- nrg_impute(fit, as.matrix(airquality))
  expect_equal(matrix, as.matrix(nrg_impute(fit, airquality)))
})

test_that("a factor gains a level that it needs, and keeps an unseen one", {
  rows <- droplevels(iris[c(1, 2, 150), ])
  rows$Species <- factor(c("setosa", "other", NA))
  expect_warning(filled <- nrg_impute(iris_fit(), rows), "other")
  expect_equal(filled$Species, factor(c("setosa", "other", "virginica")))
})

test_that("imputation beats the column means", {
  withr::local_seed(1)
  gaps <- matrix(runif(600) < 0.2, 150)
  gappy <- iris
  gappy[1:4][gaps] <- NA
  filled <- nrg_impute(quick_fit(gappy, num_trees = 80, pool = 8192), gappy)
  error <- scale(filled[1:4] - iris[1:4], FALSE, apply(iris[1:4], 2, sd))[gaps]
  expect_lt(sqrt(mean(error^2)), 0.65)
})

test_that("a row with many gaps is guessed as each cell would be", {
  withr::local_seed(1)
  table <- as.data.frame(matrix(rnorm(8000), 500) + 2 * rnorm(500))
  table$side <- ifelse(table$V1 > 0, "up", "down")
  fit <- quick_fit(table, num_trees = 2, pool = 8192)
  rows <- replace(table[order(table$V16)[c(50, 450)], ], c(1:12, 17), NA)
  filled <- nrg_impute(fit, rows)
  expect_near(filled$V3, predict(fit, rows, "V3"), 0.25)
  expect_identical(filled$side, predict(fit, rows, "side"))
  expect_identical(nrg_impute(fit, rows[2, ]), filled[2, ])
})

test_that("a gap that no value fills within the rules stays a gap", {
  withr::local_seed(1)
  age <- sample(0:80, 400, TRUE)
  onset <- round(20 + (age - 20) * runif(400))
  table <- data.frame(age, onset = replace(onset, age < 20 | age %% 3 == 0, NA))
  rules <- nrg_rules(onset <= age, detect = FALSE)
  fit <- nrgboost(table, rules = rules, num_trees = 3)
  for (m in list(NULL, 1)) {
    expect_message(
      filled <- nrg_impute(fit, table[age < 10 | age > 40, ], m = m),
      "allows it no value"
    )
    filled <- as.data.frame(filled)
    expect_identical(is.na(filled$onset), filled$age < 10)
    expect_true(all(filled$onset <= filled$age, na.rm = TRUE))
  }
})

test_that("two gaps do not each pass for the reason for the other", {
  withr::local_seed(1)
  table <- data.frame(
    age = sample(1:80, 800, TRUE),
    job = sample(c("paid", "none", "retired"), 800, TRUE),
    nation = sample(c("here", "away"), 800, TRUE)
  )
  table[table$age < 16, -1] <- NA
  gappy <- replace(table[1:100, ], 2:3, NA_character_)
  filled <- suppressMessages(nrg_impute(quick_fit(table), gappy, m = 1))[[1]]
  expect_identical(is.na(filled), is.na(table[1:100, ]))
})

test_that("a formula is not solved for a source that a rule skips", {
  withr::local_seed(1)
  table <- data.frame(
    pay = round(runif(600, 10, 20), 2),
    serves = runif(600) < 0.3
  )
  table$net <- round(rnorm(600, 12, 2), 2)
  table$tip <- ifelse(table$serves, table$net - table$pay, NA)
  table$rent <- round(table$net + rnorm(600, 0, 0.5), 1)
  gappy <- transform(table[!table$serves, ], rent = NA_real_)
  filled <- suppressMessages(nrg_impute(quick_fit(table), gappy, m = 1))[[1]]
  expect_true(all(is.na(filled$tip)))
  expect_lt(sd(filled$rent - filled$net), 1)
})

test_that("a best guess is no draw where a skip rule's columns are absent", {
  withr::local_seed(1)
  table <- data.frame(age = round(runif(600, 18, 50)), town = runif(600) < 0.5)
  table$born <- rpois(600, (table$age - 15) / 10)
  table$first <- ifelse(table$born > 0, round(runif(600, 15, 18), 1), NA)
  rules <- nrg_rules(if (is.na(first)) born %in% 0, detect = FALSE)
  fit <- quick_fit(table, rules = rules)
  rows <- data.frame(town = rep(TRUE, 8), age = NA_real_)
  guesses <- suppressMessages(nrg_impute(fit, rows))$age
  expect_near(guesses, suppressMessages(predict(fit, rows, "age")), 1)
})

test_that("a draw that breaks a rule gets another value, and not NA", {
  withr::local_seed(1)
  table <- data.frame(a = sample(6, 600, TRUE), b = sample(6, 600, TRUE))
  table$b <- ifelse(table$a == 1, pmin(table$b, 3L), table$b)
  table$b[1:30] <- NA
  rules <- nrg_rules(if (b > 3) a != 1, detect = FALSE)
  fit <- silently(nrgboost(
    table,
    rules = rules,
    num_trees = 0,
    control = nrg_control(start = "independent")
  ))
  gappy <- data.frame(a = rep(1L, 300), b = NA_integer_)
  filled <- nrg_impute(fit, gappy, m = 1)[[1]]
  expect_true(all(filled$b %in% 1:3))
})

test_that("imputations do not answer for complete cases alone", {
  withr::local_seed(1)
  table <- data.frame(id = rep(1:500, each = 3), x = round(rnorm(1500), 1))
  is_silent <- runif(1500) < 0.5
  table$age <- ifelse(is_silent, NA, sample(18:25, 1500, TRUE))
  table$vote <- round(ifelse(is_silent, 2, 8) + rnorm(1500), 1)
  gappy <- transform(table[1:450, ], age = NA_integer_, vote = NA_real_)
  rules <- nrg_rules(detect = FALSE)
  fits <- list(
    silently(nrgboost(vote ~ x + age, table, rules = rules)),
    silently(nrgboost(table, id = "id", rules = rules))
  )
  for (fit in fits) {
    for (filled in list(
      nrg_impute(fit, gappy),
      nrg_impute(fit, gappy, 2)[[1]]
    )) {
      expect_near(mean(filled$vote), mean(table$vote), 0.6)
      expect_false(anyNA(filled))
    }
  }
})

test_that("a declared bound outranks the found formula that would fill a gap", {
  withr::local_seed(1)
  table <- data.frame(
    math = sample(300:800, 300),
    verbal = sample(300:800, 300)
  )
  table$total <- table$math + table$verbal
  fit <- quick_fit(table, rules = nrg_rules(math <= 800, total <= 1600))
  typo <- data.frame(math = NA_integer_, verbal = 400L, total = c(1500L, 900L))
  for (filled in list(nrg_impute(fit, typo), nrg_impute(fit, typo, 1)[[1]])) {
    expect_lte(filled$math[1], 800)
    expect_identical(filled$math[2], 500L)
    expect_identical(filled$total, typo$total)
  }
  high <- data.frame(math = 800L, verbal = 900L, total = NA_integer_)
  expect_warning(nrg_impute(fit, high), "total <= 1600")
})

test_that("imputations keep a declared key unique, or name it", {
  withr::local_seed(1)
  plots <- expand.grid(block = factor(1:4), seed = letters[1:20])
  plots$yield <- round(rnorm(80), 1)
  fit <- quick_fit(plots, rules = nrg_rules(is_unique(block, seed)))
  gappy <- plots
  gappy$block[sample(80, 20)] <- NA
  for (filled in c(list(nrg_impute(fit, gappy)), nrg_impute(fit, gappy, 2))) {
    expect_equal(c(table(filled$block, filled$seed)), rep(1, 80))
  }
  extra <- rbind(plots, data.frame(block = NA, seed = "a", yield = 0))
  expect_warning(nrg_impute(fit, extra), "is_unique.* row 81")
})
