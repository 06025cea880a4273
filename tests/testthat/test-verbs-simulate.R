for (path in c("exact", "sampled")) {
  test_that(paste("draws follow the densities on the", path, "path"), {
    fit <- listable_fit()
    cells <- enumerate(fit)
    early <- enumerate(fit, num_trees = 5)
    if (path == "sampled") {
      local_sampled_path()
    }
    expect_drawn_from(simulate(fit, 20000, seed = 1), cells)
    expect_drawn_from(simulate(fit, 10000, seed = 2, num_trees = 5), early)
    expect_drawn_from(
      simulate(fit, 10000, seed = 3, temperature = 0.5),
      transform(cells, p = p^2)
    )
  })

  test_that(paste("conditional draws match enumeration on the", path, "path"), {
    fit <- listable_fit()
    cells <- enumerate(fit)
    if (path == "sampled") {
      local_sampled_path()
    }
    given <- data.frame(a = c("z", NA), y = c(NA, 3))
    drawn <- simulate(fit, 5000, seed = 1, given = given)
    expect_drawn_from(drawn[1:5000, ], subset(cells, a == "z"))
    expect_drawn_from(drawn[5001:10000, ], subset(cells, y == 3))
    expect_drawn_from(
      simulate(fit, seed = 2, given = given[rep(1, 2000), ]),
      subset(cells, a == "z")
    )
    expect_drawn_from(
      simulate(
        fit,
        5000,
        seed = 3,
        where = ~ b %in% c(1, 4) & a != "y" & y >= 1
      ),
      subset(cells, b %in% c(1, 4) & a != "y" & y >= 1)
    )
    expect_drawn_from(
      simulate(
        fit,
        3000,
        seed = 4,
        given = data.frame(a = "x"),
        where = ~ y > b | flag
      ),
      subset(cells, a == "x" & (y > b | flag))
    )
  })
}

test_that("seeds follow R's conventions", {
  fit <- iris_fit()
  withr::local_seed(1)
  state <- .Random.seed
  seeded <- simulate(fit, 5, seed = 42)
  expect_identical(.Random.seed, state)
  expect_identical(
    attr(seeded, "seed"),
    structure(42, kind = as.list(RNGkind()))
  )
  expect_identical(simulate(fit, 5, seed = 42), seeded)

  unseeded <- simulate(fit, 5)
  expect_identical(attr(unseeded, "seed"), state)
  expect_false(identical(.Random.seed, state))
  expect_identical(withr::with_seed(1, simulate(fit, 5)), unseeded)
})

test_that("no rows can be drawn", {
  expect_identical(without_seed(simulate(iris_fit(), 0)), iris[0, ])
  expect_identical(
    without_seed(simulate(iris_fit(), 2, given = iris[0, 1:2])),
    iris[0, ]
  )
})

test_that("given values come back exactly, in order", {
  given <- data.frame(
    Petal.Width = c(0.123456789, 99),
    Species = c("setosa", "virginica")
  )
  expect_warning(
    drawn <- simulate(iris_fit(), 300, seed = 1, given = given),
    "`Petal.Width` far outside"
  )
  expect_identical(drawn$Petal.Width, rep(given$Petal.Width, each = 300))
  expect_identical(drawn$Species, rep(iris$Species[c(1, 150)], each = 300))
  expect_identical(simulate(listable_fit(), given = data.frame(b = 2))$b, 2L)
  expect_identical(simulate(listable_fit(), given = data.frame(b = 2.5))$b, 2.5)
})

test_that("conditioned chains find the right mode", {
  withr::local_seed(1)
  # Single moves cannot cross between the clusters, and x tells them apart.
  far <- runif(3000) < 0.1
  table <- as.data.frame(replicate(4, rnorm(3000, 10 * far)))
  table$x <- rnorm(3000, 4 * far)
  fit <- quick_fit(table, num_trees = 120, max_leaves = 32, pool = 16384)
  in_far <- function(...) mean(simulate(fit, ...)$V1 > 5)
  expect_gt(in_far(500, given = data.frame(x = 5)), 0.9)
  expect_gt(in_far(given = data.frame(x = rep(5, 200))), 0.85)
  expect_lt(in_far(500, where = ~ x < 0), 0.03)
  expect_near(in_far(3000), mean(far), 0.03)
})

test_that("a column that the model lacks passes through `given`", {
  given <- data.frame(id = c("p", "q"), b = 1:2)
  expect_message(
    drawn <- simulate(listable_fit(), 2, given = given),
    "Passing `id`"
  )
  expect_identical(drawn$id, rep(given$id, each = 2))
})

test_that("a combination that the model holds impossible is pointed out", {
  given <- data.frame(Species = "setosa", Petal.Length = 6)
  expect_warning(simulate(iris_fit(), given = given), "all but impossible")
})
