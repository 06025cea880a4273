# These models are kept small on purpose.
nrgboost <- function(...) despite_faults(nrgboost::nrgboost(...))

# The training rows of the listable table, as cells of its grid.
training_cells <- function(fit, table) {
  scorable_sample(joint(fit), table, "data")$rows
}

paper_control <- function(...) {
  nrg_control(
    leaf_prior = 0,
    blind_gain = 0,
    column_share = 1,
    start = "independent",
    ...
  )
}

# P and Q of each cell of the grid, before tree number `round`.
masses_before <- function(fit, table, round) {
  cells <- all_cells(joint(fit)$grid)
  index <- training_cells(fit, table) %*%
    cumprod(c(1, head(joint(fit)$grid$num_bins, -1)))
  list(
    cells = cells,
    p = tabulate(index + 1, nrow(cells)) / nrow(table),
    q = softmax(reference_energy(
      joint(fit),
      cells,
      joint(fit)$trees[seq_len(round - 1)]
    ))
  )
}

test_that("a leaf's value is Newton's step, scaled by the best line search", {
  withr::local_seed(1)
  table <- listable_table()
  for (pool in c("weighted", "rejection")) {
    fit <- nrgboost(
      table,
      num_trees = 4,
      max_leaves = 6,
      shrinkage = 0.5,
      control = paper_control(num_model_samples = 2e5, pool = pool)
    )
    for (round in c(1, 4)) {
      before <- masses_before(fit, table, round)
      value <- walk_tree(
        joint(fit)$trees[[round]],
        joint(fit)$grid,
        before$cells
      ) /
        65536
      p <- rowsum(before$p, value)
      q <- rowsum(before$q, value)
      w <- p / q - 1
      gain <- function(alpha) alpha * sum(p * w) - log(sum(q * exp(alpha * w)))
      alpha <- optimise(gain, c(0.001, 10), maximum = TRUE)$maximum
      expect_near(sort(unique(value)), 0.5 * alpha * w, 0.06)
      expect_lt(max(p / q), 2.1)
    }
  }
})

test_that("a factor's split is the best of all its subsets", {
  withr::local_seed(2)
  table <- data.frame(
    f = factor(sample(6, 3000, TRUE, prob = c(3, 9, 4, 8, 2, 7)))
  )
  fit <- nrgboost(
    table,
    num_trees = 1,
    max_leaves = 2,
    control = paper_control(num_model_samples = 1e5, uniform_mixture = 1)
  )
  p <- as.vector(prop.table(table(table$f)))
  score <- function(left) sum(rowsum(p, left)^2 / rowsum(rep(1 / 6, 6), left))
  subsets <- expand.grid(rep(list(0:1), 6))
  chosen <- walk_tree(
    joint(fit)$trees[[1]],
    joint(fit)$grid,
    all_cells(joint(fit)$grid)
  )
  expect_equal(score(chosen), max(apply(subsets, 1, score)))
})

test_that("a noise factor of many levels does not take the splits", {
  withr::local_seed(1)
  x <- rnorm(200)
  table <- data.frame(x, y = x + rnorm(200), f = factor(sample(30, 200, TRUE)))
  splits <- summary(quick_fit(table, num_trees = 40))$columns$splits
  expect_lt(splits[3], min(splits[1:2]))
})

test_that("no leaf exceeds the ratio limit or falls short of the row limit", {
  withr::local_seed(3)
  table <- listable_table()
  control <- paper_control(
    num_model_samples = 1e5,
    max_ratio_in_leaf = 1.2,
    min_data_in_leaf = 40
  )
  fit <- nrgboost(table, num_trees = 1, max_leaves = 30, control = control)
  before <- masses_before(fit, table, 1)
  leaf <- walk_tree(joint(fit)$trees[[1]], joint(fit)$grid, before$cells)
  expect_gt(length(unique(leaf)), 3)
  expect_lt(max(rowsum(before$p, leaf) / rowsum(before$q, leaf)), 1.28)
  expect_gte(min(rowsum(before$p, leaf)) * nrow(table), 40 - 1e-6)
})

test_that("both pools converge on the data's own distribution", {
  withr::local_seed(4)
  table <- listable_table()
  for (pool in c("weighted", "rejection")) {
    control <- paper_control(
      num_model_samples = 30000,
      pool = pool,
      p_refresh = 0.2
    )
    fit <- nrgboost(
      table,
      num_trees = 60,
      max_leaves = 64,
      shrinkage = 0.3,
      control = control
    )
    after <- masses_before(fit, table, 61)
    expect_lt(sum(abs(after$p - after$q)) / 2, 0.03)
  }
})
