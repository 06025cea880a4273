# The fits behind nrg_syn(), for any database. A `plan` holds its arguments.

release_settings <- function(...) {
  settings <- list(
    num_trees = NULL,
    max_leaves = NULL,
    shrinkage = NULL,
    weight_type = NULL,
    na = "state",
    control = nrg_control(),
    num_threads = getOption("nrgboost.num_threads", 2),
    verbose = NULL,
    future = FALSE
  )
  given <- list(...)
  if (!all(rlang::names2(given) %in% names(settings))) {
    allowed <- ticked(names(settings), Inf)
    fail_argument("`...` takes only ", allowed, ", each by name.")
  }
  `[<-`(settings, names(given), given)
}

check_enough <- function(size, what, noun) {
  if (size < least_people) {
    fail_argument(
      what,
      " has ",
      counted(size, noun),
      ", and a release needs ",
      least_people,
      "."
    )
  }
}

# The `m` drawn `copies` of a database, with what is to be said of them.
release_part <- function(database, count, plan) {
  plan$na <- plan$settings$na
  whole <- prepare_database(database, plan)
  choice <- least_smoothing(database, whole, plan)
  others <- map_seeded(plan$run, seq_len(plan$m - 1), function(i, run) {
    fit_for_release(whole, plan, choice$stiffening, choice$model, run = run)
  })
  copies <- lapply(c(list(choice$model), others), function(model) {
    draw_release(model, database, count, choice$tree_share, plan$run)
  })
  rules <- rules_of_step(choice$model$steps[[1]])
  c(
    choice[c("copying", "copying_error", "model", "tree_share")],
    list(
      copies = copies,
      changes = choice$model$changes,
      grouped = if (is_one_table(database)) {
        likely_units(rules, list(table = database$tables[[1]]))
      }
    )
  )
}

# Each table gets the terms, and the number of trees, that it has in the model
# `like`. With none, `held` rows or an inner share choose them.
fit_for_release <- function(
  ready,
  plan,
  stiffening,
  like = NULL,
  held = NULL,
  run = plan$run
) {
  settings <- plan$settings
  chosen <- read_settings(
    settings$num_trees,
    settings$max_leaves,
    settings$shrinkage,
    0,
    settings$na,
    settings$control
  )
  chosen$stiffening <- stiffening
  fit_energy <- function(training, rules, run) {
    step <- Find(function(step) step$table == training$name, like$steps)
    model <- step[["model"]]
    chosen$terms <- if (!is.null(model)) {
      terms_of(model)
    } else if (stiffening > 1) {
      setdiff(start_terms, "triples")
    }
    count <- if (is.null(model)) settings$num_trees else length(model$trees)
    fit_boosted(training, rules, chosen, count, held, run, is_checked = FALSE)
  }
  fit_steps(ready, c(plan, fit_energy = fit_energy), run)
}

draw_release <- function(model, database, count, tree_share, run) {
  request <- list(tree_share = tree_share)
  if (length(database$unchanged) == 0) {
    return(draw_database(model, count, run, request))
  }
  table <- take_rows(database$tables[[1]], kept_rows(database, count))
  if (length(database$kept) > 0) {
    request <- c(request, list(given = table[database$kept], is_kept = TRUE))
  }
  drawn <- draw_database(model, count, run, request)
  drawn$tables[[1]] <- with_columns(
    drawn$tables[[1]],
    table[database$unchanged]
  )
  drawn
}
