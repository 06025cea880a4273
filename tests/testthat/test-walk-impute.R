heats <- function() {
  sizes <- sample(4:6, 80, TRUE)
  data.frame(
    heat = rep(1:80, sizes),
    lane = unlist(lapply(sizes, sample, x = 6)),
    pace = rnorm(sum(sizes))
  )
}

test_that("imputed values of a unique column do not repeat", {
  withr::local_seed(1)
  table <- heats()
  fit <- quick_fit(table, id = "heat", rules = nrg_rules(is_unique(heat, lane)))
  expect_equal(sum(summary(fit)$rules$rule == "is_unique(heat, lane)"), 1)
  table$lane[sample(nrow(table), 100)] <- NA
  for (filled in c(
    list(nrg_impute(fit, table)),
    nrg_impute(fit, table, m = 2)
  )) {
    expect_false(anyNA(filled))
    expect_equal(anyDuplicated(filled[c("heat", "lane")]), 0)
    expect_true(all(filled$lane == table$lane, na.rm = TRUE))
  }
})

test_that("a declared rule that a unit's gaps cannot meet is named", {
  withr::local_seed(1)
  fit <- quick_fit(
    heats(),
    id = "heat",
    rules = nrg_rules(is_unique(heat, lane))
  )
  full <- data.frame(heat = 1, lane = c(1:6, NA), pace = 0)
  expect_warning(nrg_impute(fit, full), "`is_unique(heat, lane)`", fixed = TRUE)
})
