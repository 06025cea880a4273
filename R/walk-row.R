# Filling in one row of each of a walk's parents.
#
# A row is filled a *block* at a time: a learner's column, the formulas that it
# completes, and the conditions that can then be judged. A cell that breaks one
# is drawn again by itself, so the cells before it keep their distribution.

walk_names <- function(walk) unique(vapply(walk$steps, `[[`, "", "name"))

# A found condition that real rows break too is only worth a few tries.
penalty_of <- function(rule) {
  if (rule$origin == "declared" || rule$type == "key") {
    penalties[["hard"]]
  } else {
    penalties[[if (rule$exceptions > 0) "soft" else "firm"]]
  }
}

# The blocks of the "first" rows or of the "later" ones.
plan_row <- function(walk, rows) {
  steps <- Filter(function(step) step$rows %in% c(rows, "all"), walk$steps)
  names <- vapply(steps, `[[`, "", "name")
  is_learner <- vapply(steps, `[[`, "", "kind") == "learner"
  owner <- cumsum(is_learner)
  conditions <- Filter(
    function(rule) rule$type != "whole",
    of_kind(walk$rules, "condition")
  )
  due <- vapply(
    conditions,
    function(rule) {
      max(owner[names %in% columns_behind(walk$codes, rule$columns)], 0)
    },
    1
  )
  lapply(seq(0, sum(is_learner)), function(k) {
    learner <- steps[owner == k & is_learner][1][[1]]
    formulas <- lapply(steps[owner == k & !is_learner], `[[`, "rule")
    rules <- c(formulas, conditions[due == k])
    tests <- lapply(conditions[due == k], function(rule) as_test(rule$expr))
    needs <- columns_behind(
      walk$codes,
      unlist(lapply(rules, function(rule) c(rule$columns, rule$inputs)))
    )
    is_last <- function(name) rlang::is_call(walk$codes[[name]], "last_known")
    base <- learner$base$name
    base <- c(base, unlist(lapply(walk$codes[base], all.vars)))
    last <- utils::head(Filter(is_last, base), 1)
    needs <- union(needs, last)
    list(
      learner = learner,
      inputs = step_needs(learner),
      # After the last learner, little of the context is needed again.
      spent = if (k == sum(is_learner)) setdiff(names(walk$codes), needs),
      whole = Find(
        function(rule) any(learner$name %in% names(rule$parts)),
        walk$rules
      ),
      formulas = formulas,
      conditions = conditions[due == k],
      tests = tests,
      tested = unlist(lapply(conditions[due == k], `[[`, "columns")),
      costs = vapply(conditions[due == k], penalty_of, 1),
      needs = needs,
      last = last,
      # A time is left beyond its range, or it would repeat there.
      is_clipped = !any(
        users_columns(walk$rules, learner$name) %in% walk$sorted
      ),
      least_step = least_step(walk, learner$name, conditions[due == k])
    )
  })
}

# A time that never repeats moves on by at least this much in each row. So with
# 19 weeks in all and 3 rows to come, week 17 is already out of range.
least_step <- function(walk, name, conditions) {
  is_unique <- function(rule) {
    behind <- columns_behind(walk$codes, rule$columns)
    rlang::is_call(rule$shown, "is_unique") &&
      identical(intersect(behind, walk_names(walk)), name)
  }
  is_time <- identical(name, walk$sorted[1]) &&
    any(vapply(conditions, is_unique, NA))
  if (is_time && walk$columns[[name]]$kind == "number") {
    2 * half_step(walk$columns[[name]])
  } else {
    0
  }
}

# In a walk's frame, some cells may be `known`, where they are `is_given`. If it
# has `particles`, each names its row, and they share one until they differ.
frame_rows <- function(frame, rows, kept = names(frame$cells)) {
  frame$cells <- lapply(
    frame$cells[names(frame$cells) %in% kept],
    take_cells,
    rows
  )
  frame$known <- lapply(frame$known, take_cells, rows)
  frame$is_given <- lapply(frame$is_given, `[`, rows)
  for (field in c("walkers", "position", "left", "penalties", "log_weights")) {
    frame[[field]] <- frame[[field]][rows]
  }
  frame
}

