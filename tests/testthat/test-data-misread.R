clean_lines <- function() {
  table <- iris[seq(1, 150, by = 2), c(1, 3, 5)]
  c("sepal,petal,species", do.call(paste, c(table, sep = ",")))
}

fit_text <- function(lines, read = read.csv, ...) {
  fit <- withr::with_seed(1, quick_fit(read(text = lines, ...), num_trees = 3))
  fit[c("columns", "trees")]
}

test_that("a European file read rightly gives the same model", {
  european <- chartr(",.", ";,", clean_lines())
  expect_identical(fit_text(european, read.csv2), fit_text(clean_lines()))
})

test_that("blank lines and spaces around numbers change nothing", {
  lines <- append(sub(",", " , ", clean_lines()), c("", ""), after = 9)
  expect_identical(fit_text(lines), fit_text(clean_lines()))
})

test_that("a misread file gets a message that names the cause", {
  clean <- clean_lines()
  expect_snapshot(error = TRUE, {
    fit_text(chartr(",", ";", clean))
    fit_text(clean, read.csv2)
    fit_text(chartr(",", ";", clean), read.csv2)
    fit_text(chartr(",.", ";,", clean), sep = ";")
    fit_text(chartr(",.", ";,", clean), sep = ";", stringsAsFactors = TRUE)
    fit_text(c(clean, "n/a,1.2,setosa"))
  })
  expect_snapshot({
    fit <- fit_text(gsub(",", ", ", clean))
    fit <- fit_text(c(clean, ",,", ",,"))
    fit <- quick_fit(data.frame(rooms = c("1", "2", "n/a", "2", "3")))
  })
})

test_that("factors of numbers are taken as meant", {
  expect_silent(quick_fit(data.frame(
    a = factor(rep(1:50, 3)),
    b = factor(c(0.5, 1, 2))
  )))
})

test_that("a file's row numbers are mentioned, and other counts are not", {
  path <- withr::local_tempfile()
  write.csv(faithful, path)
  expect_message(quick_fit(read.csv(path)), "`X`.* identifier")
  expect_silent(quick_fit(cbind(faithful, day = 1:272)))
})

test_that("a file of semicolons and decimal commas is not taken for a number", {
  lines <- c("town;pay", sprintf("T%d;%d,%02d", 1:30, 101:130, 1:30))
  table <- read.csv(text = lines)
  expect_error(
    nrgboost(table),
    "wrong separator",
    class = "nrgboost_error_table"
  )
  tables <- list(towns = data.frame(town = "T1"), pay = table)
  expect_error(
    nrgboost(tables, links = pay$town ~ towns$town),
    "`pay` has one column"
  )
})

test_that("an empty cell in a link of text is a row with no parent", {
  tables <- list(
    staff = data.frame(code = c("a", "b")),
    tasks = read.csv(text = c("code,hours", "a,1", ",2", " ,3", "b,4"))
  )
  database <- read_database(tables, tasks$code ~ staff$code, NULL, NULL)
  expect_identical(database$links[[1]]$at, c(1L, NA, NA, 2L))
})

test_that("a measurement that fixes another does not pass for a unit's id", {
  withr::local_seed(1)
  size <- sample(round(rlnorm(60), 3), 300, TRUE)
  table <- data.frame(size, files = (1000 * size) %% 7, x = rnorm(300))
  expect_no_message(quick_fit(table, num_trees = 0), message = "grouped")
})

test_that("a child's amounts that came as text are not taken for a key", {
  tables <- list(
    shops = data.frame(id = 1:20),
    sales = data.frame(shop = rep(1:20, 2), paid = sprintf("%d,50", 101:140))
  )
  links <- sales$shop ~ shops$id
  expect_error(nrgboost(tables, links = links), "`sales\\$paid` holds numbers")
  tables$sales$paid <- sprintf("%06d", 101:140)
  expect_identical(read_database(tables, links, NULL, NULL)$fresh$sales, "paid")
})

test_that("an identifier that gets made-up values is not said to be modelled", {
  withr::local_seed(1)
  table <- data.frame(id = 1001:1200, x = rnorm(200))
  said <- capture_messages(quick_fit(table, min_count = 5))
  expect_match(said, "Made-up values replace `id`", all = FALSE)
  expect_false(any(grepl("Modelling", said)))
})

test_that("gaps do not make a measurement look like a unit", {
  withr::local_seed(1)
  table <- data.frame(ounces = round(rnorm(1500, 120, 20)), x = rnorm(1500))
  table$pounds <- table$ounces / 16
  table$ounces[sample(1500, 150)] <- NA
  expect_false(any(grepl("grouped", capture_messages(quick_fit(table)))))
})
