test_that("slopes come back at their full strength", {
  withr::local_seed(1)
  table <- data.frame(a = rnorm(400), b = rexp(400), c = rnorm(400))
  table$y <- table$a - table$b + rnorm(400, sd = 0.5)
  slopes <- function(rows) coef(lm(y ~ a + b, rows))[-1]
  kept <- slopes(simulate(nrgboost(table), 8000)) / slopes(table)
  expect_near(kept[["a"]], 1, 0.06)
  # A skewed input's long tail is taken in part by its ranks.
  expect_near(kept[["b"]], 1, 0.14)
})

test_that("a factor common to as many columns as rows is kept", {
  withr::local_seed(1)
  table <- as.data.frame(matrix(rnorm(3600), 60) + rnorm(60))
  expect_near(
    mean(cor(draw_like(table, num_trees = 0, pool = 8192))) / mean(cor(table)),
    1,
    0.12
  )
})

test_that("a survey's items keep their correlations, in any order of levels", {
  withr::local_seed(1)
  # The second has more levels than its rows can pay flags for.
  for (size in list(c(rows = 500, items = 12), c(rows = 300, items = 30))) {
    trait <- rnorm(size[["rows"]])
    answers <- replicate(size[["items"]], {
      ceiling(5 * pnorm(0.6 * trait + 0.8 * rnorm(length(trait))))
    })
    words <- replicate(size[["items"]], sample(letters, 5), simplify = FALSE)
    table <- data.frame(
      Map(`[`, words, asplit(answers, 2)),
      fix.empty.names = FALSE
    )
    names(table) <- paste0("q", seq_along(table))
    mean_cor <- function(rows) {
      all <- cor(mapply(match, rows, words))
      mean(all[upper.tri(all)])
    }
    drawn <- draw_like(table, 3000, num_trees = 0, pool = 4096)
    expect_near(mean_cor(drawn) / mean_cor(table), 1, 0.12)
  }
})

test_that("one person who left most items blank does not stall the fit", {
  withr::local_seed(1)
  trait <- rnorm(1000)
  answers <- replicate(25, ceiling(6 * pnorm(0.6 * trait + 0.8 * rnorm(1000))))
  answers[runif(25000) < 0.008] <- NA
  answers[1, 1:16] <- NA
  table <- as.data.frame(answers)
  mean_cor <- function(rows) {
    mean(cor(rows, use = "pairwise")[upper.tri(diag(25))])
  }
  drawn <- draw_like(table, 3000, num_trees = 0, pool = 5500)
  expect_near(mean_cor(drawn) / mean_cor(table), 1, 0.15)
})

test_that("unrelated factors get no score", {
  withr::local_seed(1)
  places <- matrix(rnorm(1500), 500)
  scores <- replicate(
    40,
    score_levels(sample(8, 500, TRUE), 8, places, 500, 3),
    FALSE
  )
  expect_lte(sum(lengths(scores) > 0), 3)
})

test_that("a rare class keeps its mean, and a near-identifier hides nothing", {
  withr::local_seed(1)
  rare <- rep(c(TRUE, FALSE), c(20, 1480))
  table <- data.frame(
    rare,
    x = rnorm(1500, 5 * rare),
    sex = runif(1500) < 0.5,
    ticket = paste0("T", sample(700, 1500, TRUE))
  )
  table$lived <- runif(1500) < 0.2 + 0.6 * table$sex
  drawn <- draw_like(table, 20000, num_trees = 3, pool = 8192)
  expect_near(mean(drawn$x[drawn$rare]), mean(table$x[rare]), 0.8)
  expect_near(
    tapply(drawn$lived, drawn$sex, mean),
    tapply(table$lived, table$sex, mean),
    0.04
  )
})

test_that("distant clusters are not mixed, and keep their shares", {
  withr::local_seed(1)
  table <- as.data.frame(matrix(rnorm(6000), 1000) + 20 * (runif(1000) < 0.2))
  far <- rowSums(draw_like(table, 5000, num_trees = 5, pool = 8192) > 10)
  expect_lt(mean(!far %in% c(0, 6)), 0.005)
  expect_near(mean(far == 6), mean(table$V1 > 10), 0.03)
})

test_that("the base and the sharp trees alone are normalised", {
  fit <- listable_fit()
  expect_gt(length(joint(fit)$sharp$trees), 0)
  model <- replace(joint(fit), "pair", list(NULL))
  expect_near(
    log_sum_exp(reference_energy(model, all_cells(model$grid), list())),
    0,
    1e-3
  )
})

test_that("the pair term settles on two modes, and on tied rare levels", {
  withr::local_seed(1)
  expect_lt(
    max(abs(
      joint(quick_fit(faithful, num_trees = 0, pool = 8192))$pair$weights
    )),
    10
  )
  late <- rep(c(TRUE, FALSE), c(3, 2997))
  table <- data.frame(
    late,
    owed = replace(numeric(3000), 1:2, c(50, 900)),
    x = rnorm(3000)
  )
  share <- function() {
    mean(draw_like(table, 20000, num_trees = 0, pool = 16384)$late)
  }
  expect_near(median(replicate(5, share())), 0.001, 0.001)
})

