# From the rules that a user wrote to those of a model.

type_checks <- paste0(
  "is.",
  c("numeric", "integer", "double", "character", "factor", "ordered", "logical")
)

as_rules <- function(rules, env = globalenv()) {
  if (inherits(rules, "validator")) {
    exprs <- rules$exprs(
      vectorize = FALSE,
      replace_in = FALSE,
      expand_assignments = TRUE,
      lin_eq_eps = 0,
      lin_ineq_eps = 0
    )
    # Draws have their columns' types in any case.
    checks_type <- vapply(exprs, rlang::is_call, NA, type_checks)
    written <- lapply(unname(exprs[!checks_type]), function(expr) {
      list(
        expr = as_validate_means(`attr<-`(expr, "reference", NULL)),
        env = env
      )
    })
    return(new_rules(written, TRUE))
  }
  if (!is.null(rules) && !inherits(rules, "nrg_rules")) {
    fail_argument(
      "`rules` must come from `nrg_rules()` or `validate::validator()`, not ",
      describe(rules),
      "."
    )
  }
  rules %||% new_rules(list(), TRUE)
}

# The name after a call's `$` is no column, so it is written as text.
with_fields_quoted <- function(expr) {
  if (!is.call(expr)) {
    return(expr)
  }
  if (rlang::is_call(expr, "$") && is.call(expr[[2]])) {
    expr[[3]] <- as.character(expr[[3]])
  }
  is_inner <- vapply(as.list(expr), is.call, NA)
  expr[is_inner] <- lapply(as.list(expr)[is_inner], with_fields_quoted)
  expr
}

declare_rules <- function(written, table, context = NULL) {
  rules <- list()
  for (rule in written) {
    for (term in split_conjunction(with_constants(rule, names(table)))) {
      taken <- c(context, dependents_of(of_kind(rules, "computed")))
      rules <- c(rules, declare_rule(term, table, taken))
    }
  }
  rules <- c(
    inputs_first(of_kind(rules, "computed")),
    of_kind(rules, "condition")
  )
  check_consistent(rules, table)
  rules
}

# A list of the records that one rule comes to.
declare_rule <- function(expr, table, taken) {
  whole <- new_condition(
    expr,
    all.vars(expr),
    all.vars(expr)[1],
    origin = "declared"
  )
  if (length(whole$columns) == 0) {
    fail_rule(rule_label(whole), " names no column of the model.")
  }
  if ("lag" %in% setdiff(all.names(expr), whole$columns)) {
    fail_rule(
      rule_label(whole),
      " speaks of the row before, so it needs `id`, or a parent in `links`."
    )
  }
  check_by_row(whole, table)
  branch <- as_branch(expr, table, taken)
  if (!is.null(branch)) {
    rule <- state_rule(
      branch$dependent,
      list(branch),
      table,
      origin = "declared"
    )
    rule$shown <- expr
    return(list(rule))
  }
  lapply(as_clauses(expr), function(clause) {
    rule <- with_type(new_condition(
      clause,
      all.vars(clause),
      dependent_in(clause, table),
      origin = "declared",
      shown = expr
    ))
    rule$dependent <- c(
      intersect(rule$dependent, rule$skips),
      rule$skips,
      rule$dependent
    )[1]
    rule
  })
}

with_constants <- function(rule, names) {
  replace_in <- function(expr) {
    if (length(all.vars(expr)) == 0) {
      return(expr)
    }
    if (!rlang::is_call(expr, c("$", "[[")) && is.call(expr)) {
      return(as.call(c(expr[[1]], lapply(as.list(expr)[-1], replace_in))))
    }
    if (any(all.vars(expr)[1] %in% names)) {
      return(expr)
    }
    value <- tryCatch(eval(expr, rule$env), error = function(e) NULL)
    if (is.null(value) || !is.atomic(value)) {
      fail_rule(
        rule_label(rule),
        " names ",
        ticked(all.vars(expr)[1]),
        ", which is not a column of the model."
      )
    }
    if (is.factor(value)) as.character(value) else value
  }
  replace_in(rule$expr)
}

# What an implication concludes, or else the column with the most NA: a
# follow-up question gives way to one that everybody answers.
dependent_in <- function(expr, table) {
  names <- all.vars(expr)
  if (rlang::is_call(expr, "if")) {
    concluded <- all.vars(expr[-2])
    names <- if (all(concluded %in% all.vars(expr[[2]]))) {
      concluded
    } else {
      setdiff(concluded, all.vars(expr[[2]]))
    }
  }
  c(
    names[which.max(vapply(
      unclass(table)[names],
      function(x) length(which_na(x)),
      1L
    ))],
    all.vars(expr)
  )[1]
}

