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
  state <- list(values = list(), contexts = list(), tasks = list())
  for (name in names(database$tables)) {
    state <- with_table(state, name, database, plan)
  }
  # A table learns from its parents' real rows, so no fit waits for another.
  fitted <- map_seeded(run, state$tasks, function(task, run) {
    fit <- if (is.null(task$at)) fit_root_part else fit_child_part
    fit(task, plan$rules[[task$name]], plan, run)
  })
  parts <- lapply(state$values[database$public], function(x) list(values = x))
  for (name in private) {
    parts[[name]] <- c(
      fitted[[name]],
      list(
        matches = lapply(other_links(database, name), learn_match, database),
        totals = find_totals(database, name)
      )
    )
  }
  changes <- lapply(private, function(name) {
    changes <- c(state$tasks[[name]]$changes, parts[[name]]$changes)
    sprintf("In `%s`: %s", rep(name, length(changes)), changes)
  })
  list(
    format = model_format,
    schema = schema,
    parts = parts[names(database$tables)],
    seed = draw_seed(),
    changes = unlist(changes),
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

# Adds a table's modelled `values`, and if it is private, the `task` of fitting
# them.
with_table <- function(state, name, database, plan) {
  table <- database$tables[[name]]
  counts <- lapply(links_to(database, name), function(link) {
    tabulate(link$at, nrow(table))
  })
  names(counts) <- vapply(links_to(database, name), hidden_name, "", "count")
  own <- table[value_columns(database, name)]
  if (name %in% database$public) {
    own <- Filter(function(x) !is_category(x) || length(unique(x)) <= 200, own)
    state$values[[name]] <- new_table(c(counts, own), nrow(table))
    return(state)
  }
  top <- top_rows(database, name)
  changed <- protect_levels_in_units(own, top, plan$min_count)
  wants <- do.call(
    c,
    lapply(
      database$links[other_links(database, name)],
      wanted_columns,
      state$values
    )
  )
  weights <- if (
    top_table(database) %in% names(lineage(database, name, integer()))
  ) {
    plan$weights[top]
  }
  task <- list(
    name = name,
    table = new_table(c(changed$table, counts, wants), nrow(table)),
    weights = replace(
      weights %||% (0 * top + 1),
      is.na(weights),
      mean(plan$weights %||% 1)
    ),
    top = top,
    leading = names(wants),
    changes = changed$changes
  )
  if (!is.null(owner_link(database, name))) {
    task <- c(task, under_owner(state, database, name))
    state$contexts[[name]] <- task$context
  }
  state$values[[name]] <- task$table
  state$tasks[[name]] <- task
  state
}

under_owner <- function(state, database, name) {
  link <- database$links[[owner_link(database, name)]]
  keys <- Find(
    function(key) any(key %in% linking_columns(database, name)),
    keys_of_table(database, name)
  )
  unique <- intersect(keys, value_columns(database, name))
  list(
    at = link$at,
    context = context_of_rows(state, database, name, link$at),
    num_parents = nrow(database$tables[[link$parent]]),
    time = database$time[[name]],
    unique = if (length(unique) > 0) unique,
    # A unit's rows are predicted in the order of time.
    may_have_series = is.null(database$flat)
  )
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

fit_root_part <- function(rows, rules, plan, run) {
  if (ncol(rows$table) == 0) {
    return(list())
  }
  weights <- rows$weights
  training <- read_training(
    NULL,
    rows$table,
    rlang::quo(weights),
    plan$weight_type
  )
  training <- protect_categories(c(training, is_unit = TRUE), plan$min_count)
  model <- plan$fit_root(training, rules)
  list(
    root = finish_model(model, training, run, "nrgboost", quote(nrgboost())),
    changes = model$changes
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
      run$future <- FALSE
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
