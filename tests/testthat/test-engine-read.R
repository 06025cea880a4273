drawn_like <- function(data, count, ...) {
  simulate(suppressMessages(quick_fit(data, ..., num_trees = 3)), count)
}

firm <- function(size = 200) {
  staff <- data.frame(id = seq_len(size), dept = rep_len(1:25, size))
  staff$boss <- ifelse(staff$id > 25, staff$dept, NA)
  staff$pay <- round(rnorm(size, ifelse(is.na(staff$boss), 90, 40), 5))
  staff$email <- sprintf("p%d@firm.test", sample(9999, size))
  list(depts = data.frame(id = 1:25, head = c(NA, 2:25)), staff = staff)
}

firm_links <- list(
  staff$dept ~ depts$id,
  staff$boss ~ staff$id,
  depts$head ~ staff$id
)

test_that("a link to the same table, and a cycle, keep their shape", {
  withr::local_seed(1)
  tables <- firm()
  drawn <- drawn_like(tables, 50, links = firm_links)
  expect_identical(lapply(drawn, names), lapply(tables, names))
  staff <- drawn$staff
  boss <- match(staff$boss, staff$id)
  expect_near(mean(!is.na(boss)), 0.87, 0.08)
  expect_true(all(is.na(boss[boss])))
  expect_true(all(staff$dept[boss] == staff$dept, na.rm = TRUE))
  expect_gt(mean(staff$pay[boss] > staff$pay, na.rm = TRUE), 0.95)
  heads <- match(drawn$depts$head, staff$id)
  expect_true(all(staff$dept[heads] == drawn$depts$id, na.rm = TRUE))
  tables$depts$head[1] <- 1L
  expect_error(nrgboost(tables, links = firm_links), "cycle.*`depts`")
})

test_that("depths are those of a walk up the links", {
  link <- list(child = "a", parent = "a", at = c(NA, 1, 2, 3, 2, 7, 6, 8))
  expect_equal(depths_of(link), c(0, 1, 2, 3, 2, 0, 0, 0))
})

test_that("nested units stay nested, with their own columns", {
  withr::local_seed(1)
  table <- data.frame(
    school = rep(1:30, each = 12),
    class = rep(c("A", "B"), each = 6)
  )
  table$town <- sample(c("x", "y"), 30, TRUE)[table$school]
  table$mark <- round(rnorm(30)[table$school] + rnorm(360), 1)
  drawn <- drawn_like(table, 40, id = c("school", "class"))
  expect_named(drawn, names(table))
  expect_true(has_one_value_within(drawn$school, drawn$class))
  expect_true(has_one_value_within(drawn$town, drawn$school))
  expect_equal(c(unique(table(drawn$class))), 6)
})

test_that("shared keys, dates as keys, and lone or empty tables all work", {
  withr::local_seed(1)
  tables <- list(
    days = data.frame(day = as.Date("2020-01-01") + 1:200, rain = rexp(200)),
    fairs = data.frame(day = as.Date("2020-01-01") + 1:100),
    stalls = data.frame(day = as.Date("2020-01-01") + sample(100, 300, TRUE)),
    rates = data.frame(rate = runif(40)),
    none = data.frame(day = as.Date(character()))
  )
  links <- list(
    stalls$day ~ days$day,
    stalls$day ~ fairs$day,
    none$day ~ days$day
  )
  drawn <- drawn_like(tables, 100, links = links)
  expect_equal(c(nrow(drawn$days), anyDuplicated(drawn$days$day)), c(100, 0))
  expect_true(all(drawn$stalls$day %in% drawn$fairs$day))
  expect_true(all(drawn$fairs$day %in% drawn$days$day))
  expect_equal(nrow(drawn$rates), 20)
  expect_identical(drawn$none, tables$none)
})

test_that("made-up values keep a format, and are nobody's", {
  withr::local_seed(1)
  people <- list(ids = list(1:80), counts = rep(1, 80))
  real <- sprintf("AB-%02d", 10:89)
  many <- made_up(learn_format(real, people, 5), 500)
  expect_match(many, "^AB-[0-9]+$")
  expect_false(anyDuplicated(c(many, real)) > 0)
  mails <- c("canary!x@a.test", sprintf("user%d@b.test", 1:79))
  format <- learn_format(mails, people, 5)
  expect_match(made_up(format, 50), "^user[0-9]+@example[.](com|net|org)$")
  expect_no_match(toString(unlist(format)), "canary|!")
  expect_error(nrgboost(iris, fake = "none"), "`fake`")
})

# With a name that would break SQL, were it pasted in.
odd_database <- function(con) {
  withr::local_seed(1)
  tables <- firm(120)
  quoted <- DBI::dbQuoteIdentifier(con, "a \"b\"; --")
  DBI::dbExecute(con, paste("CREATE TABLE", quoted, "(id INTEGER PRIMARY KEY)"))
  DBI::dbExecute(
    con,
    paste(
      "CREATE TABLE staff (id INTEGER PRIMARY KEY, dept INTEGER REFERENCES",
      quoted,
      "(id), boss INTEGER",
      if (!inherits(con, "duckdb_connection")) "REFERENCES staff (id)",
      ", pay NUMERIC(6,1), email VARCHAR(40) UNIQUE)"
    )
  )
  DBI::dbAppendTable(con, DBI::Id(table = "a \"b\"; --"), tables$depts["id"])
  DBI::dbAppendTable(con, "staff", tables$staff)
  con
}

