# How many things a plot draws.
count_strokes <- function(code) {
  withr::local_pdf(NULL)
  dev.control("enable")
  before <- par(c("mfrow", "mar", "oma"))
  code
  testthat::expect_identical(par(names(before)), before)
  length(recordPlot()[[1]])
}

drawn_text <- function(code) {
  withr::local_pdf(NULL)
  dev.control("enable")
  code
  unlist(lapply(recordPlot()[[1]], function(x) Filter(is.character, x[[2]])))
}

test_that("every plot draws, and leaves the random state and par() alone", {
  withr::local_seed(1)
  table <- cbind(
    day = as.Date("2020-01-01") + 1:153,
    hot = airquality$Temp > 80,
    airquality[1:2]
  )
  for (fit in list(
    quick_fit(Ozone ~ ., table, validation = 0.2),
    suppressMessages(quick_fit(table[3:4]))
  )) {
    state <- .Random.seed
    for (type in c(
      "learning",
      "marginals",
      "pairs",
      "density",
      "conditional",
      "dependence"
    )) {
      expect_gt(count_strokes(expect_invisible(plot(fit, type, table))), 3)
    }
    expect_lt(
      count_strokes(plot(fit, "pairs")),
      count_strokes(plot(fit, "pairs", table))
    )
    titled <- drawn_text(plot(fit, "marginals", table, main = "100% Title"))
    expect_true(all(c("100% Title", "NA") %in% titled))
    expect_identical(.Random.seed, state)
  }
  expect_gt(
    count_strokes(plot(density_forest(cars, num_trees = 5), data = cars)),
    3
  )
  expect_gt(count_strokes(plot(nrg_compare(table, table))), 3)
})

test_that("the dependence matrix finds direct dependence only", {
  withr::local_seed(1)
  a <- rnorm(3000)
  table <- data.frame(a = a, b = rnorm(3000, a, 0.5), c = rnorm(3000))
  fit <- quick_fit(table, num_trees = 30, max_leaves = 8, pool = 16384)
  losses <- dependence_matrix(joint(fit), new_run(2), names(table))
  expect_gt(losses[1, 2], 0.5)
  expect_lt(max(losses[3, 1:2], losses[1:2, 3]), 0.05)
})

test_that("the training curve ends at the gain in log-likelihood", {
  fit <- listable_fit()
  table <- withr::with_seed(1, listable_table())
  curves <- learning_curves(joint(fit), new_run(2), table)
  expect_near(
    curves$Training$score,
    curves$Data$score - curves$Data$score[1],
    1e-4
  )
})

# The x and y of each set of points or lines that a plot draws.
drawn_series <- function(code) {
  withr::local_pdf(NULL)
  dev.control("enable")
  code
  calls <- lapply(recordPlot()[[1]], function(x) as.list(x[[2]]))
  lapply(Filter(function(x) identical(x[[1]]$name, "C_plotXY"), calls), `[[`, 2)
}

test_that("the pairs plot shows the real rows, and draws that are like them", {
  fit <- withr::with_seed(1, quick_fit(faithful, num_trees = 60))
  series <- Filter(
    function(xy) length(xy$x) > 100,
    drawn_series(plot(fit, "pairs", faithful))
  )
  expect_length(series, 2)
  for (xy in series) {
    expect_near(cor(xy$x, xy$y), cor(faithful)[2], 0.06)
    expect_near(sort(c(mean(xy$x), mean(xy$y))) / colMeans(faithful), 1, 0.06)
  }
})

test_that("the learning plot draws the curves that it computed", {
  fit <- listable_fit()
  curve <- learning_curves(joint(fit), new_run(2), NULL)$Training
  drawn <- lapply(drawn_series(plot(fit, "learning")), `[[`, "y")
  expect_true(list(curve$score) %in% drawn)
})

test_that("an effect is the model's conditional mean, with a band about it", {
  fit <- listable_fit()
  effect <- plot(fit, "effect", columns = "b", draw = FALSE)
  expect_equal(
    effect$estimate,
    suppressMessages(predict(fit, data.frame(b = effect$value)))
  )
  expect_true(all(
    effect$low <= effect$estimate & effect$estimate <= effect$high
  ))
  expect_true(
    list(effect$estimate) %in%
      lapply(drawn_series(plot(fit, "effect", columns = "b")), `[[`, "y")
  )
  rows <- withr::with_seed(2, listable_table(40))
  partial <- plot(fit, "effect", rows, "flag", draw = FALSE)
  expect_equal(
    partial$estimate[2],
    mean(predict(fit, transform(rows, flag = TRUE)))
  )
  expect_true(all(
    levels(iris$Species) %in%
      drawn_text(plot(iris_fit(), "effect", iris, "Petal.Width"))
  ))
})

test_that("plots name the response, have a key and give their numbers", {
  fit <- withr::with_seed(1, quick_fit(carb ~ ., mtcars, num_trees = 1))
  expect_true("carb" %in% drawn_text(plot(fit, "pairs")))
  expect_true("Nats" %in% drawn_text(plot(fit, "dependence")))
  expect_true("Relative\ndensity" %in% drawn_text(plot(fit, "density")))
  expect_true("wt" %in% drawn_text(plot(fit, "importance", mtcars)))
  expect_identical(
    rownames(plot(fit, "dependence", draw = FALSE)),
    names(mtcars)
  )
})

test_that("an effect leaves out the rows that the rules forbid at a point", {
  table <- data.frame(x = rep(1:12, 10))
  table$half <- as.numeric(table$x > 6)
  table$third <- (table$x - 1) %/% 4
  rules <- nrg_rules(
    half == findInterval(x, 7),
    third == findInterval(x, c(5, 9)),
    detect = FALSE
  )
  fit <- quick_fit(table, rules = rules)
  effect <- suppressWarnings(plot(
    fit,
    "effect",
    table[1:12, ],
    "third",
    target = "x",
    draw = FALSE
  ))
  expect_near(effect$estimate, c(2.5, 6.5, 10.5), 0.3)
})
