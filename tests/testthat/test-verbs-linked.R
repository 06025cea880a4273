test_that("drawn units are new, whole and in order, and keep their own level", {
  real <- clinic_fit()$table
  drawn <- simulate(clinic_fit()$fit, 600, seed = 1)
  expect_identical(lapply(drawn, class), lapply(real, class))
  expect_length(setdiff(drawn$patient, real$patient), 600)
  expect_equal(nrow(unique(drawn[c("patient", "arm", "age")])), 600)
  expect_false(any(tapply(
    drawn$day,
    drawn$patient,
    is.unsorted,
    strictly = TRUE
  )))
  expect_near(
    variance_between(drawn$score, drawn$patient),
    variance_between(real$score, real$patient),
    0.08
  )
  given <- simulate(clinic_fit()$fit, 4, given = data.frame(age = c(40L, 70L)))
  expect_equal(given$age[!duplicated(given$patient)], rep(c(40, 70), each = 4))
  expect_error(simulate(clinic_fit()$fit, given = real[1, 4:5]), "`day` is not")
})

test_that("a prediction uses a unit's earlier rows, and no later one", {
  new <- withr::with_seed(2, clinic(40))
  predicted <- predict(clinic_fit()$fit, new)
  place <- ave(new$day, new$patient, FUN = seq_along)
  # Knowing the level would leave 0.6, and knowing nothing 1.17.
  expect_lt(sd((predicted - new$score)[place > 2]), 0.85)
  early <- rev(which(place <= 2))
  expect_equal(predict(clinic_fit()$fit, new[early, ]), predicted[early])
})

test_that("the likelihood sums over units, and sees a shuffle across them", {
  new <- withr::with_seed(2, clinic(40))
  total <- function(rows) c(logLik(clinic_fit()$fit, rows))
  expect_equal(total(new), sum(sapply(split(new, new$patient > "p020"), total)))
  expect_equal(total(NULL), total(clinic_fit()$table))
  expect_gt(total(new), total(transform(new, score = rev(score))) + 20)
})

test_that("imputing uses all a unit's rows, and gives its column one value", {
  new <- withr::with_seed(2, clinic(80))
  firsts <- which(!duplicated(new$patient))
  holed <- transform(
    new,
    score = replace(score, firsts, NA),
    age = replace(age, patient == "p001" | day > 100, NA)
  )
  filled <- nrg_impute(clinic_fit()$fit, holed)
  expect_lt(sd((filled$score - new$score)[firsts]), 0.9)
  expect_equal(
    filled$age[new$patient != "p001"],
    new$age[new$patient != "p001"]
  )
  drawn <- nrg_impute(clinic_fit()$fit, holed, m = 1)[[1]]
  expect_false(anyNA(drawn))
  expect_length(unique(drawn$age[new$patient == "p001"]), 1)
})

test_that("a household's size, total and adult agree with its rows", {
  withr::local_seed(1)
  size <- sample(5, 250, TRUE)
  table <- data.frame(home = rep(1:250, size), size = rep(size, size))
  table$age <- ifelse(
    duplicated(table$home),
    sample(0:40, sum(size), TRUE),
    sample(18:80, sum(size), TRUE)
  )
  table$pay <- round(rlnorm(sum(size), 7)) * (table$age >= 18)
  table$income <- ave(table$pay, table$home, FUN = sum)
  drawn <- simulate(quick_fit(table, id = "home", num_trees = 3), 400)
  expect_equal(drawn$size, ave(drawn$age, drawn$home, FUN = length))
  expect_equal(drawn$income, ave(drawn$pay, drawn$home, FUN = sum))
  expect_gte(min(tapply(drawn$age, drawn$home, max)), 18)
  expect_false(any(drawn$home %in% table$home))
})

test_that("bad units get a message that names the cause", {
  table <- withr::with_seed(1, clinic(30))
  fit <- function(table, ...) quick_fit(table, ..., num_trees = 0)
  expect_error(fit(table, id = "who"), "no column `who`")
  expect_error(fit(table, time = "day"), "needs `id`")
  expect_error(fit(replace(table, cbind(3, 1), NA), id = "patient"), "row 3")
  expect_error(
    fit(table, id = "patient", weights = table$day),
    "belong to units"
  )
  expect_message(
    fit(table[c(1, seq_along(table$day)), ], id = "patient", time = "day"),
    "1 row repeats an earlier"
  )
  expect_message(fit(clinic_fit()$table), "`patient`.*`id`")
  expect_error(nrg_expect(clinic_fit()$fit, ~score), "independent rows")
})

test_that("a model of units prints, plots and checks itself", {
  withr::local_pdf(NULL)
  expect_output(print(summary(clinic_fit()$fit)), "rows\\$patient -> units")
  expect_invisible(plot(clinic_fit()$fit, data = clinic_fit()$table))
  expect_true(all(nrg_check(clinic_fit()$fit, seed = 1)$findings$ok))
})

