# Rules as R code. Names and values are put into calls, and never parsed.

as_code <- function(expr) {
  paste(
    trimws(deparse(
      spelt_out(expr),
      width.cutoff = 500,
      backtick = TRUE,
      control = c("keepNA", "niceNames")
    )),
    collapse = " "
  )
}

rule_label <- function(rule) {
  code <- ticked(cli::ansi_strtrim(as_code(rule$shown %||% rule$expr), 120))
  if (identical(rule$type, "where")) {
    paste("The condition", code, "in `where`")
  } else {
    paste("The rule", code)
  }
}

# What a rule can call, beside base R. The first few are validate's. Saved
# models name the others, so those keep their names and their meaning.
rule_functions <- function() {
  cache$rule_functions <- cache$rule_functions %||%
    list2env(
      parent = baseenv(),
      list(
        in_range = function(x, min, max, strict = FALSE) {
          if (strict) x > min & x < max else x >= min & x <= max
        },
        is_complete = function(...) !Reduce(`|`, lapply(list(...), is.na)),
        field_length = function(x, n = NULL, min = n, max = n) {
          nchar(as.character(x)) >= min & nchar(as.character(x)) <= max
        },
        `%vin%` = function(x, table) ifelse(is.na(x), NA, x %in% table),
        # The same as base R's, but it matches each level once.
        `%in%` = function(x, table) {
          if (is.factor(x)) {
            match(c(levels(x), NA), table, 0L)[replace(
              as.integer(x),
              is.na(x),
              nlevels(x) + 1L
            )] >
              0L
          } else {
            match(x, table, 0L) > 0L
          }
        },
        match_rows = match_rows,
        to_state = to_state,
        from_state = from_state,
        state_fits = state_fits,
        has_finite_value = has_finite_value,
        to_calendar = to_calendar,
        from_calendar = from_calendar
      )
    )
  cache$rule_functions
}

# The value of some of a rule's code, in these cells. Only a `where` has an
# environment of the user's, and sees labelled columns with their labels.
evaluate_code <- function(rule, code, cells) {
  inputs <- unclass(cells)[names(cells) %in% c(rule$columns, rule$inputs)]
  if (is.null(rule$env)) {
    inputs <- lapply(inputs, plain_cells)
  }
  # R reads a name such as `..1` as an argument, wherever it is bound.
  dotted <- startsWith(as.character(names(inputs)), "..")
  eval(
    substituted(code, inputs[dotted]),
    inputs,
    rule$env %||% rule_functions()
  )
}

evaluate_rule <- function(rule, expr, cells) {
  value <- as_rule(evaluate_code(rule, expr, cells), rule)
  if (length(value) != length(cells[[1]])) {
    fail_rule(rule_label(rule), " must give a value for each row.")
  }
  value
}

# Evaluates `code`, whose errors are the `rule`'s unless they are our own.
as_rule <- function(code, rule) {
  withCallingHandlers(
    code,
    error = function(e) {
      if (!inherits(e, "nrgboost_error")) {
        problem <- conditionMessage(e)
        fail_rule(rule_label(rule), " could not be evaluated: ", problem)
      }
    },
    # Such as of the log of a negative number, which gives NaN.
    warning = function(w) invokeRestart("muffleWarning")
  )
}

without_braces <- function(expr) {
  if (rlang::is_call(expr, c("(", "{"), n = 1)) {
    without_braces(expr[[2]])
  } else {
    expr
  }
}

# The same condition for many rows at once.
as_test <- function(expr) {
  expr <- without_braces(expr)
  if (rlang::is_call(expr, c("&&", "||", "&", "|", "!"))) {
    operator <- as.symbol(substr(as.character(expr[[1]]), 1, 1))
    return(as.call(c(operator, lapply(as.list(expr)[-1], as_test))))
  }
  if (rlang::is_call(expr, "==")) {
    return(`[[<-`(expr, 1, is_equal))
  }
  if (!rlang::is_call(expr, "if")) {
    return(expr)
  }
  gate <- as_test(expr[[2]])
  test <- call("|", call("!", gate), as_test(expr[[3]]))
  if (length(expr) == 4) {
    call("&", test, call("|", gate, as_test(expr[[4]])))
  } else {
    test
  }
}

# As `==`, but 0.1 + 0.2 is 0.3.
is_equal <- function(a, b) {
  is_plain <- is.numeric(a) && is.numeric(b) && !is.object(a) && !is.object(b)
  if (is_plain) a == b | abs(a - as.double(b)) < 1e-12 * abs(b) else a == b
}

joined <- function(operator, exprs) {
  Reduce(function(left, right) call(operator, left, right), exprs)
}

negated <- function(expr) {
  if (rlang::is_call(expr, "!")) {
    without_braces(expr[[2]])
  } else {
    call("!", if (rlang::is_call(expr, "is.na")) expr else call("(", expr))
  }
}

# TRUE where a column has one of some plain values, which may include NA.
among <- function(name, values) {
  symbol <- as.symbol(name)
  if (all(is.na(values))) {
    call("is.na", symbol)
  } else {
    call("%in%", symbol, values)
  }
}

# A column, or some code for it, as a plain number.
numeric_term <- function(name, x) {
  term <- if (is.character(name)) as.symbol(name) else name
  if (is.object(x)) call("as.numeric", term) else term
}

# deparse() writes a run of whole numbers as `1:9`, without the brackets that an
# index after it needs.
spelt_out <- function(expr) {
  if (!is.call(expr)) {
    return(expr)
  }
  parts <- lapply(as.list(expr), spelt_out)
  if (rlang::is_call(expr, "[") && is.atomic(expr[[2]])) {
    parts[[2]] <- as.call(c(quote(c), as.list(expr[[2]])))
  }
  as.call(parts)
}

# `a >= b` as `b <= a`.
mirrored <- function(expr) {
  if (rlang::is_call(expr, c(">", ">="))) {
    call(chartr(">", "<", as.character(expr[[1]])), expr[[3]], expr[[2]])
  } else {
    expr
  }
}

# `expr` with each name in `values` replaced.
substituted <- function(expr, values) {
  if (length(values) == 0) {
    return(expr)
  }
  if (is.symbol(expr) && as.character(expr) %in% names(values)) {
    return(values[[as.character(expr)]])
  }
  if (is.call(expr)) {
    as.call(c(expr[[1]], lapply(as.list(expr)[-1], substituted, values)))
  } else {
    expr
  }
}

# A name for a hidden column that no column has.
unused_name <- function(wanted, taken) {
  utils::tail(make.unique(c(taken, wanted)), 1)
}

split_conjunction <- function(expr) {
  if (rlang::is_call(expr, c("&", "&&", "("))) {
    return(do.call(c, lapply(as.list(expr)[-1], split_conjunction)))
  }
  if (!is.null(expr)) list(expr)
}

# As match(), for the rows of two lists of columns.
match_rows <- function(columns, keys) {
  places <- 0
  listed <- 0
  for (k in seq_along(keys)) {
    levels <- unique(keys[[k]])
    places <- places * length(levels) + match(columns[[k]], levels)
    listed <- listed * length(levels) + match(keys[[k]], levels)
  }
  match(places, listed)
}

is_joint_lookup <- function(formula) "match_rows" %in% all.names(formula)

# The values that some code spells out, as in `c(2.5, 4)[match(size, sizes)]`.
looked_up_values <- function(code) {
  if (rlang::is_call(code, "[") && is.atomic(code[[2]])) {
    code[[2]]
  } else if (is.call(code)) {
    unlist(lapply(as.list(code)[-1], looked_up_values))
  }
}
