mixed_learner <- once(function() {
  withr::local_seed(1)
  columns <- list(
    a = replace(rnorm(1500), 1:100, NA),
    b = factor(sample(c(letters, LETTERS, NA), 1500, TRUE)),
    c = rpois(1500, 3)
  )
  y <- sin(columns$c) + (columns$b %in% letters) + rexp(1500)^(columns$c / 4)
  y <- replace(round(y, 2), which(columns$a > 0.7), -5)
  y[columns$c == 0] <- 0
  effort <- learner_effort("fair", 1500)
  fit_learner(y, columns, rep(1, 1500), effort, new_run(1), 0.01)
})

new_inputs <- function(size) {
  list(
    a = replace(rnorm(size, 0, 8), 1:3, NA),
    b = factor(sample(c("a", "Q", "z", "new", NA), size, TRUE)),
    c = rpois(size, 3)
  )
}

plain_scores <- function(fits, encoded) {
  scores <- lapply(fits, function(fit) {
    scores <- encoded$design %*% fit$coefficients
    for (i in seq_along(fit$trees)) {
      k <- (i - 1) %% ncol(scores) + 1
      scores[, k] <- scores[, k] +
        fit$scale *
          walk_tree(fit$trees[[i]], encoded$grid, encoded$rows) /
          65536
    }
    scores
  })
  Reduce(`+`, scores) / length(fits)
}

test_that("inputs have the bins and the design of their definition", {
  withr::local_seed(1)
  inputs <- mixed_learner()$inputs
  x <- new_inputs(50)
  encoded <- encode_inputs(inputs, x, 50)
  level <- match(x$b, inputs[[2]]$levels, 0)
  bins <- cbind(
    findInterval(x$a, inputs[[1]]$cuts) + 1,
    replace(level + 1, is.na(x$b), NA),
    findInterval(x$c, inputs[[3]]$cuts) + 1
  )
  expect_equal(encoded$rows, replace(bins, is.na(bins), 0))
  centred <- function(x, input) {
    x <- pmin(pmax(x, input$ends[1]), input$ends[2]) - input$centre
    replace(x, is.na(x), 0)
  }
  expect_equal(
    encoded$design,
    cbind(
      1,
      centred(x$a, inputs[[1]]),
      is.na(x$a),
      outer(level, 1:30, "=="),
      centred(x$c, inputs[[3]])
    )
  )
})

test_that("a learner's answers are those of a plain R version", {
  withr::local_seed(1)
  learner <- mixed_learner()
  expect_gt(length(learner$shape_trees), 0)
  x <- new_inputs(300)
  answer <- ask_learner(learner, x, 300, new_run(2))
  expect_identical(ask_learner(learner, x, 300, new_run(1)), answer)
  encoded <- encode_inputs(learner$inputs, x, 300)
  kinds <- exp(plain_scores(learner$kinds, encoded))
  atoms <- seq_along(learner$atoms)
  expect_equal(answer$weight[, atoms], (kinds / rowSums(kinds))[, atoms])
  location <- c(plain_scores(learner$locations, encoded))
  location <- pmin(pmax(location, learner$range[1]), learner$range[2])
  encoded <- with_tree_input(encoded, learner$location_input, location)
  scale <- exp(c(plain_scores(learner$scales, encoded)))
  expect_equal(
    answer[c("location", "scale")],
    list(location = location, scale = scale)
  )
  for (row in 1:5) {
    edges <- location[row] + scale[row] * learner$edges
    ends <- learner$range + c(-0.005, 0.005)
    inside <- pmin(pmax(edges, ends[1]), ends[2])
    bins <- seq_along(learner$masses)
    cells <- cbind(bins - 1, encoded$rows[rep(row, length(bins)), ])
    shape <- softmax(reference_energy(shape_model(learner, encoded), cells))
    shape <- shape * diff(inside) / diff(edges)
    expect_equal(answer$low[row, -atoms], inside[bins])
    expect_equal(proportions(answer$weight[row, -atoms]), proportions(shape))
  }
  expect_equal(rowSums(answer$weight), rep(1, 300))
  expect_equal(
    answer$mean,
    rowSums(answer$weight * (answer$low + answer$high) / 2)
  )
})

test_that("a segment's quantile is the inverse of its distribution function", {
  segments <- list(
    weight = rbind(c(0.2, 0, 0.8), c(0.5, 0.25, 0.25)),
    low = rbind(c(0, 1, 5), c(-1, 0, 2)),
    high = rbind(c(1, 5, 9), c(0, 2, 3))
  )
  points <- segment_quantiles(segments, c(0.1, 0.6, 0.625), c(1L, 1L, 2L))
  expect_equal(points, c(0.5, 7, 1))
  expect_equal(segment_cdf(segments, points[2:3]), c(0.6, 0.625))
})

test_that("a damaged learner is an error, and never a crash", {
  x <- withr::with_seed(1, new_inputs(9))
  damages <- list(
    quote(learner$edges <- learner$edges[-1]),
    quote(learner$inputs[[1]]$ends <- NULL),
    quote(learner$kinds[[1]]$coefficients <- 1),
    quote(learner$shape_trees[[1]]$variable[1] <- 40L),
    quote(learner$locations[[1]]$trees[[1]]$value[1] <- 9999L)
  )
  for (damage in damages) {
    learner <- mixed_learner()
    eval(damage)
    expect_error(
      ask_learner(learner, x, 9, new_run(1)),
      class = "nrgboost_error_model"
    )
  }
})

test_that("a spread that varies is learnt at its size, in any units", {
  withr::local_seed(1)
  x <- list(x = rnorm(1500))
  y <- rnorm(1500, 0, exp(x$x / 2))
  spreads <- sapply(c(1e-6, 1, 1e9), function(unit) {
    withr::local_seed(2)
    effort <- learner_effort("quick", 1500)
    learner <- fit_learner(y * unit, x, rep(1, 1500), effort, new_run(1))
    at <- list(x = rep(c(-1, 1), each = 5000))
    tapply(draw_from_learner(learner, at, 10000, new_run(1)) / unit, at$x, sd)
  })
  expect_near(log(spreads), rep(c(-0.5, 0.5), 3), 0.12)
  expect_near(spreads / spreads[, 2], 1, 0.02)
})
