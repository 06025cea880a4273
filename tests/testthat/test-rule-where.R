test_that("a rare condition on one column needs no rejection", {
  withr::local_seed(1)
  table <- data.frame(
    x = rnorm(500),
    k = sample(1e6, 500),
    day = .Date(sample(3e4, 500))
  )
  table$x[1:25] <- NA
  fit <- quick_fit(table)
  wanted <- table$k[1]
  drawn <- simulate(
    fit,
    300,
    where = ~ x > 0.5 & x < 0.500001 & k == wanted & day == "2000-01-01"
  )
  expect_equal(nrow(drawn), 300)
  expect_true(all(drawn$x > 0.5 & drawn$x < 0.500001 & drawn$k == wanted))
  expect_equal(unique(drawn$day), as.Date("2000-01-01"))
  expect_true(all(is.na(simulate(fit, 50, where = ~ is.na(x))$x)))
  expect_true(all(simulate(fit, 50, where = ~ k %% 7 == 0)$k %% 7 == 0))
})

test_that("a range that cuts through bins keeps the right proportions", {
  withr::local_seed(1)
  fit <- nrgboost(
    data.frame(x = rexp(300)),
    num_trees = 0,
    control = nrg_control(num_bins = 4)
  )
  free <- simulate(fit, 20000)$x
  restricted <- simulate(fit, 5000, where = ~ log(x) > -1 & x < 2)$x
  expect_gt(ks.test(restricted, free[log(free) > -1 & free < 2])$p.value, 1e-3)
})

test_that("a periodic condition keeps every value that meets it", {
  withr::local_seed(1)
  fit <- quick_fit(data.frame(i = sample(1e6, 500)), num_trees = 0)
  expect_gt(
    length(unique(simulate(fit, 4000, where = ~ i %% 1000 == 0)$i)),
    900
  )
})

test_that("only the rows that cannot be met are blamed", {
  withr::local_seed(1)
  table <- data.frame(a = sample(9, 200, TRUE), b = sample(9, 200, TRUE))
  table$product <- table$a * table$b
  given <- data.frame(product = c(NA, 12, 53, NA))
  expect_warning(
    drawn <- simulate(nrgboost(table, num_trees = 0), given = given),
    "could not be met for row 3.",
    fixed = TRUE
  )
  expect_identical(
    drawn$a * drawn$b == drawn$product,
    c(TRUE, TRUE, FALSE, TRUE)
  )
  fit <- nrgboost(table, rules = nrg_rules(product == a * b), num_trees = 0)
  expect_error(
    suppressWarnings(simulate(fit, given = given)),
    "1 row could not be found for row 3.",
    fixed = TRUE
  )
})

test_that("a rule is mended within what `where` allows", {
  withr::local_seed(1)
  table <- data.frame(low = runif(300))
  table$high <- table$low + rexp(300)
  rules <- nrg_rules(high > low, detect = FALSE)
  fit <- nrgboost(table, rules = rules, num_trees = 0)
  drawn <- expect_silent(simulate(fit, 3000, where = ~ high > 0.5 & high < 0.7))
  free <- subset(simulate(fit, 30000), high > 0.5 & high < 0.7)
  expect_true(all(drawn$high > pmax(drawn$low, 0.5) & drawn$high < 0.7))
  expect_near(colMeans(drawn), colMeans(free), 0.03)
})

test_that("a found formula gives way to `where`, and a declared one does not", {
  withr::local_seed(1)
  table <- data.frame(home = rpois(300, 20), away = rpois(300, 3))
  table$total <- table$home + table$away
  where <- ~ home > 24 & total < 22
  expect_warning(
    drawn <- simulate(quick_fit(table), 5, where = where),
    "total == .* was found in the data"
  )
  expect_equal(drawn$home > 24 & drawn$total < 22, rep(TRUE, 5))
  fit <- quick_fit(table, rules = nrg_rules(total == home + away))
  expect_error(simulate(fit, 5, where = where), "cannot be met")
})

test_that("asking for the column that gives way matches filtered free draws", {
  withr::local_seed(1)
  table <- data.frame(age = runif(1500, 30, 80))
  table$seen <- rexp(1500) * (90 - table$age)
  table$onset <- table$seen * runif(1500)^0.3
  fit <- quick_fit(table, num_trees = 0, rules = nrg_rules(onset <= seen))
  free <- simulate(fit, 60000)
  asked <- simulate(fit, 3000, where = ~ onset > 60)
  expect_near(mean(asked$age), mean(free$age[free$onset > 60]), 1)
})
