quick_release <- function(...) {
  nrg_syn(..., num_trees = 3, seed = 1, max_copying = 1)
}

test_that("every copy is checked, and a flag names its own", {
  release <- quick_release(quakes[1:500, ], 2)
  release$syn[[2]] <- quakes[1:500, ]
  flags <- nrg_compare(
    quakes[1:500, ],
    release,
    quakes[501:1000, ],
    seed = 1
  )$flags
  expect_match(flags[["copying"]], "^Copy 2: ")
  expect_output(print(summary(release)), "What is not promised")
})

test_that("the row most at risk is the unusual one that a copy repeats", {
  withr::local_seed(1)
  rows <- function() data.frame(a = rnorm(200), b = rnorm(200), c = rnorm(200))
  real <- rows()
  risk <- rows_at_risk(
    real,
    list(rows(), rbind(rows(), real[17, ])),
    new_run(1)
  )
  expect_equal(
    unlist(risk[1, c("row", "copy", "ratio")]),
    c(row = 17, copy = 2, ratio = 0)
  )
  ranks <- sapply(real, rank) / 200
  expect_equal(
    risk$real_distance[1],
    min(as.matrix(dist(ranks, "manhattan"))[17, -17])
  )
})

test_that("a number is disclosed to within a tolerance", {
  real <- data.frame(key = 1:100, pay = 1000 * 1:100)
  disclosed <- function(...) {
    nrg_compare(
      real,
      transform(real, pay = 1.05 * pay),
      keys = "key",
      ...
    )$attributes$real
  }
  expect_equal(c(disclosed(), disclosed(tolerance = 0.1)), 0:1)
})

test_that("weights and unused levels get a word, or are dropped", {
  withr::local_seed(1)
  table <- data.frame(g = sample(c("a", "b"), 200, TRUE), w = runif(200, 1, 9))
  expect_message(quick_release(table, weights = table$w), "`w`.*twice")
  expect_message(
    quick_release(table, weights = table$w^2, keep = "g"),
    "`keep`"
  )
  table$g <- factor(table$g, letters)
  expect_equal(levels(quick_release(table)$syn$g), c("a", "b"))
  counts <- as.data.frame(HairEyeColor)
  expect_equal(
    quick_release(
      counts[1:3],
      k = 500,
      weights = counts$Freq,
      weight_type = "frequency"
    )$n,
    592
  )
})

test_that("synthpop compares a release whose rare level was pooled", {
  skip_if_not_installed("synthpop")
  withr::local_seed(1)
  table <- data.frame(
    g = factor(c("secret", sample(c("a", "b"), 299, TRUE))),
    x = replace(round(runif(300, 1, 90)), 1:20, -8)
  )
  release <- quick_release(table)
  expect_equal(release$cont.na$x, c(NA, -8))
  shown <- capture.output(print(synthpop::utility.tab(
    release,
    table,
    vars = "g"
  )))
  expect_match(shown, "pMSE", all = FALSE)
  expect_false(any(grepl("secret", shown)))
})

test_that("synthpop compares a model's fits once the real levels are pooled", {
  skip_if_not_installed("synthpop")
  withr::local_seed(1)
  table <- data.frame(
    g = factor(c(rep(c("a", "b"), 150), rep(c("r", "s", "t"), 2)))
  )
  table$y <- rnorm(306) + (table$g == "a")
  release <- quick_release(table)
  # synthpop looks for `data` by its name, and only in the workspace.
  compared <- do.call(
    synthpop::compare,
    list(synthpop::lm.synds(y ~ g, release), model.frame(release, table))
  )
  expect_equal(rownames(compared$ci.overlap), c("(Intercept)", "gb", "gOther"))
  expect_gt(compared$mean.ci.overlap, 0.5)
})

test_that("nothing that a release says names a rare level", {
  withr::local_seed(1)
  table <- data.frame(job = c(rep("secret", 3), sample(c("a", "b"), 297, TRUE)))
  table$pay <- ifelse(table$job == "a", round(rlnorm(300, 7)), NA)
  table$town <- factor(replace(sample(c("x", "y"), 300, TRUE), 1:2, "secret"))
  said <- evaluate_promise(print(summary(nrg_syn(table, num_trees = 5))))
  expect_match(said$output, "`job`")
  expect_false(any(grepl("secret", unlist(said))))
})

test_that("rows at risk are set against held-out ones", {
  withr::local_seed(1)
  draw <- function() as.data.frame(matrix(rnorm(8000), 2000))
  real <- draw()
  fresh <- rows_at_risk(real, list(draw()), new_run(1))
  expect_near(fresh$ratio, fresh$baseline, 0.1)
  leaky <- rows_at_risk(real, list(real + 0.001), new_run(1))
  expect_lt(max(leaky$ratio), 0.2 * min(leaky$baseline))
})
