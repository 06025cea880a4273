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

test_that("next year's level and change tell this year's", {
  withr::local_seed(1)
  panel <- data.frame(id = rep(1:40, each = 6), year = 1:6)
  panel$level <- round(ave(rnorm(240, 900, 300), panel$id, FUN = cumsum))
  panel$change <- ave(panel$level, panel$id, FUN = function(x) c(NA, diff(x)))
  later <- panel$year > 1
  for (rules in list(NULL, nrg_rules(change == level - lag(level)))) {
    fit <- quick_fit(panel, id = "id", time = "year", rules = rules)
    gappy <- panel
    gappy$level[gappy$year %in% 2:4] <- NA
    gappy$change[gappy$year == 2] <- NA
    expect_equal(nrg_impute(fit, gappy)[later, ], panel[later, ])
  }
})
