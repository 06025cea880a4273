# nrg_syn() for units and linked tables.

release_database <- function(database, count, plan) {
  if (length(c(plan$keep, plan$strata)) > 0) {
    fail_argument(
      "`keep` and `strata` are for a table with one row for each unit.",
      hint = "Use `public` for a table that may be released as it is."
    )
  }

  size <- nrow(database$tables[[top_table(database)]])
  if (size < min_stratum_size) {
    fail_argument(
      "`data` has ",
      counted(size, "unit"),
      ", and a release needs ",
      min_stratum_size,
      "."
    )
  }
  run <- release_run(plan)
  settings <- plan$settings
  # With no word on weights, a unit is one unit.
  fit <- function(database, ...) {
    fit_database(
      database,
      list(
        rules = plan$rules,
        weight_type = settings$weight_type %||% "sampling",
        min_count = plan$min_count,
        na = settings$na %||% "state",
        fit_energy = function(training, rules, run) {
          fit_as_planned(training, rules, plan, ...)
        }
      ),
      run
    )
  }
  choice <- choose_linked_size(database, fit, plan$max_copying, run)
  models <- map_seeded(
    release_run(plan, TRUE),
    seq_len(plan$m),
    function(i, run) {
      fit(database, num_trees = choice$num_trees)
    }
  )
  copies <- lapply(models, draw_database, count %||% size, run)
  like <- if (length(unique(database$weights)) > 1) NULL else database
  list(
    copies = lapply(copies, as_given),
    sizes = c(size, count %||% size),
    checks = c(
      list(
        copying = choice$copying,
        changes = models[[1]]$changes,
        counts = "unit"
      ),
      check_linked_copies(
        database,
        copies,
        database$weights,
        !is.null(like),
        run
      )
    )
  )
}

# As choose_size(), with whole units held out. Only the top table's trees are
# cut: a child's learners already stop on held-out units.
choose_linked_size <- function(database, fit, max_copying, run) {
  top <- top_table(database)
  size <- nrow(database$tables[[top]])
  held <- sort(sample.int(size, min(size / 5, 5000)))
  seen <- seq_len(size)[-held]
  model <- silently(fit(database_rows(database, seen)))
  count <- ceiling(clamp(1e5 * size / sum(model$schema$sizes), 100, 1500))
  copying_at <- function(num_trees) {
    drawn <- silently(draw_database(
      model,
      count,
      run,
      list(num_trees = num_trees)
    ))
    copying_index(
      unit_tables(list(
        real = database_rows(database, seen),
        synthetic = drawn,
        holdout = database_rows(database, held)
      )),
      run
    )
  }
  most_trees_within(
    copying_at,
    length(Find(function(step) step$table == top, model$steps)$model$trees),
    max_copying,
    1 / sqrt(length(held))
  )
}

# A weighted release is not meant to look like its sample, so only the faults,
# which take weights, are sought in it.
check_linked_copies <- function(database, copies, weights, is_unweighted, run) {
  reports <- lapply(copies, function(copy) {
    report <- linked_report(list(real = database, synthetic = copy), run)
    report$faults <- database_faults(database, copy, weights)
    report$flags <- c(
      fidelity = faults_flag(report$faults),
      if (is_unweighted) {
        c(fidelity = auc_flag(report), fidelity = units_flag(report))
      },
      copying = copying_flag(report)
    )
    report
  })
  tables <- lapply(copies, function(copy) {
    unit_tables(list(real = database, synthetic = copy))
  })
  list(
    auc = if (is_unweighted) {
      mean(vapply(reports, `[[`, 1, "auc"))
    } else {
      NA_real_
    },
    flags = flags_of_copies(lapply(reports, `[[`, "flags")),
    risk = rows_at_risk(
      tables[[1]]$real,
      lapply(tables, `[[`, "synthetic"),
      run
    )
  )
}
