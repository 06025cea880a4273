# Fitting a database, as an ordered list of steps (schema-step.R).

# `plan` has the user's `rules`, `min_count`, `weight_type` and `na`, and
# fit_energy(training, rules, run), which makes a joint model.
fit_database <- function(database, plan, run) {
  fit_steps(prepare_database(database, plan), plan, run)
}

fit_steps <- function(ready, plan, run) {
  schema <- ready$schema
  database <- ready$database
  by_table <- stats::setNames(nm = names(database$tables))
  # A table learns from its parents' real rows, so no fit waits for another.
  fitted <- map_seeded(run, by_table, function(name, run) {
    steps_of_table(database, name, plan, run)
  })
  late <- lapply(database$late, function(step) {
    rules <- do.call(c, lapply(fitted[[step$table]], rules_of_step))
    with_followers(step, rules, database$values[[step$table]])
  })
  has_summary <- vapply(
    late,
    function(step) any(lengths(lapply(step$sources, `[[`, "summary")) > 0),
    NA
  )
  steps <- lapply(by_table, function(name) {
    c(
      fitted[[name]],
      Filter(function(step) step$table == name, late[!has_summary])
    )
  })
  changes <- lapply(by_table, function(name) {
    changes <- lapply(fitted[[name]], function(step) step$changes)
    changes <- unique(c(database$changes[[name]], unlist(changes)))
    is_plain <- is_one_table(schema) || !is.null(flat_of(schema))
    sprintf("%s%s", if (is_plain) "" else sprintf("In `%s`: ", name), changes)
  })
  if (is_one_table(schema)) {
    schema$sizes[[1]] <- steps[[1]][[1]]$model$num_rows
  }
  list(
    format = model_format,
    schema = schema,
    steps = c(do.call(c, unname(steps)), late[has_summary]),
    seed = draw_seed(),
    changes = without_hidden_names(unname(unlist(changes)), schema)
  )
}

steps_of_table <- function(database, name, plan, run) {
  table <- database$tables[[name]]
  if (name %in% database$public) {
    hidden <- unclass(without_column(table, database$values[[name]]))
    return(list(new_step(
      kind = "public",
      table = name,
      columns = hidden[names(hidden)]
    )))
  }
  matches <- database$matches[[name]]
  if (is.null(owner_link(database, name))) {
    return(c(list(energy_step(database, name, plan, run)), matches))
  }
  wants <- unlist(lapply(matches, function(step) {
    c(step$again, names(step$wanted))
  }))
  rest <- children_step(database, name, setdiff(names(table), wants), plan, run)
  if (length(matches) == 0) {
    return(list(rest))
  }
  rest$loose_share <- NULL
  c(list(wanting_step(database, name, wants, plan, run)), matches, list(rest))
}

energy_step <- function(database, name, plan, run) {
  keys <- Filter(
    function(key) all(key %in% database$values[[name]]),
    c(database$unique[[name]], keys_of_table(database, name))
  )
  step <- new_step(kind = "energy", table = name, unique = unique(keys))
  if (ncol(database$tables[[name]]) == 0) {
    return(step)
  }
  training <- database$trainings[[name]]
  model <- plan$fit_energy(training, training$obeyed, run)
  new_step(
    step,
    list(model = finish_energy(model, training, run), changes = model$changes)
  )
}

# It makes the rows too, if it has a `loose_share`: that of the rows with no
# owner, to the owners.
walking_step <- function(database, name, child, sources, rules, plan, run) {
  i <- owner_link(database, name)
  link <- database$links[[i]]
  walk <- if (ncol(child$cells) > 0) fit_walk(child, rules, plan, run)
  new_step(
    kind = "children",
    table = name,
    link = i,
    loose_share = sum(is.na(link$at)) / nrow(database$tables[[link$parent]]),
    sources = sources[walk$given],
    walk = walk,
    changes = walk$changes
  )
}

