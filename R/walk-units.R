# Predictions and likelihoods for a table with an `id`.

# The two steps of such a model: the units' joint model, as `root`, and the
# `walk` through their rows, with its `sources`. Any further steps are `late`.
open_units <- function(model, verb) {
  if (is.null(flat_of(model$schema))) {
    fail_argument(
      ticked(verb),
      " is for one table, and the model is of linked tables.",
      hint = "Join a child to its parent, and fit that table with `id`."
    )
  }
  if (has_private_units(model)) {
    fail_argument(ticked(verb), " is not for a private model of units.")
  }
  rows <- model$steps[[2]]
  list(
    flat = flat_of(model$schema),
    seed = model$seed,
    root = open_energy(model$steps[[1]]$model),
    walk = opened_walk(rows$walk %||% list(steps = list(), rules = list())),
    sources = rows$sources,
    late = model$steps[-(1:2)],
    schema = model$schema
  )
}

# The rows of `newdata`, sorted by unit and time, as the walk takes them.
read_units <- function(model, newdata, na, target = model$flat$target) {
  flat <- model$flat
  table <- read_new_table(newdata, flat$names, "newdata")
  absent <- setdiff(flat$names, c(names(table), target))
  if (length(absent) > 0 && flat$id %in% names(table)) {
    mention(
      "Treating ",
      ticked(absent),
      " as unknown, as `newdata` has no such ",
      one_or_many(absent, "column"),
      "."
    )
  }
  database <- as_database(table, flat, "newdata")
  link <- database$links[[1]]
  rows <- database$tables$rows
  columns <- model$walk$columns[intersect(
    walk_names(model$walk),
    c(flat$names, flat$flags)
  )]
  known <- lapply(columns, function(column) {
    cast_column(column, unclass(rows)[[column$name]] %||% rep(NA, nrow(rows)))
  })
  sorted <- do.call(
    order,
    c(list(link$at), lapply(unname(known[flat$time]), xtfrm))
  )
  is_given <- Map(
    function(x, name) {
      is_state <- na == "state" &&
        draws_na(model$walk, name) &&
        name %in% names(rows) &&
        !name %in% flat$time
      (!is.na(x) | is_state)[sorted]
    },
    known,
    names(known)
  )
  units <- without_column(database$tables$units, flat$id)
  sizes <- count_rows(database, link)
  list(
    table = table,
    units = units,
    counted = with_columns(
      units,
      stats::setNames(list(sizes), hidden_name(link, "count"))
    ),
    unit = link$at,
    sizes = sizes,
    sorted = sorted,
    known = lapply(known, take_cells, sorted),
    is_given = is_given
  )
}

# Whether NA is one of a column's states. It is not if training had none, or if
# the fit took those as unknown.
draws_na <- function(walk, name) {
  steps <- Filter(function(step) identical(step$name, name), walk$steps)
  has_state <- function(step) step$kind != "learner" || na_kind %in% step$kinds
  isTRUE(walk$columns[[name]]$has_na) && any(vapply(steps, has_state, NA))
}

# What the walk is given of each of some units.
given_by_units <- function(model, cells) {
  given <- lapply(model$sources, function(source) cells[[source$column]])
  new_table(given, length(cells[[1]]))
}

# Enough for a mean to within a tenth of a cell's spread.
num_unit_particles <- 100

# Filters each unit's rows. A unit with no gap needs one particle. Returns each
# unit's `log_lik` given its own columns, with its `variance`, and what
# summarise(units, rows, count, unit cells, row cells) makes of each batch.
filter_units <- function(
  model,
  read,
  na,
  run,
  summarise = function(...) NULL,
  valued = NULL
) {
  root <- model$root
  unit <- read$unit[read$sorted]
  has_gaps <- have_unit_gaps(table_columns(root), read$counted, na) |
    seq_along(read$sizes) %in% unit[!Reduce(`&`, read$is_given, TRUE)]
  counts <- ifelse(has_gaps, num_unit_particles * round(run$effort), 1)
  batches <- split(
    seq_along(counts),
    list(has_gaps, cumsum(counts) %/% learner_batch_rows),
    drop = TRUE
  )
  lapply(unname(batches), function(units) {
    count <- counts[units[1]]
    rows <- which(unit %in% units)
    cells <- drawn_units(
      root,
      take_rows(read$counted, units),
      count,
      na,
      run,
      valued
    )
    part <- with_known_rows(list(sizes = read$sizes[units]), read, rows)
    given <- given_by_units(model, cells)
    filtered <- if (count == 1) {
      score_walk(model$walk, given, part, run)
    } else {
      filter_walk(model$walk, given, count, part, valued, run)
    }
    tables <- list(
      units = take_rows(cells, filtered$origin),
      rows = filtered$cells
    )
    if (count > 1) {
      tables <- with_late_gaps(model, tables, read, units, rows, count)
    }
    c(
      filtered[c("log_lik", "variance")],
      list(
        summary = summarise(
          units,
          read$sorted[rows],
          count,
          tables$units,
          tables$rows
        )
      )
    )
  })
}

