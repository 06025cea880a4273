# Slow, so it is left to the full run of the tests.
skip_on_cran()

hard_tables <- list(
  clustered = function(n) {
    cluster <- sample(3, n, TRUE, c(0.6, 0.3, 0.1))
    data.frame(matrix(rnorm(9 * n), n) + 5 * cluster, noise = rnorm(n))
  },
  `rule-bound` = function(n) {
    age <- sample(80, n, TRUE)
    sex <- sample(c("f", "m"), n, TRUE)
    data.frame(
      age,
      sex,
      job = ifelse(age < 16, NA, sample(letters[1:4], n, TRUE)),
      pay = ifelse(age < 16, NA, rlnorm(n, age / 40)),
      births = ifelse(sex == "m" | age < 16, NA, rpois(n, age / 30)),
      height = pmin(age, 17) * 6 + rnorm(n, 70, 6),
      noise = rnorm(n)
    )
  },
  smooth = function(n) data.frame(matrix(rnorm(8 * n), n) + 2 * rnorm(n))
)

# Each column's share of NA and its ranks, and their products with the first's.
moments_of <- function(rows, free) {
  ranks <- mapply(
    function(x, reference) {
      if (is.character(x)) {
        as.double(x %in% min(reference, na.rm = TRUE))
      } else {
        replace(ecdf(reference)(x), is.na(x), -1)
      }
    },
    rows,
    free
  )
  cbind(ranks, ranks[, -1] * ranks[, 1], ranks[, -1] * ranks[, -ncol(ranks)])
}

for (kind in names(hard_tables)) {
  test_that(paste("redrawn rows of a", kind, "table are like free ones"), {
    withr::local_seed(1)
    fit <- quick_fit(hard_tables[[kind]](1500), num_trees = 20, pool = 8192)
    free <- simulate(fit, 3000)
    for (num_known in c(1, 3, ncol(free) - 3)) {
      given <- free[1:1000, sample(ncol(free), num_known), drop = FALSE]
      redrawn <- moments_of(
        suppressWarnings(simulate(fit, given = given, na = "state")),
        free
      )
      others <- moments_of(free[1001:3000, ], free)
      errors <- sqrt(apply(others, 2, var) * (1 / 1000 + 1 / 2000))
      expect_near(
        (colMeans(redrawn) - colMeans(others)) / pmax(errors, 1e-9),
        0,
        4.5
      )
    }
  })
}

test_that("a cluster keeps its share given only noise, and with fewer trees", {
  withr::local_seed(1)
  table <- transform(hard_tables$clustered(1500), far = X1 > 7.5)
  fit <- quick_fit(far ~ ., table, num_trees = 20, pool = 16384)
  rows <- data.frame(noise = quantile(table$noise, 1:199 / 200))
  chances <- silently(predict(fit, rows, type = "prob"))[, 2]
  expect_near(mean(chances), mean(table$far), 0.03)
  expect_near(quantile(chances, c(0.1, 0.9)), mean(table$far), 0.1)
  expect_near(
    mean(simulate(fit, 4000, num_trees = 19)$far),
    mean(table$far),
    0.04
  )
})

test_that("exact values lie within two stated errors about 95 times in 100", {
  within <- unlist(lapply(1:8, function(seed) {
    withr::local_seed(seed)
    fit <- quick_fit(
      y ~ .,
      listable_table(),
      num_trees = 10,
      pool = 8192,
      focus = 0,
      rules = no_rules()
    )
    rows <- listable_table(200)[1:3]
    rows[cbind(1:200, sample(3, 200, TRUE))] <- NA
    rows <- head(unique(rows), 25)
    answers <- function() {
      suppressMessages(lapply(c("response", "log_density"), function(type) {
        predict(fit, rows, type = type, mc_se = TRUE)
      }))
    }
    exact <- answers()
    expect_true(all(unlist(lapply(exact, attr, "mc_se")) == 0))
    local_sampled_path()
    Map(
      function(x, truth) abs(x - truth) <= 2 * attr(x, "mc_se") + 1e-6,
      answers(),
      exact
    )
  }))
  expect_near(mean(within), 0.945, 0.045)
})

test_that("effort lowers the error, and equal rows share theirs", {
  withr::local_seed(1)
  table <- hard_tables$smooth(500)
  fit <- quick_fit(X1 ~ ., table, num_trees = 3)
  row <- replace(table[1, ], 1:5, NA)
  error_at <- function(effort) {
    attr(predict(fit, row, effort = effort, mc_se = TRUE), "mc_se")
  }
  expect_lt(error_at(300), 0.6 * error_at(10))
  expect_equal(
    attr(logLik(fit, row[rep(1, 9), ]), "se"),
    9 * attr(logLik(fit, row), "se")
  )
})

test_that("rows that stay too noisy are named, once", {
  run <- new_run(1)
  note_doubts(for_rows(run, c(4, 7, 9)), 2:3)
  expect_warning(warn_of_doubts(run), "rows 7, 9.*`effort`")
  fit <- withr::with_seed(
    1,
    quick_fit(hard_tables$clustered(600), num_trees = 0)
  )
  clusters <- withr::with_seed(1, matrix(sample(3, 120, TRUE), 20))
  rows <- setNames(as.data.frame(5 * rbind(1, clusters)), paste0("X", 1:6))
  said <- capture_warnings(suppressMessages(predict(
    fit,
    rows,
    type = "log_density"
  )))
  expect_length(said, 1)
  expect_match(said, "too noisy to trust in rows? ([2-9]|1[0-9])")
})
