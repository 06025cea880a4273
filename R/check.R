#' Check whether a model can be trusted
#'
#' Answers three questions in plain words, and says what to change.
#'
#' @details
#' * **Do the chains mix?** 512 chains start from model samples and run for 100
#'   sweeps. A column's `memory` is the agreement between where they start and
#'   end, from 0 (none) to 1 (they never move). Above 0.5, the chains stay in
#'   the cluster where they begin.
#' * **Is it over- or underfitted?** This needs held-out `data`, or a fit that
#'   used validation rows. It goes by whether pseudo-likelihood has peaked. With
#'   any `data`, it also tests whether synthetic rows are easy to tell from it.
#' * **Can log Z be trusted?** It can if independent estimates of it agree.
#'
#' @inheritParams nrg_impute
#' @param data A data frame or matrix, preferably of rows that the model has not
#'   seen, or `NULL`. Training rows are recognised as such only if they had no
#'   weights.
#' @param x An object from `nrg_check()`.
#' @returns A list of class `"nrg_check"`. `findings` is a data frame with the
#'   `check`, whether it is `ok` (`NA` if that cannot be told), the `finding`
#'   and the `advice`. `memory` is a data frame with each column's memory.
#'   `print()` returns it invisibly.
#' @examples
#' set.seed(1)
#' train <- sample(nrow(quakes), 800)
#' fit <- nrgboost(quakes[train, ], num_trees = 10)
#' nrg_check(fit, quakes[-train, ])
#' @export
nrg_check <- function(
  fit,
  data = NULL,
  ...,
  seed = NULL,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  check_model(fit)
  engine <- new_engine(fit, num_threads)
  with_seed(seed, {
    memory <- chain_memory(fit, engine)
    findings <- rbind(
      judge_mixing(memory, engine),
      judge_size(fit, engine, data),
      if (!is.null(data)) judge_samples(fit, engine, data),
      judge_log_z(fit)
    )
    structure(list(findings = findings, memory = memory), class = "nrg_check")
  })
}

#' @rdname nrg_check
#' @export
print.nrg_check <- function(x, ...) {
  found <- x$findings
  status <- ifelse(
    is.na(found$ok),
    "unknown",
    ifelse(found$ok, "ok", "PROBLEM")
  )
  for (i in seq_len(nrow(found))) {
    writeLines(paste0(found$check[i], ": ", status[i]))
    writeLines(strwrap(
      paste(found$finding[i], found$advice[i]),
      indent = 2,
      exdent = 2
    ))
  }
  invisible(x)
}

finding <- function(check, ok, ..., advice = "") {
  data.frame(
    check,
    ok,
    finding = paste0(...),
    advice = if (isTRUE(ok)) "" else advice
  )
}

chain_memory <- function(model, engine) {
  memory <- numeric(length(model$variables))
  if (!engine$is_forest) {
    start <- model_states(model, engine, 512)
    end <- chunk_sweeps(engine, list(rows = start, labels = 1:512), 100)
    memory <- vapply(
      seq_along(memory),
      function(j) {
        agreement(start[, j], end[, j], engine$grid$ordered[j])
      },
      numeric(1)
    )
  }
  data.frame(column = names(model$columns), memory = memory[variable_of(model)])
}

# Rank correlation, or Cohen's kappa. A column that hardly varies tells nothing.
agreement <- function(start, end, ordered) {
  size <- max(start, end) + 1
  by_chance <- sum(tabulate(start + 1, size) * tabulate(end + 1, size)) /
    length(start)^2
  if (by_chance > 0.95 || stats::var(start) * stats::var(end) == 0) {
    return(0)
  }
  if (ordered) {
    return(max(stats::cor(start, end, method = "spearman"), 0))
  }
  max((mean(start == end) - by_chance) / (1 - by_chance), 0)
}

