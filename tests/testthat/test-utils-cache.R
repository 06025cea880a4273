test_that("a kept compiled model answers as a fresh one does", {
  fits <- list(
    iris_fit(),
    withr::with_seed(2, quick_fit(Species ~ ., iris, num_trees = 4))
  )
  answer <- function(fit, ...) predict(fit, iris, type = "energy", ...)
  fresh <- lapply(fits, function(fit) {
    cache$compiled <- NULL
    answer(fit)
  })
  for (i in c(1, 1, 2, 1, 2, 2)) {
    copy <- unserialize(serialize(fits[[i]], NULL))
    expect_identical(answer(copy, num_threads = i), fresh[[i]])
    rm(copy)
    gc()
    expect_identical(answer(fits[[i]], num_threads = i), fresh[[i]])
    expect_false(identical(answer(fits[[i]], num_trees = 0), fresh[[i]]))
  }
})

test_that("a compiled model that an error interrupted is not used again", {
  expect_error(
    with_compiled(list(1), function(handle) stop("halfway")),
    "halfway"
  )
  expect_null(cache$compiled)
})
