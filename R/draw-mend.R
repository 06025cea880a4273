# Conditions in draws. Rejecting a whole row would shift every column that goes
# with breaking the rule, so only one cell is redrawn, given the rest of its
# row.
#
# `draws` has the `cells` of every column; for some, which were `given`; each
# row's `origin` in the `query`; and `log_weights`, which say how much each
# counts (draw-resample.R).

new_draws <- function(cells, query, origin) {
  list(
    cells = cells,
    given = lapply(query$given, `[`, origin),
    origin = origin,
    query = query,
    log_weights = 0 * origin
  )
}

draws_at <- function(draws, rows) {
  draws$cells <- unclass(take_rows(draws$cells, rows))
  draws$given <- lapply(draws$given, `[`, rows)
  draws$origin <- draws$origin[rows]
  draws$log_weights <- draws$log_weights[rows]
  draws
}

mend_condition <- function(rule, model, run, draws) {
  rows <- which(breaks_rule(rule, draws$cells))
  for (name in if (length(rows) > 0) mendable_columns(rule, model)) {
    for (attempt in seq_len(if (is_inner(rule)) 1 else 3)) {
      free <- rows[!is_fixed(model, draws, name)[rows]]
      draws <- redraw_in_batches(rule, model, run, draws, free, name)
      is_left <- breaks_rule(rule, take_rows(draws$cells[rule$columns], rows))
      rows <- rows[is_left]
      if (length(rows) == 0) {
        return(draws)
      }
      if (all(is_left, length(free) > telling_failures)) break
    }
  }
  draws
}

# A column that mended none of so many rows will not do so on a retry.
telling_failures <- 100

# Each row is tried in every bin, and a batch of those must fit in memory.
redraw_in_batches <- function(rule, model, run, draws, rows, name) {
  size <- 2^18 %/% model$columns[[name]]$num_bins
  for (batch in split(rows, seq_along(rows) %/% size)) {
    draws <- redraw_cells(rule, model, run, draws, batch, name)
  }
  draws
}

# The grid's columns that may give way, in turn. A computed column gives way in
# its parts, and then in its sources.
mendable_columns <- function(rule, model) {
  names <- if (rule$type == "state") {
    rule$dependent
  } else {
    union(rule$dependent, rule$columns)
  }
  names <- unlist(lapply(names, function(name) {
    c(name, rev(sources_of(model$rules, name)))
  }))
  names <- intersect(names, names(model$columns))
  if (rule$type == "range") utils::head(names, 3) else names
}

# The part of a given value is as good as given.
is_fixed <- function(model, draws, name) {
  names <- union(name, users_columns(model$rules, name))
  Reduce(`|`, lapply(names, is_given, draws = draws))
}

# A gap that no value fills without a breach stays a gap, if that is no breach
# and the model knows such gaps.
blank_breaches <- function(rule, model, draws) {
  names <- intersect(union(rule$dependent, rule$columns), names(model$columns))
  for (name in Filter(function(name) model$columns[[name]]$has_na, names)) {
    rows <- which(breaks_rule(rule, draws$cells) & !is_given(draws, name))
    tried <- take_rows(draws$cells[rule$columns], rows)
    tried[[name]] <- replace_cells(tried[[name]], seq_along(rows), NA)
    rows <- rows[!breaks_rule(rule, tried)]
    if (length(rows) > 0) {
      draws$cells[[name]] <- replace_cells(draws$cells[[name]], rows, NA)
      draws <- recompute_draws(model, draws, name)
    }
  }
  draws
}

