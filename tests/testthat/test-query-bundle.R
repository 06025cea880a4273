linked_table <- function(n = 1500) {
  city <- sample(12, n, TRUE, prob = 12:1)
  colour <- factor(sample(c("r", "g", "b"), n, TRUE))
  x <- rnorm(n, city %% 3)
  data.frame(
    city = letters[city],
    country = LETTERS[(city + 3) %/% 4],
    code = 7 * city %% 13,
    model.matrix(~ colour - 1, list(colour = colour)),
    x = x,
    copy = x,
    mirror = -x,
    other = rnorm(n, x)
  )
}

linked_fit <- once(function() {
  quick_fit(linked_table(), num_trees = 40, pool = 16384)
})

test_that("exact relations hold in samples, and chains mix across them", {
  table <- withr::with_seed(1, linked_table())
  drawn <- simulate(linked_fit(), 5000, seed = 1)
  expect_true(all(do.call(paste, drawn[1:3]) %in% do.call(paste, table[1:3])))
  expect_true(all(rowSums(drawn[4:6]) == 1))
  expect_identical(drawn$copy, drawn$x)
  expect_gt(cor(drawn$mirror, -drawn$x), 0.999)
  expect_near(table(drawn$city) / 5000, table(table$city) / 1500, 0.025)
  expect_near(colMeans(drawn[4:6]), colMeans(table[4:6]), 0.035)
})

test_that("a linked column answers for its partners", {
  fit <- linked_fit()
  table <- withr::with_seed(2, linked_table(50))
  expect_identical(predict(fit, table, "country"), table$country)
  expect_equal(predict(fit, table, "code"), table$code)
  hidden <- replace(table, c("city", "code"), NA)
  chances <- predict(fit, hidden, "city", type = "prob")
  expect_equal(rowSums(chances[, 1:4]), as.numeric(table$country == "A"))
  expect_identical(
    predict(fit, replace(table, "code", NA), "other"),
    predict(fit, table, "other")
  )
  expect_setequal(
    simulate(fit, 200, given = data.frame(country = "B"))$city,
    letters[5:8]
  )
  expect_equal(simulate(fit, given = data.frame(copy = 0.123))$x, 0.123)
  restricted <- simulate(fit, 50, where = ~ copy > 1 & copy < 1.01)
  expect_equal(restricted$x, restricted$copy)
})

test_that("best guesses of linked columns agree", {
  table <- withr::with_seed(1, linked_table())
  gappy <- replace(table[1:20, ], 1:6, NA)
  filled <- nrg_impute(linked_fit(), gappy)
  expect_true(all(do.call(paste, filled[1:3]) %in% do.call(paste, table[1:3])))
  expect_equal(rowSums(filled[4:6]), rep(1, 20), ignore_attr = TRUE)
})

test_that("a row that breaks a relation has a finite, low density", {
  rows <- withr::with_seed(2, linked_table(50))[c(1, 1), ]
  rows$city <- "a"
  rows$code <- 7
  rows$country <- c("A", "C")
  densities <- suppressMessages(predict(
    linked_fit(),
    rows,
    type = "log_density"
  ))
  expect_near(diff(densities), log(1e-9), 1e-6)
})

test_that("shuffled indicators and dummy codings are found", {
  withr::local_seed(1)
  f <- factor(sample(4, 600, TRUE))
  g <- factor(sample(3, 600, TRUE))
  table <- data.frame(model.matrix(~ f - 1), model.matrix(~g)[, -1])[c(
    1,
    5,
    3,
    6,
    4,
    2
  )]
  groups <- lapply(
    joint(quick_fit(table, num_trees = 0))$variables,
    function(v) {
      names(table)[v$columns]
    }
  )
  expect_equal(lapply(groups, sort), list(paste0("f", 1:4), c("g2", "g3")))
})

test_that("chance relations in small tables are not linked", {
  withr::local_seed(1)
  for (table in list(
    iris,
    mtcars,
    as.data.frame(matrix(rbinom(600, 1, 0.1), 20))
  )) {
    expect_length(joint(quick_fit(table, num_trees = 0))$variables, ncol(table))
  }
})
test_that("given cells never seen together are kept, with a warning", {
  withr::local_seed(1)
  table <- data.frame(town = sample(letters[1:6], 300, TRUE), x = rnorm(300))
  table$region <- ifelse(table$town < "d", "north", "south")
  fit <- quick_fit(table)
  given <- data.frame(town = "a", region = c("north", "south"))
  expect_warning(
    drawn <- simulate(fit, given = given),
    "never seen together, in row 2"
  )
  expect_identical(drawn[names(given)], given)
  expect_error(
    simulate(fit, 5, where = ~ town == "a" & region == "south"),
    "cannot be met together"
  )
})
