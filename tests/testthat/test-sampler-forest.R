# These models are kept small on purpose.
density_forest <- function(...) despite_faults(nrgboost::density_forest(...))

# The forest's probability of each cell, from its definition.
reference_forest <- function(forest) {
  cells <- all_cells(joint(forest)$grid)
  ratios <- sapply(joint(forest)$trees, function(tree) {
    exp(walk_tree(tree, joint(forest)$grid, cells) / 65536)
  })
  (0.999 * rowMeans(ratios) + 0.001) / nrow(cells)
}

for (criterion in c("kl", "ise", "random")) {
  test_that(paste("a", criterion, "forest's answers are exact"), {
    withr::local_seed(1)
    forest <- density_forest(
      y ~ .,
      listable_table(),
      criterion = criterion,
      rules = no_rules(),
      num_trees = 5,
      max_leaves = 20
    )
    cells <- enumerate(forest)
    expect_near(sum(reference_forest(forest)), 1, 1e-4)
    expect_near(cells$p, reference_forest(forest), 1e-5)
    rows <- data.frame(a = c("x", "y", "z"), b = NA, flag = NA, y = NA)
    joint <- tapply(cells$p, cells[c("a", "y")], sum)
    expect_near(
      predict(forest, rows, type = "distribution"),
      prop.table(joint, 1),
      1e-5
    )
    expect_near(logLik(forest, rows), sum(log(rowSums(joint))), 1e-4)
    expect_equal(attr(logLik(forest), "se"), 0)
    expect_drawn_from(simulate(forest, 20000), cells)
    expect_drawn_from(
      simulate(
        forest,
        5000,
        given = data.frame(y = 1),
        where = ~ a != "x" & b > 1
      ),
      subset(cells, y == 1 & a != "x" & b > 1)
    )
  })
}

test_that("a split is the best by its criterion", {
  counts <- c(40, 1, 25, 20, 3, 2, 0, 1)
  model <- list(
    grid = list(
      num_bins = 8L,
      ordered = TRUE,
      walls = logical(8),
      base = integer(8)
    )
  )
  cut_by <- function(criterion) {
    call_core(
      "density_tree",
      model,
      new_run(1),
      trees = list(),
      criterion = criterion,
      seed = 1,
      settings = list(max_leaves = 2, min_data_in_leaf = 0, column_share = 1),
      data = list(rows = cbind(0:7), weights = counts)
    )$value[1] +
      1
  }
  p <- cbind(cumsum(counts), sum(counts) - cumsum(counts))[1:7, ] / sum(counts)
  v <- cbind(1:7, 7:1) / 8
  expect_equal(cut_by(1), which.max(rowSums(p * log(p / v))))
  expect_equal(cut_by(2), which.max(rowSums(p^2 / v)))
  expect_equal(cut_by(3), 4)
})

test_that("an ISE forest does not spend its leaves on single rows", {
  withr::local_seed(1)
  held_out <- function(...) {
    forest <- density_forest(quakes[1:700, ], criterion = "ise", ...)
    c(logLik(forest, quakes[-(1:700), ])) / 300
  }
  expect_gt(held_out(), held_out(min_data_in_leaf = 0) + 0.5)
})

test_that("a forest predicts held-out rows", {
  withr::local_seed(1)
  train <- sample(150, 100)
  forest <- density_forest(Species ~ ., iris[train, ])
  expect_gt(mean(predict(forest, iris[-train, ]) == iris$Species[-train]), 0.88)
  expect_output(print(forest), "Density forest")
})