check_by_row <- function(rule, table) {
  code <- as_test(rule$expr)
  values <- evaluate_rule(rule, code, table)
  if (!is.logical(values)) {
    fail_rule(rule_label(rule), " must be TRUE or FALSE for each row.")
  }
  # `x > mean(x)` changes its mind when it sees only the lower half of `x`.
  first <- unclass(table[[rule$columns[1]]])
  for (rows in split(seq_along(values), rank(first) > length(values) / 2)) {
    alone <- evaluate_rule(
      rule,
      code,
      take_rows(unclass(table)[rule$columns], rows)
    )
    if (!identical(as.vector(alone), as.vector(values)[rows])) {
      fail_rule(rule_label(rule), " must judge each row by itself.")
    }
  }
}

# Which rows a rule says something of, and which of those meet it.
verdicts_of <- function(rule, table) {
  applies <- if (rlang::is_call(rule$expr, "if", n = 2)) {
    evaluate_rule(rule, as_test(rule$expr[[2]]), table) %in% TRUE
  } else {
    Reduce(`&`, lapply(unclass(table)[rule$columns], is_known))
  }
  list(applies = applies, meets = !breaks_rule(rule, table))
}

# Two rules contradict each other if they bear on the same column of some rows,
# and no value that it ever takes would meet both.
check_consistent <- function(rules, table) {
  for (i in seq_along(rules)) {
    for (other in rules[seq_len(i - 1)]) {
      if (contradict(rules[[i]], other, table)) {
        fail_rule(
          rule_label(other),
          " contradicts ",
          sub("The", "the", rule_label(rules[[i]])),
          "."
        )
      }
    }
  }
}

contradict <- function(rule, other, table) {
  shared <- intersect(
    c(rule$dependent, other$dependent),
    intersect(rule$columns, other$columns)
  )
  if (length(shared) == 0) {
    return(FALSE)
  }
  cells <- unclass(table)[union(rule$columns, other$columns)]
  rows <- which(
    verdicts_of(rule, cells)$applies & verdicts_of(other, cells)$applies
  )
  both_met <- function(cells) {
    any(!breaks_rule(rule, cells) & !breaks_rule(other, cells))
  }
  if (length(rows) == 0 || both_met(take_rows(cells, rows))) {
    return(FALSE)
  }
  known <- which(is_known(cells[[shared[1]]]))
  tried <- take_rows(cells, rep_len(rows, length(known)))
  tried[shared[1]] <- take_rows(cells[shared[1]], known)
  !both_met(tried)
}

# Only a table of independent rows has the user's `row_numbers`. Any other has
# been sorted, or is of units.
with_exceptions <- function(rule, table, row_numbers = NULL) {
  rows <- which(breaks_rule(rule, table))
  if (rule$origin == "declared" && length(rows) > 0) {
    caution(
      rule_label(rule),
      if (is.null(row_numbers)) {
        paste(
          " is broken",
          counted(length(rows), "time"),
          "in the training data"
        )
      } else {
        paste0(
          " is broken by ",
          counted(length(rows), "training row"),
          ": ",
          listed(row_numbers[rows])
        )
      },
      ".",
      hint = "Draws obey it all the same. Cells that you supply are left alone."
    )
  }
  rule$exceptions <- length(rows)
  rule$share <- 1 - length(rows) / length(table[[1]])
  rule
}

# In a validator, `%in%` is NA where its left side is. A check of a type within
# a rule always holds in a draw.
as_validate_means <- function(expr) {
  if (!is.call(expr)) {
    return(expr)
  }
  if (rlang::is_call(expr, type_checks)) {
    return(bquote((is.na(.(expr[[2]])) | TRUE)))
  }
  expr <- as.call(lapply(expr, as_validate_means))
  if (rlang::is_call(expr, c("%in%", "%vin%"))) {
    expr <- bquote((.(expr[[2]]) %in% .(expr[[3]]) | is.na(.(expr[[2]])) & NA))
  }
  expr
}

new_rules <- function(rules, detect) {
  structure(list(rules = rules, detect = detect), class = "nrg_rules")
}
