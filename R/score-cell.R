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
  is_unseen <- is.na(own) & is_known(x)
  if (any(is_unseen)) {
    warn_unseen(
      describe_unseen(column, x, own, model),
      "Their log density is -Inf."
    )
  }
  # This warns of the other columns' unseen values.
  encode_table(model, implied, na, skip = column$name)
  bins <- encode_implied(model, implied, na, on_unseen = identity)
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
  # The grid cannot score these, nor a row that knows an income's quintile and
  # not the income. A forecast does.
  rest <- without_column(table, exact_followers(model, column$name))
  is_loose <- length(of_kind(model$rules, "computed")) > 0 &&
    anyNA(bins, recursive = TRUE)
  if (is_loose) {
    is_loose <- loose_rows(
      model,
      cells_of(model, with_implied(model, rest, na))
    )
  }
  tied <- rows_tied_by_pair(model, table, column$name)
  is_loose <- is_loose | moves_state(model, rest, column$name, na)
  open <- which(
    !is.na(own) & (is.null(stand_in) | is.na(answers[, 1]) | is_loose)
  )
  open <- setdiff(open, tied)
  if (length(open) > 0) {
    answers[open, ] <- log_densities_by_forecast(
      model,
      for_rows(run, open),
      take_rows(rest, open),
      column,
      na,
      with_na,
      least_drawn_chance * rep_len(is_loose, nrow(table))[open]
    )
  }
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
  list(
    estimate = replace(answers[, 1], is_unseen, -Inf),
    se = replace(answers[, 2], is_unseen, 0),
    first = group_rows(bins)
  )
}

# Say that `paid` is mostly `owed - waived`, and is known. Another `waived`
# would then mean another state of `paid`, so the grid's conditional, which
# holds that state fixed, is not the column's. These are such rows.
moves_state <- function(model, table, name, na) {
  moved <- c(name, exact_followers(model, name))
  rules <- Filter(
    function(rule) !is.null(rule$state) && any(moved %in% rule$sources),
    model$rules
  )
  if (length(rules) == 0) {
    return(FALSE)
  }
  cells <- cells_of(model, with_implied(model, without_column(table, name), na))
  loose_rows(list(rules = rules), cells)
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

# A forecast from draws may have none in a bin that is merely rare.
least_drawn_chance <- 1e-5

log_densities_by_forecast <- function(
  model,
  run,
  table,
  column,
  na,
  with_na,
  least = 0
) {
  x <- table[[column$name]]
  chances <- predict_rows(model, run, table, column, "bins", NULL, na, with_na)
  chances[] <- pmax(chances, least)
  answers <- log_chances_at(
    chances,
    attr(chances, "mc_se") %||% (0 * chances),
    encode_column(column, x, na)
  )
  cbind(answers[, 1] + log_within(column, x), answers[, 2])
}
