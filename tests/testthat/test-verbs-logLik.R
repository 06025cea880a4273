test_that("logLik() is the sum of the log densities", {
  table <- withr::with_seed(1, listable_table())
  fit <- listable_fit()
  value <- logLik(fit)
  expect_s3_class(value, "logLik")
  expect_equal(c(value), sum(predict(fit, table, type = "log_density")))
  expect_equal(value, logLik(fit, table))
  expect_equal(attributes(value)[c("nobs", "se")], list(nobs = 1500L, se = 0))
  expect_message(criterion <- AIC(fit), "cannot rank")
  expect_equal(criterion, -2 * c(value) + 2 * attr(value, "df"))
})

test_that("estimated log Z is within its stated error of the exact value", {
  fit <- listable_fit()
  cells <- all_cells(joint(fit)$grid)
  local_sampled_path()
  for (num_trees in c(10, 30)) {
    exact <- log_sum_exp(reference_energy(
      joint(fit),
      cells,
      joint(fit)$trees[seq_len(num_trees)]
    ))
    errors <- vapply(
      1:20,
      function(seed) {
        model <- joint(reseal(fit, replace(joint(fit), "seed", seed)))
        estimate <- estimate_log_z(model, new_run(2))[num_trees + 1, ]
        (estimate[["estimate"]] - exact) / estimate[["se"]]
      },
      numeric(1)
    )
    expect_lt(max(abs(errors)), 4.5)
    expect_gt(sd(errors), 0.5)
  }
})

test_that("the standard error covers log Z and sampled rows", {
  fit <- listable_fit()
  rows <- replace(withr::with_seed(2, listable_table(100)), c("b", "flag"), NA)
  exact <- logLik(fit, rows)
  local_sampled_path()
  sampled <- logLik(fit, rows)
  expect_near(sampled, exact, 4 * attr(sampled, "se"))
  repeats <- vapply(
    1:12,
    function(seed) {
      model <- replace(joint(fit), c("seed", "starts"), list(seed, raw()))
      total <- logLik(reseal(fit, model), rows)
      (total - exact) / attr(total, "se")
    },
    1
  )
  # Rows share the stored samples, so some of their errors cancel in the total.
  expect_near(log(sqrt(mean(repeats^2))), log(0.5), log(3.2))
  expect_identical(c(logLik(fit, replace(rows, 1:4, NA))), 0)
})

test_that("a density integrates to one in the data's own units", {
  withr::local_seed(1)
  fit <- quick_fit(data.frame(x = 50 * rlnorm(400), g = c("a", "b")))
  grid <- expand.grid(x = seq(-10, 3000, by = 0.02), g = c("a", "b"))
  expect_near(
    0.02 * sum(exp(predict(fit, grid, type = "log_density"))),
    1,
    2e-3
  )

  cents <- quick_fit(data.frame(x = round(rexp(400) * rbinom(400, 1, 0.5), 2)))
  densities <- predict(
    cents,
    data.frame(x = -3000:10000 / 100),
    type = "log_density"
  )
  expect_near(0.01 * sum(exp(densities)), 1, 3e-4)
})

test_that("a Gaussian's held-out log-likelihood is just under the truth", {
  withr::local_seed(1)
  x <- rnorm(6000)
  table <- data.frame(x = x, y = rnorm(6000, x, 0.5), z = rnorm(6000, -x, 2))
  test <- table[3001:6000, ]
  truth <- mean(with(
    test,
    dnorm(x, log = TRUE) + dnorm(y, x, 0.5, TRUE) + dnorm(z, -x, 2, TRUE)
  ))
  fit <- quick_fit(
    table[1:3000, ],
    num_trees = 40,
    max_leaves = 32,
    pool = 16384
  )
  expect_near(logLik(fit, test) / 3000, truth - 0.12, 0.12)
})

test_that("a doubtful log Z gets a warning, and effort a new estimate", {
  fit <- withr::with_seed(1, quick_fit(mtcars))
  expect_silent(usual <- logLik(fit, mtcars))
  expect_output(print(usual), "Monte Carlo error")
  model <- joint(fit)
  model$log_z <- cbind(estimate = rep(0, 16), se = 0.6)
  expect_snapshot(invisible(logLik(reseal(fit, model))))
  expect_silent(careful <- logLik(reseal(fit, model), mtcars, effort = 2))
  expect_near(careful / 32, usual / 32, 0.1)
  expect_false(c(careful) == c(usual))
})

test_that("log Z is the same whenever it is first needed", {
  fit <- withr::with_seed(1, quick_fit(mtcars))
  first <- logLik(fit)
  cache$values <- NULL
  expect_identical(logLik(fit, num_threads = 1), first)
})

test_that("a target's log-likelihood is that of its conditional chances", {
  fit <- listable_fit()
  rows <- withr::with_seed(2, listable_table(50))
  chances <- predict(fit, rows, "a", type = "prob")[cbind(1:50, rows$a)]
  expect_equal(predict(fit, rows, "a", type = "log_density"), log(chances))
  expect_equal(c(logLik(fit, rows, target = "a")), sum(log(chances)))
})

test_that("a total counts where its parts are unknown", {
  withr::local_seed(1)
  table <- data.frame(home = rpois(600, 3), away = rpois(600, 2))
  fit <- quick_fit(transform(table, total = home + away))
  chance <- function(total) {
    exp(as.numeric(silently(logLik(fit, data.frame(total = total)))))
  }
  expect_equal(chance(5), dpois(5, 5), tolerance = 0.25)
  expect_lt(chance(-5), 1e-4)
})
