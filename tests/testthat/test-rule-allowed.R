# The truth is each value tried in plain R.

shares_allowed <- function(expr, x, limits, ...) {
  column <- plain_column(x, "x")
  rule <- new_condition(expr, c("x", "limit"), "x")
  ends <- range(x) + c(-1, 1) * half_step(column)
  edges <- seq(ends[1], ends[2], length.out = 41)
  rows <- rep(seq_along(limits), each = 40)
  whole <- new_forecast(
    rows,
    rep(1 / 40, length(rows)),
    rep(edges[-41], length(limits)),
    rep(edges[-1], length(limits))
  )
  cells_at <- cells_with(list(limit = limits), column)
  kept <- allowed(list(rule), column, whole, cells_at, ...)
  sum_by(kept$weight, kept$row, length(limits))
}

test_that("allowed() keeps just the whole numbers that meet a rule", {
  rules <- expression(
    x <= limit,
    2 * x + 7 > limit,
    x == limit,
    abs(x - limit) < 3,
    x^2 >= limit^2,
    if (limit > 100) x != 150 else in_range(x, 10, limit),
    x %in% c(7, 8, 120) | x > limit
  )
  for (top in c(400, 4e5)) {
    x <- as.double(seq_len(top))
    limits <- c(-5, 17, 130, top / 2)
    for (expr in rules) {
      truth <- vapply(
        limits,
        function(limit) {
          scope <- list2env(
            list(x = x, limit = limit),
            parent = rule_functions()
          )
          mean(eval(expr, scope))
        },
        1
      )
      found <- shares_allowed(expr, x, limits)
      expect_near(found * top, truth * top, 1e-3)
    }
  }
})

test_that("allowed() finds edges off a lattice, and scattered values on one", {
  x <- c(0, 1, pi / 4, exp(-1), sqrt(0.5))
  limits <- c(0.1, 0.7)
  expect_near(
    shares_allowed(quote(x^3 < limit), x, limits),
    limits^(1 / 3),
    1e-9
  )
  waves <- shares_allowed(
    quote(sin(20 * pi * x) > limit),
    x,
    0.5,
    is_thorough = TRUE
  )
  expect_near(waves, 1 / 3, 1e-6)
  sevenths <- shares_allowed(quote(x %% 7 == limit), 1:7000, c(0, 9))
  expect_near(sevenths, c(1 / 7, 0), 1e-9)
})

test_that("a declared equation holds in decimals, in tables and in units", {
  withr::local_seed(1)
  table <- data.frame(
    id = rep(1:100, each = 3),
    paid = runif(300) < 0.5,
    net = round(runif(300, 1, 9), 1),
    tip = round(runif(300), 1)
  )
  table$sum <- round(table$net + table$tip * table$paid + !table$paid, 1)
  rules <- nrg_rules(if (paid) sum == net + tip, detect = FALSE)
  for (id in list(NULL, "id")) {
    columns <- setdiff(names(table), if (is.null(id)) "id")
    expect_no_warning(fit <- quick_fit(table[columns], id = id, rules = rules))
    drawn <- subset(simulate(fit, 300), paid)
    expect_near(drawn$sum, drawn$net + drawn$tip, 1e-9)
  }
})

test_that("retry() keeps each item's first cheapest try", {
  attempt <- function(open, costs, round) {
    if (round <= 2) {
      list(
        items = rep(open, each = 2),
        costs = c(3, 0, 5, 4, 2, 2)[seq_len(2 * length(open))] + round - 1,
        cells = list(x = 10 * round + seq_len(2 * length(open)))
      )
    }
  }
  best <- retry(c(9, 9, 9), list(x = c(0, 0, 0)), attempt)
  expect_identical(
    best,
    list(costs = c(0, 1, 2), cells = list(x = c(12, 22, 15)))
  )
})
