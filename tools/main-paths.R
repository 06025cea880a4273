# Reaches every entry point of the C core on tiny inputs, for Valgrind. With
# --gctorture, R collects garbage at every allocation within each of them.

library(nrgboost)
if ("--gctorture" %in% commandArgs()) {
  invisible(compiler::enableJIT(0))
  plain_call <- nrgboost:::call_core
  tortured <- character()
  utils::assignInNamespace(
    "call_core",
    ns = "nrgboost",
    function(entry, model, run, ...) {
      list(model, run, ...)
      expected <- plain_call(entry, model, run, ...)
      if (sum(tortured == entry) < 2) {
        tortured <<- c(tortured, entry)
        gctorture(TRUE)
        on.exit(gctorture(FALSE))
        actual <- plain_call(entry, model, run, ...)
        gctorture(FALSE)
        stopifnot(identical(actual, expected))
      }
      expected
    }
  )
}

set.seed(1)
options(nrgboost.num_threads = 1)
rows <- iris[seq(1, 150, by = 5), ]
gappy <- replace(rows[1:2, ], 1:4, NA)
small <- function(...) nrg_control(num_model_samples = 256, num_bins = 24, ...)

models <- list(
  nrgboost(
    Species ~ .,
    rows,
    num_trees = 2,
    validation = 0.2,
    control = small()
  ),
  nrgboost(
    Species ~ .,
    rows,
    num_trees = 1,
    control = small(pool = "rejection", burn_in = 1)
  ),
  density_forest(Species ~ ., rows, num_trees = 2)
)
for (model in models) {
  predict(model, rbind(rows, gappy))
  logLik(model, rbind(rows, gappy))
  simulate(model, 3)
  simulate(model, 3, where = ~ Species != "setosa")
}
simulate(models[[1]], 2, num_trees = 0, temperature = 2)
mice.impute.nrgboost(rows$Sepal.Width, 1:30 > 3, as.matrix(rows[3:4]))
invisible(nrg_compare(rows[1:8, ], rows[9:16, ], rows[17:24, ]))
pdf(NULL)
plot(models[[1]], "dependence", columns = names(rows)[1:2])

# An interrupt leaves the core as this time limit does, and must leak nothing.
stopped <- tryCatch(
  {
    setTimeLimit(elapsed = 5)
    nrgboost(rows, num_trees = 1e5, shrinkage = 1e-3, control = small())
  },
  error = conditionMessage
)
setTimeLimit()
stopifnot(grepl("time limit", stopped))
