# Declared rules in a private fit. They are public, so they cost nothing.

# Rules are read against rows that are made up from the columns' bins. An
# equation computes its lone column, and any other rule is a condition on the
# draws.
declare_publicly <- function(rules, columns) {
  table <- example_rows(columns)
  terms <- lapply(as_rules(rules)$rules, function(rule) {
    split_conjunction(with_constants(rule, names(table)))
  })
  rules <- list()
  for (term in unlist(terms, recursive = FALSE)) {
    conditions <- declare_rule(term, table, names(table))
    taken <- unlist(lapply(of_kind(rules, "computed"), `[[`, "columns"))
    rules <- c(rules, as_public_formula(term, columns, taken) %||% conditions)
  }
  rules <- lapply(rules, `[[<-`, "share", 1)
  c(
    inputs_first(of_kind(rules, "computed")),
    gates_first(of_kind(rules, "condition"))
  )
}

as_public_formula <- function(term, columns, taken) {
  sides <- if (rlang::is_call(term, "==", n = 2)) as.list(term)[-1]
  for (k in which(vapply(sides, is.symbol, NA))) {
    name <- as.character(sides[[k]])
    sources <- all.vars(sides[[3 - k]])
    is_number <- identical(columns[[name]]$kind, "number")
    if (is_number && length(sources) > 0 && !name %in% c(sources, taken)) {
      rule <- new_computed(name, sides[[3 - k]], sources, "declared")
      return(list(rule))
    }
  }
}
