# Imputations for a table with an `id`.

# Guesses that are made cell by cell can break a rule together, as when two
# runners both get lane 3. The rule's columns in that unit are then drawn. And a
# draw may miss the one lane that later rows leave free, which more particles
# find.
imputed_units <- function(model, newdata, read, is_drawn, run) {
  if (nrow(read$table) == 0) {
    return(newdata)
  }
  point_out_missed_rows(model, read)
  asked <- read
  reread <- function(table) {
    suppressMessages(read_units(model, table, "unknown"))
  }
  read <- reread(with_gaps_solved(model, read))
  filled <- completed_units(model, read, is_drawn, run)
  told <- with_totals_met(model, read, filled)
  if (!identical(told, read$table)) {
    read <- reread(told)
    filled <- completed_units(model, read, is_drawn, run)
  }
  breaches <- breaches_in_units(model, read, filled)
  for (effort in run$effort * c(if (!is_drawn) 1, retried_particles)) {
    if (length(breaches) == 0) {
      break
    }
    rows <- which(
      read$unit %in% read$unit[unlist(lapply(breaches, `[[`, "rows"))]
    )
    part <- reread(take_rows(read$table, rows))
    again <- completed_units(model, part, TRUE, `[[<-`(run, "effort", effort))
    names <- names(filled)
    if (!is_drawn) {
      names <- intersect(names, unlist(lapply(breaches, `[[`, "names")))
    }
    filled[names] <- Map(replace_cells, filled[names], list(rows), again[names])
    breaches <- breaches_in_units(model, read, filled)
  }
  if (length(breaches) > 0) {
    filled <- with_gaps_searched(model, read, filled, breaches)
  }
  # A gap that a formula told may break another rule too.
  breaches <- breaches_in_units(model, asked, filled)
  for (breach in Filter(function(x) x$rule$origin == "declared", breaches)) {
    warn_unmet_by_gaps(breach$rule, breach$rows)
  }
  warn_of_unmet_totals(model, asked, filled)
  gaps <- Filter(length, lapply(asked$table[names(filled)], which_na))
  fill_gaps(
    newdata,
    asked$table,
    gaps,
    Map(take_cells, filled[names(gaps)], gaps)
  )
}

# Lanes, ranks and answers have no more.
max_searched_values <- 50

# A second try has so many times the particles.
retried_particles <- 10

# Later rows may leave a first one only a rank that first rows hardly ever have,
# which no particle takes. So each gap of a few-valued column behind a breach
# tries the column's values in turn, nearest first, and keeps one at which its
# unit's breaches cost less.
with_gaps_searched <- function(model, read, filled, breaches) {
  tied <- lapply(of_kind(model$walk$rules, "computed"), `[[`, "columns")
  names <- setdiff(unlist(lapply(breaches, `[[`, "names")), unlist(tied))
  columns <- Filter(
    function(column) column$num_values <= max_searched_values,
    model$walk$columns[intersect(names, walk_names(model$walk))]
  )
  for (column in columns) {
    gaps <- which_na(read$table[[column$name]])
    is_open <- costs_of_units(model, read, filled)[read$unit[gaps]] > 0 &
      !is.na(filled[[column$name]][gaps])
    gaps <- gaps[is_open]
    turns <- stats::ave(gaps, read$unit[gaps], FUN = seq_along)
    for (rows in split(gaps, turns)) {
      filled <- with_cheapest_values(model, read, filled, column, rows)
    }
  }
  filled
}

# No two of the `rows` are in one unit, so they can all be tried at once.
with_cheapest_values <- function(model, read, filled, column, rows) {
  name <- column$name
  values <- seq_len(column$num_values)
  costs <- costs_of_units(model, read, filled)[read$unit[rows]]
  bins <- encode_column(column, take_cells(filled[[name]], rows), "unknown")
  for (step in c(rbind(values, -values))) {
    at <- which(costs > 0 & (bins + step) %in% values)
    if (length(at) == 0) {
      next
    }
    tried <- filled
    moved <- decode_column(column, bins[at] + step, 0.5)
    tried[[name]] <- replace_cells(tried[[name]], rows[at], moved)
    now <- costs_of_units(model, read, tried)[read$unit[rows]]
    better <- which(now < costs)
    filled[[name]] <- replace_cells(
      filled[[name]],
      rows[better],
      take_cells(tried[[name]], rows[better])
    )
    costs[better] <- now[better]
  }
  filled
}

# The sum of the penalties for each unit's breaches.
costs_of_units <- function(model, read, filled) {
  costs <- lapply(breaches_in_units(model, read, filled), function(breach) {
    penalty_of(breach$rule) * tabulate(read$unit[breach$rows], max(read$unit))
  })
  Reduce(`+`, costs, numeric(max(read$unit)))
}

