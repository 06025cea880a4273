# Formulas, which only choose columns. Nothing in one is evaluated, and no
# column is looked for outside `data`.

# The names of the columns to model, in the data's order, and of the response.
# `.` stands for `dot`.
read_formula <- function(formula, names, dot = names) {
  # update() leaves a dot on the left of a formula that had no response.
  has_response <- length(formula) == 3 && !identical(formula[[2]], quote(.))
  target <- if (has_response) term_name(formula[[2]], names)
  chosen <- chosen_columns(formula[[length(formula)]], names, dot)
  list(columns = intersect(names, c(chosen, target)), target = target)
}

# Long formulas nest deeply to the left, so that side is walked in a loop.
chosen_columns <- function(expr, names, dot) {
  steps <- list()
  while (rlang::is_call(expr, c("+", "-"), n = 2)) {
    steps <- c(list(expr), steps)
    expr <- expr[[2]]
  }
  chosen <- term_columns(expr, names, dot)
  for (step in steps) {
    combine <- if (rlang::is_call(step, "+")) union else setdiff
    chosen <- combine(chosen, term_columns(step[[3]], names, dot))
  }
  chosen
}

term_columns <- function(expr, names, dot) {
  if (rlang::is_call(expr, "(")) {
    chosen_columns(expr[[2]], names, dot)
  } else if (identical(expr, quote(.))) {
    dot
  } else if (is.numeric(expr) || identical(expr, quote(-1))) {
    character()
  } else {
    term_name(expr, names)
  }
}

term_name <- function(expr, names) {
  if (!is.symbol(expr)) {
    fail_argument(
      "The formula's term ",
      ticked(deparse1(expr)),
      " is not a column.",
      hint = hint_of_term(expr)
    )
  }
  name <- spelt_as(as.character(expr), names)
  if (!name %in% names) {
    fail_argument(
      "The formula names ",
      ticked(name),
      ", which is not in `data`."
    )
  }
  name
}

hint_of_term <- function(expr) {
  if (rlang::is_call(expr, "offset")) {
    "Give an exposure as an ordinary input, or model the rate as a column."
  } else if (rlang::is_call(expr, "Surv")) {
    "Model the time and the event as two columns. Censoring is not undone."
  } else if ("|" %in% all.names(expr)) {
    "For rows that belong to one unit, name its column as `id`."
  } else {
    "Transform columns in `data`. Trees find interactions themselves."
  }
}