judge_mixing <- function(memory, engine) {
  if (engine$is_forest) {
    return(finding(
      "Mixing",
      TRUE,
      "A density forest draws exactly, with no chains."
    ))
  }
  stuck <- memory$column[memory$memory > 0.5]
  finding(
    "Mixing",
    length(stuck) == 0,
    if (length(stuck) == 0) {
      "Chains forget where they start"
    } else {
      paste("Chains stay near their start in", ticked(stuck))
    },
    " (highest memory ",
    decimals(max(memory$memory), 2),
    ").",
    advice = paste(
      "The data has separate clusters or near-copies of a column, so check",
      "the shares of those clusters in synthetic rows with `nrg_compare()`.",
      "Raise `num_sweeps` in `simulate()`, or leave near-copies out."
    )
  )
}

grow_advice <- paste(
  "Raise `num_trees` or `max_leaves`, or use `nrg_add_trees()`.",
  "Synthetic rows will then lie closer to training rows."
)

judge_size <- function(model, engine, data) {
  if (engine$is_forest) {
    return(NULL)
  }
  if (!is.null(data) && !is_training_data(model, engine, data)) {
    return(judge_size_on(
      model,
      engine,
      thin_sample(scorable_sample(model, data, "data"))
    ))
  }
  if (is.null(model$validation)) {
    return(finding(
      "Size",
      NA,
      "No held-out rows were used.",
      advice = "Pass rows that the model has not seen as `data`."
    ))
  }
  peaked <- length(model$trees) < model$validation$max_trees
  finding(
    "Size",
    peaked,
    if (peaked) {
      "The validation score peaked at "
    } else {
      "Underfitted: the validation score was still rising at "
    },
    counted(length(model$trees), "tree"),
    ".",
    advice = grow_advice
  )
}

is_training_data <- function(model, engine, data) {
  table <- read_newdata(model, data, "data")
  if (nrow(table) != model$num_rows) {
    return(FALSE)
  }
  scores <- suppressWarnings(row_log_densities(model, engine, table, "state"))
  isTRUE(all.equal(sum(scores$estimate), model$log_lik$estimate))
}

# Changes are measured against all that the trees have gained.
judge_size_on <- function(model, engine, sample) {
  sizes <- round(length(model$trees) * c(0, 0.05, 0.1, 0.25, 0.5, 0.75, 1))
  scores <- vapply(
    sizes,
    function(size) {
      mean(call_core(
        "pseudo_likelihood",
        engine,
        trees = model$trees[seq_len(size)],
        data = sample
      ))
    },
    numeric(1)
  )
  margin <- max(0.05 * (max(scores) - scores[1]), 0.005)
  last <- scores[length(scores)]
  if (max(scores) - last > 2 * margin) {
    return(finding(
      "Size",
      FALSE,
      "Overfitted: the held-out score peaks near ",
      counted(sizes[which.max(scores)], "tree"),
      ".",
      advice = "Use that `num_trees`, or lower `max_leaves`."
    ))
  }
  rising <- length(model$trees) < 4 ||
    last - scores[length(scores) - 1] > margin
  finding(
    "Size",
    !rising,
    if (rising) {
      "Underfitted: the held-out score is still rising."
    } else {
      "The held-out score has levelled off."
    },
    advice = grow_advice
  )
}

judge_samples <- function(model, engine, data) {
  table <- read_newdata(model, data, "data")
  table <- table[intersect(names(model$columns), names(table))]
  drawn <- model_rows(model, engine, clamp(nrow(table), 1, 20000))
  tables <- comparable_tables(table, drawn, NULL)
  auc <- discriminator_auc(
    tables$real,
    tables$synthetic,
    new_run(engine$num_threads, FALSE)
  )
  finding(
    "Samples",
    auc <= auc_limit(nrow(table)),
    "A discriminator tells synthetic rows from `data` with an AUC of ",
    decimals(auc, 2),
    ", where 0.5 is perfect.",
    if (nrow(table) < 200) {
      " With so few rows, it would miss all but gross faults."
    },
    advice = if (is.na(auc)) "Give more rows." else grow_advice
  )
}

judge_log_z <- function(model) {
  se <- model$log_lik$log_z_se
  finding(
    "Log Z",
    se <= max_trusted_se,
    if (se == 0) {
      "It is exact."
    } else {
      paste0("Its standard error is ", format(se, digits = 2), " nats a row.")
    },
    advice = paste(
      "Log-likelihoods may be too high. Predictions, and the order of rows by",
      "density, do not depend on it. Raise `effort` in `logLik()`."
    )
  )
}
