# Fitting a database. A table with no private parent is a *root*, and has a
# joint model. Every other has a chain (inference-chain.R) under its owner.
#
# A table is modelled with hidden columns: for each link to it, the number of
# rows that it has there; and for each of its links but the owner, the columns
# that it wants of that parent (inference-match.R).

linked_fields <- c(
  "format",
  "schema",
  "parts",
  "seed",
  "changes",
  "faults",
  "log_lik"
)

# `plan` has the `rules` by table, `min_count`, `weights` of the top table,
# `weight_type`, `na`, and fit_root(training, rules).
fit_database <- function(database, plan, run) {
  private <- setdiff(names(database$tables), database$public)
  check_database(database, private, plan$rules)
  database$fresh <- lapply(
    stats::setNames(nm = private),
    key_columns,
    database = database
  )
  if (!is.null(database$flat)) {
    database$fresh <- list(units = database$flat$id, rows = character())
  }
  schema <- schema_of(database)
  state <- list(
    values = list(),
    contexts = list(),
    parts = list(),
    changes = NULL
  )
  for (name in names(database$tables)) {
    state <- fit_table(state, name, database, plan, run)
  }
  list(
    format = model_format,
    schema = schema,
    parts = state$parts,
    seed = draw_seed(),
    changes = state$changes,
    faults = NULL
  )
}

check_database <- function(database, private, rules) {
  for (name in private) {
    if (nrow(database$tables[[name]]) == 0) {
      fail_table(
        "The table ",
        ticked(name),
        " has no rows.",
        hint = "Leave it out, with its links."
      )
    }
  }
  is_by_table <- is.list(rules) &&
    !is.object(rules) &&
    all(rlang::names2(rules) %in% private)
  if (!is.null(rules) && !is_by_table) {
    fail_argument(
      "`rules` must be a list by private table, as in `list(",
      private[1],
      " = nrg_rules(...))`."
    )
  }
}

# All that a draw needs of the database, and none of its private rows.
schema_of <- function(database) {
  schema <- database[intersect(
    c("public", "containers", "primary_keys", "time", "flat", "fresh"),
    names(database)
  )]
  schema$sizes <- vapply(database$tables, nrow, 1L)
  schema$links <- lapply(database$links, function(link) {
    if (link$child %in% database$public) {
      link
    } else {
      link[c("child", "columns", "parent", "keys")]
    }
  })
  schema$tables <- database$tables
  for (name in names(database$fresh)) {
    table <- database$tables[[name]]
    keys <- database$fresh[[name]]
    schema$keys[[name]] <- Map(learn_key, table[keys], keys)
    schema$tables[[name]] <- blank_table(
      table,
      c(keys, linking_columns(database, name))
    )
  }
  schema
}

links_to <- function(database, name) {
  Filter(
    function(link) link$parent == name && !link$child %in% database$public,
    database$links
  )
}

other_links <- function(database, name) {
  is_from <- vapply(database$links, function(link) link$child == name, NA)
  setdiff(which(is_from), owner_link(database, name))
}

fit_table <- function(state, name, database, plan, run) {
  table <- database$tables[[name]]
  counts <- lapply(links_to(database, name), function(link) {
    tabulate(link$at, nrow(table))
  })
  names(counts) <- vapply(links_to(database, name), hidden_name, "", "count")
  own <- table[value_columns(database, name)]
  if (name %in% database$public) {
    own <- Filter(function(x) !is_category(x) || length(unique(x)) <= 200, own)
    state$values[[name]] <- new_table(c(counts, own), nrow(table))
    state$parts[[name]] <- list(values = state$values[[name]])
    return(state)
  }
  top <- top_rows(database, name)
  changed <- protect_levels_in_units(own, top, plan$min_count)
  state$changes <- c(
    state$changes,
    sprintf("In `%s`: %s", rep(name, length(changed$changes)), changed$changes)
  )
  wants <- do.call(
    c,
    lapply(
      database$links[other_links(database, name)],
      wanted_columns,
      state$values
    )
  )
  values <- new_table(c(changed$table, counts, wants), nrow(table))
  owner <- owner_link(database, name)
  weights <- if (
    top_table(database) %in% names(lineage(database, name, integer()))
  ) {
    plan$weights[top]
  }
  weights <- replace(
    weights %||% (0 * top + 1),
    is.na(weights),
    mean(plan$weights %||% 1)
  )
  part <- if (is.null(owner)) {
    fit_root_part(values, weights, name, plan, run)
  } else {
    state$contexts[[name]] <- context_of_rows(
      state,
      database,
      name,
      database$links[[owner]]$at
    )
    rows <- list(
      table = values,
      context = state$contexts[[name]],
      weights = weights,
      top = top,
      leading = names(wants)
    )
    fit_child_part(rows, database, name, plan, run)
  }
  part$matches <- lapply(other_links(database, name), learn_match, database)
  part$totals <- find_totals(database, name)
  state$changes <- c(
    state$changes,
    sprintf("In `%s`: %s", rep(name, length(part$changes)), part$changes)
  )
  state$values[[name]] <- values
  state$parts[[name]] <- part
  state
}

