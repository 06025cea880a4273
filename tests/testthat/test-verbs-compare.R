real_rows <- function(n) {
  x <- rnorm(n)
  data.frame(
    x = x,
    y = rnorm(n, x, 0.3),
    z = ifelse(runif(n) < 0.1, NA, rnorm(n, x^2)),
    g = ifelse(x + rnorm(n, sd = 0.5) > 0, "high", "low")
  )
}

test_that("a copier and a shuffler are flagged, and fresh rows are not", {
  withr::local_seed(1)
  real <- real_rows(1000)
  holdout <- real_rows(500)
  fresh <- nrg_compare(real, real_rows(1000), holdout)
  expect_length(fresh$flags, 0)
  expect_near(fresh$auc, 0.5, 0.08)
  expect_near(fresh$copying_index, 0, 0.2)
  expect_near(mean(fresh$pairs$distance), mean(fresh$pairs$noise), 0.025)
  expect_output(print(fresh), "No problem found")

  copier <- nrg_compare(real, real, holdout)
  expect_named(copier$flags, "copying")
  expect_equal(
    copier[c("copies", "holdout_copies", "copying_index")],
    list(1, 0, 1),
    ignore_attr = TRUE
  )
  expect_named(nrg_compare(real, real)$flags, "copying")
  expect_named(
    nrg_compare(real, transform(real, x = x + 1e-6), holdout)$flags,
    "copying"
  )

  shuffler <- nrg_compare(real, as.data.frame(lapply(real, sample)), holdout)
  expect_named(shuffler$flags, "fidelity")
  expect_equal(shuffler$columns$distance, rep(0, 4))
  expect_gt(shuffler$pairs$distance[1], 0.4)
  expect_output(print(shuffler), "Problem: .* easy to tell")
})

test_that("a table too small for the discriminator is judged by distances", {
  withr::local_seed(1)
  real <- real_rows(60)
  shuffled <- as.data.frame(lapply(real, sample, 500, replace = TRUE))
  expect_named(nrg_compare(real, shuffled)$flags, "fidelity")
  expect_length(nrg_compare(real, real_rows(500))$flags, 0)
})

test_that("the copying index's stated noise is about its spread", {
  withr::local_seed(1)
  indices <- replicate(60, {
    tables <- comparable_tables(real_rows(120), real_rows(300), real_rows(30))
    copying_index(tables, new_run(1))
  })
  stated <- copying_noise(c(real = 120, synthetic = 300, holdout = 30))
  expect_near(log(stated / sd(indices)), 0, log(2))
})

test_that("a table of few categories may repeat its rows without blame", {
  withr::local_seed(1)
  expect_length(nrg_compare(listable_table(), listable_table())$flags, 0)
})

test_that("the copying index equals a plain R version", {
  withr::local_seed(2)
  tables <- replicate(3, listable_table(60)[c("a", "b", "y")], simplify = FALSE)
  searched <- rbind(tables[[1]], tables[[3]])
  gap <- function(name, i) {
    quantile_of <- ecdf(tables[[1]][[name]])
    abs(quantile_of(searched[[name]]) - quantile_of(tables[[2]][[name]][i]))
  }
  shares <- vapply(
    1:60,
    function(i) {
      distance <- gap("b", i) + gap("y", i) + (searched$a != tables[[2]]$a[i])
      mean(unique(which(distance < min(distance) + 1e-12) <= 60))
    },
    numeric(1)
  )
  expect_equal(
    do.call(nrg_compare, tables)$copying_index,
    (mean(shares) - 0.5) / 0.5
  )
})

test_that("AUC is the chance that a positive outranks a negative", {
  scores <- c(1, 2, 2, 3, 5, 4)
  positive <- c(FALSE, TRUE, FALSE, TRUE, TRUE, FALSE)
  wins <- outer(scores[positive], scores[!positive], function(a, b) {
    (a > b) + (a == b) / 2
  })
  expect_equal(area_under_curve(scores, positive), mean(wins))
})