expect_round_trip <- function(from, to) {
  odd_database(from)
  release <- function() {
    suppressMessages(nrg_syn(from, into = to, num_trees = 2, max_copying = 1))
  }
  staff <- dplyr::collect(release()$syn$staff)
  declared <- function(con) {
    read <- read_catalogue(con, sort(base_tables(con)))
    links <- sort(vapply(read$links, toString, ""))
    c(list(links, read$primary_keys), read$catalogue[c("unique", "types")])
  }
  testthat::expect_identical(declared(to), declared(from))
  expect_near(nrow(staff), 120, 40)
  testthat::expect_false(any(
    staff$email %in% DBI::dbReadTable(from, "staff")$email
  ))
  testthat::expect_error(release(), "`into` already has")
}

local_connection <- function(..., env = parent.frame()) {
  con <- DBI::dbConnect(...)
  withr::defer(DBI::dbDisconnect(con), env)
  con
}

test_that("SQLite goes to SQLite, with its keys and types", {
  skip_if_not_installed("RSQLite")
  skip_if_not_installed("dbplyr")
  from <- local_connection(RSQLite::SQLite())
  to <- local_connection(RSQLite::SQLite())
  DBI::dbExecute(to, "PRAGMA foreign_keys = ON")
  expect_round_trip(from, to)
})

test_that("DuckDB goes to DuckDB", {
  skip_if_not_installed("duckdb")
  skip_if_not_installed("dbplyr")
  from <- local_connection(duckdb::duckdb())
  to <- local_connection(duckdb::duckdb())
  expect_round_trip(from, to)
})

test_that("PostgreSQL goes to PostgreSQL", {
  skip_if_not_installed("RPostgres")
  folder <- Sys.getenv("NRGBOOST_POSTGRES_SOCKET")
  skip_if(folder == "", "no server has been started for the tests")
  connect <- function(name, env = parent.frame()) {
    local_connection(
      RPostgres::Postgres(),
      name,
      folder,
      user = "tests",
      env = env
    )
  }
  server <- connect("postgres")
  lapply(
    paste("CREATE DATABASE", c("one", "two")),
    DBI::dbExecute,
    conn = server
  )
  from <- connect("one")
  to <- connect("two")
  expect_round_trip(from, to)
})

test_that("a failure leaves nothing half written", {
  skip_if_not_installed("RSQLite")
  skip_if_not_installed("dbplyr")
  con <- local_connection(RSQLite::SQLite())
  model <- open_fit(iris_fit())
  fill <- function(add) {
    add(draw_database(model, 5, new_run(1)))
    stop("interrupted")
  }
  expect_error(write_database(con, model$schema, fill), "interrupted")
  expect_length(DBI::dbListTables(con), 0)
  skip_if_not_installed("arrow")
  folder <- withr::local_tempdir()
  expect_error(write_database(folder, model$schema, fill), "interrupted")
  expect_length(list.files(folder, all.files = TRUE, no.. = TRUE), 0)
})

test_that("a large table is sampled in whole units, and drawn in chunks", {
  skip_if_not_installed("RSQLite")
  skip_if_not_installed("dbplyr")
  skip_if_not_installed("future")
  withr::local_seed(1)
  withr::local_options(
    nrgboost.max_fitted_rows = 400,
    nrgboost.chunk_rows = 700
  )
  con <- local_connection(RSQLite::SQLite())
  DBI::dbWriteTable(con, "buyers", data.frame(id = 1:600, age = rpois(600, 40)))
  DBI::dbWriteTable(con, "goods", data.frame(id = 1:25, size = rpois(25, 9)))
  sales <- data.frame(
    buyer = 1:600,
    good = sample(25, 1800, TRUE),
    n = rpois(1800, 3)
  )
  DBI::dbWriteTable(con, "sales", sales)
  links <- list(sales$buyer ~ buyers$id, sales$good ~ goods$id)
  fit <- quick_fit(con, links = links, num_trees = 2)
  expect_lt(nobs(fit), 200)
  written <- function(...) {
    to <- local_connection(RSQLite::SQLite())
    DBI::dbExecute(to, "PRAGMA foreign_keys = ON")
    lapply(simulate(fit, 600, seed = 1, into = to, ...), dplyr::collect)
  }
  drawn <- written()
  expect_equal(
    vapply(drawn, nrow, 1L),
    c(buyers = 600, goods = 25, sales = 1800)
  )
  expect_equal(c(unique(table(drawn$sales$buyer))), 3)
  skip_if_not_an_installed_copy()
  before <- future::plan("multisession", workers = 2)
  withr::defer(future::plan(before))
  expect_identical(written(future = TRUE), drawn)
})

test_that("columns of `given` are passed through to every chunk", {
  skip_if_not_installed("RSQLite")
  skip_if_not_installed("dbplyr")
  withr::local_options(nrgboost.chunk_rows = 3)
  con <- withr::local_db_connection(DBI::dbConnect(RSQLite::SQLite()))
  given <- data.frame(mag = c(4.5, 5), case = c("A", "B"))
  expect_message(
    written <- simulate(quick_fit(quakes), 7, given = given, into = con),
    "Passing `case`"
  )
  rows <- as.data.frame(written)
  expect_identical(c(table(rows$case)), c(A = 7L, B = 7L))
  expect_identical(rows$mag, given$mag[match(rows$case, given$case)])
})
