test_that("a made-up value is no real level, not even an unused one", {
  withr::local_seed(1)
  codes <- sprintf("K%03d", 100:699)
  table <- data.frame(code = factor(codes)[1:100], age = sample(100))
  drawn <- simulate(silently(quick_fit(table)), 200)
  expect_length(intersect(as.character(drawn$code), codes), 0)
})