# The root's row for each of a table's. A row with no owner is a unit of its
# own.
top_rows <- function(database, name) {
  top <- rev(lineage(database, name))[[1]]
  replace(
    top,
    is.na(top),
    max(top, 0, na.rm = TRUE) + 1e8 + seq_len(sum(is.na(top)))
  )
}

protect_levels_in_units <- function(table, top, min_count) {
  changed <- table
  for (name in names(table)[min_count > 1]) {
    for (change in list(without_rare_na, pool_levels)) {
      x <- changed[[name]]
      changed[[name]] <- change(x, counts_in_units(x, top), min_count)
    }
  }
  names <- names(table)[!unlist(Map(identical, table, changed)) %in% TRUE]
  list(
    table = unclass(changed),
    changes = if (length(names) > 0) {
      paste0("Pooled rare levels, or a few NA, of ", ticked(names, 20), ".")
    }
  )
}

fit_root_part <- function(values, weights, name, plan, run) {
  if (ncol(values) == 0) {
    return(list())
  }
  training <- read_training(NULL, values, rlang::quo(weights), plan$weight_type)
  training <- protect_categories(c(training, is_unit = TRUE), plan$min_count)
  model <- plan$fit_root(training, plan$rules[[name]])
  list(
    root = finish_model(model, training, run, "nrgboost", quote(nrgboost())),
    changes = model$changes
  )
}

fit_child_part <- function(rows, database, name, plan, run) {
  at <- database$links[[owner_link(database, name)]]$at
  is_loose <- is.na(at)
  parent <- replace(
    at,
    is_loose,
    max(at, 0, na.rm = TRUE) + seq_len(sum(is_loose))
  )
  time <- database$time[[name]]
  sorted <- if (is.null(time)) {
    order(parent)
  } else {
    order(parent, xtfrm(rows$table[[time]]))
  }
  sorted <- sorted[rows$weights[sorted] > 0]
  keys <- Find(
    function(key) any(key %in% linking_columns(database, name)),
    keys_of_table(database, name)
  )
  child <- list(
    table = take_rows(rows$table, sorted),
    context = take_rows(rows$context, sorted),
    parent = parent[sorted],
    weights = rows$weights[sorted],
    top = rows$top[sorted],
    leading = rows$leading,
    time = time,
    unique = if (any(keys %in% names(rows$table))) {
      intersect(keys, names(rows$table))
    }
  )
  # A factor's levels are in the order of time.
  if (is.factor(child$table[[time %||% ""]])) {
    levels <- take_rows(child$table[time], integer())[[1]]
    child$table[[time]] <- as.integer(child$table[[time]])
  }
  progress <- progress_reporter("Learning rows", run$verbose)
  done <- 0
  report <- function() {
    progress(min((done <<- done + 1) / (2 * ncol(child$table)), 1))
  }
  list(
    chain = fit_chain(
      child,
      plan$rules[[name]],
      list(na = plan$na, min_count = plan$min_count, report = report),
      run
    ),
    loose_share = sum(is_loose) /
      nrow(database$tables[[
        database$links[[owner_link(database, name)]]$parent
      ]]),
    time_levels = if (is.factor(rows$table[[time %||% ""]])) levels
  )
}

# Compares the model's draws with its data, and seals it.
finish_linked <- function(model, database, plan, run, call) {
  database$fresh <- model$schema$fresh
  count <- nrow(database$tables[[top_table(database)]])
  wanted <- clamp(
    count * max_compared_rows / max(model$schema$sizes),
    1,
    max(count, 500)
  )
  drawn <- silently(draw_database(model, ceiling(wanted), run))
  model$faults <- linked_faults(database, drawn, plan$weights)
  warn_of_faults(
    model$faults,
    "Declare any rule that ties these columns with `nrg_rules()`."
  )
  # Gaps would take a particle filter, which is too slow to run unasked.
  table <- if (!is.null(database$flat)) flattened(database)
  if (!is.null(table) && (plan$na == "state" || !anyNA(table))) {
    model$log_lik <- silently(units_log_lik(
      model,
      read_units(model, table, "state"),
      "state",
      run
    ))
  }
  sealed_linked(model, call)
}

sealed_linked <- function(model, call) {
  fields <- stats::setNames(model[linked_fields], linked_fields)
  structure(
    c(
      fields,
      list(
        checksum = checksum_of(fields, linked_fields),
        call = without_data(call)
      )
    ),
    class = c("nrg_linked", "nrgboost")
  )
}

fit_linked <- function(read, chosen, num_trees, validation, plan, run, call) {
  if (is.data.frame(validation)) {
    fail_argument(
      "With units or linked tables, `validation` is a share of the units."
    )
  }
  plan <- c(
    plan,
    read[c("rules", "weights")],
    list(na = chosen$na, fit_root = function(training, rules) {
      fit_boosted(training, rules, chosen, num_trees, validation, run)
    })
  )
  model <- fit_database(read$database, plan, run)
  mention_changes(model$changes, plan$min_count)
  finish_linked(model, read$database, plan, run, call)
}

mention_changes <- function(changes, min_count) {
  if (length(changes) > 0) {
    mention(paste(
      c(paste0("For `min_count = ", min_count, "`:"), changes),
      collapse = "\n"
    ))
  }
}
