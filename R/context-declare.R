# Declared rules that speak of other rows, rewritten to context columns.

# `sum(x)`, with or without `na.rm`. With more arguments, `min()` and `max()`
# are no summaries.
is_summary <- function(code) {
  rlang::is_call(code, rule_summaries) &&
    sum(rlang::names2(code)[-1] != "na.rm") == 1 &&
    (length(all.vars(code)) > 0 || rlang::is_call(code, "sum"))
}

# The code with change(call) in place of each outermost call for which `is_met`.
with_calls_changed <- function(code, is_met, change) {
  if (is_met(code)) {
    return(change(code))
  }
  if (!is.call(code)) {
    return(code)
  }
  parts <- lapply(as.list(code)[-1], with_calls_changed, is_met, change)
  as.call(c(code[[1]], parts))
}

has_call <- function(code, is_met) {
  !identical(with_calls_changed(code, is_met, function(call) NA), code)
}

is_lag <- function(code) rlang::is_call(code, "lag")

is_across_rows <- function(code) {
  is_lag(code) || is_summary(code) || rlang::is_call(code, "is_unique")
}

# The columns that some code names outside its summaries.
row_level_columns <- function(code) {
  all.vars(with_calls_changed(code, is_summary, function(call) NA))
}

# `lag(x, 2)` as `lag(lag(x))`, whichever package's it is.
with_plain_lags <- function(code) {
  with_calls_changed(code, is_lag, function(call) {
    count <- if (length(call) == 3) call[[3]] else 1
    is_plain <- length(call) %in%
      2:3 &&
      all(rlang::names2(call) %in% c("", "x", "n", "k")) &&
      is_number(count) &&
      count %in% 1:100
    if (!is_plain) {
      fail_rule(
        "`lag()` takes a column, and a number of rows from 1 to 100, unlike ",
        ticked(as_code(call)),
        "."
      )
    }
    code <- with_plain_lags(call[[2]])
    for (i in seq_len(count)) {
      code <- call("lag", code)
    }
    code
  })
}

# A summary of the rows up to this one. In the last, it is the parent's.
running_summary <- function(call) {
  x <- call("(", call[rlang::names2(call) != "na.rm"][[2]])
  total <- function(x) bquote((sum_before(.(x)) + ifelse(is.na(.(x)), 0, .(x))))
  value <- switch(
    rlang::call_name(call),
    sum = call("round", total(x), 8),
    mean = call("/", total(x), total(bquote((!is.na(.(x)))))),
    any = call(">", total(x), 0),
    all = call("==", total(bquote((!.(x)))), 0),
    min = bquote(pmin(min_before(.(x)), .(x), na.rm = TRUE)),
    max = bquote(pmax(max_before(.(x)), .(x), na.rm = TRUE))
  )
  if (isTRUE(call$na.rm) || rlang::is_call(call, c("any", "all"))) {
    call("(", value)
  } else {
    bquote(replace(.(value), .(total(bquote(is.na(.(x))))) > 0, NA))
  }
}

# A rule of a parent's rows, as a condition on the last of them.
in_last_row <- function(code) {
  running <- with_calls_changed(code, is_summary, running_summary)
  call("if", quote(rows_left() == 0), running)
}

# That no earlier row of the parent has these columns' values. Only the rows at
# the same `time` need be remembered.
unique_code <- function(names, time) {
  within <- intersect(time, names)
  keys <- lapply(setdiff(names, within), function(name) {
    call("as.character", call("unclass", as.symbol(name)))
  })
  by <- if (length(keys) > 0) as.call(c(quote(paste), keys, sep = "\t"))
  within <- if (length(within) > 0) as.symbol(within)
  call("==", window_code("sum_before", 1, by, within), 0)
}

# Splits a child's written rules into those that each `row` can be judged by,
# and those that wait for the `whole` of its parent's rows. Where it can, the
# last row is steered to meet those too.
rewrite_rules <- function(written, child, context) {
  terms <- lapply(written, function(rule) with_plain_lags(rule$expr))
  rules <- list(row = list(), whole = list(), written = list())
  for (term in terms) {
    if (has_call(term, is_summary)) {
      rules$whole <- c(rules$whole, list(whole_rule(term, child, context)))
      next
    }
    code <- with_calls_changed(
      term,
      function(code) rlang::is_call(code, "is_unique"),
      function(call) unique_under_parent(call, child)
    )
    code <- with_context_named(code, context)
    rules$row <- c(rules$row, list(list(expr = code, env = emptyenv())))
    rules$written <- c(rules$written, list(term))
  }
  rules
}

# A declared `is_unique(heat, lane)` runs as a count of earlier rows, but is
# listed and named in messages as the user wrote it.
shown_as_written <- function(rule, declared) {
  is_own <- vapply(declared$row, function(x) identical(x$expr, rule$expr), NA)
  if (rule$origin == "declared" && any(is_own)) {
    rule$shown <- declared$written[is_own][[1]]
  }
  rule
}

unique_under_parent <- function(call, child) {
  keys <- child$keys
  if (!all(keys %in% all.vars(call))) {
    fail_rule(
      "In a table with a parent, ",
      ticked(as_code(call)),
      " must name ",
      ticked(keys),
      " too."
    )
  }
  unique_code(setdiff(all.vars(call), keys), utils::head(child$sorted, 1))
}

# A condition with its `summaries` by name, and any `steering` code.
whole_rule <- function(term, child, context) {
  summaries <- list()
  expr <- with_calls_changed(term, is_summary, function(call) {
    name <- unused_name(paste("summary", length(summaries)), context$taken)
    value <- call[rlang::names2(call) != "na.rm"][[2]]
    summaries[[name]] <<- list(
      summary = rlang::call_name(call),
      column = context_name(value, context),
      keeps_na = !isTRUE(call$na.rm) && !rlang::is_call(call, c("any", "all"))
    )
    as.symbol(name)
  })
  expr <- with_context_named(expr, context)
  is_of_parent <- !any(row_level_columns(term) %in% names(child$cells))
  new_condition(
    expr,
    all.vars(expr),
    all.vars(term)[1],
    "whole",
    "declared",
    shown = term,
    summaries = summaries,
    steering = if (is_of_parent) in_last_row(term)
  )
}

# The cells that a rule is judged on, in a frame of known rows.
cells_for_rule <- function(rule, frame) {
  summarised <- vapply(rule$summaries, `[[`, "", "column")
  cells <- with_context(frame, c(rule$columns, summarised))$cells
  at <- match(frame$parent, unique(frame$parent))
  for (name in names(rule$summaries)) {
    summary <- rule$summaries[[name]]
    x <- plain_cells(cells[[summary$column]])
    whole <- summarise_by(summary$summary, x, at, max(at, 0))
    is_lost <- summary$keeps_na & at %in% at[is.na(x)]
    cells[[name]] <- take_cells(whole, replace(at, is_lost, NA))
  }
  cells
}
