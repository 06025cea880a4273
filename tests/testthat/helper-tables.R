# Small tables and quick fits that the tests share.

quick_fit <- function(..., num_trees = 15, pool = 2048, start = "learnt") {
  despite_faults(nrgboost(
    ...,
    num_trees = num_trees,
    control = nrg_control(num_model_samples = pool, start = start)
  ))
}

# A fit that is kept small on purpose may well warn that its draws are off.
despite_faults <- function(code) {
  holding_back(code, function(said) inherits(said, "nrgboost_warning_fault"))
}

# For tests in which draws must follow the densities, which know nothing of
# rules.
no_rules <- function() nrg_rules(detect = FALSE)

# Builds a value once, from its own seed.
once <- function(build) {
  value <- NULL
  function() value <<- value %||% withr::with_seed(1, build())
}

# 144 cells, with dependence among all four columns.
listable_table <- function(n = 1500) {
  a <- sample(c("x", "y", "z"), n, replace = TRUE, prob = 3:1)
  b <- rbinom(n, 5, ifelse(a == "x", 0.3, 0.6))
  flag <- runif(n) < plogis(b - 2.5)
  data.frame(
    a = factor(a),
    b = b,
    flag = flag,
    y = rbinom(n, 3, 0.2 + 0.5 * flag)
  )
}

listable_fit <- once(function() {
  # Its energy alone is then the whole model.
  quick_fit(
    y ~ .,
    listable_table(),
    num_trees = 30,
    focus = 0,
    rules = no_rules()
  )
})

# With no start and one tree, its joint model is poor. So an answer that leaves
# out the response model is plainly wrong.
responding_fit <- once(function() {
  quick_fit(
    y ~ .,
    listable_table(),
    num_trees = 1,
    start = "independent",
    rules = no_rules()
  )
})

iris_fit <- once(function() quick_fit(Species ~ ., iris, num_trees = 60))

# Every cell of the listable table, with the model's probability `p` of it.
enumerate <- function(fit, ...) {
  cells <- expand.grid(
    a = c("x", "y", "z"),
    b = 0:5,
    flag = c(FALSE, TRUE),
    y = 0:3
  )
  cbind(cells, p = exp(predict(fit, cells, type = "log_density", ...)))
}

local_sampled_path <- function(env = parent.frame()) {
  withr::local_options(nrgboost.max_lanes = 0, .local_envir = env)
}

# A chi-squared test that `draws` come from the enumerated `cells`.
expect_drawn_from <- function(draws, cells) {
  key <- function(table) do.call(paste, table[c("a", "b", "flag", "y")])
  testthat::expect_true(all(key(draws) %in% key(cells)))
  observed <- tabulate(match(key(draws), key(cells)), nrow(cells))
  expected <- nrow(draws) * cells$p / sum(cells$p)
  group <- ifelse(expected < 10, 0, seq_along(expected))
  excess <- rowsum(observed - expected, group)^2 /
    pmax(rowsum(expected, group), 2)
  testthat::expect_lt(
    sum(excess),
    qchisq(1e-4, length(excess), lower.tail = FALSE)
  )
}

expect_near <- function(actual, expected, within) {
  testthat::expect_equal(
    length(actual),
    max(length(expected), length(actual) * (length(expected) == 1))
  )
  testthat::expect_lt(max(abs(as.vector(actual) - as.vector(expected))), within)
}

without_seed <- function(rows) `attr<-`(rows, "seed", NULL)

# The joint model of a fit to one table.
joint <- function(fit) open_fit(fit)$steps[[1]]$model

# Passes a fit with a changed joint model off as sound, to reach the core's own
# checks.
reseal <- function(fit, model) {
  fit$steps[[1]]$model <- model
  fit$checksum <- checksum_of(fit)
  fit
}

# Other processes can load only an installed package.
skip_if_not_an_installed_copy <- function() {
  installed <- file.exists(system.file(
    "Meta",
    "package.rds",
    package = "nrgboost"
  ))
  testthat::skip_if_not(installed, "nrgboost is not installed")
}

draw_like <- function(table, n = 2000, ...) {
  without_seed(simulate(quick_fit(table, ...), n))
}

expect_same_types <- function(actual, expected) {
  testthat::expect_identical(lapply(actual, typeof), lapply(expected, typeof))
  testthat::expect_mapequal(
    lapply(actual, attributes),
    lapply(expected, attributes)
  )
}

# Which of `values` are anywhere in the serialised object.
is_stored <- function(values, object) {
  bytes <- serialize(object, NULL)
  vapply(
    values,
    function(value) {
      length(grepRaw(
        writeBin(value, raw(), endian = "big"),
        bytes,
        fixed = TRUE
      )) >
        0
    },
    NA
  )
}

# Two questions that no man is asked.
skipped_together <- function(n) {
  table <- data.frame(
    sex = sample(c("m", "f"), n, TRUE),
    age = round(runif(n, 20, 60)),
    births = rpois(n, 2),
    weeks = round(rnorm(n, 39, 2))
  )
  table[table$sex == "m", 3:4] <- NA
  table
}
