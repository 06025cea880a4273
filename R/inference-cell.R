# How likely each row's own value of one column is, given the rest of the row.

# NA where the value is unknown, and -Inf where training never had it. A column
# that is computed from the target does not count among the rest.
cell_log_densities <- function(
  model,
  run,
  table,
  column,
  na,
  with_na = na == "state"
) {
  check_has_columns(table, column$name, "newdata")
  x <- table[[column$name]]
  own <- encode_column(column, x, na)
  implied <- with_implied(model, table, na)
  bins <- encode_implied(model, implied, na)
  stand_in <- stand_in_for(model, column)
  answers <- matrix(NA_real_, nrow(table), 2)
  if (!is.null(stand_in)) {
    answers <- log_chances_of_own(model, run, bins, stand_in, with_na)
    # The target's density is the row's over that of the rest of it.
    with <- gains_of_rows(model, run, table, na)
    without <- gains_of_rows(model, run, table, na, stand_in$name)
    answers <- cbind(
      answers[, 1] +
        log_within(stand_in, implied[[stand_in$name]]) +
        (with$estimate - without$estimate),
      sqrt(answers[, 2]^2 + with$se^2 + without$se^2)
    )
  }
  # The grid cannot score these: a forecast does.
  open <- which(!is.na(own) & (is.null(stand_in) | is.na(answers[, 1])))
  if (length(open) > 0) {
    answers[open, ] <- log_densities_by_forecast(
      model,
      for_rows(run, open),
      take_rows(table, open),
      column,
      na,
      with_na
    )
  }
  tied <- rows_tied_by_pair(model, table, column$name)
  if (length(tied) > 0) {
    ratios <- log_density_ratios(
      model,
      for_rows(run, tied),
      take_rows(table, tied),
      column$name,
      na
    )
    answers[tied, ] <- cbind(ratios$estimate, ratios$se)
  }
  is_unseen <- is.na(own) & is_known(x)
  list(
    estimate = replace(answers[, 1], is_unseen, -Inf),
    se = replace(answers[, 2], is_unseen, 0),
    first = group_rows(bins)
  )
}

# The grid's columns that hold this one: itself, or its parts.
stand_ins_for <- function(model, column) {
  rules <- Filter(
    function(rule) rule$dependent == column$name,
    of_kind(model$rules, "computed")
  )
  names <- if (column$name %in% names(model$columns)) {
    column$name
  } else {
    names(rules[[1]]$parts)
  }
  model$columns[names]
}

# The one such column, or NULL.
stand_in_for <- function(model, column) {
  parts <- stand_ins_for(model, column)
  if (length(parts) == 1) parts[[1]]
}

# Each bin's mean log density within itself.
typical_log_within <- function(column) {
  typical <- numeric(column$num_bins)
  if (column$kind == "number") {
    bins <- rep(seq_len(column$num_values), each = 8)
    logs <- log_density_within(
      column,
      decode_number(column, bins, (1:8 - 0.5) / 8)
    )
    typical[seq_len(column$num_values)] <- colMeans(matrix(logs, 8))
  }
  typical
}

# Other bins count whole, or not at all. The value's own bin counts as far as
# the value's density is typical of it, which is little for one far outside the
# data.
cell_surprises <- function(model, run, bins, column, x, with_na, cells) {
  own <- bins[[column$name]]
  typical <- typical_log_within(column)
  within <- log_within(column, x)
  judge_cells(
    model,
    run,
    bins,
    column,
    with_na,
    function(chances, errors, rows) {
      at <- cbind(seq_along(rows), own[rows])
      densities <- log(chances) + rep(typical, each = length(rows))
      counted <- 1 * (densities <= log(chances[at]) + within[rows] + 1e-9)
      known <- at[!is.na(own[rows]), , drop = FALSE]
      counted[known] <- pmin(exp(within[rows] - typical[own[rows]]), 1)[known[,
        1
      ]]
      tail <- pmin(pmax(rowSums(chances * counted), 1e-300), 1)
      cbind(-log(tail), rowSums(errors * counted) / tail)
    },
    cells
  )
}

# Such as half a child. No training row had a value of that kind.
is_off_lattice <- function(column, x) {
  if (column$kind != "number" || column$lattice$step == 0) {
    return(FALSE)
  }
  numbers <- as_number(column, x)
  positions <- to_position(column$lattice, numbers)
  (abs(positions - round(positions)) > 0.01 &
    !numbers %in% column$pieces$exact) %in%
    TRUE
}

# With no `na`, a missing cell is a state to the other cells, and is not judged.
surprises <- function(model, run, table, na) {
  columns <- table_columns(model)[intersect(
    names(table_columns(model)),
    names(table)
  )]
  implied <- with_implied(model, table, na %||% "state")
  bins <- encode_implied(model, implied, na %||% "state", on_unseen = identity)
  cells <- if (!is.null(model$response)) cells_of(model, implied)
  answers <- lapply(columns, function(column) {
    x <- table[[column$name]]
    answer <- matrix(0, nrow(table), 2)
    for (judged in stand_ins_for(model, column)) {
      part <- cell_surprises(
        model,
        run,
        without_departures(model, bins, implied, column$name),
        judged,
        implied[[judged$name]],
        identical(na, "state") || judged$num_values == 0,
        cells
      )
      is_higher <- !(part[, 1] < answer[, 1]) %in% TRUE
      answer[is_higher, ] <- part[is_higher, ]
    }
    answer[, 1] <- pmax(answer[, 1], least_surprises(model, table, column))
    answer[is_known(x) & is.na(encode_column(column, x, "unknown")), 1] <- Inf
    answer[!is_known(x) & !identical(na, "state"), ] <- NA
    answer
  })
  gather <- function(j) {
    matrix(
      as.double(unlist(lapply(answers, function(x) x[, j]))),
      nrow(table),
      length(columns),
      dimnames = list(NULL, names(columns))
    )
  }
  list(estimate = gather(1), se = gather(2))
}

# A wrong value of a formula's source makes its row depart from the formula. If
# that happens often, the departure would explain the very value that caused it,
# so it is unknown while the source is judged.
without_departures <- function(model, bins, implied, source) {
  for (rule in of_kind(model$rules, "computed")) {
    if (!is.null(rule$state) && source %in% rule$sources) {
      branch <- branch_of(implied[[rule$state$name]], rule$state$spec)
      bins[[rule$state$name]][which(branch != 1)] <- NA
    }
  }
  bins
}

# What is odd about a value whatever its bin's chance: it breaks a formula, lies
# off its lattice, or is wild.
least_surprises <- function(model, table, column) {
  x <- table[[column$name]]
  pmax(
    -log_clash_penalty * (count_breaches(model, table, column$name) > 0),
    log(model$num_rows + 1) * is_off_lattice(column, x),
    if (column$kind == "number") {
      surprise_beyond_fences(column, as_number(column, x))
    } else {
      0
    }
  )
}

log_densities_by_forecast <- function(model, run, table, column, na, with_na) {
  x <- table[[column$name]]
  chances <- predict_rows(model, run, table, column, "bins", NULL, na, with_na)
  answers <- log_chances_at(
    chances,
    attr(chances, "mc_se") %||% (0 * chances),
    encode_column(column, x, na)
  )
  cbind(answers[, 1] + log_within(column, x), answers[, 2])
}