test_that("a fit that reaches the limit of its energies says so", {
  fit <- withr::with_seed(
    1,
    quick_fit(cars, num_trees = 1, start = "independent")
  )
  model <- joint(fit)
  model$trees <- list(list(
    variable = -1L,
    value = as.integer(2^28 - 10),
    sets = raw()
  ))
  expect_warning(
    grown <- despite_faults(nrg_add_trees(reseal(fit, model), cars, 5)),
    "reached the limit"
  )
  expect_length(joint(grown)$trees, 1)
})

test_that("flags that fix one another do not make the pair term diverge", {
  for (seed in c(1, 4)) {
    table <- withr::with_seed(seed, skipped_together(600))
    fit <- withr::with_seed(seed, nrgboost(table, num_trees = 10))
    expect_lt(max(abs(joint(fit)$pair$weights)), 1000)
    drawn <- simulate(fit, 2000, seed = 1)
    expect_near(mean(drawn$sex == "m"), mean(table$sex == "m"), 0.06)
  }
})

test_that("a pair term that the gate refuses is fitted again, more warily", {
  skip_if_not_installed("survival")
  # A block of columns is missing together, and the first fit collapses.
  for (seed in 1:2) {
    withr::local_seed(seed)
    table <- survival::pbc[sample(418, 313), ]
    fit <- silently(nrgboost(table, num_trees = 0, validation = 0.2))
    drawn <- simulate(fit, 3000)
    expect_gt(cor(drawn$bili, drawn$copper, "complete.obs", "spearman"), 0.45)
    expect_near(mean(is.na(drawn$trt)), mean(is.na(table$trt)), 0.05)
  }
})

test_that("log Z's error covers the truth where flags all but fix each other", {
  for (seed in 1:3) {
    withr::local_seed(seed)
    causes <- matrix(runif(3000) < 0.3, 1000)
    table <- as.data.frame(causes[, rep(1:3, 5)] != (runif(15000) < 0.01))
    fit <- quick_fit(
      table,
      num_trees = 10,
      pool = 4096,
      rules = nrg_rules(detect = FALSE)
    )
    grid <- expand.grid(lapply(table, unique))
    energies <- predict(fit, grid, type = "energy")
    exact <- sum(predict(fit, table, type = "energy") - log(sum(exp(energies))))
    sampled <- withr::with_options(
      list(nrgboost.max_lanes = 0),
      logLik(fit, table)
    )
    expect_gt(attr(sampled, "se"), 0)
    expect_lt(abs(sampled - exact), 3.5 * attr(sampled, "se"))
  }
})

test_that("independent causes of one outcome stay independent", {
  withr::local_seed(1)
  ratios <- replicate(4, {
    table <- data.frame(matrix(round(rnorm(200 * 24), 2), 200))
    table$y <- round(0.45 * rowSums(table[1:4]) + rnorm(200), 2)
    fit <- nrgboost(table, num_trees = 0, rules = no_rules())
    effect <- function(rows) sum(coef(lm(y ~ X1 + X2 + X3 + X4, rows))[-1])
    effect(simulate(fit, 5000)) / effect(table)
  })
  expect_near(mean(ratios), 1, 0.07)
})

test_that("ranks get no mode at a row that the data lack", {
  for (seed in 1:8) {
    withr::local_seed(seed)
    merits <- matrix(rnorm(4 * 80), 4) + c(2.2, 1.8, 1.7, 0)
    ranks <- as.data.frame(t(apply(merits, 2, rank)))
    fit <- silently(nrgboost(ranks, rules = no_rules()))
    expect_near(colMeans(simulate(fit, 2000)), colMeans(ranks), 0.3)
  }
})

test_that("a clear relation between two rare flags keeps its size", {
  withr::local_seed(1)
  sizes <- replicate(6, {
    table <- as.data.frame(matrix(round(rnorm(5000 * 8), 2), 5000))
    table$ill <- rbinom(5000, 1, 0.03)
    table$treated <- rbinom(5000, 1, ifelse(table$ill == 1, 0.2, 0.03))
    drawn <- simulate(nrgboost(table, num_trees = 0), 30000)
    c(cor(drawn$ill, drawn$treated), cor(table$ill, table$treated))
  })
  expect_near(sum(sizes[1, ]) / sum(sizes[2, ]), 1, 0.2)
})

test_that("the gate sees an energy that stored samples have yet to follow", {
  withr::local_seed(1)
  table <- data.frame(has_plan = runif(600) < 0.25, age = rnorm(600))
  table$calls <- table$age + table$has_plan + rnorm(600)
  model <- joint(nrgboost(table, num_trees = 0))
  run <- new_run(1)
  sample <- list(
    rows = stored_states(model, run)[1:600, ],
    weights = rep(1, 600)
  )
  expect_false(spoils_columns(model, sample, run))
  model$pair$own[2] <- model$pair$own[2] + 3
  expect_true(spoils_columns(model, sample, run))
})
