# Predictions, likelihoods and imputations for a table with an `id`.

# The rows of `newdata`, sorted by unit and time, as the chain takes them.
read_units <- function(model, newdata, na) {
  flat <- model$schema$flat
  part <- model$parts$rows
  if (missing(newdata) || is.null(newdata)) {
    fail_argument(
      "`newdata` is needed, as the model does not keep its training table."
    )
  }
  table <- as_table(newdata, "newdata")
  check_unique_names(names(table), flat$names, "newdata")
  absent <- setdiff(flat$names, c(names(table), flat$target))
  if (length(absent) > 0 && flat$id %in% names(table)) {
    mention(
      "Treating ",
      ticked(absent),
      " as unknown, as `newdata` has no such column."
    )
  }
  database <- as_database(table, flat, "newdata")
  rows <- database$tables$rows
  unit <- database$links[[1]]$at
  if (!is.null(part$steps)) {
    rows[[flat$time]] <- match(
      as.character(rows[[flat$time]]),
      levels(part$steps)
    )
  }
  sorted <- if (is.null(flat$time)) {
    order(unit)
  } else {
    order(unit, xtfrm(rows[[flat$time]]))
  }
  given <- as_chain_points(part$chain$columns, take_rows(rows, sorted))
  is_state <- na == "state" & names(part$chain$columns) %in% names(rows)
  units <- without_column(database$tables$units, flat$id)
  list(
    table = table,
    units = units,
    counted = new_table(
      c(
        units,
        stats::setNames(
          list(tabulate(unit, nrow(units))),
          hidden_name(database$links[[1]], "count")
        )
      ),
      nrow(units)
    ),
    unit = unit,
    sizes = tabulate(unit, nrow(units)),
    sorted = sorted,
    given = given,
    is_given = !is.na(given) | rep(is_state, each = nrow(given))
  )
}

# Enough for a mean to within a tenth of a cell's spread.
num_unit_particles <- 100

# Filters each unit's rows. A unit with no gap needs one particle. Returns each
# unit's `log_lik` given its own columns, with its `variance`, and what
# summarise(units, rows, count, unit cells, row points) makes of each batch.
filter_units <- function(model, read, na, run, summarise = function(...) NULL) {
  root <- open_model(model$parts$units$root)
  chain <- model$parts$rows$chain
  known <- lapply(names(table_columns(root)), function(name) {
    x <- read$counted[[name]]
    if (is.null(x)) FALSE else is_known(x) | na == "state"
  })
  has_gaps <- !rep_len(Reduce(`&`, known), length(read$sizes)) |
    seq_along(read$sizes) %in%
      read$unit[read$sorted][rowSums(!read$is_given) > 0]
  counts <- ifelse(has_gaps, num_unit_particles * round(run$effort), 1)
  skipped <- unlist(lapply(chain$conditions, `[[`, "skips"))
  valued <- if (na == "unknown") setdiff(names(chain$columns), skipped)
  batches <- split(
    seq_along(counts),
    list(has_gaps, cumsum(counts) %/% learner_batch_rows),
    drop = TRUE
  )
  lapply(unname(batches), function(units) {
    count <- counts[units[1]]
    rows <- which(read$unit[read$sorted] %in% units)
    query <- drawing_query(
      root,
      take_rows(read$counted, units),
      na,
      valued = if (na == "unknown") names(root$columns),
      on_unseen = identity
    )
    cells <- draw_rows(root, run, query, count, on_failure = list)
    filtered <- filter_chain(
      chain,
      as_chain_points(chain$context, cells),
      count,
      read$sizes[units],
      read$given[rows, , drop = FALSE],
      read$is_given[rows, , drop = FALSE],
      valued,
      run
    )
    c(
      filtered[c("log_lik", "variance")],
      list(
        summary = summarise(
          units,
          read$sorted[rows],
          count,
          take_rows(cells, filtered$origin),
          filtered$points
        )
      )
    )
  })
}

units_log_lik <- function(model, read, na, run) {
  root <- open_model(model$parts$units$root)
  own <- total_log_lik(root, run, read$counted, NULL, na)
  batches <- with_seed(model$seed, filter_units(model, read, na, run))
  sum_of <- function(name) sum(unlist(lapply(batches, `[[`, name)))
  warn_if_untrusted(own$log_z_se)
  structure(
    own$estimate + sum_of("log_lik"),
    nobs = length(read$sizes),
    df = NA_real_,
    se = sqrt(own$se^2 + sum_of("variance")),
    class = c("nrg_logLik", "logLik")
  )
}

