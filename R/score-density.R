# Normalised densities, in the data's own units.

can_list_grid <- function(model, run) {
  sizes <- model$grid$num_bins
  # This is listed once, so it may be 32 times as large as a row's.
  lanes <- prod(sizes) / max(sizes) / 32
  backend_of(model)$can_list(if (run$max_lanes > 0) lanes else Inf, run)
}

log_normaliser <- function(model, run) {
  if (can_list_grid(model, run)) {
    everything <- c(free_query(model$grid), method = "list")
    return(backend_of(model)$masses(model, run, everything)[1, 1:2])
  }
  stored <- if (run$effort == 1) model$log_z
  (stored %||% estimate_log_z(model, run))[length(model$trees) + 1, ]
}

# A row that contradicts a relation between bundled columns pays this for each
# cell that it takes to do so.
log_clash_penalty <- log(1e-9)

# Each row's score on the grid, and its standard error. A row `owes` log Z
# unless its score is already a log probability. Rows with the same `first`
# share errors.
grid_scores <- function(model, run, table, na) {
  query <- new_query(
    model,
    encode_implied(model, with_implied(model, table, na), na)
  )
  clashes <- query$clashes + count_breaches(model, table)
  rows <- which(rowSums(query$codes != free_code) > 0)
  masses <- log_masses(model, for_rows(run, rows), query_rows(query, rows))
  # A row of which nothing is known has probability one, with no error.
  spread <- function(x) replace(numeric(nrow(table)), rows, x)
  list(
    estimate = spread(masses[, "estimate"]) + clashes * log_clash_penalty,
    se = spread(masses[, "se"]),
    owes = spread(1 - masses[, "normalised"]),
    first = spread(attr(masses, "first"))
  )
}

# The same in the data's own units.
row_scores <- function(model, run, table, na) {
  loose <- gains_of_loose_cells(model, run, table, na)
  table <- loose$rest
  scores <- scores_as_given(model, run, table, na)
  for (rule in tight_rules(model)) {
    is_state <- na == "state" && rule$inputs[1] %in% names(table)
    rows <- if (is_state) integer() else rows_without_first(rule, model, table)
    for (batch in split(rows, seq_along(rows) %/% 1000)) {
      summed <- scores_without_first(
        rule,
        model,
        for_rows(run, batch),
        take_rows(table, batch),
        na
      )
      scores[names(summed)] <- Map(
        replace,
        scores[names(summed)],
        list(batch),
        summed
      )
    }
  }
  scores <- with_gains(scores, gains_of_rows(model, run, table, na))
  with_gains(scores, loose)
}

# Where `exit` is nearly always `entry + time`, the grid holds only how it
# departs from that, which is unknown without `time`. A known `exit` then counts
# by its density given the rest of its row. So does an exact total or a lookup,
# where its sources are unknown. The `rest` of the table lacks those cells.
gains_of_loose_cells <- function(model, run, table, na) {
  gains <- matrix(0, nrow(table), 2)
  implied <- with_implied(model, table, na)
  for (rule in rev(of_kind(model$rules, "computed"))) {
    name <- rule$dependent
    if (!name %in% names(table)) {
      next
    }
    is_loose <- loose_rows(list(rules = list(rule)), cells_of(model, implied))
    rows <- which(is_loose & is_known(table[[name]]))
    if (name %in% dependents_of(tight_rules(model))) {
      # Those have had their source summed out already.
      rows <- setdiff(rows, rows_without_first(rule, model, table))
    }
    if (length(rows) > 0) {
      found <- log_densities_by_forecast(
        model,
        for_rows(run, rows),
        take_rows(table, rows),
        table_columns(model)[[name]],
        na,
        na == "state"
      )
      gains[rows, ] <- gains[rows, ] +
        cbind(pmax(found[, 1], log_clash_penalty), found[, 2]^2)
      table[[name]] <- replace_cells(table[[name]], rows, NA)
    }
  }
  list(estimate = gains[, 1], se = sqrt(gains[, 2]), rest = table)
}

