# CPU seconds of the calls on small tables that users wait for, on one thread.
# Run it once for each installed version that is to be compared.
#
#   Rscript waits.R [tasks]

source("setup.R")
options(nrgboost.num_threads = 1)

seconds <- function(code) {
  set.seed(1)
  capture.output(
    spent <- timed(try(suppressMessages(suppressWarnings(code)), TRUE))
  )
  if (inherits(spent$value, "try-error")) NA else spent$cpu
}

# Up to 1,500 rows each of twenty tables.
on_small_tables <- function(work) {
  tables <- lapply(sweep_tables(5), function(table) {
    table[sample(nrow(table), min(0.75 * nrow(table), 1500)), ]
  })
  vapply(tables, function(table) seconds(work(table)), 1)
}

with_gaps <- function(table) {
  set.seed(1)
  replace(table, matrix(runif(prod(dim(table))) < 0.1, nrow(table)), NA)
}

plain_and_unknown <- function(table) {
  c(
    plain = seconds(nrgboost(table)),
    unknown = seconds(nrgboost(table, na = "unknown"))
  )
}

tasks <- list(
  fit_and_draw = function() {
    on_small_tables(function(table) simulate(nrgboost(table), 10000))
  },
  release = function() {
    on_small_tables(function(table) nrg_syn(table, k = 10000))
  },
  synthpop = function() {
    loadNamespace("synthpop")
    on_small_tables(function(table) {
      synthpop::syn(table, k = 10000, print.flag = FALSE)
    })
  },
  gaps = function() {
    plain_and_unknown(with_gaps(package_data("modeldata", "credit_data")[
      1:1500,
    ]))
  },
  skips = function() {
    survey <- package_data("NHANES", "NHANESraw")
    columns <- grep(
      "^(Sex|Age|BMI|Smoke|Alcohol|Diabetes|Mari|nPreg|nBab)",
      names(survey)
    )
    plain_and_unknown(as.data.frame(survey)[1:2000, columns])
  }
)

for (task in argument(1, names(tasks))) {
  record("waits", format(packageVersion("nrgboost")), task, 1, tasks[[task]]())
}
