# The fits behind nrg_syn(). A `plan` holds its arguments.

min_stratum_size <- 20

release_settings <- function(...) {
  allowed <- c(
    "num_trees",
    "max_leaves",
    "shrinkage",
    "weight_type",
    "na",
    "control",
    "num_threads",
    "verbose",
    "future"
  )
  settings <- list(...)
  if (!all(rlang::names2(settings) %in% allowed)) {
    fail_argument("`...` takes only ", ticked(allowed, Inf), ", each by name.")
  }
  settings
}

release_table <- function(table, weights, num_rows, plan) {
  rows <- rows_of_strata(table, plan$strata)
  totals <- cumsum(vapply(rows, function(own) sum(weights[own]), 1))
  sizes <- diff(c(0, round(num_rows * totals / sum(weights))))
  keeps_all <- length(plan$keep) > 0 && num_rows == nrow(table)
  parts <- Map(
    function(own, size) {
      stratum <- take_rows(table, own)
      stratum[] <- Map(without_unused_labels, stratum, table)
      release_stratum(stratum, weights[own], size, plan)
    },
    rows,
    if (keeps_all) lengths(rows) else sizes
  )
  places <- if (keeps_all) order(unlist(rows)) else sample.int(num_rows)
  copies <- lapply(seq_len(plan$m), function(i) {
    take_rows(
      join_strata(lapply(parts, function(part) part$copies[[i]]), table),
      places
    )
  })
  gathered <- function(name) {
    unlist(lapply(parts, `[[`, name), use.names = FALSE)
  }
  modelled <- setdiff(names(table), gathered("passed"))
  # Kept rows are the sample's, whatever their weights.
  like <- if (keeps_all) 0 * weights + 1 else weights
  list(
    copies = copies,
    checks = c(
      list(
        copying = stats::weighted.mean(gathered("copying"), lengths(rows)),
        changes = unique(gathered("changes")),
        grouped = gathered("grouped")
      ),
      check_copies(table[modelled], copies, like, release_run(plan))
    )
  )
}

release_run <- function(plan, future = FALSE) {
  new_run(
    plan$settings$num_threads %||% getOption("nrgboost.num_threads", 2),
    future = future && plan$settings$future %||% FALSE
  )
}

# Checks each copy, and several copies pooled, which shows smaller faults.
check_copies <- function(table, copies, weights, run) {
  # A weighted release is not meant to look like its sample.
  like <- if (any(weights != weights[1])) {
    take_rows(table, sample.int(nrow(table), prob = weights, replace = TRUE))
  } else {
    table
  }
  tried <- copies
  if (length(copies) > 1) {
    tried$Pooled <- new_table(
      stack_tables(lapply(copies, comparable_labels)),
      length(copies) * nrow(copies[[1]])
    )
  }
  reports <- lapply(tried, function(copy) {
    report <- fidelity_report(comparable_tables(like, copy, NULL), run)
    tables <- comparable_tables(table, copy, NULL)
    report$faults <- faults_of_tables(
      table,
      copy,
      as_row_counts(weights, "sampling")
    )
    list(
      auc = report$auc,
      flags = c(fidelity = fidelity_flag(report)),
      tables = tables
    )
  })
  singles <- reports[seq_along(copies)]
  list(
    auc = mean(vapply(singles, `[[`, 1, "auc")),
    flags = flags_of_copies(lapply(reports, `[[`, "flags")),
    risk = rows_at_risk(
      singles[[1]]$tables$real,
      lapply(singles, function(x) x$tables$synthetic),
      run
    )
  )
}

# Copies may have pooled different levels.
comparable_labels <- function(table) {
  lapply(table, function(x) if (is.factor(x)) as.character(x) else x)
}

rows_of_strata <- function(table, strata) {
  stratum <- group_rows(c(list(integer(nrow(table))), table[strata]))
  rows <- unname(split(seq_along(stratum), stratum))
  if (min(lengths(rows)) < min_stratum_size) {
    fail_argument(
      if (length(strata) > 0) "A stratum of `strata`" else "`data`",
      " has ",
      counted(min(lengths(rows)), "row"),
      ", and a release needs ",
      min_stratum_size,
      "."
    )
  }
  rows
}

# Strata may have pooled different levels.
join_strata <- function(tables, original) {
  for (name in names(Filter(is.factor, original))) {
    used <- unlist(lapply(tables, function(table) levels(table[[name]])))
    levels <- union(intersect(levels(original[[name]]), used), used)
    tables <- lapply(tables, function(table) {
      codes <- match(levels(table[[name]]), levels)[unclass(table[[name]])]
      table[[name]] <- `attr<-`(
        replace_cells(table[[name]], seq_along(codes), codes),
        "levels",
        levels
      )
      table
    })
  }
  new_table(stack_tables(tables), sum(vapply(tables, nrow, 1L)))
}