with_gains <- function(scores, gains) {
  scores$estimate <- scores$estimate + gains$estimate
  scores$se <- sqrt(scores$se^2 + gains$se^2)
  scores
}

# As response_gains(), for a table. The grid's columns that are named in
# `unknown` are left out.
gains_of_rows <- function(model, run, table, na, unknown = NULL) {
  if (is.null(model$response) || model$target %in% unknown) {
    return(list(estimate = 0, se = 0))
  }
  table <- with_implied(model, table, na)
  bins <- encode_implied(model, table, na, skip = unknown, on_unseen = identity)
  query <- with_known_cells(
    new_query(model, bins),
    model,
    cells_of(model, table),
    unknown
  )
  response_gains(model, run, query)
}

scores_as_given <- function(model, run, table, na) {
  scores <- grid_scores(model, run, table, na)
  table <- with_implied(model, table, na)
  for (column in model$columns[intersect(names(model$columns), names(table))]) {
    scores$estimate <- scores$estimate +
      log_within(column, table[[column$name]])
  }
  scores
}

# Takes log Z off scores as often as they owe it. Its error is shared by all
# rows.
normalise_scores <- function(model, run, scores) {
  log_z <- if (any(scores$owes != 0)) log_normaliser(model, run) else c(0, 0)
  list(
    estimate = scores$estimate - scores$owes * log_z[[1]],
    se = sqrt(scores$se^2 + (scores$owes * log_z[[2]])^2),
    log_z_se = log_z[[2]]
  )
}

row_energies <- function(model, run, table, na) {
  scores <- grid_scores(model, run, table, na)
  scores <- with_gains(scores, gains_of_rows(model, run, table, na))
  scores$owes <- scores$owes - 1
  normalise_scores(model, run, scores)
}

row_log_densities <- function(model, run, table, na) {
  normalise_scores(model, run, row_scores(model, run, table, na))
}

sum_scores <- function(scores, weights = 1) {
  is_noisy <- scores$se > 0
  errors <- rowsum((weights * scores$se)[is_noisy], scores$first[is_noisy])
  list(
    estimate = sum(weights * scores$estimate),
    se = sqrt(sum(errors^2)),
    owes = sum(weights * scores$owes)
  )
}

training_log_lik <- function(model, run) {
  total <- model$log_lik
  if (is.null(total$owes)) total else normalise_scores(model, run, total)
}

warn_if_untrusted <- function(log_z_se) {
  if (log_z_se > max_trusted_se) {
    caution(
      "The estimate of log Z cannot be trusted: ",
      "its standard error is at least ",
      format(log_z_se, digits = 2),
      " nats a row, and the log-likelihood may be ",
      "too high.",
      hint = paste(
        "Ten times the `effort` may help.",
        "In `logLik()`, that needs `newdata`."
      )
    )
  }
}

density_columns <- function(model) {
  names(Filter(
    function(column) length(stand_ins_for(model, column)) > 0,
    table_columns(model)
  ))
}

mention_computed <- function(model) {
  computed <- setdiff(names(table_columns(model)), density_columns(model))
  if (length(computed) > 0) {
    mention(
      "Densities are over the columns other than ",
      ticked(computed),
      ", which rules compute."
    )
  }
}

# Given the total that is computed from it, a column would have no density left.
exact_followers <- function(model, name) {
  rules <- Filter(
    function(rule) is.null(rule$parts) && !rule$in_grid,
    of_kind(model$rules, "computed")
  )
  setdiff(followers_of(name, rules), name)
}

mention_followers <- function(model, table, name) {
  followers <- intersect(exact_followers(model, name), names(table))
  if (length(followers) > 0) {
    mention(
      "The density of ",
      ticked(name),
      " is not given ",
      ticked(followers),
      ", which rules compute from it."
    )
  }
}
