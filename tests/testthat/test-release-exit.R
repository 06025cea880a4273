quiet_release <- function(...) {
  suppressMessages(nrg_syn(..., num_trees = 2, max_copying = 1))
}

holds_text <- function(object, text) {
  length(grepRaw(text, serialize(object, NULL), fixed = TRUE)) > 0
}

# Up to four people have a level, a label, a number and a date of their own.
with_canaries <- function(table, is_theirs) {
  size <- nrow(table)
  table$job <- factor(ifelse(
    is_theirs,
    "canary",
    sample(c("a", "b"), size, TRUE)
  ))
  table$pay <- ifelse(is_theirs, 987654.25, round(rlnorm(size, 7), 2))
  table$day <- as.Date("2020-01-01") +
    ifelse(is_theirs, 7777, sample(300, size, TRUE))
  table$code <- haven::labelled(
    ifelse(is_theirs, 3, sample(2, size, TRUE)),
    c(yes = 1, no = 2, `canary label` = 3)
  )
  table
}

random_input <- function(shape, num_canaries) {
  sizes <- c(rep(77, num_canaries), sample(2:4, 60 - num_canaries, TRUE))
  who <- if (shape == "table") 1:150 else rep(1:60, sizes)
  rows <- with_canaries(data.frame(who), who <= num_canaries)
  if (shape == "table") {
    return(list(rows[c(seq_along(who), rep(1, 5)), -1]))
  }
  if (shape == "panel") {
    return(list(rows, id = "who"))
  }
  rows$doctor <- sample(25, nrow(rows), TRUE)
  tables <- list(
    people = data.frame(id = 1:60, age = sample(20:70, 60, TRUE)),
    doctors = data.frame(id = 1:25, years = sample(30, 25, TRUE)),
    rows = rows
  )
  links <- list(rows$who ~ people$id, rows$doctor ~ doctors$id)
  list(tables, links = sample(links))
}

test_that("nothing of up to four people is in a release, or in its words", {
  skip_if_not_installed("haven")
  for (seed in 1:6) {
    withr::local_seed(seed)
    shape <- c("table", "panel", "database")[seed %% 3 + 1]
    input <- random_input(shape, sample(4, 1))
    said <- evaluate_promise({
      release <- do.call(nrg_syn, c(input, num_trees = 2, max_copying = 1))
      print(release)
      print(summary(release))
    })
    rows <- if (shape == "database") release$syn$rows else release$syn
    expect_false(holds_text(release, "canary"))
    expect_no_match(toString(unlist(said[-1])), "canary|987654|2041")
    expect_lt(max(rows$pay), 1e5)
    expect_lt(max(rows$day), as.Date("2021-01-01"))
    expect_false(77 %in% table(rows$who))
  }
})

test_that("a top code is a round number, and nobody's value", {
  withr::local_seed(1)
  pay <- round(rlnorm(300, 10), 2)
  people <- list(ids = list(1:300), counts = rep(1, 300))
  ends <- range(top_code(pay, people, 5))
  expect_false(any(ends %in% pay))
  expect_equal(signif(ends, 2), ends)
  expect_true(all(c(sum(pay <= ends[1]), sum(pay >= ends[2])) %in% 5:10))
  heaped <- c(rep(90, 20), sample(20:89, 280, TRUE))
  expect_equal(max(top_code(heaped, people, 5)), 90)
})

test_that("copies of a record are one person, and chance repeats are not", {
  withr::local_seed(1)
  table <- data.frame(job = sample(letters, 200, TRUE), pay = runif(200))
  table$age <- sample(80, 200, TRUE)
  table[1:40, ] <- list("none", 0, NA)
  expect_equal(max(table(records_of(table))), 1)
  expect_equal(max(table(records_of(table[c(1:200, rep(99, 7)), ]))), 8)
})

test_that("a release holds no seed, and nrg_compare() lists the rows at risk", {
  release <- quiet_release(quakes[1:200, ], seed = 73519246)
  expect_no_match(toString(unlist(unclass(release))), "73519246")
  expect_null(release$checks$risk)
  expect_gt(nrow(nrg_compare(quakes[1:200, ], release)$risk), 0)
})

test_that("each sentence of a release is true of it", {
  withr::local_seed(1)
  shop <- list(
    buyers = data.frame(id = 1:60, age = sample(20:80, 60, TRUE)),
    goods = data.frame(code = 1:30, price = 1:30),
    sales = data.frame(buyer = rep(1:60, 3), good = c(11, sample(5, 179, TRUE)))
  )
  shop$sales$note <- c("rare", sample(c("a", "b"), 179, TRUE))
  links <- list(sales$buyer ~ buyers$id, sales$good ~ goods$code)
  release <- quiet_release(shop, k = 90, links = links, public = "goods")
  page <- gsub(" +", " ", paste(capture.output(release), collapse = " "))
  expect_match(page, "1 copy of 90 units, from 60 real units")
  expect_equal(nrow(release$syn$buyers), 90)
  expect_match(page, "under 5 rows of `buyers`.*Pooled rare levels of `note`")
  expect_setequal(release$syn$sales$note, c("a", "b"))
  expect_match(page, "released unchanged: `goods`")
  expect_identical(release$syn$goods, shop$goods)
  expect_false(11 %in% release$syn$sales$good)
  expect_no_match(page, "(count)", fixed = TRUE)
})

test_that("a limit on copying that is not met is a warning, and comes first", {
  withr::local_seed(1)
  table <- data.frame(matrix(sample(letters[1:5], 600, TRUE), 40))
  expect_warning(
    release <- suppressMessages(nrg_syn(table, max_copying = 0.01)),
    "over its limit"
  )
  expect_gt(release$checks$copying, 0.01)
  expect_match(capture.output(release)[2], "Problem: The copying index")
  expect_match(capture.output(summary(release))[3], "Not safe")
})

test_that("a release says so when it differs from the data", {
  withr::local_seed(1)
  x <- rnorm(400)
  table <- data.frame(x, y = x + rnorm(400, 0, 0.3))
  expect_output(print(quiet_release(table)), "No large difference")
  apart <- nrg_control(start = "independent")
  release <- nrg_syn(table, num_trees = 0, control = apart, max_copying = 1)
  expect_output(print(release), "Problem")
})

test_that("a release past the limit of cells is refused at once", {
  wide <- data.frame(matrix(c(TRUE, FALSE, FALSE), 100, 30))
  expect_error(nrg_syn(wide, k = 1e8), class = "nrgboost_error_limit")
})

test_that("a top code stays within a part of a formula's state", {
  x <- structure(c(1:50 + 0.5, 1e10 + 1:7), splits = 5e9)
  people <- list(ids = list(1:57), counts = rep(1, 57))
  expect_lte(max(top_code(x, people, 5)), 50.5)
})