# `how` has the `uniform()` random numbers, and the columns that are to be
# `valued`.
fill_row <- function(blocks, frame, how, run) {
  frame$penalties <- frame$log_weights <- numeric(length(frame$position))
  for (block in blocks) {
    frame <- if (is.null(block$learner)) {
      settle_block(block, frame)
    } else {
      fill_block(block, frame, how, run)
    }
  }
  frame
}

fill_block <- function(block, frame, how, run) {
  step <- block$learner
  column <- frame$columns[[step$name]]
  frame <- with_known_part(block, with_context(frame, block$inputs))
  is_given <- frame$is_given[[step$name]] %||% logical(length(frame$position))
  may_be_na <- is_given |
    !any(c(step$name, block$whole$dependent) %in% how$valued)
  forecast <- column_forecast(step, frame, may_be_na, run)
  points <- rep(NA_real_, length(is_given))
  if (any(is_given)) {
    points <- as.double(unclass(column_points(
      column,
      frame$known[[step$name]]
    )))
    frame$log_weights <- frame$log_weights +
      is_given * log_chances_of(step, column, forecast, points)
  }
  rows <- frame$particles %||% seq_along(is_given)
  points <- points[rows]
  open <- which(!is_given[rows])
  points[open] <- draw_points(step, column, forecast, rows[open], how$uniform)
  if (!is.null(frame$particles)) {
    particles <- group_rows(list(rows, points))
    is_first <- particles > c(0L, cummax(particles))[seq_along(particles)]
    points <- points[is_first]
    rows <- rows[is_first]
    kept <- setdiff(names(frame$cells), block$spent)
    frame <- `[[<-`(frame_rows(frame, rows, kept), "particles", particles)
  }
  filled <- settle_block(block, frame, points)
  costs <- (filled$penalties - frame$penalties) * !is_given[rows]
  if (all(costs == 0)) {
    return(filled)
  }
  if (!is.null(frame$particles)) {
    # A row's particles are tries at one cell already. Those that meet the rules
    # take over the weight of the others, as if these had been drawn again.
    shares <- share_meeting(costs == 0, rows, tabulate(frame$particles))
    frame$log_weights <- frame$log_weights +
      ifelse(shares > 0, log((costs == 0) / shares), 0)
    costs[shares > 0] <- 0
  }
  settled <- function(points, at) {
    part <- frame_rows(frame, at, block$needs)
    part$penalties[] <- 0
    settle_block(block, part, points)
  }
  mend <- list(
    rules = c(block$formulas, block$conditions),
    cells_at = function(points, at) settled(points, at)$cells,
    costs_at = function(points, at) settled(points, at)$penalties,
    # The tallest boy may outgrow the range, and is then held at its end. A
    # height far below would also be in range, but is no gain.
    bars = costs -
      (block$is_clipped & within_block(block, frame, points) != points) %in%
        TRUE,
    draw = function(at) {
      draw_points(step, column, forecast, rows[at], stats::runif)
    },
    forecast = function(at, costs) {
      at <- at[costs[at] > penalties[["soft"]] | length(frame$known) > 0]
      broad <- broad_forecast(step, column, forecast, rows[at])
      `[[<-`(broad, "row", at[broad$row])
    }
  )
  best <- mend_cells(column, points, costs, mend)
  settle_block(block, frame, best$cells$points)
}

# For each try, the share of its row's tries that meet the rules. A try stands
# for `counts` equal ones.
share_meeting <- function(is_met, rows, counts) {
  total <- function(x) sum_by(x, rows, max(rows))[rows]
  total(counts * is_met) / total(counts)
}

# In a row whose `paid` is known, so is the hidden `paid (state)`.
with_known_part <- function(block, frame) {
  rule <- block$whole
  if (is.null(rule) || !any(frame$is_given[[rule$dependent]])) {
    return(frame)
  }
  name <- block$learner$name
  frame <- with_context(frame, rule$sources)
  cells <- c(frame$known[rule$dependent], frame$cells[rule$sources])
  frame$known[[name]] <- evaluate_rule(rule, rule$parts[[name]], cells)
  frame$is_given[[name]] <- frame$is_given[[rule$dependent]]
  frame
}