# Draws what each row wants of its further parents.
wanting_step <- function(database, name, wants, plan, run) {
  sources <- ancestor_sources(database, name, owner_link(database, name))
  child <- read_child(database, name, wants, sources, database$order[[name]])
  child$conditions <- lapply(
    unlist(lapply(database$matches[[name]], `[[`, "again")),
    function(again) bquote(.(as.symbol(again)) < row_number())
  )
  # Errors add up from want to want, so the most telling one is drawn first.
  child$places <- seq_along(wants)
  # A want that is NA says that the link is.
  plan$na <- "state"
  walking_step(
    database,
    name,
    child,
    sources,
    new_rules(list(), FALSE),
    plan,
    run
  )
}

children_step <- function(database, name, columns, plan, run) {
  sources <- ancestor_sources(database, name)
  child <- read_child(database, name, columns, sources, database$order[[name]])
  child$uncomputed <- database$guides[[name]]
  child$target <- database$layout$target
  summaries <- guiding_summaries(database, name, sources)
  is_first <- vapply(summaries, `[[`, "", "summary") == "first"
  child$summaries <- summaries[!is_first]
  # The first row repeats its unit's baseline, which so keeps the value that was
  # drawn. Rules may use it, as in `change == weight - baseline`.
  baselines <- vapply(summaries[is_first], `[[`, "", "given")
  child$guides <- setdiff(child$guides, baselines)
  keys <- Find(
    function(key) any(key %in% linking_columns(database, name)),
    keys_of_table(database, name)
  )
  unique <- if (length(database$order[[name]]) > 1) {
    child$sorted
  } else {
    intersect(keys, columns)
  }
  child$unique <- if (length(unique) > 0) unique
  walking_step(
    database,
    name,
    child,
    sources,
    database$rules[[name]],
    plan,
    run
  )
}

# The owner's guides that are the sum, mean or first of one of this table's
# columns, each with the name that it is `given` by.
guiding_summaries <- function(database, name, sources) {
  i <- owner_link(database, name)
  late <- lapply(database$late, function(step) {
    source <- step$sources[1][[1]]
    if (is_one_column(step$rule$formula) && is.symbol(source$code)) {
      list(
        link = source$link,
        name = step$rule$dependent,
        summary = source$summary,
        column = as.character(source$code)
      )
    }
  })
  guides <- lapply(late, function(guide) {
    is_it <- function(source) {
      identical(
        source[c("path", "column")],
        list(path = i, column = guide$name)
      )
    }
    guide$given <- names(Filter(is_it, sources))
    guide
  })
  Filter(
    function(x) {
      identical(x$link, i) &&
        length(x$given) == 1 &&
        x$summary %in% c("sum", "mean", "first")
    },
    guides
  )
}

# The table's rules that compute other columns from a late one, and the declared
# `conditions` that its new value could break.
with_followers <- function(step, rules, own) {
  formulas <- Filter(
    function(rule) all(rule$sources %in% own),
    of_kind(c(list(), rules), "computed")
  )
  changed <- downstream_of(rule_graph(formulas, "sources"), step$rule$dependent)
  step$followers <- Filter(
    function(rule) any(rule$sources %in% changed),
    formulas
  )
  step$conditions <- Filter(
    function(rule) {
      rule$origin == "declared" &&
        any(rule$columns %in% changed) &&
        all(rule$columns %in% own)
    },
    rules
  )
  step
}

# Adds the `faults` of the model's own draws, and warns of large ones. The joint
# model of one table has already checked itself.
with_own_faults <- function(model, database, plan, run) {
  if (is_one_table(database)) {
    model$faults <- model$steps[[1]]$model$faults
    warn_of_faults(model$faults)
    return(model)
  }
  model$faults <- faults_of_database(model, database, plan, run)
  warn_of_faults(
    model$faults,
    "Declare any rule that ties these columns with `nrg_rules()`."
  )
  # Gaps would take a particle filter, which is too slow to run unasked.
  table <- if (!is.null(flat_of(database))) flatten_database(database)
  if (!is.null(table) && (plan$na == "state" || !anyNA(table))) {
    model$log_lik <- silently(units_log_lik(
      open_units(model),
      table,
      "state",
      run
    ))
  }
  model
}
