# The `where` condition of simulate(): reading it, and meeting it by rejection.

# The condition's `terms`, which are joined by `&`, and for each column that has
# terms of its own, the `weights` on its bins and a `narrowed` version of it.
read_where <- function(model, where) {
  where <- tryCatch(where, error = function(e) {
    fail(
      "`where` could not be evaluated: ",
      conditionMessage(e),
      hint = "Start it with `~`, as in `where = ~ age > 60`."
    )
  })
  if (!is.null(where) && !rlang::is_formula(where, lhs = FALSE)) {
    fail(
      "`where` must be a one-sided formula, such as `~ age > 60`, not ",
      describe(where),
      "."
    )
  }
  terms <- lapply(split_conjunction(where[[2]]), function(expr) {
    columns <- intersect(enc2utf8(all.vars(expr)), names(model$columns))
    list(expr = expr, env = environment(where), columns = columns)
  })
  own <- Filter(function(term) length(term$columns) == 1, terms)
  by_column <- split(own, vapply(own, function(term) term$columns, ""))
  narrowed <- Map(narrow_column, model$columns[names(by_column)], by_column)
  for (term in Filter(function(term) length(term$columns) == 0, terms)) {
    fail(term_label(term), " names no column of the model.")
  }
  list(
    terms = terms,
    weights = lapply(narrowed, `[[`, "weights"),
    narrowed = lapply(narrowed, `[[`, "column")
  )
}

split_conjunction <- function(expr) {
  if (rlang::is_call(expr, c("&", "&&", "("))) {
    return(do.call(c, lapply(as.list(expr)[-1], split_conjunction)))
  }
  if (!is.null(expr)) list(expr)
}

term_label <- function(...) {
  texts <- vapply(list(...), function(term) deparse1(term$expr), "")
  paste0(
    "The condition ",
    ticked(paste(texts, collapse = " & ")),
    " in `where`"
  )
}

evaluate_term <- function(term, cells) {
  result <- tryCatch(eval(term$expr, cells, term$env), error = function(e) {
    fail(term_label(term), " could not be evaluated: ", conditionMessage(e))
  })
  if (!is.logical(result) || length(result) != length(cells[[1]])) {
    fail(term_label(term), " must be TRUE or FALSE for each row.")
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
      fail(term_label(term), " must judge each row by itself.")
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
      fail(term_label(term), " is false for row ", broken[1], " of `given`.")
    }
  }
}

# Calls draw(rows, count) until each of `num_given` rows has `nsim` draws that
# meet every term. Terms that restrict the chains are nearly always met at once.
draw_until_met <- function(draw, terms, num_given, nsim) {
  budget <- max(100 * nsim * num_given, 20000)
  needed <- rep(nsim, num_given)
  kept <- owners <- list()
  count <- nsim
  while (any(needed > 0)) {
    rows <- which(needed > 0)
    table <- draw(rows, count)
    met <- lapply(terms, meets, table)
    passed <- which(Reduce(`&`, met))
    owner <- rep(rows, each = count)[passed]
    wanted <- sequence(rle(owner)$lengths) <= needed[owner]
    kept <- c(kept, list(take_rows(table, passed[wanted])))
    owners <- c(owners, list(owner[wanted]))
    needed <- needed - tabulate(owner[wanted], num_given)
    budget <- budget - nrow(table)
    if (budget <= 0 && any(needed > 0)) {
      fail_too_rare(terms[[which.min(vapply(met, sum, 1L))]], sum(needed))
    }
    rate <- (length(passed) + 0.5) / nrow(table)
    most <- min(max(budget, 1), 2^20) / max(sum(needed > 0), 1)
    count <- ceiling(min(1.2 * (max(needed) + 2) / rate, most))
  }
  take_rows(stack_tables(kept), order(unlist(owners)))
}

fail_too_rare <- function(term, num_short) {
  fail(
    term_label(term),
    " is too rare to meet by rejection: ",
    counted(num_short, "row"),
    " could not be found.",
    hint = "Conditions on single columns, joined by `&`, have no such limit."
  )
}

stack_tables <- function(tables) {
  lapply(stats::setNames(nm = names(tables[[1]])), function(name) {
    cells <- unlist(lapply(tables, function(table) unclass(table[[name]])))
    `attributes<-`(cells, attributes(tables[[1]][[name]]))
  })
}
