small_release <- function(table, ...) {
  nrg_syn(
    table,
    ...,
    seed = 1,
    max_copying = 1,
    num_trees = 10,
    control = nrg_control(num_model_samples = 2048)
  )
}

test_that("a release has its copies, its size and a verdict", {
  release <- small_release(quakes, m = 2, k = 300)
  expect_s3_class(release, "synds")
  expect_identical(lapply(release$syn, dim), rep(list(c(300L, 5L)), 2))
  expect_same_types(release$syn[[2]], quakes)
  expect_false(identical(release$syn[[1]], release$syn[[2]]))
  expect_identical(small_release(quakes, m = 2, k = 300)$syn, release$syn)
  expect_output(
    expect_invisible(print(release)),
    "2 copies of 300 rows.*bottom-coded.*no formal"
  )
  expect_false(any(is_stored(max(quakes$long), release)))
})

test_that("kept columns come back as they were, and inform the others", {
  table <- cbind(id = paste0("p", 1:153), airquality)
  drawn <- small_release(table, keep = c("id", "Ozone"))$syn
  expect_identical(drawn[c("id", "Ozone")], table[c("id", "Ozone")])
  expect_gt(cor(drawn$Ozone, drawn$Temp, use = "complete"), 0.5)
})

test_that("strata keep their sizes and their own relations", {
  withr::local_seed(1)
  side <- rep(c(-1, 1), c(100, 300))
  table <- data.frame(
    side,
    x = rnorm(400),
    f = factor(c("rare", sample(c("b", "a"), 399, TRUE)), c("b", "rare", "a"))
  )
  table$y <- side * table$x + rnorm(400, sd = 0.3)
  drawn <- small_release(table, strata = "side", k = 800)$syn
  expect_equal(c(table(drawn$side)), c(`-1` = 200, `1` = 600))
  expect_gt(cor(drawn$side * drawn$x, drawn$y), 0.9)
  expect_identical(levels(drawn$f), c("b", "a"))
  expect_error(
    small_release(table, strata = "f"),
    "has 1 row, and a release needs 20"
  )
  expect_error(small_release(table, keep = "z"), "`keep` must name columns")
})

test_that("synthpop takes a release as its own", {
  skip_if_not_installed("synthpop")
  withr::local_pdf(NULL)
  withr::local_dir(withr::local_tempdir())
  table <- transform(
    quakes,
    deep = factor(depth > 300),
    strong = factor(mag > 4.5)
  )[-3]
  for (m in 1:2) {
    release <- small_release(table, m = m)
    suppressMessages(capture.output({
      expect_s3_class(synthpop::compare(release, table), "compare.synds")
      expect_lt(
        mean(
          synthpop::utility.gen(
            release,
            table,
            method = "logit",
            maxorder = 0
          )$pMSE
        ),
        0.01
      )
      expect_s3_class(
        synthpop::utility.tables(release, table),
        "utility.tables"
      )
      expect_near(
        summary(synthpop::lm.synds(stations ~ mag, release))$coefficients[2, 1],
        46,
        6
      )
      expect_s3_class(
        synthpop::glm.synds(deep ~ lat, "binomial", release),
        "fit.synds"
      )
      expect_s3_class(
        synthpop::disclosure(
          release,
          table,
          keys = c("mag", "deep"),
          target = "strong"
        ),
        "disclosure"
      )
      expect_s3_class(
        synthpop::sdc(
          release,
          table,
          label = "synthetic",
          rm.replicated.uniques = TRUE,
          keys = c("mag", "stations")
        ),
        "synds"
      )
      synthpop::write.syn(release, "copy", "csv")
    }))
    expect_gte(length(Sys.glob("copy*.csv")), m)
  }
})

test_that("a table whose levels are all rare can be released", {
  table <- data.frame(name = rep(letters[1:25], 2), x = sin(1:50))
  expect_setequal(small_release(table, fake = character())$syn$name, "Other")
  expect_message(release <- small_release(table), "Made-up values")
  expect_false(any(release$syn$name %in% table$name))
})