release_stratum <- function(table, weights, size, plan) {
  fixed <- union(plan$keep, plan$strata)
  passed <- Filter(function(name) is_identifier(table[[name]], name), plan$keep)
  database <- read_input(
    NULL,
    table[setdiff(names(table), passed)],
    rlang::quo(weights)
  )
  training <- root_training(database, "data", plan$settings$weight_type)
  training <- protect_categories(
    c(training, list(context = fixed)),
    plan$min_count
  )
  fit <- function(training, ...) fit_as_planned(training, plan$rules, plan, ...)
  choice <- choose_size(training, fit, plan$max_copying)
  # For the same copying, many small trees are more faithful than a few large
  # ones.
  if (
    choice$is_cut_short &&
      is.null(plan$settings$max_leaves) &&
      choice$max_leaves >= 32
  ) {
    smaller <- function(...) {
      fit(..., max_leaves = round(choice$max_leaves / 4), terms = choice$terms)
    }
    choice <- choose_size(training, smaller, plan$max_copying)
  }
  fits <- map_seeded(
    release_run(plan, TRUE),
    seq_len(plan$m),
    function(i, run) {
      model <- fit(
        training,
        num_trees = choice$num_trees,
        max_leaves = choice$max_leaves,
        terms = choice$terms
      )
      rows <- if (size == nrow(table)) {
        seq_len(size)
      } else {
        is_even <- all(weights == weights[1])
        sample.int(nrow(table), size, size > nrow(table) || !is_even, weights)
      }
      list(
        rows = draw_copy(model, take_rows(table[fixed], rows))[names(table)],
        changes = model$changes,
        grouped = likely_units(model$rules, training)
      )
    }
  )
  list(
    copies = lapply(fits, `[[`, "rows"),
    changes = fits[[1]]$changes,
    copying = choice$copying,
    grouped = fits[[1]]$grouped,
    passed = passed
  )
}

# The settings in `...` replace the plan's.
fit_as_planned <- function(training, rules, plan, ...) {
  arguments <- utils::modifyList(
    plan$settings,
    list(..., weight_type = NULL, future = NULL)
  )
  do.call(fit_for_release, c(list(training, rules), arguments), quote = TRUE)
}

fit_for_release <- function(
  training,
  rules,
  num_trees = NULL,
  max_leaves = NULL,
  shrinkage = NULL,
  validation = NULL,
  na = "state",
  control = nrg_control(),
  num_threads = getOption("nrgboost.num_threads", 2),
  verbose = NULL,
  terms = NULL
) {
  run <- new_run(num_threads, verbose)
  chosen <- read_settings(num_trees, max_leaves, shrinkage, 0, na, control)
  chosen$terms <- terms
  model <- fit_boosted(
    training,
    rules,
    chosen,
    num_trees,
    validation,
    run,
    is_checked = FALSE
  )
  c(model, list(seed = draw_seed(), run = run))
}

# The most trees, up to the number that held-out rows choose, that copy little
# enough.
choose_size <- function(training, fit, max_copying) {
  table <- training$table
  pinned <- which(pinned_rows(training, FALSE) > 0)
  held <- utils::head(
    setdiff(sample.int(nrow(table)), pinned),
    min(nrow(table) / 5, 5000)
  )
  if (length(held) == 0) {
    fail_table("`data` has too few rows for its levels to measure copying on.")
  }
  seen <- seq_len(nrow(table))[-held]
  model <- silently(fit(
    training_rows(training, replace(training$weights, held, 0)),
    validation = take_rows(table, held)
  ))
  # With more, the index's noise is that of the held-out rows.
  count <- clamp(5 * length(held), 1500, 12000)
  model$num_carried <- count
  copying_at <- function(num_trees) {
    drawn <- model_rows(with_first_trees(model, num_trees), model$run, count)
    copying_index(
      comparable_tables(take_rows(table, seen), drawn, take_rows(table, held)),
      model$run,
      count
    )
  }
  choice <- most_trees_within(
    copying_at,
    length(model$trees),
    copying_margin * max_copying,
    1 / sqrt(length(held))
  )
  c(
    choice,
    max_leaves = model$settings$max_leaves,
    terms = list(terms_of(model)),
    is_cut_short = choice$num_trees < length(model$trees) / 2
  )
}

# Where the held-out rows happen to lie shifts the index by up to about `noise`,
# whatever the number of trees. The start hardly copies, so it shows that shift.
most_trees_within <- function(copying_at, most, limit, noise) {
  first <- copying_at(0)
  shift <- clamp(first, -3 * noise, 3 * noise) * noise^2 / (noise^2 + 0.02^2)
  low <- c(0, first - shift)
  high <- c(most, if (most > 0) copying_at(most) - shift else low[2])
  if (high[2] <= limit || low[2] >= limit) {
    best <- if (high[2] <= limit) high else low
    return(list(num_trees = best[1], copying = max(best[2], 0)))
  }
  between <- function() {
    floor(low[1] + (high[1] - low[1]) * (limit - low[2]) / (high[2] - low[2]))
  }
  for (step in 1:2) {
    middle <- c(between(), copying_at(between()) - shift)
    if (middle[2] <= limit) low <- middle else high <- middle
  }
  list(
    num_trees = between(),
    copying = max(
      low[2] +
        (high[2] - low[2]) * (between() - low[1]) / max(high[1] - low[1], 1),
      0
    )
  )
}

# The final fit has more rows than the trial, and its index is noisy, so the
# trial aims under the limit.
copying_margin <- 0.8