test_that("breaches of found and of declared rules are counted", {
  withr::local_seed(1)
  people <- function(n) {
    sex <- sample(c("f", "m"), n, TRUE)
    data.frame(sex, births = ifelse(sex == "m", NA, rpois(n, 2)), x = runif(n))
  }
  synthetic <- people(2000)
  synthetic$births[which(synthetic$sex == "m")[1:40]] <- 1
  synthetic$x[1] <- 1.01
  report <- nrg_compare(people(2000), synthetic, rules = nrg_rules(x <= 1))
  expect_identical(report$rules$synthetic, c(1L, 40L))
  expect_match(report$flags[["rules"]], "40 synthetic rows, and 1 other rule")
})

test_that("a weakened correlation and a lost rare group are seen", {
  withr::local_seed(1)
  rows <- function(slope = 1, shift = 2) {
    x <- rnorm(3000)
    group <- sample(c("common", "rare"), 3000, TRUE, c(0.98, 0.02))
    data.frame(
      x,
      y = (slope * x + rnorm(3000)) / sqrt(1 + slope^2),
      group,
      z = rnorm(3000, shift * (group == "rare"))
    )
  }
  real <- rows()
  weak <- nrg_compare(real, rows(slope = 0.7))
  expect_match(weak$flags, "correlation has changed for `x & y`")
  expect_near(
    weak$correlations$real[1],
    cor(real$x, real$y, method = "spearman"),
    1e-6
  )
  expect_match(nrg_compare(real, rows(shift = 0))$flags, "`group = rare`")
})

test_that("copying gets no all-clear without a holdout", {
  withr::local_seed(1)
  shown <- capture_output(print(nrg_compare(real_rows(300), real_rows(300))))
  expect_match(shown, "Not checked, with no `holdout`")
  expect_no_match(shown, "No problem found")
})

test_that("near copies give membership away, and keys their attributes", {
  withr::local_seed(1)
  rows <- function() {
    data.frame(
      age = sample(90, 500, TRUE),
      zip = sample(40, 500, TRUE),
      ill = runif(500) < 0.5,
      x = rnorm(500)
    )
  }
  real <- rows()
  report <- nrg_compare(
    real,
    transform(real, x = x + rnorm(500, sd = 0.01)),
    rows(),
    keys = c("age", "zip")
  )
  expect_gt(report$membership_auc, 0.95)
  expect_named(report$flags, c("copying", "disclosure"))
  key <- paste(real$age, real$zip)
  expect_equal(report$replicated_uniques[["real"]], mean(table(key)[key] == 1))
  is_plain <- tapply(real$ill, key, function(x) all(x == x[1]))
  expect_equal(
    report$attributes$real[report$attributes$column == "ill"],
    mean(is_plain[key])
  )
  fresh <- nrg_compare(real, rows(), rows(), keys = c("age", "zip"))
  expect_near(fresh$membership_auc, 0.5, 0.06)
  expect_output(print(fresh), "Replicated uniques.*No problem found")
})

test_that("a few exact copies of continuous rows raise a flag", {
  withr::local_seed(1)
  draw <- function(n) data.frame(a = rnorm(n), b = rnorm(n))
  real <- draw(450)
  report <- nrg_compare(real, rbind(real[1:35, ], draw(415)), draw(450))
  expect_named(report$flags, "copying")
})

test_that("the nearest other row is the one that plain R finds", {
  withr::local_seed(1)
  for (width in c(1, 4, 11)) {
    points <- matrix(runif(width * 37, 0, 1.5), width)
    distances <- outer(
      1:37,
      1:37,
      Vectorize(function(i, j) {
        if (i == j) Inf else sum(pmin(abs(points[, i] - points[, j]), 1))
      })
    )
    expect_equal(
      nearest_distances(points, points, new_run(2), 1:37),
      apply(distances, 1, min)
    )
    expect_equal(nearest_distances(points, points, new_run(2)), numeric(37))
  }
})