# For each firm rule that `filled` cells may have broken: the `rule`, those
# `rows`, and the `names` of the columns behind it, with all computed from them.
breaches_in_units <- function(model, read, filled) {
  walk <- model$walk
  frame <- frame_of_units(model, read, filled)
  unit <- frame$parent
  is_firm <- function(rule) {
    # A found formula may miss by a guess's rounding, which is no breach.
    is_exact <- rule$kind == "condition" ||
      rule$origin == "declared" ||
      is_joint_lookup(rule$formula)
    is_exact &&
      !is.null(rule$shown) &&
      !rule$is_gap &&
      penalty_of(rule) >= penalties[["firm"]]
  }
  breaches <- lapply(Filter(is_firm, walk$rules), function(rule) {
    named <- c(rule$columns, vapply(rule$summaries, `[[`, "", "column"))
    names <- setdiff(
      columns_behind(walk$codes, named, TRUE),
      c(names(walk$codes), names(rule$summaries))
    )
    has_gap <- Reduce(
      `|`,
      lapply(read$table[intersect(names, names(filled))], is.na)
    )
    if (any(has_gap) && all(names %in% names(frame$cells))) {
      is_broken <- breaks_rule(rule, cells_for_rule(rule, frame))
      # A rule within one row is not broken by a gap in another.
      is_local <- all(named %in% names) && length(rule$summaries) == 0
      is_open <- if (is_local) {
        has_gap[read$sorted]
      } else {
        unit %in% read$unit[has_gap]
      }
      list(
        rule = rule,
        rows = sort(read$sorted[is_broken & is_open]),
        names = followers_of(
          ancestors_of(walk$rules, names),
          of_kind(walk$rules, "computed")
        )
      )
    }
  })
  Filter(function(breach) length(breach$rows) > 0, breaches)
}

# One completed table. As in draw_gaps(), a first pass may leave NA where that
# is a state, and a second one fills what it left. A column that a rule names
# gets its value at once, as the rule may leave it none later.
completed_units <- function(model, read, is_drawn, run) {
  rules <- Filter(function(rule) !rule$is_gap, model$walk$rules)
  valued <- setdiff(names(read$table), unlist(lapply(rules, `[[`, "skips")))
  named <- unlist(lapply(c(rules, model$root$rules), `[[`, "columns"))
  later <- Filter(
    function(name) {
      draws_na(model$walk, name) || has_na_states(model$root, name)
    },
    setdiff(valued, columns_behind(model$walk$codes, named, TRUE))
  )
  filled <- filtered_gaps(model, read, is_drawn, run, setdiff(valued, later))
  later <- intersect(later, names(filled))
  is_left <- Reduce(`|`, lapply(filled[later], is.na), FALSE)
  rows <- which(read$unit %in% read$unit[is_left])
  if (length(rows) > 0) {
    table <- if (is_drawn) with_columns(read$table, filled) else read$table
    part <- suppressMessages(read_units(
      model,
      take_rows(table, rows),
      "unknown"
    ))
    again <- filtered_gaps(model, part, is_drawn, run, valued)
    for (name in later) {
      x <- fill_in(take_cells(filled[[name]], rows), again[[name]])
      filled[[name]] <- replace_cells(filled[[name]], rows, x)
    }
  }
  if (is_drawn) filled else with_guesses_computed(model, read, filled)
}

# Each column from a particle of each unit, or from their consensus.
filtered_gaps <- function(model, read, is_drawn, run, valued) {
  columns <- c(table_columns(model$root), model$walk$columns[names(read$known)])
  names <- setdiff(
    intersect(names(columns), names(read$table)),
    model$flat$time
  )
  choose <- function(cells, count, picks) {
    lapply(
      stats::setNames(nm = intersect(names(cells), names)),
      function(name) {
        if (is_drawn) {
          take_cells(cells[[name]], (seq_along(picks) - 1) * count + picks)
        } else {
          consensus(columns[[name]], cells[[name]], count)
        }
      }
    )
  }
  summarise <- function(units, rows, count, unit_cells, row_cells) {
    picks <- sample.int(count, length(units), replace = TRUE)
    owner <- match(read$unit[rows], units)
    own <- take_rows(choose(unit_cells, count, picks), owner)
    list(rows = rows, cells = c(own, choose(row_cells, count, picks[owner])))
  }
  valued <- intersect(names, valued)
  parts <- lapply(
    filter_units(model, read, "unknown", run, summarise, valued),
    `[[`,
    "summary"
  )
  take_rows(
    stack_tables(lapply(parts, `[[`, "cells")),
    order(unlist(lapply(parts, `[[`, "rows")))
  )
}

# The mean of each `count` values in turn, or the commonest level.
consensus <- function(column, x, count) {
  if (count > 1 && column$kind == "number" && !is.factor(x)) {
    numbers <- matrix(as_number(column, x), count)
    means <- replace(
      colMeans(numbers, na.rm = TRUE),
      colMeans(is.na(numbers)) > 0.5,
      NA
    )
    return(values_at(column, means))
  }
  codes <- group_rows(list(x))
  modes <- apply(matrix(seq_along(x), count), 2, function(at) {
    at[which.max(tabulate(match(codes[at], codes[at])))]
  })
  take_cells(x, modes)
}
