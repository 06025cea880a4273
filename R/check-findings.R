# The tests behind nrg_check(). Each gives a row of its findings.

finding <- function(check, ok, ..., advice = "") {
  data.frame(
    check,
    ok,
    finding = paste0(...),
    advice = if (isTRUE(ok)) "" else advice
  )
}

chain_memory <- function(model, run) {
  memory <- numeric(length(model$variables))
  if (backend_of(model)$has_energy) {
    start <- model_states(model, run, 512)
    end <- chunk_sweeps(model, run, list(rows = start, labels = 1:512), 100)
    memory <- vapply(
      seq_along(memory),
      function(j) {
        agreement(start[, j], end[, j], model$grid$ordered[j])
      },
      numeric(1)
    )
  }
  # A column that is held in hidden parts remembers as much as any of them.
  owners <- vapply(names(model$columns), users_columns, "", rules = model$rules)
  columns <- visible_names(owners)
  memory <- memory[variable_of(model)]
  data.frame(
    column = columns,
    memory = vapply(
      columns,
      function(x) max(memory[owners == x], 0),
      1,
      USE.NAMES = FALSE
    )
  )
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

judge_mixing <- function(memory, backend) {
  if (!backend$has_energy) {
    return(finding(
      "Mixing",
      TRUE,
      "A ",
      backend$title,
      " draws exactly, with no chains."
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

grow_advice <- function(model) {
  paste0(
    "Raise `num_trees` or `max_leaves`",
    if (!isTRUE(model$settings$min_count > 1)) ", or use `nrg_add_trees()`",
    ". Synthetic rows will then lie closer to training rows."
  )
}

judge_size <- function(model, run, data) {
  if (!backend_of(model)$has_energy) {
    return(NULL)
  }
  if (!is.null(data) && !is_training_data(model, run, data)) {
    return(judge_size_on(
      model,
      run,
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
      "The validation score had stopped rising by "
    } else {
      "Underfitted: the validation score was still rising at "
    },
    counted(length(model$trees), "tree"),
    ".",
    advice = grow_advice(model)
  )
}

is_training_data <- function(model, run, data) {
  table <- read_newdata(model, data, "data")
  if (nrow(table) != model$num_rows) {
    return(FALSE)
  }
  scores <- suppressWarnings(row_log_densities(model, run, table, "state"))
  isTRUE(all.equal(sum(scores$estimate), training_log_lik(model, run)$estimate))
}

# Changes are measured against all that the model has gained.
judge_size_on <- function(model, run, sample) {
  sizes <- round(length(model$trees) * c(0, 0.05, 0.1, 0.25, 0.5, 0.75, 1))
  scores <- vapply(
    sizes,
    function(size) {
      mean(call_core(
        "pseudo_likelihood",
        model,
        run,
        trees = model$trees[seq_len(size)],
        data = sample
      ))
    },
    numeric(1)
  )
  independent <- mean(call_core(
    "pseudo_likelihood",
    model,
    run,
    sharp = NULL,
    pair = NULL,
    triples = NULL,
    trees = list(),
    data = sample
  ))
  margin <- max(0.05 * (max(scores) - independent), 0.005)
  last <- scores[length(scores)]
  if (max(scores) - last > 2 * margin) {
    return(finding(
      "Size",
      FALSE,
      "Overfitted: the score on `data` peaks near ",
      counted(sizes[which.max(scores)], "tree"),
      ".",
      advice = "Use that `num_trees`, or lower `max_leaves`."
    ))
  }
  if (length(model$trees) < 4 && is.null(model$validation)) {
    return(finding(
      "Size",
      NA,
      "There are too few trees to tell.",
      advice = grow_advice(model)
    ))
  }
  rising <- last - scores[length(scores) - 1] > margin
  finding(
    "Size",
    !rising,
    if (rising) {
      "Underfitted: the score on `data` is still rising."
    } else {
      "The score on `data` has levelled off."
    },
    advice = grow_advice(model)
  )
}

judge_samples <- function(model, run, data, is_private) {
  table <- read_newdata(model, data, "data")
  table <- table[intersect(names(table_columns(model)), names(table))]
  drawn <- model_rows(model, run, clamp(nrow(table), 1, 20000))
  tables <- comparable_tables(table, drawn, NULL)
  statistic <- auc_statistic(tables, run)
  auc <- statistic$drawn
  if (is.na(auc)) {
    return(finding(
      "Samples",
      NA,
      "There are too few rows to tell.",
      advice = "Give more rows."
    ))
  }
  finding(
    "Samples",
    nrow(flagged_among(statistic)) == 0,
    "A discriminator tells synthetic rows from `data` with an AUC of ",
    decimals(auc, 2),
    ", where 0.5 is perfect.",
    if (nrow(table) < 200) {
      " With so few rows, it would miss all but gross faults."
    },
    advice = if (is_private) private_advice else grow_advice(model)
  )
}

# Free draws, with most of their cells hidden and drawn again, must look the
# same.
judge_conditions <- function(model, run) {
  if (!backend_of(model)$has_energy || length(model$variables) < 2) {
    return(NULL)
  }
  free <- model_rows(model, run, 3000)
  known <- intersect(names(free), names(model$columns))
  known <- known[sample.int(length(known), ceiling(length(known) / 6))]
  given <- take_rows(free[known], 1:1500)
  query <- drawing_query(model, given, "state")
  tables <- comparable_tables(
    take_rows(free, 1501:3000),
    draw_rows(model, run, query, 1),
    NULL
  )
  auc <- discriminator_auc(tables$real, tables$synthetic, run)
  finding(
    "Conditions",
    auc <= 0.57,
    "A discriminator tells rows drawn given ",
    ticked(known),
    " from free ones with an AUC of ",
    decimals(auc, 2),
    ", where 0.5 is right.",
    advice = paste(
      "Draw many rows for each row of `given`, which gives it more chains, or",
      "refit with a larger `num_model_samples`, which keeps more samples."
    )
  )
}

judge_log_z <- function(model, run) {
  se <- if (is.null(model$log_lik)) {
    log_normaliser(model, run)[[2]]
  } else {
    training_log_lik(model, run)$log_z_se
  }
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
      "density, do not depend on it. Give `logLik()` `newdata` and more",
      "`effort`."
    )
  )
}
