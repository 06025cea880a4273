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
invisible(predict(models[[1]], gappy, type = "outlier"))
simulate(models[[1]], 2, num_trees = 0, temperature = 2)
mice.impute.nrgboost(rows$Sepal.Width, 1:30 > 3, as.matrix(rows[3:4]))
invisible(nrg_compare(rows[1:8, ], rows[9:16, ], rows[17:24, ]))
pdf(NULL)
plot(models[[1]], "dependence", columns = names(rows)[1:2])

# The learner and the walk enter the core by doors of their own.
local(envir = new.env(parent = asNamespace("nrgboost")), {
  inputs <- list(iris$Species, replace(iris$Petal.Width, 1, NA))
  inputs <- lapply(inputs, rep, 4)
  y <- replace(rep(iris$Sepal.Width, 4) + rnorm(600), 1:100, 0)
  effort <- learner_effort("quick", 600)
  run <- new_run(1)
  learner <- fit_learner(y, inputs, 1 + 0 * y, effort, run)
  cells <- list(x = c(2L, NA, 5L), key = c("a", "b", "a"))
  codes <- list(
    a = quote(lag(key, within = x)),
    b = quote(sum_before(1 + x, by = key))
  )
  memory <- list(new_memory("lag", ""), new_memory("sum_before", 0))
  enter <- function() {
    answer <- ask_learner(learner, lapply(inputs, `[`, 1:3), 3, run)
    frame <- walk_frame(list(codes = codes), cells, memory, 1, 1:3)
    frame$memory <- memory_after(frame, c(3, 1, 1))
    list(
      segment_quantiles(answer, c(0.1, 0.5, 0.9)),
      with_context(frame, names(codes))$cells,
      fold_rows("max_before", cells$key, c(1, 1, 1)),
      sum_by(cells$x, c(1, 2, 1), 2)
    )
  }
  expected <- enter()
  gctorture("--gctorture" %in% commandArgs())
  actual <- enter()
  gctorture(FALSE)
  stopifnot(identical(actual, expected))
})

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
