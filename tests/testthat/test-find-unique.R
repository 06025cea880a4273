skip_on_cran()

test_that("ranks and choices never repeat in a row", {
  withr::local_seed(1)
  planted <- planted_sets$ranks(300)
  choices <- t(replicate(300, sample(letters[1:7], 2, prob = 7:1)))
  drawn <- draw_like(cbind(planted[[1]], pick = choices), 2000)
  expect_true(all(planted[[2]](drawn)))
  expect_true(all(drawn$pick.1 != drawn$pick.2))
  expect_near(colMeans(drawn[1:5]), colMeans(planted[[1]]), 0.3)
})

test_that("a parent's rows hold the places from 1 up, once each", {
  withr::local_seed(1)
  sizes <- sample(3:12, 80, TRUE)
  table <- data.frame(
    race = rep(1:80, sizes),
    place = unlist(lapply(sizes, sample)),
    age = rnorm(sum(sizes))
  )
  drawn <- simulate(quick_fit(table, id = "race"), 200)
  sorted <- drawn$place[order(drawn$race, drawn$place)]
  expect_equal(sorted, sequence(rle(drawn$race)$lengths))
})

test_that("two columns of a child each never repeat", {
  withr::local_seed(1)
  table <- data.frame(
    race = rep(1:100, each = 6),
    lane = c(replicate(100, sample(8, 6))),
    place = c(replicate(100, sample(6)))
  )
  drawn <- simulate(quick_fit(table, id = "race"), 200)
  expect_identical(anyDuplicated(drawn[c("race", "lane")]), 0L)
  expect_identical(anyDuplicated(drawn[c("race", "place")]), 0L)
})

test_that("a favourite that is nearly always first is one of the ranks", {
  withr::local_seed(1)
  merits <- matrix(rnorm(6 * 80), 6) + c(0, 2.5, 5, 5.5, 6, 6.5)
  ranks <- as.data.frame(t(apply(merits, 2, rank)))
  drawn <- simulate(quick_fit(ranks), 1000)
  expect_equal(unique(t(apply(drawn, 1, sort))), t(1:6), ignore_attr = TRUE)
})