test_that("kept rows are resampled by their weights", {
  withr::local_seed(1)
  table <- data.frame(g = rep(c("a", "b"), 100), x = rnorm(200))
  weights <- ifelse(table$g == "a", 4.5, 0.5)
  drawn <- nrg_syn(
    table,
    k = 2000,
    keep = "g",
    max_copying = 1,
    weights = weights
  )$syn
  expect_near(mean(drawn$g == "a"), 0.9, 0.03)
})

test_that("a kept extreme still meets its rules", {
  withr::local_seed(1)
  table <- data.frame(start = as.Date("2020-01-01") + sample(900, 300, TRUE))
  table$end <- table$start + rpois(300, 4)
  drawn <- nrg_syn(table, keep = "end", num_trees = 2)$syn
  expect_equal(drawn$end, table$end)
  expect_true(all((drawn$end - drawn$start) %in% 0:20))
})

test_that("whole survey weights do not make one person many", {
  withr::local_seed(1)
  table <- data.frame(g = c("only", rep("usual", 199)), x = c(999, rnorm(199)))
  weights <- sample(50:200, 200, TRUE)
  release <- nrg_syn(table, 1, 3000, max_copying = 1, weights = weights)
  expect_false(any(release$syn$g == "only" | release$syn$x > 10))
})

test_that("pooling rare levels breaks no link and no declared rule", {
  withr::local_seed(1)
  city <- sample(80, 500, TRUE, 1 / 1:80)
  table <- data.frame(city = paste0("c", city), state = paste0("s", city %% 4))
  table$x <- rnorm(500)
  drawn <- suppressMessages(nrg_syn(table, k = 5000, num_trees = 2))$syn
  named <- drawn[drawn$city != "Other", ]
  expect_equal(named$state, table$state[match(named$city, table$city)])
  expect_no_warning(suppressMessages(nrg_syn(
    table,
    rules = nrg_rules(city != "Other"),
    max_copying = 1,
    num_trees = 0
  )))
})

test_that("the trees stop where copying reaches its limit", {
  linear <- function(slope) {
    function(share) c(copying = 0.02 + slope * share, copying_error = 0.01)
  }
  expect_equal(most_trees_within(linear(0.16), 0.1)$tree_share, 0.5)
  expect_equal(most_trees_within(linear(0.16), 0.1)$copying, 0.1)
  expect_equal(most_trees_within(linear(0.05), 0.1)$tree_share, 1)
  expect_equal(most_trees_within(linear(0.05), 0.01)$tree_share, 0)
})

test_that("a release searches for rules once, however many fits it takes", {
  searches <- 0
  count <- function() searches <<- searches + 1
  home <- environment(nrg_syn)
  suppressMessages(trace(
    "find_rules",
    as.call(list(count)),
    print = FALSE,
    where = home
  ))
  withr::defer(suppressMessages(untrace("find_rules", where = home)))
  suppressWarnings(nrg_syn(iris, m = 3, num_trees = 2, seed = 1))
  expect_equal(searches, 1)
})

test_that("a kept log or age group holds of the column that is drawn", {
  withr::local_seed(1)
  table <- data.frame(pay = round(rlnorm(500, 8)), age = runif(500, 18, 80))
  table$log_pay <- log(table$pay)
  table$band <- cut(table$age, c(0, 30, 45, 60, 100))
  kept <- c("log_pay", "band")
  drawn <- silently(nrg_syn(table, keep = kept, max_copying = 1))$syn
  expect_equal(drawn[kept], table[kept], ignore_attr = TRUE)
  expect_near(log(drawn$pay), drawn$log_pay, 1e-9)
  expect_gt(mean(cut(drawn$age, c(0, 30, 45, 60, 100)) == drawn$band), 0.985)
})
