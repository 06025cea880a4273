# Each window by its definition, one row at a time.
plain_window <- function(fold, x, parent, by, within) {
  run <- cumsum(c(TRUE, diff(parent) != 0 | diff(within) != 0))
  vapply(
    seq_along(x),
    function(i) {
      earlier <- x[which(seq_along(x) < i & run == run[i] & by == by[i])]
      known <- earlier[!is.na(earlier)]
      value <- switch(
        fold,
        lag = utils::tail(earlier, 1),
        last_known = utils::tail(known, 1),
        sum_before = sum(known),
        max_before = utils::tail(sort(known), 1),
        min_before = utils::head(sort(known), 1),
        union_before = Reduce(bitwOr, known, 0L)
      )
      as.double(c(value, NA)[1])
    },
    1
  )
}

test_that("windows are the same by definition, at once, and from memory", {
  withr::local_seed(1)
  parent <- rep(1:6, each = 9)
  for (fold in folds) {
    for (keys in 0:3) {
      x <- sample(c(1:9, NA, NA), 54, TRUE)
      by <- if (keys %% 2 == 1) sample(c("a", "b", "c", NA), 54, TRUE)
      within <- if (keys >= 2) cumsum(runif(54) < 0.3)
      same <- integer(54)
      truth <- plain_window(fold, x, parent, by %||% same, within %||% same)
      expect_equal(fold_rows(fold, x, parent, by, within), truth)
      cells <- Filter(length, list(x = x, by = by, within = within))
      keyed <- lapply(setNames(nm = names(cells)[-1]), as.symbol)
      walk <- list(
        codes = list(w = window_code(fold, quote(x), keyed$by, keyed$within))
      )
      memory <- list(new_memory(fold, x))
      for (rows in split(1:54, 1:9)) {
        frame <- walk_frame(walk, take_rows(cells, rows), memory, 1, 1:6)
        expect_equal(with_context(frame, "w")$cells$w, truth[rows])
        memory <- memory_after(frame, 1:6)
      }
    }
  }
})

test_that("a window keeps the class of its column", {
  days <- as.Date("2024-05-01") + 0:2
  expect_identical(fold_rows("lag", days, c(1, 1, 2)), days[c(NA, 1, NA)])
  kinds <- factor(c("x", NA, "y"))
  expect_identical(
    fold_rows("last_known", kinds, rep(1, 3)),
    kinds[c(NA, 1, 1)]
  )
})

test_that("summaries by parent are those of tapply()", {
  withr::local_seed(1)
  at <- sample(c(1:7, NA), 60, TRUE)
  x <- replace(rpois(60, 2), 1:9, NA)
  for (summary in c("sum", "mean", "min", "max")) {
    truth <- tapply(x, at, summary, na.rm = TRUE)
    expect_equal(summarise_by(summary, x, at, 7), as.vector(truth))
  }
  expect_equal(summarise_by("last", 4:6, c(1, 1, 3), 3), c(5, NA, 6))
  expect_equal(
    summarise_by("all", c(TRUE, FALSE), 1:2, 3),
    c(TRUE, FALSE, TRUE)
  )
})

test_that("a walk remembers text, under keys of text, for the rows it keeps", {
  walk <- list(codes = list(w = quote(last_known(x, by = key))))
  memory <- list(new_memory("last_known", character()))
  step <- function(x, key) {
    frame <- walk_frame(walk, list(x = x, key = key), memory, 1, seq_along(x))
    with_context(frame, "w")
  }
  memory <- memory_after(step(c("p", "q"), c("a", "b")), c(2, 1, 2))
  frame <- step(c("r", NA, "s"), c("b", "a", "\u00e9"))
  expect_identical(frame$cells$w, c("q", "p", NA))
  memory <- memory_after(frame, 2:3)
  expect_identical(step(c("t", "t"), c("a", "\u00e9"))$cells$w, c("p", "s"))
})

test_that("context reads any column's name, and its errors quote the code", {
  cells <- list(..1 = 1:3, text = letters[1:3])
  codes <- list(twice = quote(2 * ..1), bad = quote(log(text)))
  frame <- known_frame(cells, rep(1, 3), codes)
  expect_equal(with_context(frame, "twice")$cells$twice, c(2, 4, 6))
  expect_error(
    with_context(frame, "bad"),
    "log\\(text\\)",
    class = "nrgboost_error_rule"
  )
})

test_that("sums by group leave out a row with no group", {
  expect_equal(sum_by(c(1, 2, 4, 8), c(3, NA, 3, 1), 4), c(8, 0, 5, 0))
})

test_that("a window's code means what it means in R", {
  cells <- list(
    at = as.POSIXct("2020-03-01", "UTC") + 50000 * 0:2,
    year = 1:3,
    text = c("a", "B", "c")
  )
  codes <- list(
    a = quote(lag(as.POSIXlt(at)$year)),
    b = quote(sum_before(year, within = trunc(at, "days"))),
    c = quote(lag(sapply(year, function(year) year + 1))),
    d = quote(max_before(text))
  )
  found <- with_context(
    known_frame(cells, rep(1, 3), codes),
    names(codes)
  )$cells
  expect_equal(
    found[names(codes)],
    list(
      a = c(NA, 120, 120),
      b = c(0, 1, 0),
      c = c(NA, 2, 3),
      d = c(NA, "a", max("a", "B"))
    )
  )
})
