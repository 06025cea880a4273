# Time, memory and quality of fitting, predicting and sampling, on fold 1.
#
#   Rscript benchmark.R [parts] [data sets] [seeds]
#
# The parts are nrgboost, official, default, arf, synthpop, kernel, threads,
# busy, scaling, response, rules and imputing. Each run has a process of its
# own, so that its peak memory is its own. The official package runs where
# NRGBOOST_PYTHON names a Python that has it installed.

source("setup.R")
source("rival-arf.R")

fit_published <- function(parts, ...) {
  fit_to(
    parts,
    num_trees = 200,
    max_leaves = 256,
    shrinkage = 0.15,
    control = nrg_control(start = "independent"),
    ...
  )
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

run_nrgboost <- function(parts, fit = fit_published) {
  options(nrgboost.num_threads = 1)
  result <- measure(
    parts,
    list(fit = fit, predict = predict_target, simulate = simulate),
    20
  )
  row <- parts$test[1, ]
  c(
    result$values,
    one_row_cpu = timed_often(500, function() predict(result$fit, row))$cpu
  )
}

run_default <- function(parts) {
  run_nrgboost(parts, function(parts) {
    fit_to(parts, validation = parts$validation)
  })
}

# synthpop fits and draws in one call.
run_synthpop <- function(parts) {
  making <- timed(synthpop::syn(
    parts$train,
    k = total_rows(parts),
    print.flag = FALSE
  ))
  c(
    costs("fit", making, nrow(parts$train)),
    sample_quality(parts, making$value$syn)
  )
}

run_arf <- function(parts) {
  verbs <- list(
    fit = function(parts) fit_arf(parts$train, 10, alpha = 0),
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
  joint <- fit$steps[[1]]$model
  1e9 *
    diff(seconds) /
    (12 * 4096 * length(joint$variables) * length(joint$trees))
}

# Each kernel, and whether sampling by default is as good as long chains.
run_kernel <- function(parts) {
  fit <- fit_published(parts)
  c(
    best_ns = kernel_ns(fit, "auto"),
    avx2_ns = kernel_ns(fit, "avx2"),
    portable_ns = kernel_ns(fit, "portable"),
    default_sweeps = discriminator(parts, simulate(fit, total_rows(parts))),
    hundred_sweeps = discriminator(
      parts,
      simulate(fit, total_rows(parts), num_sweeps = 100)
    )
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
  # Cores share a cache and a clock, so two separate fits show the most to gain.
  abreast <- timed(parallel::mclapply(1:2, mc.cores = 2, function(i) {
    withr::with_seed(1, fit_published(parts, num_threads = 1))
    NULL
  }))
  c(unlist(setNames(walls, c("one", "two"))), abreast = abreast$wall)
}

# A default fit, while other processes keep every core busy.
run_busy <- function(parts) {
  others <- replicate(
    parallel::detectCores(),
    parallel::mcparallel(
      repeat {
        Sys.time()
      }
    ),
    FALSE
  )
  on.exit(tools::pskill(vapply(others, `[[`, 1L, "pid"), tools::SIGKILL))
  parts$train <- parts$train[1:4000, ]
  vapply(
    c(one = 1, two = 2),
    function(count) {
      timed(withr::with_seed(1, fit_to(parts, num_threads = count)))$wall
    },
    1
  )
}

# The rule search and the start, on `scale` thousand rows of 10 and of 100
# related columns.
run_scaling <- function(scale) {
  seconds <- lapply(c(narrow = 10, wide = 100), function(width) {
    size <- 1000 * scale
    table <- as.data.frame(round(
      matrix(rnorm(size * width), size) + rnorm(size),
      2
    ))
    fit_with <- function(start, detect) {
      timed(nrgboost(
        table,
        num_trees = 0,
        rules = nrg_rules(detect = detect),
        control = nrg_control(start = start)
      ))$cpu
    }
    bare <- fit_with("independent", FALSE)
    c(
      bins = bare,
      rules = fit_with("independent", TRUE) - bare,
      start = fit_with("learnt", FALSE) - bare
    )
  })
  c(unlist(seconds), peak_mb = peak_mb())
}

# CPU milliseconds a row, on one thread, for each way of asking a model that has
# a response.
run_response <- function(parts) {
  fit <- fit_to(parts, validation = parts$validation, fitter = nrgboost)
  options(nrgboost.num_threads = 1)
  test <- parts$test
  truth <- test$MedHouseVal
  cost <- function(num_rows, code) {
    run <- timed(suppressMessages(code))
    c(
      ms = 1000 * run$cpu / num_rows,
      r2 = if (is.vector(run$value)) score(run$value, truth)
    )
  }
  without <- function(...) {
    cost(nrow(test), predict(fit, test[setdiff(names(test), c(...))]))
  }
  draw <- function(...) cost(20000, simulate(fit, 20000, ...))
  # The first call compiles the model.
  invisible(simulate(fit))
  c(
    known = without(),
    place = without("Longitude", "HouseAge"),
    size = without("Population", "AveBedrms"),
    input = cost(nrow(test), cbind(predict(fit, test, "MedInc"))),
    free = draw(),
    given = draw(given = data.frame(MedHouseVal = 2)),
    where = draw(where = ~ MedHouseVal > 3),
    each = cost(nrow(test), simulate(fit, given = test["MedHouseVal"]))
  )
}

with_and_without_rules <- function(measure) {
  unlist(lapply(c(with = TRUE, without = FALSE), function(detect) {
    set.seed(1)
    suppressWarnings(suppressMessages(measure(nrg_rules(detect = detect))))
  }))
}

# The default joint model's R squared. A found rule should cost it nothing.
run_rules <- function(parts) {
  with_and_without_rules(function(rules) {
    fit <- fit_to(parts, validation = parts$validation, rules = rules)
    score(predict(fit, parts$test), parts$test[[target_of(parts$test)]])
  })
}

# CPU seconds on one thread to fit a table with gaps and impute it, as
# nrg_impute(table) does, and for the imputations alone.
run_imputing <- function(name) {
  options(nrgboost.num_threads = 1)
  set.seed(1)
  table <- survival::jasa
  if (name == "credit") {
    table <- as.data.frame(modeldata::credit_data)
    table[matrix(runif(prod(dim(table))) < 0.15, nrow(table))] <- NA
  }
  # The first fit loads the package's code.
  invisible(nrg_impute(airquality))
  with_and_without_rules(function(rules) {
    fit <- timed(nrgboost(table, na = "unknown", rules = rules))
    guess <- timed(nrg_impute(fit$value, table))$cpu
    draws <- timed(nrg_impute(fit$value, table, m = 5))$cpu
    c(whole = fit$cpu + guess, guess = guess, draws = draws)
  })
}

small <- c("california", "protein", "adult")
plans <- list(
  nrgboost = list(data = "california", runs = 1:3),
  official = list(
    data = if (nzchar(Sys.getenv("NRGBOOST_PYTHON"))) "california",
    runs = 1
  ),
  default = list(data = small, runs = 1),
  arf = list(data = small, runs = 1),
  synthpop = list(data = small, runs = 1),
  kernel = list(data = "california", runs = 1),
  threads = list(data = "california", runs = 1:3),
  busy = list(data = "california", runs = 1:3),
  response = list(data = "california", runs = 1),
  rules = list(data = "protein", runs = 1),
  imputing = list(data = c("credit", "jasa"), runs = 1),
  scaling = list(data = "simulated", runs = c(10, 100))
)

run_part <- function(part, name, run) {
  if (part == "scaling") {
    return(run_scaling(run))
  }
  if (part == "imputing") {
    return(run_imputing(name))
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