# Puts a block's points in the frame, with all that follows from them.
settle_block <- function(block, frame, points = NULL) {
  if (!is.null(points)) {
    name <- block$learner$name
    column <- frame$columns[[name]]
    inside <- within_block(block, frame, points, block$least_step * frame$left)
    is_drawn <- !(frame$is_given[[name]] %||% FALSE)
    is_outside <- (inside != points & is_drawn) %in% TRUE
    frame$penalties <- frame$penalties +
      is_outside * outside_cost(block, column)
    points[is_outside & block$is_clipped] <- inside[
      is_outside & block$is_clipped
    ]
    frame$cells[[name]] <- with_known(frame, name, values_at(column, points))
  }
  for (rule in block$formulas) {
    frame <- with_formula(rule, with_context(frame, rule$inputs))
  }
  frame <- with_context(frame, block$tested)
  for (k in seq_along(block$conditions)) {
    is_met <- evaluate_rule(
      block$conditions[[k]],
      block$tests[[k]],
      frame$cells
    )
    frame$penalties <- frame$penalties + block$costs[k] * is_met %in% FALSE
  }
  frame
}

# A found rule about weeks 1 to 12 says nothing against week 13, which must not
# be a way round it. So among a few times, the range outranks all found rules.
outside_cost <- function(block, column) {
  is_scheduled <- !block$is_clipped && count_values(column) <= max_visits
  1 + is_scheduled * sum(block$costs[block$costs < penalties[["hard"]]])
}

within_range <- function(column, points, room = 0) {
  if (column$kind == "number") {
    pmin.int(pmax.int(points, column$lattice$min), column$lattice$max - room)
  } else {
    points
  }
}

# A known boy who is already taller than any in training shows that the range is
# no limit for him. He must not shrink to it in his next row.
within_block <- function(block, frame, points, room = 0) {
  column <- frame$columns[[block$learner$name]]
  if (block$is_clipped && length(block$last) > 0) {
    last <- frame$cells[[block$last]]
    ends <- c(column$lattice$min, column$lattice$max)
    wide <- widened_ends(column)
    column$lattice$min <- ifelse((last < ends[1]) %in% TRUE, wide[1], ends[1])
    column$lattice$max <- ifelse((last > ends[2]) %in% TRUE, wide[2], ends[2])
  }
  within_range(column, points, room)
}

with_known <- function(frame, name, x) {
  is_given <- frame$is_given[[name]]
  if (any(is_given)) fill_in(x, frame$known[[name]], is_given) else x
}

with_formula <- function(rule, frame) {
  name <- rule$dependent
  column <- frame$columns[[name]]
  value <- computed_cells(rule, frame, frame$cells)
  frame$cells[[name]] <- with_known(frame, name, value)
  # A found formula's state has room for any known cell, but a declared one has
  # not. So a gap before that cell must be filled to suit it.
  can_break <- is.null(rule$parts) || rule$origin == "declared"
  if (any(frame$is_given[[name]]) && can_break) {
    frame$penalties <- frame$penalties + breaks_rule(rule, frame$cells)
  } else if (column$kind == "number") {
    points <- as_number(column, frame$cells[[name]])
    inside <- within_range(column, points)
    outside <- which(abs(inside - points) > 1e-9 * abs(points))
    frame$penalties[outside] <- frame$penalties[outside] + 1
    # A formula that is seldom exact gives way to the column's range, and so
    # does a value that follows no formula.
    if (is_all_but_exact(rule)) {
      outside <- if (!is.null(rule$state)) {
        states <- frame$cells[[rule$state$name]][outside]
        outside[branch_of(states, rule$state$spec) %in% 0]
      }
    }
    if (length(outside) > 0) {
      value <- replace_cells(
        value,
        outside,
        from_number(column, inside[outside])
      )
      frame$cells[[name]] <- with_known(frame, name, value)
    }
  }
  frame
}