units_log_lik <- function(model, newdata, na, run) {
  read <- read_units(model, newdata, na)
  own <- total_log_lik(model$root, run, read$counted, NULL, na)
  batches <- with_seed(model$seed, filter_units(model, read, na, run))
  sum_of <- function(name) sum(unlist(lapply(batches, `[[`, name)))
  list(
    estimate = own$estimate + sum_of("log_lik"),
    se = sqrt(own$se^2 + sum_of("variance")),
    log_z_se = own$log_z_se,
    nobs = length(read$sizes)
  )
}

predict_units <- function(model, newdata, target, type, at, na, run) {
  target <- target %||% model$flat$target
  read <- read_units(model, newdata, na, target)
  if (nrow(read$table) == 0) {
    fail_argument("`newdata` has no rows.")
  }
  check_choice(target, setdiff(model$flat$names, model$flat$id))
  columns <- c(table_columns(model$root), model$walk$columns)
  column <- columns[[target]]
  inputs <- columns[intersect(
    setdiff(model$flat$names, target),
    names(columns)
  )]
  # This warns of unseen levels.
  encode_table(
    list(columns = inputs, settings = model$root$settings),
    read$table,
    "unknown"
  )
  point_out_missed_rows(model, read)
  check_predictable(column, type)
  if (type == "cdf") {
    check_points(column, at)
  }
  asked <- type_to_ask(type, column)
  summarise <- function(forecast, size) {
    summarise_forecast(forecast, size, column, asked, at, FALSE)
  }
  answers <- if (target %in% model$flat$constant) {
    forecast <- forecast_unit_column(model, read, column, run)
    summarise(forecast, length(read$sizes))[read$unit, , drop = FALSE]
  } else {
    given_to <- function(units, count) {
      given_by_units(
        model,
        with_seed(
          model$seed,
          drawn_units(model$root, take_rows(read$units, units), count, na, run)
        )
      )
    }
    own <- columns[intersect(model$flat$constant, names(columns))]
    are_open <- have_unit_gaps(own, read$units, na)
    forecast <- forecast_walk(model$walk, target, given_to, are_open, read, run)
    forecast$row <- read$sorted[forecast$row]
    forecast <- with_forecast_solved(forecast, model, read, target)
    summarise(forecast, nrow(read$table))
  }
  answer <- shape_answers(answers, column, asked, at, FALSE, FALSE)
  if (asked != type) {
    return(as_classes(answer, column, type))
  }
  if (type == "prob" && any(answer[, column$used] < least_cell_chance)) {
    mention_found_zeros(rules_about(model$walk, target))
  }
  answer
}

rules_about <- function(walk, name) {
  is_about <- function(rule) name %in% columns_behind(walk$codes, rule$columns)
  Filter(is_about, walk$rules)
}

# If no training unit ever missed a visit, the learners cannot tell a third
# visit from a third row, and would answer for the visit that is absent.
point_out_missed_rows <- function(model, read) {
  walk <- model$walk
  time <- model$flat$time
  rule <- Find(
    function(rule) identical(rule$dependent, time),
    of_kind(walk$rules, "computed")
  )
  behind <- columns_behind(walk$codes, rule$columns, TRUE)
  if (is.null(rule) || !all(behind %in% c(time, names(walk$codes)))) {
    return(invisible())
  }
  unit <- read$unit[read$sorted]
  frame <- known_frame(read$known[time], unit, walk$codes, walk$columns)
  is_broken <- breaks_rule(rule, with_context(frame, rule$columns)$cells)
  rows <- sort(read$sorted[is_broken])
  if (length(rows) > 0) {
    caution(
      "`newdata` has ",
      counted(length(rows), "row"),
      " whose ",
      ticked(time),
      " does not follow on as it always did in training",
      first_row_of(rows),
      ".",
      hint = paste(
        no_data_hint,
        "Add each missed row, with its `id` and `time`, and NA elsewhere."
      )
    )
  }
}

# For each unit, whether any of some `columns` is unknown.
have_unit_gaps <- function(columns, units, na) {
  gaps <- lapply(columns, function(column) {
    x <- units[[column$name]]
    if (is.null(x)) TRUE else !is_known(x) & !(na == "state" && column$has_na)
  })
  Reduce(`|`, gaps, logical(nrow(units)))
}

# Each unit `count` times, with its unknown columns drawn.
drawn_units <- function(root, units, count, na, run, valued = NULL) {
  valued <- needed_by(root$rules, valued)
  query <- drawing_query(root, units, na, valued = valued, on_unseen = identity)
  draw_rows(root, run, query, count, on_failure = list)
}

# A unit's own column is predicted from all its rows.
forecast_unit_column <- function(model, read, column, run) {
  read$counted <- without_column(read$counted, column$name)
  summarise <- function(units, rows, count, unit_cells, row_cells) {
    forecast_from_values(
      column,
      unit_cells[[column$name]],
      rep(units, each = count)
    )
  }
  batches <- with_seed(
    model$seed,
    filter_units(model, read, "unknown", run, summarise)
  )
  join_forecasts(lapply(batches, `[[`, "summary"))
}
