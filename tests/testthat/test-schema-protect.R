test_that("`min_count` leaves no trace of a rare level, value or combination", {
  for (seed in 1:6) {
    withr::local_seed(seed)
    town <- sample(6, 600, TRUE)
    table <- data.frame(
      job = sample(c("clerk", "nurse", "cook"), 600, TRUE),
      town = letters[town],
      region = LETTERS[(town + 1) %/% 2],
      pay = round(rlnorm(600, 7), sample(c(0, 2, 12), 1)),
      size = rnorm(600)
    )
    table$job[1] <- "astronaut"
    table$pay[2] <- 987654
    table[3, c("town", "region")] <- list("a", "C")
    table$size[4:5] <- 0.123456789
    table[1:3] <- lapply(table[1:3], if (seed %% 2 == 0) factor else identity)
    expect_message(
      fit <- quick_fit(table, min_count = 5),
      "Pooled rare levels of `job`.*`pay`.*1 row with a rare combination"
    )
    expect_error(
      simulate(fit, given = data.frame(job = "astronaut")),
      "or too rare for `min_count`"
    )
    drawn <- simulate(fit, 20000)
    expect_false(any(
      drawn$job == "astronaut",
      drawn$town == "a" & drawn$region == "C",
      drawn$size == 0.123456789
    ))
    expect_lte(max(drawn$pay), sort(table$pay, decreasing = TRUE)[5])
    expect_length(grepRaw("astronaut", serialize(fit, NULL), fixed = TRUE), 0)
    expect_false(any(is_stored(c(987654, 0.123456789, range(table$size)), fit)))
    expect_lte(sum(is_stored(table$size, fit)), 2)
  }
})

test_that("rare levels join a neighbour, or one another", {
  pooled <- function(x) {
    pool_levels(x, people_of(new_training(data.frame(x))), 3)
  }
  expect_identical(
    pooled(c("a", "a", "a", "b", "c", "d")),
    rep(c("a", "Other"), each = 3)
  )
  expect_identical(
    pooled(ordered(c(1, 1, 1, 2, 2, 2, 3))),
    ordered(rep(1:2, 3:4))
  )
  expect_identical(pooled(c(TRUE, TRUE, TRUE, FALSE, NA)), c(rep(TRUE, 4), NA))
})

test_that("every bin of a protected number has enough rows", {
  withr::local_seed(1)
  x <- c(rnorm(300), 50, 50.5, rnorm(300, 100))
  fit <- suppressMessages(quick_fit(
    data.frame(x),
    num_trees = 0,
    min_count = 20
  ))
  expect_lte(joint(fit)$columns$x$num_bins, 602 / 20)
  expect_false(any(abs(simulate(fit, 20000)$x - 50) < 20))
})

test_that("protection keeps every type of column", {
  skip_if_not_installed("bit64")
  skip_if_not_installed("haven")
  for (seed in 1:15) {
    withr::local_seed(seed)
    table <- random_table(sample(c(40, 300), 1))
    drawn <- simulate(
      suppressMessages(quick_fit(
        table,
        num_trees = 1,
        pool = 512,
        min_count = 5
      )),
      20
    )
    expect_identical(lapply(drawn, class), lapply(table, class))
  }
})