test_that("the comparison sees units that were shuffled or copied", {
  withr::local_seed(3)
  real <- clinic_fit()$table
  flags <- function(synthetic) {
    nrg_compare(
      real,
      synthetic,
      clinic(100),
      id = "patient",
      time = "day"
    )$flags
  }
  expect_length(flags(clinic()), 0)
  expect_match(
    flags(transform(clinic(), score = sample(score))),
    "`score`",
    all = FALSE
  )
  expect_named(flags(real), "copying")
})

test_that("a release counts people, and not their visits", {
  withr::local_seed(1)
  table <- clinic(60)
  table$site <- ifelse(table$patient %in% c("p001", "p002"), "tiny", "main")
  table$drug <- ifelse(
    table$patient %in% c("p003", "p004") & table$day > 20,
    "rare",
    sample(c("x", "y"), nrow(table), TRUE)
  )
  release <- nrg_syn(
    table,
    k = 300,
    max_copying = 1,
    id = "patient",
    time = "day",
    num_trees = 2
  )
  expect_length(
    intersect(unlist(release$syn), c("tiny", "rare", table$patient)),
    0
  )
  expect_output(print(summary(release)), "300 units, from 60 real units")
})

test_that("a second parent is matched, with no pair twice and orders kept", {
  withr::local_seed(1)
  real <- library_tables()
  fit <- quick_fit(real, links = library_links, public = "books", num_trees = 3)
  drawn <- simulate(fit, 600)
  expect_identical(drawn$books, real$books)
  expect_identical(
    rapply(drawn, class, how = "list"),
    rapply(real, class, how = "list")
  )
  reader <- match(drawn$loans$reader, drawn$readers$id)
  expect_equal(drawn$readers$loans, tabulate(reader, 600))
  expect_equal(anyDuplicated(drawn$loans[1:2]), 0)
  expect_true(all(drawn$loans$on > drawn$readers$since[reader]))
  lead <- function(tables) {
    pages <- tables$books$pages[match(tables$loans$book, tables$books$code)]
    diff(tapply(
      pages,
      tables$readers$adult[match(tables$loans$reader, tables$readers$id)],
      mean
    ))
  }
  expect_near(lead(simulate(fit, 3000)) / lead(real), 1, 0.32)
  report <- nrg_compare(real, drawn, links = library_links, public = "books")
  expect_equal(report$links$orphans, c(0, 0))
})

test_that("random schemas keep their keys, counts and classes", {
  skip_on_cran()
  for (seed in 1:4) {
    withr::local_seed(seed)
    casts <- list(identity, as.double, function(x) paste0("k", x), factor)
    tables <- links <- list()
    for (i in 1:4) {
      size <- sample(c(15, 60), 1) * i
      table <- data.frame(
        id = sample(casts, 1)[[1]](seq_len(size)),
        x = round(rnorm(size), 1),
        f = factor(sample(c("u", "v", NA), size, TRUE))
      )
      for (k in seq_len(if (i > 1) sample(2, 1) else 0)) {
        parent <- sample(names(tables), 1)
        table[[paste0("to", k)]] <- replace(
          sample(tables[[parent]]$id, size, TRUE),
          seq_len(3 * (seed %% 2)),
          NA
        )
        links <- c(
          links,
          as.formula(sprintf("`t %d`$to%d ~ `%s`$id", i, k, parent))
        )
      }
      tables[[paste("t", i)]] <- table
    }
    drawn <- silently(simulate(
      quick_fit(tables, links = links, num_trees = 1),
      2 * nrow(tables[[1]])
    ))
    expect_identical(
      rapply(drawn, class, how = "list"),
      rapply(tables, class, how = "list")
    )
    expect_near(log(sapply(drawn, nrow) / sapply(tables, nrow)), log(2), 0.8)
    for (link in links) {
      keys <- as.character(eval(link[[3]], drawn))
      expect_equal(anyDuplicated(keys), 0)
      expect_true(all(as.character(eval(link[[2]], drawn)) %in% c(keys, NA)))
    }
  }
})

test_that("bad links name the table, the column and an example", {
  tables <- withr::with_seed(1, library_tables(30))
  fit <- function(tables, links = library_links) nrgboost(tables, links = links)
  expect_error(
    fit(within(tables, loans$reader[2] <- 99)),
    "`loans\\$reader`.*99.*row 2"
  )
  expect_error(
    fit(within(tables, books$code[2] <- "b01")),
    "`books\\$code` repeats \"b01\""
  )
  expect_error(fit(tables, loans$on ~ readers$id), "different types")
  expect_error(fit(tables, loans$reader ~ people$id), "`people`")

  expect_error(fit(tables, stop("run") ~ readers$id), "no link")
})

