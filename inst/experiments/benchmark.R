# Time, memory and quality of fitting, predicting and sampling, on fold 1.
#
#   Rscript benchmark.R [parts] [data sets] [seeds]
#
# The parts are nrgboost, official, arf, kernel, threads, large and long. Each
# run has a process of its own, so that its peak memory is its own. The official
# package runs where NRGBOOST_PYTHON names a Python that has it installed.

source("setup.R")
source("rival-arf.R")

fit_published <- function(parts, max_leaves = 256, ...) {
  fit_to(parts, num_trees = 200, max_leaves = max_leaves, shrinkage = 0.15, ...)
}

costs <- function(task, run, num_rows) {
  values <- c(
    cpu = run$cpu,
    wall = run$wall,
    rows = num_rows,
    peak_mb = peak_mb()
  )
  setNames(values, paste(task, names(values), sep = "_"))
}

# The mean of many runs, for work that is too quick to time once.
timed_often <- function(times, work) {
  run <- timed(
    for (i in seq_len(times)) {
      work()
    }
  )
  list(value = work(), cpu = run$cpu / times, wall = run$wall / times)
}

# `verbs` has the functions fit(parts), predict(fit, rows) and simulate(fit, n).
measure <- function(parts, verbs, repeats) {
  fitting <- timed(verbs$fit(parts))
  values <- costs("fit", fitting, nrow(parts$train))
  predicting <- timed_often(repeats, function() {
    verbs$predict(fitting$value, parts$test)
  })
  values <- c(values, costs("predict", predicting, nrow(parts$test)))
  sampling <- timed(verbs$simulate(fitting$value, total_rows(parts)))
  list(
    fit = fitting$value,
    values = c(
      values,
      costs("simulate", sampling, total_rows(parts)),
      score = score(predicting$value, parts$test[[ncol(parts$test)]]),
      sample_quality(parts, sampling$value)
    )
  )
}

run_nrgboost <- function(parts) {
  options(nrgboost.num_threads = 1)
  result <- measure(
    parts,
    list(fit = fit_published, predict = predict_target, simulate = simulate),
    20
  )
  row <- parts$test[1, ]
  c(
    result$values,
    one_row_wall = timed_often(100, function() predict(result$fit, row))$wall
  )
}

run_arf <- function(parts) {
  verbs <- list(
    fit = function(parts) fit_arf(parts$train, 50, alpha = 0),
    predict = predict_arf,
    simulate = simulate_arf
  )
  measure(parts, verbs, 1)$values
}

read_official <- function(folder, parts) {
  timings <- read.csv(file.path(folder, "timings.csv"))
  predicted <- as.matrix(read.csv(
    file.path(folder, "predictions.csv"),
    header = FALSE
  ))
  values <- c(t(timings[-1]))
  names(values) <- paste(
    rep(timings$task, each = ncol(timings) - 1),
    names(timings)[-1],
    sep = "_"
  )
  c(values, score = score(drop(predicted), parts$test[[ncol(parts$test)]]))
}

run_official <- function(parts) {
  folder <- tempfile()
  dir.create(folder)
  for (part in c("train", "test")) {
    write.csv(
      parts[[part]],
      file.path(folder, paste0(part, ".csv")),
      row.names = FALSE
    )
  }
  Sys.setenv(
    OMP_NUM_THREADS = 1,
    NUMBA_NUM_THREADS = 1,
    OPENBLAS_NUM_THREADS = 1
  )
  system2(Sys.getenv("NRGBOOST_PYTHON"), c("official.py", shQuote(folder)))
  read_official(folder, parts)
}

# Nanoseconds for each row, column and tree of a Gibbs sweep.
kernel_ns <- function(fit, kernel) {
  options(nrgboost.kernel = kernel)
  seconds <- vapply(
    c(0, 12),
    function(sweeps) {
      min(replicate(
        3,
        timed(simulate(fit, 4096, num_sweeps = sweeps, num_threads = 1))$cpu
      ))
    },
    numeric(1)
  )
  options(nrgboost.kernel = NULL)
  1e9 * diff(seconds) / (12 * 4096 * length(fit$variables) * length(fit$trees))
}

