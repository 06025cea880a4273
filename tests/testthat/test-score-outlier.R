people <- function(n) {
  height <- round(rnorm(n, 170, 10))
  data.frame(
    height,
    weight = round(0.9 * height - 80 + rnorm(n, 0, 3), 1),
    pulse = round(rnorm(n, 72, 10)),
    gain = round((runif(n) < 0.08) * rlnorm(n, 8)),
    smokes = runif(n) < 0.3
  )
}

people_fit <- once(function() quick_fit(people(600)))

outliers_of <- function(fit, rows) predict(fit, rows, type = "outlier")

test_that("the core's mean distances are those of plain R", {
  withr::local_seed(1)
  for (size in list(c(1, 5), c(3, 37), c(20, 100))) {
    targets <- matrix(rnorm(prod(size)), size[1])
    probes <- matrix(rnorm(size[1] * 9), size[1])
    for (count in c(1, 4, size[2])) {
      expect_equal(
        call_core(
          "mean_distances",
          NULL,
          new_run(2),
          probes = probes,
          targets = targets,
          num_nearest = count
        ),
        apply(probes, 2, function(probe) {
          mean(sort(sqrt(colSums((targets - probe)^2)))[seq_len(count)])
        }),
        tolerance = 1e-5
      )
    }
  }
})

test_that("a clump of odd rows stands out in the table that was fitted", {
  withr::local_seed(1)
  table <- people(600)[-4]
  # Neither number is extreme.
  table[1:8, c("height", "weight")] <- list(182, 60)
  scores <- outliers_of(quick_fit(table, num_trees = 40), table)
  expect_near(median(scores), 1, 0.1)
  expect_lte(max(rank(-scores)[1:8]), 16)
})

test_that("a score is the row's own, whatever its units or the random state", {
  rows <- withr::with_seed(2, people(5))
  rows$pulse[2] <- NA
  scores <- outliers_of(people_fit(), rows)
  withr::local_seed(3)
  before <- .Random.seed
  cache$values <- NULL
  alone <- vapply(split(rows, 1:5), outliers_of, 1, fit = people_fit())
  expect_equal(unname(alone), scores, tolerance = 1e-6)
  expect_identical(.Random.seed, before)
  expect_identical(outliers_of(people_fit(), rows[0, ]), numeric())
  in_metres <- function(rows) transform(rows, height = height / 100)
  fit <- withr::with_seed(1, quick_fit(in_metres(people(600))))
  expect_near(outliers_of(fit, in_metres(rows)) / scores, 1, 0.15)
})

test_that("a gap is not odd, and an unseen level or a wild number is", {
  rows <- data.frame(
    height = 170,
    weight = 73,
    pulse = 72,
    gain = 0,
    smokes = "FALSE"
  )[rep(1, 4), ]
  rows$weight[2] <- NA
  rows$smokes[3] <- "often"
  rows$pulse[4] <- 1e300
  expect_warning(scores <- outliers_of(people_fit(), rows), "rows odd")
  expect_lt(max(scores[1:2]), 1)
  expect_gt(scores[3], 3)
  expect_true(is.finite(scores[4]) && scores[4] > 1e6)
})

test_that("a row that breaks a rule is odd, if only by a cent", {
  withr::local_seed(1)
  table <- data.frame(
    price = round(runif(300, 5, 50), 2),
    count = rpois(300, 2) + 1
  )
  table$total <- table$price * table$count
  fit <- quick_fit(table)
  table$total[7] <- table$total[7] + 0.05
  expect_lte(rank(-outliers_of(fit, table))[7], 3)
})

test_that("one column, a constant and a forest all have scores", {
  withr::local_seed(1)
  table <- data.frame(x = c(9, rnorm(199)), same = 1, empty = NA)
  for (fit in list(
    quick_fit(table["x"]),
    quick_fit(table),
    density_forest(table)
  )) {
    expect_identical(which.max(outliers_of(fit, table)), 1L)
  }
})