# Tries one value from each state of the column's variable, in each of some
# rows, and draws among those that mend the rule. Best are those that break no
# other rule, and do not just turn a value into NA.
redraw_cells <- function(rule, model, run, draws, rows, name) {
  j <- locate_column(model, name)$variable
  part <- draws_at(draws, rows)
  chances <- chances_of_states(model, run, part, j)
  trials <- try_states(rule, model, part, j)
  members <- names(model$columns)[model$variables[[j]]$columns]
  moved <- following_from(model$rules, members)
  others <- Filter(
    function(other) any(other$columns %in% moved),
    of_kind(model$rules, "condition")
  )
  faults <- Reduce(`+`, lapply(others, breaks_rule, trials$cells), 0) +
    0.5 *
      (is.na(trials$cells[[name]]) &
        !is.na(part$cells[[name]]) &
        rule$type != "state")
  faults <- matrix(
    replace(faults, breaks_rule(rule, trials$cells) | chances == 0, Inf),
    length(rows)
  )
  fewest <- faults[cbind(seq_along(rows), max.col(-pmin(faults, 1e9), "first"))]
  mended <- which(is.finite(fewest))
  chances <- (chances * (faults == fewest))[mended, , drop = FALSE]
  if (length(mended) > 0) {
    states <- if (isTRUE(draws$is_guess)) {
      max.col(chances, "first")
    } else {
      draw_from_rows(chances / rowSums(chances), seq_along(mended))
    }
    picks <- mended + (states - 1) * length(rows)
    for (changed in union(
      members,
      dependents_of(of_kind(model$rules, "computed"))
    )) {
      draws$cells[[changed]] <- replace_cells(
        draws$cells[[changed]],
        rows[mended],
        unclass(trials$cells[[changed]])[picks]
      )
    }
  }
  draws
}

# Given the rest of each row, and within what its query allows.
chances_of_states <- function(model, run, draws, j) {
  bins <- encode_table(
    model,
    new_table(draws$cells[names(model$columns)], length(draws$origin)),
    "state",
    on_unseen = identity
  )
  bins[model$variables[[j]]$columns] <- list(NA * bins[[1]])
  query <- with_known_cells(
    new_query(model, bins, target = j),
    model,
    draws$cells,
    names(model$columns)[model$variables[[j]]$columns]
  )
  run$mc_se <- FALSE
  run$doubts <- new.env()
  chances <- whole_conditionals(model, run, query, j)
  codes <- draws$query$codes[draws$origin, j]
  allowed <- vapply(
    unique(codes),
    code_weights,
    numeric(ncol(chances)),
    query = draws$query,
    size = ncol(chances)
  )
  pmax(chances, 1e-200) *
    t(matrix(allowed, ncol(chances)))[
      match(codes, unique(codes)),
      ,
      drop = FALSE
    ]
}

# Each row once for each state of a variable, rows varying fastest.
try_states <- function(rule, model, draws, j) {
  variable <- model$variables[[j]]
  count <- length(draws$origin)
  members <- names(model$columns)[variable$columns]
  used <- unlist(lapply(model$rules, function(rule) {
    c(rule$columns, rule$inputs)
  }))
  draws$cells <- draws$cells[union(used, members)]
  trials <- draws_at(draws, rep(seq_len(count), nrow(variable$bins)))
  fixed <- lapply(
    stats::setNames(nm = intersect(members, names(trials$given))),
    function(name) {
      replace_cells(trials$cells[[name]], which(!trials$given[[name]]), NA)
    }
  )
  states <- rep(seq_len(nrow(variable$bins)), each = count)
  trials$cells[members] <- decode_variable(
    model$columns[members],
    variable,
    states,
    fixed,
    draws$query$narrowed
  )
  recompute_draws(
    model,
    with_concluded_value(rule, model, trials, members),
    members
  )
}

# No random value would meet `if (gate) y == formula`, so the formula's own
# takes the place of the one tried from its bin.
with_concluded_value <- function(rule, model, trials, members) {
  solved <- if (rlang::is_call(rule$expr, "if")) without_braces(rule$expr[[3]])
  name <- if (
    rlang::is_call(solved, c("==", "%in%")) && is.symbol(solved[[2]])
  ) {
    as.character(solved[[2]])
  }
  if (!isTRUE(name %in% members) || model$columns[[name]]$kind != "number") {
    return(trials)
  }
  column <- model$columns[[name]]
  first <- if (length(all.vars(solved[[3]])) == 0) {
    call("rep", call("[", solved[[3]], 1), length(trials$origin))
  } else {
    solved[[3]]
  }
  values <- computed_cells(
    new_computed(name, first, rule$columns),
    model,
    trials$cells
  )
  bin_of <- function(x) encode_column(column, x, "state")
  is_met <- breaks_rule(rule, trials$cells) &
    bin_of(values) == bin_of(trials$cells[[name]])
  trials$cells[[name]] <- fill_in(trials$cells[[name]], values, is_met)
  trials
}