# Both kernels; and whether sampling by default is as good as long chains, and
# varied. `near_copies` is the share of a million rows that agree with another
# in the bins of all their columns.
run_kernel <- function(parts) {
  fit <- fit_published(parts)
  many <- nrgboost:::model_states(fit, nrgboost:::new_run(threads), 1e6)
  cells <- nrgboost:::number_patterns(asplit(many, 2))
  c(
    avx2_ns = kernel_ns(fit, "auto"),
    portable_ns = kernel_ns(fit, "portable"),
    default_sweeps = discriminator(parts, simulate(fit, total_rows(parts))),
    hundred_sweeps = discriminator(
      parts,
      simulate(fit, total_rows(parts), num_sweeps = 100)
    ),
    distinct_of_million = max(cells)
  )
}

run_threads <- function(parts) {
  walls <- lapply(1:2, function(count) {
    fitting <- timed(withr::with_seed(
      1,
      fit_published(parts, num_threads = count)
    ))
    c(
      fit = fitting$wall,
      simulate = timed(simulate(fitting$value, 30000, num_threads = count))$wall
    )
  })
  unlist(setNames(walls, c("one", "two")))
}

run_large <- function(parts) {
  control <- nrg_control(
    num_bins = 255,
    max_ratio_in_leaf = 2,
    leaf_prior = 10,
    p_refresh = 0.07,
    uniform_mixture = 0.1
  )
  fitting <- timed(fit_published(parts, max_leaves = 1024, control = control))
  c(
    costs("fit", fitting, nrow(parts$train)),
    score = score_fit(fitting$value, parts$test),
    threads = threads
  )
}

# The table `times` over, with noise in its numbers so that no row repeats.
run_long <- function(table, times) {
  for (name in names(table)) {
    column <- rep(table[[name]], times)
    if (is.integer(column)) {
      column <- column + sample(-1:1, length(column), TRUE)
    }
    table <- replace(as.list(table), name, list(column))
  }
  table <- list2DF(table)
  costs(
    "fit",
    timed(nrgboost(table, num_trees = 10, max_leaves = 256)),
    nrow(table)
  )
}

small <- c("california", "protein", "adult")
plans <- list(
  nrgboost = list(data = small, runs = 1:3),
  official = list(
    data = if (nzchar(Sys.getenv("NRGBOOST_PYTHON"))) small,
    runs = 1
  ),
  arf = list(data = small, runs = 1),
  kernel = list(data = "california", runs = 1),
  threads = list(data = "california", runs = 1),
  large = list(data = c("covertype", "mnist"), runs = 1),
  long = list(data = "covertype", runs = c(1, 10))
)

run_part <- function(part, name, run) {
  if (part == "long") {
    return(run_long(load_data(name), run))
  }
  parts <- split_fold(load_data(name), 1)
  set.seed(run)
  match.fun(paste0("run_", part))(parts)
}

jobs <- do.call(
  rbind,
  lapply(argument(1, names(plans)), function(part) {
    expand.grid(
      run = argument(3, plans[[part]]$runs),
      name = argument(2, as.character(plans[[part]]$data)),
      part = part,
      stringsAsFactors = FALSE
    )
  })
)
if (nrow(jobs) == 1) {
  record(
    "benchmark",
    jobs$part,
    jobs$name,
    jobs$run,
    run_part(jobs$part, jobs$name, as.integer(jobs$run))
  )
} else {
  for (i in seq_len(nrow(jobs))) {
    system2(
      file.path(R.home("bin"), "Rscript"),
      c("benchmark.R", unlist(rev(jobs[i, ])))
    )
  }
}
