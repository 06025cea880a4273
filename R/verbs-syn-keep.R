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

draw_around <- function(model, known) {
  query <- drawing_query(model, known, "state", on_unseen = identity)
  drawn <- draw_rows(model, model$run, query, 1, on_failure = list)
  for (rule in Filter(
    function(rule) rule$kind == "condition" || is.null(rule$parts),
    listed_rules(model$rules)
  )) {
    count <- sum(breaks_rule(rule, drawn))
    if (count > 0 && !all(rule$columns %in% names(known))) {
      caution(
        rule_label(rule),
        " is broken in ",
        counted(count, "released row"),
        ", whose kept values leave no way to meet it."
      )
    }
  }
  drawn
}
