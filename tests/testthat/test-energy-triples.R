# Slow, so it is left to the full run of the tests.
skip_on_cran()

interaction_kept <- function(table, formula) {
  slope <- function(rows) utils::tail(coef(lm(formula, rows)), 1)
  slope(simulate(nrgboost(table, num_trees = 0), 8000)) / slope(table)
}

test_that("an interaction comes back at its strength", {
  withr::local_seed(1)
  n <- 600
  x <- rnorm(n)
  z <- runif(n, -2, 2)
  group <- sample(c("a", "b", "c"), n, TRUE)
  treated <- runif(n) < 0.5
  product <- data.frame(x, z, y = x * z + rnorm(n))
  slopes <- data.frame(group, x, y = x * match(group, c("a", "b", "c")) - 2 * x)
  slopes$y <- slopes$y + rnorm(n)
  trial <- data.frame(treated, x, z, y = z + x + treated * x + rnorm(n))
  expect_near(interaction_kept(product, y ~ x * z), 1, 0.12)
  expect_near(interaction_kept(slopes, y ~ group * x), 1, 0.12)
  expect_near(interaction_kept(trial, y ~ z + treated * x), 1, 0.15)
})

test_that("questions that are skipped together spoil no interaction", {
  withr::local_seed(2)
  n <- 1200
  age <- sample(0:60, n, TRUE)
  asked <- function(score, levels) {
    answers <- cut(rank(score + rlogis(n)), length(levels), levels)
    replace(answers, age < 20 | runif(n) < 0.005, NA)
  }
  survey <- data.frame(age, x = rnorm(n), z = rnorm(n))
  survey$y <- survey$x * survey$z + rnorm(n)
  survey$school <- asked(-age / 30, c("a", "b", "c"))
  survey$marital <- asked(age / 15, c("a", "b", "c"))
  is_early <- survey$school %in% "a"
  survey$smoked <- asked(4 * (is_early == survey$marital %in% "a"), 0:1)
  survey$smokes <- asked(4 * (is_early == (age > 40)), 0:1)
  survey$smokes[!survey$smoked %in% 1] <- NA
  fit <- nrgboost(survey, num_trees = 0, rules = nrg_rules(detect = FALSE))
  drawn <- simulate(fit, 8000)
  slope <- function(rows) coef(lm(y ~ x * z, rows))[["x:z"]]
  expect_near(slope(drawn), slope(survey), 0.12)
  expect_near(colMeans(is.na(drawn)), colMeans(is.na(survey)), 0.04)
})

test_that("normal columns get no interaction", {
  withr::local_seed(1)
  table <- as.data.frame(matrix(rnorm(2400), 400) + rnorm(400))
  expect_null(joint(nrgboost(table, num_trees = 0))$triples)
})

test_that("interaction trees count in energies, draws and log Z", {
  withr::local_seed(1)
  table <- data.frame(a = sample(-3:3, 800, TRUE), b = runif(800) < 0.5)
  table$g <- sample(c("u", "v", "w"), 800, TRUE)
  table$y <- rbinom(800, 6, plogis(0.2 * table$a * (2 * table$b - 1)))
  fit <- nrgboost(table, num_trees = 3)
  expect_gt(length(joint(fit)$triples), 0)
  expect_output(print(fit), "interaction tree")

  cells <- all_cells(joint(fit)$grid)
  energies <- reference_energy(joint(fit), cells)
  model <- open_model(fit)
  run <- new_run(1)
  listed <- exact_masses("list", model, run, as_query(cells))[, "estimate"]
  expect_near(listed, energies, 1e-3)
  expect_near(estimate_log_z(model, run)[4, 1], log_sum_exp(energies), 0.05)
  product <- function(x) (x[, 1] - 3) * (2 * x[, 2] - 1) * (x[, 4] - 3)
  expect_near(
    mean(product(model_states(model, run, 20000))),
    sum(softmax(energies) * product(cells)),
    0.15
  )
})

test_that("linked columns whose flags overlap leave no cell empty", {
  withr::local_seed(1)
  kind <- sample(letters[1:7], 300, TRUE)
  table <- data.frame(kind, x = rnorm(300), y = rnorm(300))
  table[c("flies", "sings", "nests")] <- list(kind == "a")
  model <- open_model(quick_fit(table, num_trees = 0, rules = no_rules()))
  for (axis in axes_of(model, 300)) {
    expect_setequal(axis$cell, seq_len(nrow(axis$steps)))
  }
})
