skip_if_not_installed("openssl")

survey_rows <- function(size = 1500) {
  age <- sample(18:90, size, TRUE)
  data.frame(
    age,
    sex = sample(c("f", "m"), size, TRUE),
    pay = round(rlnorm(size, 7), 1),
    ill = runif(size) < plogis((age - 60) / 8)
  )
}

# The sampler takes no seed, so this fails by chance once in 10^7 runs.
expect_shares <- function(drawn, values, chances) {
  counts <- tabulate(
    match(drawn, values, length(values) + 1),
    length(values) + 1
  )
  expected <- length(drawn) * c(chances, 1 - sum(chances))
  statistic <- sum((counts - expected)^2 / expected)
  testthat::expect_lt(
    statistic,
    qchisq(1e-7, length(values), lower.tail = FALSE)
  )
}

test_that("the noise has exactly its distribution", {
  for (parts in c(11, 40, 300)) {
    sd <- parts / noise_parts
    values <- seq(-ceiling(sd), ceiling(2 * sd))
    total <- sum(exp(-(-1000:1000)^2 / (2 * sd^2)))
    chances <- exp(-values^2 / (2 * sd^2)) / total
    expect_shares(discrete_gaussian(40000, parts), values, chances)
  }
  scores <- c(0, 7, 20, -15)
  choices <- replicate(1500, exponential_choice(scores, 12))
  expect_shares(choices, 1:3, (exp(scores / 12) / sum(exp(scores / 12)))[1:3])
})

test_that("rho is the published one", {
  # Canonne, Kamath and Steinke's, and Bun and Steinke's looser closed form.
  expect_near(rho_within(1, 1e-9), 0.01497, 1e-5)
  for (epsilon in c(0.01, 0.3, 10)) {
    loose <- (sqrt(log(1e9) + epsilon) - sqrt(log(1e9)))^2
    expect_gt(rho_within(epsilon, 1e-9), loose)
    expect_lt(rho_within(epsilon, 1e-9), 2 * loose)
  }
})

local_replaced <- function(name, value, env = parent.frame()) {
  home <- asNamespace("nrgboost")
  set <- function(value) {
    rlang::env_binding_unlock(home, name)
    assign(name, value, home)
  }
  before <- get(name, home)
  withr::defer(set(before), env)
  set(value)
}

# Fits, and records each query's truth and answer, or gives the `tape`'s.
audited_fit <- function(table, privacy, tape = NULL, ...) {
  record <- list()
  honest <- asNamespace("nrgboost")$with_noise
  local_replaced("with_noise", function(truth, entry, delta) {
    answer <- tape[length(record) + 1][[1]]$answer %||%
      honest(truth, entry, delta)
    record <<- c(record, list(c(entry, list(truth = truth, answer = answer))))
    answer
  })
  said <- testthat::evaluate_promise(withr::with_seed(1, {
    nrgboost(table, privacy = privacy, num_threads = 1, ...)
  }))
  list(said = said, record = record)
}

# How far a query's truth moved, as a share of its sensitivity.
moved_share <- function(one, other) {
  truths <- list(one$truth, other$truth)
  if (one$kind == "levels") {
    levels <- unique(names(unlist(truths)))
    truths <- lapply(truths, function(x) pmax(x[levels], 0, na.rm = TRUE))
  }
  gaps <- abs(truths[[1]] - truths[[2]])
  (if (one$kind == "choice") max(gaps) else sum(gaps)) / one$sensitivity
}

audit <- function(table, neighbour, privacy, ...) {
  first <- audited_fit(table, privacy, ...)
  second <- audited_fit(neighbour, privacy, first$record, ...)
  spent <- first$said$result$privacy
  is_same <- identical(first$said, second$said)
  c(
    is_same = is_same,
    is_bounded = is_same &&
      max(unlist(Map(moved_share, first$record, second$record))) <= 1,
    is_paid = nrow(spent$ledger) == length(first$record) &&
      sum(spent$ledger$rho) <= spent$rho
  )
}