test_that("a dm with a compound key comes back as a dm that keeps it", {
  skip_if_not_installed("dm")
  withr::local_seed(1)
  orders <- data.frame(number = 1:80, rush = runif(80) < 0.3)
  sizes <- sample(4, 80, TRUE)
  lines <- data.frame(
    number = rep(1:80, sizes),
    line = sequence(sizes),
    count = rpois(sum(sizes), 3)
  )
  returns <- cbind(
    lines[sample(nrow(lines), 70, TRUE), 1:2],
    days = rpois(70, 9)
  )
  real <- dm::dm(orders, lines, returns) |>
    dm::dm_add_pk("orders", "number") |>
    dm::dm_add_pk("lines", c("number", "line")) |>
    dm::dm_add_fk("lines", "number", "orders") |>
    dm::dm_add_fk("returns", c("number", "line"), "lines")
  drawn <- simulate(quick_fit(real, num_trees = 1), 100)
  expect_equal(nrow(dm::dm_get_all_fks(drawn)), 2)
  expect_true(all(dm::dm_examine_constraints(drawn)$is_key))
})

test_that("many series under one parent keep their weeks and their levels", {
  withr::local_seed(1)
  levels <- c(stats::setNames(3 * 1:12, letters[1:12]))
  sales <- expand.grid(shop = 1:30, item = letters[1:12], week = 1:6)
  own <- rnorm(360, 0, 3)
  sales$sold <- round(levels[sales$item] + own + rnorm(2160, 0, 0.5), 1)
  fit <- quick_fit(
    list(shops = data.frame(id = 1:30), sales = sales),
    links = sales$shop ~ shops$id,
    time = c(sales = "week")
  )
  drawn <- simulate(fit, 30)$sales
  expect_equal(anyDuplicated(drawn[c("shop", "item", "week")]), 0)
  expect_gt(nrow(drawn), 0.97 * 2160)
  expect_false(is.unsorted(drawn$shop * 10 + drawn$week))
  expect_near(
    tapply(drawn$sold, drawn$item, mean),
    tapply(sales$sold, sales$item, mean),
    2.5
  )
  spreads <- tapply(drawn$sold, drawn[c("shop", "item")], sd)
  expect_lt(median(spreads), 1)
})

test_that("tables and copies fitted on workers are those fitted here", {
  skip_on_cran()
  skip_if_not_installed("future")
  withr::local_seed(1)
  tables <- library_tables(60)
  results <- function(future) {
    withr::local_seed(2)
    fit <- quick_fit(
      tables,
      links = library_links,
      num_trees = 2,
      future = future
    )
    release <- silently(nrg_syn(iris, m = 2, num_trees = 2, future = future))
    list(simulate(fit, 20, seed = 1), release$syn)
  }
  here <- results(FALSE)
  old <- future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(old))
  expect_identical(results(TRUE), here)
})

test_that("a count of units whose rows overflow an integer is refused", {
  expect_error(simulate(clinic_fit()$fit, 90000000L), "`nsim`")
})

test_that("a condition on a parent's total holds once its lines are summed", {
  withr::local_seed(1)
  lines <- data.frame(bill = rep(1:200, sample(4, 200, TRUE)))
  lines$price <- round(rlnorm(nrow(lines), 4, 0.6))
  lines$count <- sample(3, nrow(lines), TRUE)
  total_of <- function(x) c(rowsum(x$price * x$count, x$bill))
  bills <- data.frame(id = 1:200, net = total_of(lines))
  tables <- list(bills = bills, lines = lines)
  fit <- quick_fit(tables, links = list(lines$bill ~ bills$id))
  drawn <- simulate(fit, 150, where = ~ net > 500)
  expect_identical(nrow(drawn$bills), 150L)
  expect_true(all(drawn$bills$net > 500))
  expect_equal(drawn$bills$net, total_of(drawn$lines))
  expect_warning(
    drawn <- simulate(fit, 300, given = data.frame(net = 400)),
    "was found in the data, but could not be met"
  )
  expect_identical(drawn$bills$net, rep(400, 300))
})

test_that("a parent's given maximum is that of its drawn rows", {
  withr::local_seed(1)
  storms <- data.frame(storm = rep(1:120, each = 4))
  storms$wind <- 5 * (rep(rpois(120, 6), each = 4) + rpois(480, 2))
  storms$peak <- ave(storms$wind, storms$storm, FUN = max)
  for (rules in list(NULL, nrg_rules(peak == max(wind)))) {
    fit <- quick_fit(storms, id = "storm", rules = rules)
    drawn <- simulate(fit, 10, given = data.frame(peak = c(45, 60, NA)))
    expect_equal(drawn$peak, ave(drawn$wind, drawn$storm, FUN = max))
    peaks <- drawn$peak[!duplicated(drawn$storm)]
    expect_equal(peaks[1:20], rep(c(45, 60), each = 10))
    expect_length(peaks, 30)
  }
})
