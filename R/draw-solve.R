# Making a draw's unknown inputs give a computed cell that is known.

# Rows in which a given computed cell has several unknown inputs. One is solved
# for, which gives each draw a weight.
solves_input <- function(model, query) {
  rows <- lapply(of_kind(model$rules, "computed"), function(rule) {
    !is.na(query$cells[[rule$dependent]]) & count_unknown(rule, query$cells) > 1
  })
  Reduce(`|`, rows, logical(nrow(query$codes)))
}

# With `paid = 45` given and a `tip` of 5 drawn, this sets `net` to 40. The
# chains knew nothing of that, so the draw is weighted by how likely such a
# `net` is.
solve_given <- function(rule, model, run, draws) {
  is_open <- is_given(draws, rule$dependent) &
    !is.na(draws$cells[[rule$dependent]]) &
    !all_given(draws, rule$inputs)
  if (isTRUE(draws$is_guess)) {
    # A part that the table lacks has no guess, so the others stay as they are.
    is_open <- is_open & count_unknown(rule, draws$cells) == 0
  }
  if (!any(is_open)) {
    return(draws)
  }
  is_free <- lapply(stats::setNames(nm = rule$inputs), function(name) {
    !is_given(draws, name) &
      (!name %in% rule$sources | needs_source(rule, draws$cells, name))
  })
  num_free <- Reduce(`+`, is_free)
  free <- model$columns[intersect(rule$sources, names(model$columns))]
  if (!is.null(rule$state)) {
    # A flag that its year fixes cannot move alone, and the state can instead.
    led <- unlist(lapply(model$variables, function(x) x$columns[-1]))
    free <- free[!names(free) %in% names(model$columns)[led]]
    free <- Filter(function(column) !is_too_coarse(column, rule), free)
  }
  for (column in free[order(-vapply(free, count_values, 1))]) {
    rows <- which(is_open & is_free[[column$name]])
    if (length(rows) > 0 && is_solvable(rule, model, column$name)) {
      draws <- solve_by_range(
        rule,
        model,
        run,
        draws,
        rows,
        column,
        num_free[rows] > 1
      )
    }
    is_open[rows] <- FALSE
  }
  rows <- which(
    is_open & is_free[[rule$state$name %||% 1]] & !is.null(rule$state)
  )
  if (length(rows) > 0) {
    draws <- solve_for_state(rule, model, run, draws, rows)
  }
  recompute_draws(model, draws, rule$sources)
}

# Once a residual of nine decimals is drawn, no whole index gives a known
# `0.31 * index + residual`. A drawn index more often leaves a residual within
# the formula's band, so that is then what is solved for.
is_too_coarse <- function(column, rule) {
  spec <- rule$state$spec
  column$kind == "number" &&
    column$lattice$step > 0 &&
    (column$lattice$max - column$lattice$min) /
      position_length(column$lattice) *
      10^-(spec$digits %||% Inf) <
      max(spec$high - spec$low)
}

# Where no source is left to solve for, the state takes the value that gives the
# cell, within the branch that was drawn. The weight is that value's chance
# within the branch.
solve_for_state <- function(rule, model, run, draws, rows) {
  column <- model$columns[[rule$state$name]]
  spec <- rule$state$spec
  cells <- take_rows(draws$cells, rows)
  branch <- branch_of(cells[[column$name]], spec)
  wanted <- evaluate_rule(rule, rule$parts[[1]], cells)
  draws$cells[[column$name]][rows] <- wanted
  bins <- encode_table(
    model,
    cells[names(model$columns)],
    "state",
    on_unseen = identity
  )
  branch_of_bin <- c(branch_of(bin_means(column), spec), if (column$has_na) -1)
  logs <- judge_cells(
    model,
    run,
    bins,
    column,
    TRUE,
    function(chances, errors, at) {
      own <- chances[cbind(seq_along(at), encode_number(column, wanted[at]))]
      cbind(
        log(own / rowSums(chances * outer(branch[at], branch_of_bin, "=="))),
        0
      )
    }
  )[, 1]
  step <- if (is.null(spec$digits)) {
    4e-13 * abs(as.double(cells[[rule$dependent]]))
  } else {
    position_length(column$lattice)
  }
  logs <- logs + log_density_within(column, wanted) + log(step)
  is_met <- (branch_of(wanted, spec) == branch & !is.na(logs)) %in% TRUE
  draws$log_weights[rows] <- draws$log_weights[rows] +
    ifelse(is_met, logs, -Inf)
  draws
}