odd_row <- data.frame(age = 500L, sex = "canary", pay = Inf, ill = NA)

test_that("with the same noisy answers, a neighbour gives the same model", {
  withr::local_seed(1)
  table <- survey_rows()
  domain <- list(age = c(0, 110), sex = c("f", "m"), pay = c(0, 1e4))
  for (privacy in list(nrg_privacy(3), nrg_privacy(1, domain = domain))) {
    expect_true(all(audit(table, rbind(odd_row, table), privacy)))
  }
  factors <- lapply(
    list(table, rbind(odd_row, table)),
    transform,
    sex = factor(sex)
  )
  expect_true(all(audit(factors[[1]], factors[[2]], nrg_privacy(3))))
  expect_true(all(audit(table[0, ], odd_row, nrg_privacy(1))))
})

test_that("a whole unit moves no query by more than its sensitivity", {
  withr::local_seed(1)
  table <- cbind(
    survey_rows(3000),
    who = rep(1:1000, 3),
    wave = rep(1:3, each = 1000)
  )
  table$sex <- table$sex[table$who]
  unit <- cbind(odd_row, who = 0L, wave = 50:1)
  privacy <- nrg_privacy(8, max_rows = 3)
  expect_true(all(audit(
    table,
    rbind(unit, table),
    privacy,
    id = "who",
    time = "wave"
  )))
})

test_that("the audit catches a look at the data, and a false sensitivity", {
  withr::local_seed(1)
  table <- survey_rows(1000)
  neighbour <- rbind(odd_row, table)
  local({
    counting <- with_one_way_counts
    local_replaced("with_one_way_counts", function(curator, ...) {
      columns <- counting(curator, ...)
      columns$age$counts[1] <- nrow(curator$vault$table)
      columns
    })
    expect_false(audit(table, neighbour, nrg_privacy(3))[["is_same"]])
  })
  asking <- ask_curator
  local_replaced(
    "ask_curator",
    function(curator, what, kind, rho, sensitivity, query) {
      asking(curator, what, kind, rho, sensitivity, function(x) 2 * query(x))
    }
  )
  expect_identical(
    unname(audit(table, neighbour, nrg_privacy(3))),
    c(TRUE, FALSE, TRUE)
  )
})

test_that("a private model answers like any other, and its rules hold", {
  withr::local_seed(1)
  table <- transform(survey_rows(6000), ill = ill & age >= 30)
  table$day <- as.Date("2020-01-01") + sample(700, 6000, TRUE)
  table$twice <- 2L * table$age
  rules <- nrg_rules(if (age < 30) !ill, twice == 2 * age)
  fit <- nrgboost(table, rules = rules, privacy = nrg_privacy(5))
  drawn <- simulate(fit, 4000)
  expect_identical(lapply(drawn, class), lapply(table, class))
  expect_false(any(drawn$ill & drawn$age < 30, na.rm = TRUE))
  expect_equal(drawn$twice, 2 * drawn$age)
  expect_near(median(drawn$pay, TRUE) / median(table$pay), 1, 0.2)
  expect_near(median(drawn$day, TRUE), median(table$day), 60)
  expect_true(all(simulate(fit, 20, where = ~ age > 70)$age > 70))
  chances <- suppressMessages(predict(
    fit,
    data.frame(age = c(35, 85)),
    "ill",
    type = "prob"
  ))
  expect_gt(diff(chances[, "TRUE"]), 0.6)
  expect_true(is.finite(suppressMessages(logLik(fit, table[1:20, ]))))
  expect_output(print(summary(fit)), "epsilon 5 .*Ledger.*Counts of `age`")
  expect_error(nrg_add_trees(fit, table, 1), "void")
  withr::local_pdf(NULL)
  expect_no_error(plot(fit))
})

