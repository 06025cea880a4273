test_that("an expectation agrees with enumeration, within its error", {
  fit <- listable_fit()
  cells <- enumerate(fit)
  truth <- function(values, kept) weighted.mean(values[kept], cells$p[kept])
  answers <- rbind(
    nrg_expect(fit, ~ b > 2 & flag),
    nrg_expect(fit, ~ b * y, given = data.frame(a = c("x", "z"))),
    nrg_expect(fit, ~ ifelse(flag, y, NA), where = ~ b < 3)
  )
  exact <- with(
    cells,
    c(
      truth(b > 2 & flag, TRUE),
      truth(b * y, a == "x"),
      truth(b * y, a == "z"),
      truth(y, flag & b < 3)
    )
  )
  expect_near((answers$estimate - exact) / answers$se, 0, 4)
  expect_lt(max(answers$se / exact), 0.04)
  expect_identical(nrg_expect(fit, ~ b > 2 & flag), answers[1, ])
})

test_that("a formula that cannot be averaged is explained", {
  fit <- listable_fit()
  expect_error(nrg_expect(fit, b > 2), "one-sided formula")
  expect_error(nrg_expect(fit, ~a), "a logical or a number")
  expect_warning(nrg_expect(fit, ~ b + NA), "all NA")
})