# A source that misses its given lookups takes a value that fits them, from the
# bins that were drawn, if they have any.
solve_lookups <- function(lookups, model, draws) {
  cells <- draws$cells
  for (name in c(lookups[[1]]$sources, dependents_of(lookups))) {
    cells[[name]] <- replace_cells(
      cells[[name]],
      which(!is_given(draws, name)),
      NA
    )
  }
  sets <- lookup_options(lookups, model, cells)
  if (length(sets) == 0) {
    return(draws)
  }
  table <- lookup_table(lookups, model)
  names <- names(table$bins)
  bins <- Map(
    encode_column,
    model$columns[names],
    draws$cells[names],
    "unknown"
  )
  blocks <- table$block[vctrs::vec_match(
    bare_table(bins),
    bare_table(table$bins)
  )]
  is_broken <- Reduce(`|`, lapply(lookups, breaks_formula, draws))
  picks <- rep(NA_integer_, length(blocks))
  for (set in sets) {
    shares <- option_shares(table, set$options)
    for (rows in split(set$rows, blocks[set$rows])) {
      at <- which(table$block[set$options] == blocks[rows[1]])
      if (length(at) > 0) {
        # The chains favoured this block as much as the best one in its bin.
        is_spare <- stats::runif(length(rows)) >
          (shares$share / shares$most)[at[1]]
        draws$log_weights[rows[is_spare]] <- -Inf
        options <- set$options[at]
        picks[rows] <- options[sample.int(
          length(at),
          length(rows),
          TRUE,
          table$share[options]
        )]
      }
    }
  }
  for (name in names) {
    values <- take_cells(table$cells[[name]], picks)
    draws$cells[[name]] <- fill_in(
      draws$cells[[name]],
      values,
      is_broken & !is.na(picks)
    )
  }
  recompute_draws(model, draws, names)
}

solve_by_range <- function(
  rule,
  model,
  run,
  draws,
  rows,
  column,
  needs_weight
) {
  part <- draws_at(draws, rows)
  is_moved <- needs_weight | breaks_formula(rule, part)
  rule <- through_followers(rule, model, part, column$name)
  range <- formula_range(rule, model, part$cells, column$name)
  on_lattice <- column$lattice$step > 0
  size <- pmax(range$high - range$low + on_lattice, 0)
  # Within the slack of a typed value, the middle comes nearest to it.
  is_central <- on_lattice && is_unrounded_find(rule)
  offsets <- size * if (is_central) 0.5 else stats::runif(length(rows))
  numbers <- piece_values(
    column$lattice,
    range$low + if (on_lattice) floor(offsets) else offsets,
    NA
  )
  values <- from_number(column, as_stored(column, numbers, solving_error))
  draws$cells[[column$name]] <- replace_cells(
    draws$cells[[column$name]],
    rows[is_moved],
    unclass(values)[is_moved]
  )
  if (any(needs_weight)) {
    weighed <- rows[needs_weight]
    bins <- encode_table(
      model,
      take_rows(draws$cells[names(model$columns)], weighed),
      "state",
      on_unseen = identity
    )
    if (!on_lattice) {
      size <- room_for_source(rule, model, part$cells, column)
    }
    logs <- log_density_within(column, numbers) +
      log(size * position_length(column$lattice))
    if (is_central) {
      # One value is a poor guide to its neighbours where prices are heaped.
      shares <- share_between(column, range$low, range$high)
      logs[which(shares > 0)] <- log(shares[which(shares > 0)])
    }
    logs <- logs[needs_weight] +
      log_chances_of_own(model, run, bins, column, TRUE)[, 1]
    draws$log_weights[weighed] <- draws$log_weights[weighed] +
      replace(logs, is.na(logs), -Inf)
  }
  draws
}

# In `refused == applied - accepted`, an `accepted` that is computed from
# `applied` moves with it. So its own formula takes its place, unless it is
# given.
through_followers <- function(rule, model, draws, name) {
  moving <- setdiff(following_from(model$rules, name), rule$dependent)
  for (other in rev(of_kind(model$rules, "computed"))) {
    follower <- other$dependent
    if (
      follower %in%
        intersect(moving, rule$inputs) &&
        !any(is_given(draws, follower))
    ) {
      formula <- as_rounded(other$formula, other, TRUE)
      rule$formula <- substituted(
        rule$formula,
        stats::setNames(list(formula), follower)
      )
      rule$inputs <- union(setdiff(rule$inputs, follower), other$inputs)
    }
  }
  rule
}

# The width of the values of a continuous source that give each known cell. Only
# rounding error would leave `cost` any room for a given `profit`, and for one
# of 0 none at all. So the profit is allowed a sliver of its range.
room_for_source <- function(rule, model, cells, column) {
  ends <- column_named(model, rule$dependent)$lattice[c("min", "max")]
  rule$slack <- max(rule$slack, sliver_share * (ends$max - ends$min))
  range <- formula_range(rule, model, cells, column$name)
  pmax(range$high - range$low, 0)
}

# Far over a double's precision, and far under any measurement's.
sliver_share <- 1e-11

mend_computed <- function(rule, model, run, draws) {
  draws <- with_value(rule, model, draws)
  lookups <- lookups_led_by(rule, model)
  if (any(dependents_of(lookups) %in% names(draws$given))) {
    draws <- solve_lookups(lookups, model, draws)
  }
  solve_given(rule, model, run, draws)
}

# Works out a computed column where it is not given. If the grid holds it too,
# it was drawn already, and an NA there or in the formula is left alone.
with_value <- function(rule, model, draws) {
  values <- computed_cells(rule, model, draws$cells)
  x <- draws$cells[[rule$dependent]]
  is_set <- !is_given(draws, rule$dependent) &
    !(rule$in_grid & (is.na(values) | is.na(x)))
  draws$cells[[rule$dependent]] <- fill_in(x, values, is_set)
  draws
}

# Brings computed cells up to date with their inputs.
recompute_draws <- function(model, draws, changed) {
  changed <- downstream_of(formula_graph(model$rules), changed)
  for (rule in of_kind(model$rules, "computed")) {
    if (any(rule$inputs %in% changed)) {
      draws <- with_value(rule, model, draws)
    }
  }
  draws
}
