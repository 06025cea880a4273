test_that("clear effects keep their size among many unrelated columns", {
  withr::local_seed(1)
  table <- data.frame(matrix(round(rnorm(600 * 14), 1), 600))
  table$y <- rpois(600, exp(0.5 + 0.17 * (table$X1 + table$X2)))
  effects <- function(d) sum(coef(glm(y ~ X1 + X2, poisson, d))[-1])
  drawn <- simulate(nrgboost(table), 6000)
  expect_near(effects(drawn) / effects(table), 1, 0.15)
})

test_that("an NA in new rows says what it said in training", {
  withr::local_seed(1)
  table <- data.frame(ill = runif(800) < 0.5)
  table$test <- ifelse(runif(800) < 0.8 - 0.7 * table$ill, NA, rnorm(800))
  fit <- quick_fit(ill ~ ., table)
  chance <- function(...) {
    predict(fit, data.frame(test = NA), type = "prob", ...)
  }
  expect_near(chance()[, "TRUE"], mean(table$ill[is.na(table$test)]), 0.05)
  expect_gt(chance(na = "unknown")[, "TRUE"], 0.45)
})

test_that("gaps at one end are imputed well, in one call or from any fit", {
  withr::local_seed(1)
  x <- round(rnorm(600), 2)
  y <- round(x + rnorm(600, 0, 0.3), 2)
  table <- data.frame(x, y = replace(y, runif(600) < plogis(3 * x - 2), NA))
  error <- function(filled) sqrt(mean((filled$y - y)^2))
  expect_lt(
    error(nrg_impute(nrgboost(table), table)),
    1.2 * error(nrg_impute(table))
  )
  table$who <- rep(1:150, each = 4)
  filled <- nrg_impute(table[1:200, ], m = 2, id = "who")
  expect_identical(vapply(filled, anyNA, NA), c(FALSE, FALSE))
})

test_that("kinds of missing value come back, with their relations", {
  skip_if_not_installed("haven")
  withr::local_seed(1)
  is_old <- runif(600) < 0.5
  gaps <- haven::tagged_na(ifelse(is_old, "a", "b"))
  drawn <- draw_like(data.frame(
    is_old,
    pay = ifelse(runif(600) < 0.4, gaps, rnorm(600))
  ))
  expect_named(drawn, c("is_old", "pay"))
  tags <- haven::na_tag(drawn$pay)
  expect_near(mean(!is.na(tags)), 0.4, 0.06)
  expect_gt(mean((tags == "a") == drawn$is_old, na.rm = TRUE), 0.97)
})

test_that("a value that blanks another column makes its own NA an answer", {
  withr::local_seed(1)
  table <- data.frame(cause = sample(c("a", "b", NA), 500, TRUE, c(1, 1, 6)))
  table$visit <- ifelse(is.na(table$cause) & runif(500) < 0.95, rnorm(500), NA)
  drawn <- simulate(quick_fit(table, na = "unknown"), 1000)
  expect_near(mean(is.na(drawn$cause)), 0.73, 0.08)
})

test_that("keys with stray spaces join, and ids in two cases are refused", {
  people <- data.frame(id = sprintf("P%02d", 1:30), age = 31:60)
  rows <- data.frame(id = rep(people$id, 2), x = sin(1:60))
  rows$id[1:2] <- c("P01 ", "p02")
  read <- read_database(
    mget(c("people", "rows")),
    rows$id ~ people$id,
    NULL,
    NULL
  )
  expect_identical(read$links[[1]]$at, rep(1:30, 2))
  expect_error(nrgboost(rows, id = "id"), "`id`.*letter case.*p02")
})

test_that("faults in linked tables name the table and the column", {
  tables <- list(
    a = data.frame(id = 1:30),
    b = data.frame(id = 1:30, x = 1 / 0:29)
  )
  link <- b$id ~ a$id
  expect_error(
    nrgboost(tables, links = link),
    "`b.x`.*Inf",
    class = "nrgboost_error"
  )
  tables$b$x[1] <- 0
  expect_error(nrgboost(tables, links = list(link, link)), "twice")
  names(tables$b)[2] <- ""
  expect_error(nrgboost(tables, links = link), "Column 2 of `b`")
})

test_that("a cluster with no observed value gets a level of its own", {
  withr::local_seed(1)
  class <- rep(1:90, each = 6)
  y <- replace(rnorm(90, 0, 2)[class] + rnorm(540), class <= 40, NA)
  x <- cbind(class, rnorm(540))
  shares <- replicate(4, {
    drawn <- mice.impute.nrgboost(y, !is.na(y), x, type = c(-2, 1))
    1 - mean(tapply(drawn, class[class <= 40], var)) / var(drawn)
  })
  expect_gt(mean(shares), 0.5)
})

