# The `where` condition of simulate(), as a rule.

forced_where <- function(where) {
  tryCatch(where, error = function(e) {
    fail_rule(
      "`where` could not be evaluated: ",
      conditionMessage(e),
      hint = "Start it with `~`, as in `where = ~ age > 60`."
    )
  })
}

# A list of that rule, or of none. Its `terms` are joined by `&`.
read_where <- function(model, where) {
  where <- forced_where(where)
  if (!is.null(where) && !rlang::is_formula(where, lhs = FALSE)) {
    fail_rule(
      "`where` must be a one-sided formula, such as `~ age > 60`, not ",
      describe(where),
      "."
    )
  }
  terms <- lapply(split_conjunction(where[[2]]), function(expr) {
    columns <- intersect(all.vars(expr), names(table_columns(model)))
    label <- paste0("The condition ", ticked(deparse1(expr)), " in `where`")
    list(
      expr = expr,
      label = label,
      env = environment(where),
      columns = columns
    )
  })
  for (term in Filter(function(term) length(term$columns) == 0, terms)) {
    fail_rule(
      term_label(term),
      " names no column that it can restrict.",
      hint = columns_for_where(names(table_columns(model)))
    )
  }
  columns <- unique(unlist(lapply(terms, `[[`, "columns")))
  if (length(terms) > 0) {
    list(new_rule("where", columns, origin = "declared", terms = terms))
  } else {
    list()
  }
}

# A table of units has a hidden count of each one's rows.
columns_for_where <- function(names) {
  is_count <- endsWith(names, " (count)")
  paste0(
    if (any(is_count)) {
      "It can name the columns that are the same in all of a unit's rows. "
    },
    those_columns(names[!is_count])
  )
}

# Each column that has terms of its own gets `weights` on its bins, and a
# `narrowed` version of itself to draw from.
narrow_where <- function(rule, model, query) {
  terms <- lapply(rule$terms, on_inputs, model)
  own <- Filter(
    function(term) {
      length(term$columns) == 1 && term$columns %in% names(model$columns)
    },
    terms
  )
  for (name in unique(vapply(own, function(term) term$columns, ""))) {
    column <- query$narrowed[[name]] %||% model$columns[[name]]
    narrowed <- narrow_column(
      column,
      Filter(function(term) term$columns == name, own)
    )
    query$weights[[name]] <- (query$weights[[name]] %||% 1) * narrowed$weights
    query$narrowed[[name]] <- narrowed$column
  }
  query
}

# A term on a column that is computed from one other is a term on that one.
on_inputs <- function(term, model) {
  for (rule in rev(of_kind(model$rules, "computed"))) {
    if (
      rule$dependent %in%
        term$columns &&
        length(rule$inputs) == 1 &&
        !rule$in_grid &&
        is.null(rule$parts)
    ) {
      formula <- as.call(list(
        formula_function(rule, model),
        as.symbol(rule$inputs)
      ))
      term$expr <- do.call(
        substitute,
        list(term$expr, stats::setNames(list(formula), rule$dependent))
      )
      term$columns <- union(setdiff(term$columns, rule$dependent), rule$inputs)
    }
  }
  term
}

formula_function <- function(rule, model) {
  force(rule)
  function(x) computed_cells(rule, model, stats::setNames(list(x), rule$inputs))
}

judge_where <- function(rule, draws) {
  stats::setNames(
    lapply(rule$terms, meets, draws$cells),
    vapply(rule$terms, term_label, "")
  )
}

term_label <- function(...) {
  labels <- vapply(list(...), function(term) term$label, "")
  others <- sprintf(", with %s", sub("The", "the", labels[-1]))
  paste(c(labels[1], others, if (length(others) > 0) ","), collapse = "")
}

evaluate_term <- function(term, cells) {
  result <- tryCatch(eval(term$expr, cells, term$env), error = function(e) {
    fail_rule(
      term_label(term),
      " could not be evaluated: ",
      conditionMessage(e)
    )
  })
  if (!is.logical(result) || length(result) != length(cells[[1]])) {
    fail_rule(term_label(term), " must be TRUE or FALSE for each row.")
  }
  as.vector(result) %in% TRUE
}

# Which rows meet a term. A term such as `x > mean(x)` has no meaning for one
# row, and shows itself by changing its mind when it sees fewer.
meets <- function(term, table) {
  cells <- unclass(table)[term$columns]
  met <- evaluate_term(term, cells)
  for (rows in split(seq_along(met), met)) {
    if (!identical(evaluate_term(term, take_rows(cells, rows)), met[rows])) {
      fail_rule(term_label(term), " must judge each row by itself.")
    }
  }
  met
}

check_given_meets <- function(terms, fixed) {
  for (term in Filter(
    function(term) all(term$columns %in% names(fixed)),
    terms
  )) {
    known <- Reduce(`&`, lapply(fixed[term$columns], Negate(is.na)))
    broken <- which(known & !meets(term, fixed))
    if (length(broken) > 0) {
      fail_rule(
        term_label(term),
        " is false for row ",
        broken[1],
        " of `given`."
      )
    }
  }
}
