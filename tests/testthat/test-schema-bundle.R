test_that("what a day fixes, week after week, keeps its effects", {
  withr::local_seed(1)
  table <- data.frame(day = rep(1:120, 20), is_morning = rep(0:1, each = 1200))
  table$is_off <- table$day %% 7 < 2
  table$riders <- rnorm(2400, 2 * table$is_morning * !table$is_off)
  table$heat <- rnorm(2400, table$day / 40)
  drawn <- simulate(silently(nrgboost(table)), 6000)
  expect_equal(drawn$is_off, drawn$day %% 7 < 2)
  mornings <- drawn[drawn$is_morning == 1, ]
  expect_near(coef(lm(riders ~ is_off, mornings))[[2]], -2, 0.4)
  expect_near(cor(drawn$day, drawn$heat), cor(table$day, table$heat), 0.05)
})
