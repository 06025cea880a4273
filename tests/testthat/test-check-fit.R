test_that("a fit that lost a relation warns of its columns, and no others", {
  withr::local_seed(1)
  table <- data.frame(a = rnorm(500), c = rnorm(500))
  table$b <- table$a + rnorm(500)
  expect_warning(
    fit <- nrgboost(
      table,
      num_trees = 0,
      control = nrg_control(start = "independent")
    ),
    class = "nrgboost_warning_fault"
  )
  expect_setequal(faulty_columns(nrg_check(fit)$faults), c("a", "b"))
  expect_silent(nrgboost(table))
})

test_that("a fault's figure is of the real rows, and not of blurred ones", {
  withr::local_seed(1)
  home <- round(rlnorm(1500, 10))
  abroad <- round(rlnorm(1500, 10)) * (runif(1500) > 0.3)
  table <- data.frame(home, world = home + abroad)
  fit <- suppressWarnings(suppressMessages(quick_fit(
    world ~ .,
    table,
    min_count = 5
  )))
  faults <- nrg_check(fit)$faults
  expect_gt(nrow(faults), 0)
  expect_false(any(grepl("`home` is above", faults$label) & faults$real > 0))
})

test_that("a wide table's fault names the pair that was counted", {
  withr::local_seed(1)
  real <- as.data.frame(replicate(30, sample(letters[1:10], 2000, TRUE)))
  real$V30 <- real$V29
  drawn <- transform(real, V30 = sample(V30))
  faults <- find_faults(real, drawn)
  expect_setequal(faulty_columns(faults), c("V29", "V30"))
  worst <- faults[1, ]
  level <- sub('.*"(.)"$', "\\1", worst$label)
  expect_equal(worst$real, mean(real$V29 == level & real$V30 == level))
})

test_that("two real samples show no large fault, and a lost tie does", {
  withr::local_seed(1)
  rows <- function() {
    x <- round(rlnorm(800, 5))
    data.frame(
      x,
      y = x + (runif(800) < 0.5) * rpois(800, 9),
      g = rbinom(800, 2, 0.3)
    )
  }
  expect_false(any(replicate(10, any(find_faults(rows(), rows())$is_large))))
  expect_match(
    nrg_compare(rows(), transform(rows(), y = y + 1))$flags,
    "equals|above|below",
    all = FALSE
  )
})

test_that("the gate drops a term that held-out rows do not want", {
  withr::local_seed(1)
  fit <- nrgboost(data.frame(a = rnorm(400), b = runif(400), c = rexp(400)))
  expect_length(c(joint(fit)$sharp$trees, joint(fit)$triples$trees), 0)
  expect_lt(max(abs(cor(simulate(fit, 4000)) - diag(3))), 0.12)
})

test_that("a daily cycle in a log is kept", {
  withr::local_seed(1)
  table <- data.frame(at = as.POSIXct("2022-05-01", tz = "UTC") + 1800 * 1:1500)
  is_day <- function(at) as.POSIXlt(at)$hour %in% 8:19
  table$load <- round(rnorm(1500, 4 * is_day(table$at)), 1)
  drawn <- draw_like(table)
  expect_near(diff(tapply(drawn$load, is_day(drawn$at), mean)), 4, 0.6)
})

test_that("a training cell in the wrong unit is the most surprising", {
  withr::local_seed(1)
  table <- data.frame(a = rnorm(800), height = round(rnorm(800, 1.7, 0.1), 2))
  table$height[5] <- 172
  surprises <- predict(quick_fit(table), table, type = "surprise")
  expect_equal(which.max(apply(surprises, 1, max)), 5)
})

test_that("a repeated slip in a formula's source is blamed on that source", {
  withr::local_seed(1)
  table <- data.frame(
    length = round(runif(1500, 20, 40), 1),
    width = round(runif(1500, 10, 20), 1),
    other = rnorm(1500)
  )
  table$area <- table$length * table$width
  table$length[1:20] <- 10 * table$length[1:20]
  fit <- quick_fit(table, num_trees = 40)
  surprises <- predict(fit, table[1:20, ], type = "surprise")
  expect_gte(sum(colnames(surprises)[max.col(surprises)] == "length"), 15)
})
test_that("values that differ in their last bit are the same", {
  real <- data.frame(mph = rep(1:10 * 1.15078, 50))
  expect_identical(nrow(find_faults(real, real * (1 + 2e-16))), 0L)
})
