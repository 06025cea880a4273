test_that("a matrix is a table", {
  fit <- quick_fit(unname(as.matrix(iris[1:4])))
  expect_named(simulate(fit), paste0("V", 1:4))
  expect_gt(
    cor(predict(fit, unname(as.matrix(iris[1:4])), "V4"), iris[[4]]),
    0.8
  )
})

test_that("the same seed gives identical results on one thread and on two", {
  table <- cbind(quakes, zone = cut(quakes$long + quakes$lat, 7))
  gappy <- replace(table[1:20, ], c("depth", "lat", "long"), NA)
  results <- lapply(1:2, function(threads) {
    withr::local_options(nrgboost.num_threads = threads)
    withr::local_seed(1)
    fit <- quick_fit(
      mag ~ .,
      table,
      max_leaves = 100,
      validation = 0.2,
      focus = 0.3
    )
    list(
      fit[names(fit) != "call"],
      suppressWarnings(predict(fit, gappy)),
      simulate(fit, 600),
      suppressWarnings(logLik(fit, gappy)),
      simulate(fit, 300, where = ~ mag > 5),
      despite_faults(density_forest(table, num_trees = 3))$trees
    )
  })
  expect_identical(results[[1]], results[[2]])
})