# One completed table: from a particle of each unit, or from their consensus.
imputed_units <- function(model, newdata, read, is_drawn, run) {
  part <- model$parts$rows
  columns <- c(
    table_columns(open_model(model$parts$units$root)),
    part$chain$columns
  )
  choose <- function(cells, count, picks) {
    Map(
      function(x, name) {
        if (is_drawn) {
          take_rows(list(x), (seq_along(picks) - 1) * count + picks)[[1]]
        } else {
          consensus(columns[[name]], x, count)
        }
      },
      cells,
      names(cells)
    )
  }
  batches <- filter_units(
    model,
    read,
    "unknown",
    run,
    function(units, rows, count, cells, points) {
      picks <- sample.int(count, length(units), replace = TRUE)
      owner <- match(read$unit[rows], units)
      c(
        take_rows(choose(cells, count, picks), owner),
        choose(child_cells(part, points), count, picks[owner]),
        list(rows)
      )
    }
  )
  filled <- lapply(batches, `[[`, "summary")
  rows <- unlist(lapply(filled, function(cells) cells[[length(cells)]]))
  names <- setdiff(
    intersect(names(columns), names(read$table)),
    part$chain$time
  )
  filled <- take_rows(stack_tables(lapply(filled, `[`, names)), order(rows))
  gaps <- Filter(length, lapply(read$table[names], which_na))
  values <- Map(
    function(x, gaps) take_rows(list(x), gaps)[[1]],
    filled[names(gaps)],
    gaps
  )
  fill_gaps(newdata, read$table, gaps, values)
}

# The mean of each `count` values in turn, or the commonest level.
consensus <- function(column, x, count) {
  cells <- matrix(seq_along(x), count)
  if (count > 1 && column$kind == "number" && !is.factor(x)) {
    numbers <- matrix(as_number(column, x), count)
    means <- replace(
      colMeans(numbers, na.rm = TRUE),
      colMeans(is.na(numbers)) > 0.5,
      NA
    )
    is_whole <- column$prototype$type == "integer" ||
      column_inherits(column, c("Date", "integer64"))
    return(from_number(column, if (is_whole) round(means) else means))
  }
  codes <- match(unclass(x), unclass(x))
  modes <- apply(cells, 2, function(at) {
    at[which.max(tabulate(match(codes[at], codes[at])))]
  })
  take_rows(list(x), modes)[[1]]
}

predict_units <- function(model, read, target, type, at, run) {
  root <- open_model(model$parts$units$root)
  chain <- model$parts$rows$chain
  flat <- model$schema$flat
  target <- target %||% flat$target
  check_choice(target, setdiff(flat$names, flat$id))
  column <- c(table_columns(root), chain$columns)[[target]]
  check_predictable(column, type)
  if (type == "cdf") {
    check_points(column, at)
  }
  asked <- type_to_ask(type, column)
  size <- nrow(read$table)
  forecast <- if (target %in% flat$constant) {
    forecast_unit_column(model, read, column, run)
  } else {
    units <- filled_units(root, read$units, run)
    setting <- settings_of_rows(
      chain,
      read$given,
      read$unit[read$sorted],
      take_rows(units, read$unit[read$sorted])
    )
    forecast <- forecast_chain(
      chain,
      match(target, names(chain$columns)),
      setting,
      read$given,
      read$is_given,
      run
    )
    `[[<-`(forecast, "row", read$sorted[forecast$row])
  }
  answers <- summarise_forecast(
    forecast,
    if (target %in% flat$constant) length(read$sizes) else size,
    column,
    asked,
    at,
    FALSE
  )
  if (target %in% flat$constant) {
    answers <- answers[read$unit, , drop = FALSE]
  }
  answer <- shape_answers(answers, column, asked, at, FALSE, FALSE)
  if (asked == type) answer else as_classes(answer, column, type)
}

# A unit's unknown columns take their best guesses.
filled_units <- function(root, units, run) {
  gaps <- gaps_of(root, units)
  fill_gaps(
    units,
    units,
    gaps,
    with_seed(root$seed, values_for_gaps(root, run, units, gaps, NULL))[[1]]
  )
}

# A unit's own column is predicted from all its rows.
forecast_unit_column <- function(model, read, column, run) {
  read$counted <- without_column(read$counted, column$name)
  batches <- with_seed(
    model$seed,
    filter_units(
      model,
      read,
      "unknown",
      run,
      function(units, rows, count, cells, points) {
        forecast_from_values(
          column,
          cells[[column$name]],
          rep(units, each = count)
        )
      }
    )
  )
  join_forecasts(lapply(batches, `[[`, "summary"))
}
