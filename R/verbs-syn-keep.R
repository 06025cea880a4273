# Drawing a release's rows around the columns that it keeps.

draw_copy <- function(model, given) {
  known <- given[intersect(names(given), names(table_columns(model)))]
  drawn <- if (ncol(known) == 0) {
    model_rows(model, model$run, nrow(given))
  } else {
    draw_around(model, known)
  }
  new_table(c(given, drawn[setdiff(names(drawn), names(given))]), nrow(given))
}

# A kept extreme may be beyond the reach of a formula's top-coded inputs. Those
# then go as far as it takes.
draw_around <- function(model, known) {
  query <- drawing_query(model, known, "state", on_unseen = identity)
  drawn <- draw_rows(model, model$run, query, 1, on_failure = list)
  cells <- completed(model, cells_of(model, drawn))
  for (rule in of_kind(model$rules, "computed")) {
    cells <- stretched_to_meet(rule, model, cells, names(known))
  }
  for (rule in model$rules) {
    count <- sum(breaks_rule(rule, cells))
    if (count > 0 && !all(rule$columns %in% names(known))) {
      caution(
        rule_label(rule),
        " is broken in ",
        counted(count, "released row"),
        ", whose kept values leave no way to meet it."
      )
    }
  }
  cells[names(drawn)]
}

stretched_to_meet <- function(rule, model, cells, kept) {
  bearing <- Filter(function(x) all(x$columns %in% rule$columns), model$rules)
  rows <- which(Reduce(`|`, lapply(bearing, breaks_rule, cells)))
  inputs <- intersect(setdiff(rule$inputs, kept), names(model$columns))
  inputs <- Filter(function(name) is_solvable(rule, model, name), inputs)
  if (length(rows) == 0 || length(inputs) == 0 || !rule$dependent %in% kept) {
    return(cells)
  }
  part <- take_rows(cells, rows)
  if (!is.null(rule$difference)) {
    gap <- model$columns[[rule$difference$name]]
    part[[gap$name]] <- decode_column(gap, rep(1L, length(rows)), 0.5)
  }
  input <- inputs[which.max(vapply(model$columns[inputs], count_values, 1))]
  ends <- unlist(model$columns[[input]]$lattice[c("min", "max")])
  wide <- ends + c(-100, 100) * diff(ends)
  model$columns[[input]]$lattice[names(ends)] <- as.list(
    if (ends[1] >= 0) pmax(wide, 0) else wide
  )
  solved <- only_solution(rule, model, part, input)
  cells[[input]] <- replace_cells(
    cells[[input]],
    rows[!is.na(solved)],
    unclass(solved)[!is.na(solved)]
  )
  cells
}
