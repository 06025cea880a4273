# Pointing out new rows on which the model has no evidence.

no_data_hint <- "Answers for such rows rest on little or no data."

# `say` is caution() or mention().
point_out_unlikely <- function(model, run, table, query, arg, say) {
  far <- list()
  for (column in model$columns) {
    bins <- query$bins[[column$name]]
    if (
      column$kind == "number" &&
        any(bins == 1L | bins == column$num_values, na.rm = TRUE)
    ) {
      rows <- rows_far_outside(column, table[[column$name]])
      far[[column$name]] <- if (length(rows) > 0) rows
    }
  }
  if (length(far) > 0) {
    say(
      "`",
      arg,
      "` has values of ",
      ticked(visible_names(users_columns(model$rules, names(far)))),
      " far outside what the model learnt from, as in row ",
      far[[1]][1],
      ".",
      hint = no_data_hint
    )
  }
  if (length(model$sharp$trees) > 0) {
    pairs <- ask_core(
      "unlikely",
      model,
      run,
      query,
      trees = list(),
      pair = NULL,
      triples = NULL
    )
    rows <- which(pairs[, 1] >= 0)
    if (is_more_than_chance(length(rows), nrow(pairs), model)) {
      leaders <- vapply(
        model$variables[pairs[rows[1], 2:1] + 1],
        function(v) v$columns[1],
        1L
      )
      say(
        "`",
        arg,
        "` has ",
        counted(length(rows), "row"),
        " that the model holds all but impossible",
        first_row_of(rows),
        ", in ",
        ticked(visible_names(users_columns(
          model$rules,
          names(model$columns)[leaders]
        ))),
        ".",
        hint = no_data_hint
      )
    }
  }
}

# Further out than half the training range.
rows_far_outside <- function(column, x) {
  ends <- c(column$lattice$min, column$lattice$max)
  which(
    abs(as_number(column, x) - sum(ends / 2)) >
      ends[2] - ends[1] + 1e-9 * max(abs(ends))
  )
}

mention_skipped <- function(model, table, name) {
  gates <- setdiff(
    unlist(lapply(skip_rules_of(model$rules, name), `[[`, "columns")),
    name
  )
  if (length(gates) > 0) {
    cells <- cells_of(model, table)
    is_known_to_be <- is_skipped(model$rules, cells, name) &
      Reduce(`|`, lapply(cells[gates], is_known))
    if (any(is_known_to_be)) {
      mention(
        "A rule skips ",
        ticked(name),
        " in ",
        rows_listed(which(is_known_to_be)),
        ", so its prediction there rests on no data."
      )
    }
  }
}

# A region that training left all but empty can still hold a few rows in each
# table of its size, and each sharp tree has such regions.
is_more_than_chance <- function(count, num_asked, model) {
  rate <- min(3 * length(model$sharp$trees) / (model$num_rows %||% Inf), 0.02)
  count > 0 &&
    stats::pbinom(count - 1, num_asked, rate, lower.tail = FALSE) < 0.05
}