test_that("private units keep their own columns, and their rows' likeness", {
  withr::local_seed(1)
  table <- data.frame(who = rep(1:4000, each = 3), wave = 1:3)
  table$sex <- sample(c("f", "m"), 4000, TRUE)[table$who]
  table$score <- rbinom(12000, 9, runif(4000)[table$who])
  privacy <- nrg_privacy(8, max_rows = 3)
  fit <- nrgboost(table, id = "who", time = "wave", privacy = privacy)
  drawn <- simulate(fit, 1000)
  expect_lt(
    mean(tapply(drawn$sex, drawn$who, vctrs::vec_unique_count) > 1),
    0.1
  )
  same <- which(diff(drawn$who) == 0)
  expect_gt(
    cor(drawn$score[same], drawn$score[same + 1], use = "complete"),
    0.5
  )
  expect_length(suppressMessages(predict(fit, table[1:6, ], "score")), 6)
  expect_lt(c(logLik(fit, table[1:6, ])), 0)
  expect_output(print(fit), "one `who`, with up to 3 rows")
})

test_that("what would void the guarantee is refused, with the reason", {
  privacy <- nrg_privacy(1)
  refused <- list(
    keep = "Species",
    strata = "Species",
    weights = 1:150,
    num_trees = 5
  )
  for (name in names(refused)) {
    expect_error(
      do.call(nrg_syn, c(list(iris, privacy = privacy), refused[name])),
      paste0("`", name, "` would void")
    )
  }
  expect_error(
    nrgboost(iris, validation = 0.2, privacy = privacy),
    "`validation`"
  )
  expect_error(nrg_syn(list(a = iris), privacy = privacy), "`links`")
  for (epsilon in list(0, Inf, NA, "1")) {
    expect_error(nrg_privacy(epsilon), "`epsilon`")
  }
  expect_error(nrg_privacy(1, 0), "`delta`")
})

test_that("a private release costs one budget, and says if that is too small", {
  expect_warning(
    release <- nrg_syn(iris, 2, 50, seed = 1, privacy = nrg_privacy(0.1)),
    "too small"
  )
  spent <- release$checks$privacy
  expect_lte(sum(spent$ledger$rho), rho_within(0.1, 1e-9))
  expect_output(print(release), "from about.*Taken as public.*too small")
  expect_null(release$checks$auc)
})

test_that("the core's norms are those of plain R", {
  withr::local_seed(1)
  table <- array(rnorm(24), 4:2)
  ladders <- list(
    cbind(c(0L, 0L, 1L, 1L), 0:3),
    cbind(c(1L, 0L, 1L), 0:2),
    cbind(0:1)
  )
  norms <- call_core(
    "coarse_norms",
    NULL,
    new_run(1),
    tables = list(c(table)),
    terms = list(list(ladders = ladders))
  )[[1]]
  plain <- outer(
    1:2,
    1:2,
    Vectorize(function(a, b) {
      groups <- expand.grid(ladders[[1]][, a], ladders[[2]][, b], 0:1)
      sum(abs(tapply(table, groups, sum)))
    })
  )
  expect_equal(norms, c(plain))
})

test_that("no shape, encoding or unit of time gets round the ledger", {
  withr::local_seed(1)
  table <- data.frame(
    who = paste0("p", 1:400),
    wait = as.difftime(1:400, units = "days")
  )
  odd <- data.frame(
    who = c("caf\xe9", NA),
    wait = as.difftime(c(30, 9), units = "secs")
  )
  in_seconds <- transform(table, wait = `units<-`(wait, "secs"))
  privacy <- nrg_privacy(5, max_rows = 2)
  expect_true(all(audit(table, rbind(odd, in_seconds), privacy, id = "who")))
  table$wide <- matrix(1:800, 400)
  expect_error(
    nrgboost(table[-1], privacy = nrg_privacy(1)),
    "`wide` is a <matrix>"
  )
})
