test_that("a unit's unknown total and baseline follow from its rows", {
  withr::local_seed(1)
  panel <- data.frame(id = rep(1:80, each = 4), visit = 1:4)
  panel$cost <- round(rep(rnorm(80, 50, 9), each = 4) + rnorm(320, 0, 5))
  panel$total <- ave(panel$cost, panel$id, FUN = sum)
  panel$base <- ave(panel$cost, panel$id, FUN = function(x) x[1])
  fit <- quick_fit(panel, id = "id", time = "visit")
  asked <- panel[sample(40), ]
  gappy <- replace(asked, c("total", "base"), NA_real_)
  expect_equal(nrg_impute(fit, gappy), asked)
  expect_equal(predict(fit, asked, "total"), asked$total)
  gappy$cost[1:5] <- NA
  drawn <- nrg_impute(fit, gappy, m = 1)[[1]]
  expect_equal(drawn$total, ave(drawn$cost, drawn$id, FUN = sum))
})

test_that("a unit's known total tells the gaps in its rows", {
  withr::local_seed(1)
  panel <- data.frame(id = rep(1:80, each = 4), visit = 1:4)
  panel$fits <- rpois(320, rep(exp(rnorm(80, 2)), each = 4))
  panel$root <- sqrt(panel$fits)
  panel$total <- ave(panel$fits, panel$id, FUN = sum)
  rules <- nrg_rules(total == sum(fits))
  fit <- quick_fit(panel, id = "id", time = "visit", rules = rules)
  gappy <- panel <- panel[sample(80), ]
  gappy[gappy$visit == 2, c("fits", "root")] <- NA
  expect_equal(nrg_impute(fit, gappy), panel)
  gappy[gappy$visit > 1, c("fits", "root")] <- NA
  for (filled in c(
    list(nrg_impute(fit, gappy)),
    nrg_impute(fit, gappy, m = 2)
  )) {
    expect_equal(ave(filled$fits, filled$id, FUN = sum), panel$total)
    expect_equal(filled$root, sqrt(filled$fits))
  }
  gappy$fits[gappy$id == 1 & gappy$visit == 1] <- 900L
  expect_warning(
    filled <- nrg_impute(fit, gappy),
    "total == sum.fits.* could not be met"
  )
  expect_gte(min(filled$fits), 0)
})
