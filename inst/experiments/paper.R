# The paper's three tables, one method, data set and fold at a time.
#
#   Rscript paper.R [methods] [data sets] [folds]
#   Rscript paper.R default,xgboost abalone,adult 1,2

source("setup.R")
source("rival-arf.R")
source("rival-xgboost.R")

# The test rows' score without one input, where the protocol names one.
score_without <- function(fit, test, name) {
  if (name %in% names(dropped_input)) {
    test[[dropped_input[[name]]]] <- NA
    answer <- timed(score_fit(fit, test))
    c(score_without = answer$value, score_without_wall = answer$wall)
  }
}

# The continuous ranked probability score, from 99 quantiles, and the share of
# rows within the central 90%.
interval_scores <- function(test, quantiles_at) {
  truth <- test[[target_of(test)]]
  if (!is.numeric(truth)) {
    return(NULL)
  }
  probs <- 1:99 / 100
  quantiles <- quantiles_at(probs)
  pinball <- (truth - quantiles) *
    (rep(probs, each = nrow(test)) - (truth < quantiles))
  c(
    crps = 2 * mean(pinball),
    coverage = mean(truth >= quantiles[, 5] & truth <= quantiles[, 95])
  )
}

evaluate <- function(fitting, parts, name) {
  fit <- fitting$value
  log_lik <- suppressWarnings(logLik(fit, parts$test))
  c(
    score = score_fit(fit, parts$test),
    score_without(fit, parts$test, name),
    interval_scores(parts$test, function(probs) {
      predict(fit, parts$test, type = "quantile", probs = probs)
    }),
    log_lik = c(log_lik) / nrow(parts$test),
    log_lik_se = attr(log_lik, "se") / nrow(parts$test),
    num_trees = summary(fit)$num_trees,
    max_leaves = summary(fit)$settings$max_leaves,
    cpu = fitting$cpu,
    wall = fitting$wall,
    threads = threads
  )
}

evaluate_samples <- function(fit, parts) {
  sample_quality(parts, simulate(fit, total_rows(parts)))
}

# Five draws of each digit, for the sheet in the vignette.
save_digits <- function(fit, parts) {
  drawn <- simulate(fit, 500)
  labels <- drawn[[target_of(drawn)]]
  firsts <- lapply(split(seq_along(labels), labels), head, 5)
  write.csv(drawn[unlist(firsts), ], "results/digits.csv", row.names = FALSE)
}

forest_method <- function(criterion) {
  function(parts, name) {
    fitting <- timed(fit_to(
      parts,
      criterion = criterion,
      num_trees = if (nrow(parts$train) > 40000) 20 else 100,
      fitter = density_forest
    ))
    c(
      evaluate(fitting, parts, name),
      # The paper draws from no other forest.
      if (criterion == "kl") evaluate_samples(fitting$value, parts)
    )
  }
}

# It runs where NRGBOOST_PYTHON names a Python that has it installed.
by_ngboost <- function(parts, name) {
  folder <- tempfile()
  dir.create(folder)
  for (part in names(parts)) {
    write.csv(
      model.matrix(~ . - 1, parts[[part]]),
      file.path(folder, paste0(part, ".csv")),
      row.names = FALSE
    )
  }
  system2(Sys.getenv("NRGBOOST_PYTHON"), c("rival-ngboost.py", shQuote(folder)))
  normals <- read.csv(file.path(folder, "normals.csv"), header = FALSE)
  c(
    score = score(normals[[1]], parts$test[[target_of(parts$test)]]),
    interval_scores(parts$test, function(probs) {
      normals[[1]] + outer(normals[[2]], qnorm(probs))
    })
  )
}

# Whether a method is run on a data set's fold.
is_planned <- function(method, name, fold) {
  is_large <- name %in% c("miniboone", "mnist", "covertype")
  switch(
    method,
    ngboost = fold == 1 && name %in% c("abalone", "california", "protein"),
    independent = !is_large,
    default = ,
    xgboost = ,
    arf_samples = fold == 1 || !is_large,
    fold == 1
  )
}

methods <- list(
  ngboost = by_ngboost,
  default = function(parts, name) {
    fitting <- timed(fit_to(parts, validation = parts$validation))
    if (name == "mnist") {
      save_digits(fitting$value, parts)
    }
    c(evaluate(fitting, parts, name), evaluate_samples(fitting$value, parts))
  },
  independent = function(parts, name) {
    fitting <- timed(fit_to(
      parts,
      validation = parts$validation,
      control = nrg_control(start = "independent")
    ))
    c(evaluate(fitting, parts, name), evaluate_samples(fitting$value, parts))
  },
  response = function(parts, name) {
    evaluate(
      timed(fit_to(parts, validation = parts$validation, focus = NULL)),
      parts,
      name
    )
  },
  kl = forest_method("kl"),
  ise = forest_method("ise"),
  random = forest_method("random"),
  arf = function(parts, name) {
    # On the large sets, 100 trees would take hours.
    num_trees <- if (nrow(parts$train) > 40000) 10 else 100
    fitting <- timed(fit_arf(parts$train, num_trees))
    predicted <- predict_arf(fitting$value, parts$test)
    c(
      score = score(predicted, parts$test[[ncol(parts$test)]]),
      cpu = fitting$cpu
    )
  },
  # For drawing rows, arf's help advises its defaults.
  arf_samples = function(parts, name) {
    fit <- fit_arf(parts$train, num_trees = 10, alpha = 0)
    sample_quality(parts, simulate_arf(fit, total_rows(parts)))
  },
  xgboost = function(parts, name) {
    fit <- fit_xgboost(parts)
    scores <- c(score = score_xgboost(fit, parts$test))
    if (name %in% names(dropped_input)) {
      input <- dropped_input[[name]]
      parts$test[[input]][] <- typical_value(parts$train[[input]])
      scores["score_without"] <- score_xgboost(fit, parts$test)
    }
    scores
  }
)

for (name in argument(2, data_sets)) {
  table <- load_data(name)
  for (fold in as.integer(argument(3, 1:5))) {
    for (method in Filter(
      function(method) is_planned(method, name, fold),
      argument(1, names(methods))
    )) {
      set.seed(fold)
      record(
        "paper",
        method,
        name,
        fold,
        methods[[method]](split_fold(table, fold), name)
      )
    }
  }
}