test_that("work gets the same numbers under any kind of generator", {
  draw <- function() {
    work_with_seed(function(...) rnorm(1), list(), list(seed = 1))
  }
  plain <- draw()
  before <- RNGkind("L'Ecuyer-CMRG")
  withr::defer(RNGkind(before[1]))
  expect_identical(draw(), plain)
})

test_that("a dm keeps its unique keys, cascades and autoincrements", {
  skip_if_not_installed("dm")
  given <- dm::dm(
    a = data.frame(id = 1:40, sign = paste0("s", 1:40), x = sin(1:40)),
    b = data.frame(a = rep(1:40, 2), y = cos(1:80))
  )
  given <- dm::dm_add_uk(
    dm::dm_add_pk(given, a, id, autoincrement = TRUE),
    a,
    sign
  )
  given <- dm::dm_add_fk(given, b, a, a, on_delete = "cascade")
  expect_error(nrgboost(dm::dm_zoom_to(given, a)), "zoomed dm")
  drawn <- simulate(suppressMessages(quick_fit(given)), 40)
  for (keys in c(dm::dm_get_all_pks, dm::dm_get_all_uks, dm::dm_get_all_fks)) {
    expect_identical(keys(drawn), keys(given))
  }
})

# A total, a bound, a skip and a plain relation.
ruled_table <- function(size = 400) {
  table <- data.frame(
    kind = factor(sample(c("caf\u00e9", "shop", "stall"), size, TRUE)),
    limit = sample(1000:9000, size),
    fee = sample(90L, size, TRUE)
  )
  table$owed <- as.integer(table$limit * sqrt(runif(size)))
  table$total <- table$owed + table$fee
  table$rent <- ifelse(table$kind == "stall", NA, rpois(size, table$fee))
  table
}

respellings <- list(
  rescaled = function(x) transform(x, limit = limit * 100),
  columns = function(x) x[sample(ncol(x))],
  rows = function(x) x[sample(nrow(x)), ],
  levels = function(x) transform(x, kind = factor(kind, rev(levels(kind)))),
  latin1 = function(x) {
    transform(x, kind = iconv(as.character(kind), "UTF-8", "latin1"))
  },
  wide = function(x) transform(x, limit = bit64::as.integer64(limit))
)

test_that("rules and draws do not depend on how a table is spelt", {
  skip_if_not_installed("bit64")
  traits <- function(table, unit = 1) {
    drawn <- simulate(quick_fit(table, num_trees = 5), 2000)
    limit <- as.double(drawn$limit) / unit
    expect_identical(drawn$total, drawn$owed + drawn$fee)
    expect_true(all(drawn$owed <= limit))
    expect_identical(is.na(drawn$rent), drawn$kind == "stall")
    related <- cor(drawn$fee, drawn$rent, use = "complete")
    c(mean(drawn$kind == "shop"), mean(limit) / 5000, related)
  }
  withr::local_seed(1)
  table <- ruled_table()
  plain <- traits(table)
  for (how in names(respellings)) {
    unit <- if (how == "rescaled") 100 else 1
    expect_near(traits(respellings[[how]](table), unit), plain, 0.08)
  }
})

test_that("the order of links changes no rule, and no one's count", {
  withr::local_seed(1)
  tables <- list(
    a = data.frame(id = 1:40, x = rnorm(40)),
    b = data.frame(id = 1:30, price = sample(100:999, 30)),
    c = data.frame(a = sample(40, 300, TRUE), b = sample(30, 300, TRUE))
  )
  tables$c$paid <- tables$b$price[tables$c$b]
  links <- list(c$a ~ a$id, c$b ~ b$id)
  for (order in list(links, rev(links))) {
    drawn <- simulate(quick_fit(tables, links = order, num_trees = 2), 100)
    expect_equal(drawn$c$paid, drawn$b$price[match(drawn$c$b, drawn$b$id)])
    people <- people_in(read_database(tables, order, NULL, NULL), "c")
    expect_identical(people[c("a", "b")], as.list(tables$c[c("a", "b")]))
  }
})

test_that("64-bit integers past 2^53 work as a key, an id and a value", {
  skip_if_not_installed("bit64")
  withr::local_seed(1)
  large <- bit64::as.integer64("9007199254740993")
  table <- data.frame(who = large + rep(1:60, each = 3), x = rnorm(180))
  table$code <- large + sample(500L, 180, TRUE)
  table$cents <- bit64::as.integer64(rpois(180, 900))
  fit <- quick_fit(table, id = "who", num_trees = 2)
  drawn <- simulate(fit, 50)
  expect_equal(nobs(fit), 60)
  expect_identical(lapply(drawn, class), lapply(table, class))
  expect_true(all(drawn$code > large & drawn$code <= large + 500L))
})
