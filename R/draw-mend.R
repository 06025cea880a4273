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
  names <- if (length(rows) > 0) mendable_columns(rule, model)
  for (name in names) {
    free <- rows[!is_fixed(model, draws, name)[rows]]
    if (name != names[1] && isTRUE(draws$query$rejects) && !is_inner(rule)) {
      free <- free[!is_asked_for(model, draws, names[1])[free]]
    }
    # A batch's chances of every bin must fit in memory.
    size <- 2^18 %/% model$columns[[name]]$num_bins
    for (batch in split(free, seq_along(free) %/% size)) {
      draws <- redraw_cells(rule, model, run, draws, batch, name)
    }
    rows <- rows[breaks_rule(rule, take_rows(draws$cells[rule$columns], rows))]
  }
  draws
}

# The grid's columns that may give way, in turn. A computed column gives way in
# its parts, and then in its sources.
mendable_columns <- function(rule, model) {
  names <- union(rule$dependent, rule$columns)
  if (rule$type == "state") {
    # Its last column is the state, and the others are sources.
    names <- union(rule$dependent, utils::tail(rule$columns, 1))
  }
  names <- unlist(lapply(names, function(name) {
    c(name, rev(sources_of(model$rules, name)))
  }))
  names <- intersect(names, names(model$columns))
  if (rule$type == "range") utils::head(names, 3) else names
}

# If `paid` is given, so is the hidden `paid (state)` that stands for it.
is_fixed <- function(model, draws, name) {
  names <- union(name, users_columns(model$rules, name))
  Reduce(`|`, lapply(names, is_given, draws = draws))
}

is_asked_for <- function(model, draws, name) {
  is_fixed(model, draws, name) |
    any(users_columns(model$rules, name) %in% named_by_where(draws$query))
}

named_by_where <- function(query) {
  unlist(lapply(of_type(query$rules, "where"), `[[`, "columns"))
}

# If no `end` could follow a given `start`, imputation leaves that `end` NA,
# provided that training had such gaps.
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

# Draws a column again in some rows that break a rule. Best is a value that
# breaks no further rule, and is not just NA in place of a number.
redraw_cells <- function(rule, model, run, draws, rows, name) {
  j <- locate_column(model, name)$variable
  part <- draws_at(draws, rows)
  chances <- chances_of_states(model, run, part, j)
  members <- names(model$columns)[model$variables[[j]]$columns]
  moved <- following_from(model$rules, members)
  rules <- Filter(
    function(other) any(other$columns %in% moved),
    of_kind(model$rules, "condition")
  )
  were_met <- lapply(rules, function(other) !breaks_rule(other, part$cells))
  used <- c(moved, unlist(lapply(rules, `[[`, "columns")))
  part$cells <- part$cells[upstream_of(formula_graph(model$rules), used)]
  axis <- variable_axis(model, part, j, chances / row_sums(chances))
  cells_at <- function(points, at) {
    tried <- draws_at(part, at)
    tried$cells[members] <- axis$cells(points, tried)
    recompute_draws(model, tried, members)$cells
  }
  costs_at <- function(points, at) {
    cells <- cells_at(points, at)
    breaches <- Map(
      function(other, was_met) was_met[at] & breaks_rule(other, cells),
      rules,
      were_met
    )
    is_blanked <- is.na(cells[[name]]) & !is.na(part$cells[[name]][at])
    ifelse(
      breaks_rule(rule, cells),
      Inf,
      Reduce(`+`, breaches, 0.5 * (is_blanked & rule$type != "state"))
    )
  }
  mend <- c(axis, list(rules = rules, cells_at = cells_at, costs_at = costs_at))
  best <- mend_cells(
    axis$column,
    numeric(length(rows)),
    rep(Inf, length(rows)),
    mend,
    isTRUE(draws$is_guess)
  )
  mended <- which(best$costs < Inf)
  if (length(mended) > 0) {
    cells <- cells_at(best$cells$points[mended], mended)
    draws$cells[moved] <- Map(
      replace_cells,
      draws$cells[moved],
      list(rows[mended]),
      cells[moved]
    )
  }
  draws
}

# A variable as the one `column` of points that mend_cells() needs, with the
# `cells` that each point stands for. A number's points are its values. Of a
# category or a bundle, 3.25 is state 3, and a quarter of the way through it.
variable_axis <- function(model, draws, j, chances) {
  variable <- model$variables[[j]]
  columns <- model$columns[variable$columns]
  column <- draws$query$narrowed[[names(columns)[1]]] %||% columns[[1]]
  if (length(columns) == 1 && column$kind == "number") {
    return(list(
      column = column,
      cells = function(points, tried) list(values_at(column, points)),
      draw = function(rows) {
        bins <- draw_from_rows(chances, rows)
        bins[bins > column$num_values] <- NA
        decode_number(column, bins, stats::runif(length(rows)))
      },
      forecast = function(rows, costs) {
        forecast <- forecast_from_bins(column, chances[rows, , drop = FALSE])
        `[[<-`(forecast, "row", rows[forecast$row])
      }
    ))
  }
  list(
    column = new_column(kind = "category", num_values = ncol(chances)),
    cells = function(points, tried) {
      fixed <- lapply(stats::setNames(nm = names(columns)), function(name) {
        replace_cells(tried$cells[[name]], !is_given(tried, name), NA)
      })
      decode_variable(
        columns,
        variable,
        floor(points),
        fixed[intersect(names(columns), names(tried$given))],
        draws$query$narrowed,
        points %% 1
      )
    },
    draw = function(rows) {
      draw_from_rows(chances, rows) + stats::runif(length(rows))
    },
    forecast = function(rows, costs) {
      weights <- t(chances[rows, , drop = FALSE])
      points <- row(weights) + stats::runif(length(weights))
      new_forecast(rows[col(weights)], c(weights), c(points))
    }
  )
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
