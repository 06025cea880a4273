# Fresh rows from the population are a sound release. Each fault is planted in
# such rows.

draw_customers <- function(size) {
  age <- sample(18:80, size, TRUE)
  income <- round(stats::rlnorm(size, 9 + age / 50, 0.4))
  owed <- round(stats::rlnorm(size, 6, 1))
  has_car <- stats::runif(size) < 0.6
  data.frame(
    age,
    sex = sample(c("f", "m"), size, TRUE),
    town = sample(letters[1:12], size, TRUE),
    illness = sample(c("none", "heart", "lung", "skin"), size, TRUE),
    income,
    owed,
    paid = round(owed * pmin(stats::runif(size, 0, 2), 1)),
    has_car,
    miles = ifelse(has_car, round(stats::rlnorm(size, 8, 0.5)), NA),
    seen = as.POSIXct("2024-01-01", "UTC") +
      86400 * sample(300, size, TRUE) +
      round(3600 * stats::rnorm(size, 13, 2))
  )
}

real <- withr::with_seed(11, draw_customers(1500))
holdout <- withr::with_seed(12, draw_customers(1500))
sound <- withr::with_seed(13, draw_customers(1500))

flags_of <- function(synthetic) {
  report <- nrg_compare(
    real,
    synthetic,
    holdout,
    keys = c("age", "sex", "town"),
    seed = 1
  )
  names(report$flags)
}

with_rows <- function(from, rows) {
  sound[rows, names(from)] <- from[rows, ]
  sound
}

test_that("fresh rows get no flag", {
  expect_length(flags_of(sound), 0)
})

test_that("five kinds of lost fidelity are each flagged", {
  withr::local_seed(2)
  faulty <- list(
    margin = transform(sound, income = round(income * 1.2)),
    correlation = transform(sound, income = sample(income)),
    tie = transform(sound, paid = paid - (paid == owed)),
    skip = transform(sound, miles = sample(miles)),
    cycle = transform(sound, seen = seen + sample(86400, 1500))
  )
  for (kind in names(faulty)) {
    expect_true(any(flags_of(faulty[[kind]]) %in% c("fidelity", "rules")), kind)
  }
})

test_that("five kinds of disclosure are each flagged", {
  withr::local_seed(2)
  blurred <- transform(real, income = income + 7, seen = seen + 60)
  leaky <- list(
    copies = with_rows(real, 1:150),
    near_copies = with_rows(blurred, 1:750),
    few_people = blurred[rep(1:300, 5), ],
    attribute = with_rows(real[c("age", "sex", "town", "illness")], 1:1500),
    extremes = with_rows(real, order(-real$income)[1:15])
  )
  for (kind in names(leaky)) {
    expect_true(
      any(flags_of(leaky[[kind]]) %in% c("copying", "disclosure")),
      kind
    )
  }
})