test_that("a gross error is the most surprising, though rows share it", {
  withr::local_seed(1)
  for (size in c(100, 1000)) {
    table <- people(size)
    table$pulse[1:5] <- 999
    surprise <- predict(nrgboost(table), table, type = "surprise")
    expect_lte(max(rank(-apply(surprise, 1, max))[1:5]), 7)
    expect_identical(max.col(surprise[1:5, ]), rep(3L, 5))
  }
})

test_that("a lone code just beyond a flat column's end is surprising", {
  withr::local_seed(1)
  table <- data.frame(age = c(-9, sample(20:80, 999, TRUE)), x = rnorm(1000))
  surprise <- predict(quick_fit(table), table, type = "surprise")[, "age"]
  expect_identical(which.max(unname(surprise)), 1L)
  expect_gt(surprise[1], 8)
})

test_that("values that `min_count` moved are not taken for gross errors", {
  withr::local_seed(1)
  table <- data.frame(rate = signif(rlnorm(400, 0, 2), 4), x = rnorm(400))
  table$x[1] <- 60
  fit <- suppressMessages(quick_fit(table, min_count = 5))
  surprise <- predict(fit, table, type = "surprise")
  expect_identical(which.max(surprise), 401L)
  expect_lt(max(surprise[table$rate < 1, "rate"]), 8)
})

test_that("an ordinary amount among many zeros is not far", {
  withr::local_seed(1)
  table <- data.frame(
    x = rnorm(2000),
    claim = c(round(rexp(16, 1 / 500)), numeric(1984))
  )
  expect_lt(
    median(predict(quick_fit(table), table[1:16, ], type = "surprise")[,
      "claim"
    ]),
    7
  )
  rows <- transform(withr::with_seed(2, people(20)), gain = 3000)
  surprise <- predict(people_fit(), rows, type = "surprise")
  expect_lt(median(surprise[, "gain"]), 5)
})

test_that("values that a few rows share do not make their neighbours odd", {
  withr::local_seed(1)
  days <- round(rnorm(500, 4200, 60))
  table <- data.frame(age = round(days / 365.25, 9), size = rnorm(500))
  fit <- quick_fit(table)
  surprise <- predict(fit, simulate(fit, 2000), type = "surprise")
  expect_lt(mean(surprise[, "age"] > 7), 0.01)
})

test_that("a shared error in a computed column is surprising", {
  withr::local_seed(1)
  table <- data.frame(
    rate = round(runif(450, 10, 40), 2),
    hours = sample(900:2000, 450)
  )
  table$pay <- replace(round(table$rate * table$hours), 1:5, 9999999)
  surprises <- predict(quick_fit(table), table, type = "surprise")[, "pay"]
  expect_gt(min(surprises[1:5]), max(surprises[-(1:5)], 10))
})

test_that("values in the wrong unit are surprising, unless their row tells", {
  withr::local_seed(1)
  table <- people(600)
  table$height[1:20] <- table$height[1:20] * 10
  table$is_truck <- seq_len(600) > 575
  table$load <- round(rnorm(600, 10 + 500 * table$is_truck, 2), 1)
  fit <- silently(nrgboost(table, rules = nrg_rules(detect = FALSE)))
  surprises <- predict(fit, table, type = "surprise")
  expect_gt(min(surprises[1:20, "height"]), 8)
  expect_lt(median(surprises[table$is_truck, "load"]), 4)
})

test_that("a code in 3% of the rows is surprising, and a rare gain is not", {
  withr::local_seed(1)
  table <- people(600)
  table$pulse[1:18] <- 999
  surprises <- predict(quick_fit(table), table, type = "surprise")
  expect_gt(min(surprises[1:18, "pulse"]), max(surprises[-(1:18), "pulse"], 9))
  expect_lt(median(surprises[table$gain > 0, "gain"]), 7)
})
