# The search for empty regions, between a gate and a follower: skip rules.
#
# A follower is *blank* where it has NA, zero or a code. A *region* is some
# levels of a gate, or one end of its range, in which every row is blank or none
# is.

find_skips <- function(views, rules) {
  gates <- gate_codes(views)
  computed <- of_kind(rules, "computed")
  found <- list()
  # A follower has more blanks than its gate. A formula gives its own blanks.
  followers <- views[order(-vapply(views, `[[`, 1L, "num_known"))]
  followers <- followers[
    !names(followers) %in%
      dependents_of(Filter(function(rule) is.null(rule$parts), computed))
  ]
  for (view in followers) {
    usable <- gates[
      !names(gates) %in% followers_of(view$name, c(computed, found))
    ]
    for (blank in blanks_of(view)) {
      found <- c(found, skips_of(view, blank, usable))
    }
  }
  mark_shared_gaps(
    c(found, skips_by_known_gates(found, followers, computed)),
    views
  )
}

# A gate that skips one column often skips its neighbours. That takes no search,
# so far less evidence will do, and one row may have slipped.
skips_by_known_gates <- function(found, views, computed) {
  table <- lapply(views, `[[`, "cells")
  skips <- Filter(
    function(rule) {
      length(rule$skips) > 0 && all(rule$columns %in% names(views))
    },
    found
  )
  more <- list()
  for (skip in utils::head(
    skips[!duplicated(lapply(skips, function(rule) rule$expr[[2]]))],
    20
  )) {
    gate <- skip$expr[[2]]
    rows <- which(evaluate_rule(skip, gate, table))
    barred <- c(
      all.vars(gate),
      dependents_of(Filter(
        function(rule) any(all.vars(gate) %in% rule$columns),
        c(found, more, computed)
      ))
    )
    for (view in views[!names(views) %in% barred]) {
      if (any(is_skipped(c(found, more), table, view$name)[rows])) {
        next
      }
      seen <- sum(!is.na(view$values[rows]))
      is_empty <- seen <= 1 &&
        evidence_of_few(
          seen,
          length(rows),
          view$num_known / length(view$values)
        ) >=
          known_gate_evidence
      if (
        is_empty &&
          !any(all.vars(gate) %in% followers_of(view$name, c(found, more)))
      ) {
        more <- c(
          more,
          list(new_skip(
            call("if", gate, among(view$name, NA)),
            view$name,
            all.vars(gate)
          ))
        )
      }
    }
  }
  more
}

# One chance in about 30.
known_gate_evidence <- 3.4

new_skip <- function(expr, follower, gates) {
  with_type(new_condition(expr, c(follower, gates), follower))
}

# Columns can be missing together because one question was missed, or because
# people drop out. Such a rule is marked `is_gap`, and does not stop imputation.
# A gate's NA is instead a value, as no year of death is for the living, if it
# is skipped itself, or if it goes both ways, is no step of a dropout, and is
# common or follows from another column.
mark_shared_gaps <- function(skips, views) {
  skipped <- character()
  for (i in seq_along(skips)) {
    rule <- skips[[i]]
    gates <- setdiff(rule$columns, rule$dependent)
    on_gaps <- length(rule$skips) > 0 &&
      all(vapply(gates, is_only_tested_for_na, NA, rule$expr)) &&
      !any(gates %in% skipped)
    if (on_gaps && is_telling_na(views[[gates[1]]], rule, views)) {
      skips[[i]]$skips <- rule$columns
    } else if (on_gaps) {
      skips[[i]]$is_gap <- TRUE
      next
    }
    skipped <- c(skipped, skips[[i]]$skips)
  }
  skips
}

followers_of <- function(names, rules) {
  repeat {
    more <- union(
      names,
      dependents_of(Filter(function(rule) any(rule$columns %in% names), rules))
    )
    if (length(more) == length(names)) {
      return(names)
    }
    names <- more
  }
}

# Each gate's rows as `code`s among its sorted `levels`, of which NA is the
# last. Of very many gates, those with the fewest gaps serve.
gate_codes <- function(views) {
  views <- Filter(function(view) length(view$levels) <= max_gate_levels, views)
  views <- utils::head(views[order(-vapply(views, `[[`, 1L, "num_known"))], 400)
  lapply(views, function(view) {
    view$has_levels <- !is.null(view$levels)
    view$levels <- view$levels %||%
      c(sort(unique(view$values)), if (view$num_known < length(view$values)) NA)
    view$code <- view$code %||% match(view$values, view$levels)
    view$extremes <- extremes_of(view)
    view
  })
}

extreme_size <- 15

# A few rows, in a column, from each set that could start a region.
extremes_of <- function(gate) {
  sets <- if (gate$has_levels) {
    Filter(
      function(rows) length(rows) >= 4,
      split(seq_along(gate$code), gate$code)
    )
  } else {
    sorted <- order(gate$values, na.last = NA)
    list(sorted, rev(sorted), which(is.na(gate$values)))
  }
  vapply(
    Filter(length, unname(sets)),
    rep_len,
    integer(extreme_size),
    extreme_size
  )
}

blanks_of <- function(view) {
  values <- view$values
  codes <- if (
    view$is_number && !is.object(view$cells) && view$num_distinct > 2
  ) {
    intersect(c(0, -1:-9, -99, -999), values)
  }
  # Among other negative numbers, a code must stand out by its rows.
  if (length(codes) > 0 && any(values < 0 & !values %in% codes, na.rm = TRUE)) {
    codes <- Filter(
      function(code) code < -9 || mean(values %in% code) > 0.02,
      codes
    )
  }
  blanks <- c(if (anyNA(values)) list(NA), as.list(codes))
  Filter(
    function(blank) min(sum(values %in% blank), sum(!values %in% blank)) >= 4,
    blanks
  )
}

skips_of <- function(view, blank, gates) {
  is_blank <- view$values %in% blank
  if (identical(blank, 0)) {
    gates <- gates_of_zeros(gates, is_blank)
  }
  # Beside a code, NA is just a gap.
  open <- which(is_blank | !is.na(view$values))
  # A follower that belongs to a gate's groups has one gap for each, and not one
  # for each row.
  gates <- Filter(
    function(gate) gate$has_levels || !is_of_groups(view, gate),
    gates
  )
  regions <- list()
  while (length(regions) < 3 && any(is_blank[open])) {
    region <- best_region(gates, open, is_blank) %||%
      joint_region(gates, open, is_blank)
    if (
      is.null(region) ||
        identical(blank, 0) && !region$has_levels && region$left > 0
    ) {
      break
    }
    regions <- c(regions, list(region))
    open <- setdiff(open, region$rows)
  }
  if (length(regions) == 0) {
    return(NULL)
  }
  skip_conditions(view, blank, regions, gates, open[is_blank[open]])
}

# Zero is also just a small value. So a number is its gate only if it accounts
# for every zero, which a few rows mostly rule out.
gates_of_zeros <- function(gates, is_zero) {
  few <- probe_rows(length(is_zero))
  zeros <- few[is_zero[few]]
  others <- few[!is_zero[few]]
  are_apart <- function(values) {
    bottom <- min(values[zeros], Inf, na.rm = TRUE)
    outside <- values[others]
    top <- max(values[zeros], -Inf, na.rm = TRUE)
    all(outside > top, na.rm = TRUE) || all(outside < bottom, na.rm = TRUE)
  }
  Filter(
    function(gate) {
      gate$has_levels ||
        length(zeros) >= 0.05 * length(few) && are_apart(gate$values)
    },
    gates
  )
}

# `left` has the blank rows outside the regions. If they all have a gap in a
# gate, the rule still holds both ways in any rows where the gates are known.
skip_conditions <- function(view, blank, regions, gates, left) {
  gate <- joined("|", lapply(regions, `[[`, "expr"))
  names <- unique(unlist(lapply(regions, `[[`, "columns")))
  then <- among(view$name, unique(c(blank, if (anyNA(view$values)) NA)))
  otherwise <- negated(among(view$name, blank))
  has_gap <- Reduce(`|`, lapply(gates[names], function(x) is.na(x$values)))
  gated <- unlist(lapply(regions, `[[`, "rows"))
  exprs <- if (length(left) == 0) {
    list(call("if", gate, then, otherwise))
  } else if (all(has_gap[left]) && !all(has_gap[-gated])) {
    are_known <- lapply(names, function(name) negated(among(name, NA)))
    list(
      call("if", gate, then),
      call("if", joined("&", c(are_known, negated(gate))), otherwise)
    )
  } else {
    list(call("if", gate, then))
  }
  lapply(exprs, new_skip, view$name, names)
}

# Blanks that need two gates at once lie outside a region with none.
joint_region <- function(gates, rows, is_blank) {
  outer <- best_region(gates, rows, !is_blank)
  inner <- if (!is.null(outer)) {
    best_region(gates, setdiff(rows, outer$rows), is_blank)
  }
  if (!is.null(inner)) {
    inner$expr <- call("&", negated(outer$expr), inner$expr)
    inner$columns <- c(outer$columns, inner$columns)
    inner$has_levels <- inner$has_levels && outer$has_levels
    inner
  }
}

# The region with the most of `rows`, all of them marked, that chance cannot
# explain. Gates are tried on a few rows first.
best_region <- function(gates, rows, is_marked) {
  # This search is narrow, unless there are a hundred gates.
  needed <- min_evidence - 7 + 1.5 * log(length(gates) + 1)
  if (length(rows) == length(is_marked)) {
    extremes <- lapply(gates, `[[`, "extremes")
    is_pure <- colSums(matrix(
      is_marked[unlist(extremes, use.names = FALSE)],
      extreme_size
    )) ==
      extreme_size
    gates <- gates[unique(rep(
      seq_along(gates),
      lengths(extremes) / extreme_size
    )[is_pure])]
  }
  if (length(rows) > 2000) {
    marked <- rows[is_marked[rows]]
    few <- union(
      rows[probe_rows(length(rows))],
      marked[probe_rows(length(marked))[seq_len(min(length(marked), 200))]]
    )
    sizes <- vapply(
      gates,
      function(gate) size_of_region(pure_region(gate, few, is_marked, 5)),
      1
    )
    gates <- gates[sizes > 0 & rank(-sizes, ties.method = "first") <= 6]
  }
  regions <- Filter(
    Negate(is.null),
    lapply(gates, pure_region, rows, is_marked, needed)
  )
  if (length(regions) > 0) {
    regions[[which.max(vapply(regions, size_of_region, 1))]]
  }
}

# Among equals, levels make the plainer rule.
size_of_region <- function(region) {
  length(region$rows) + isTRUE(region$has_levels) / 2
}

pure_region <- function(gate, rows, is_marked, needed) {
  codes <- gate$code[rows]
  marked <- tabulate(codes[is_marked[rows]], length(gate$levels))
  others <- tabulate(codes, length(gate$levels)) - marked
  if (!any(marked > 0 & others == 0) || sum(others) == 0) {
    return(NULL)
  }
  region <- (if (gate$has_levels) pure_levels else pure_end)(
    gate,
    marked,
    others,
    needed
  )
  if (!is.null(region)) {
    inside <- region$is_inside[codes]
    list(
      expr = region$expr,
      columns = gate$name,
      rows = rows[inside],
      left = sum(is_marked[rows[!inside]]),
      has_levels = gate$has_levels
    )
  }
}

# If the gate decides every row, each level's rows after its first bear that
# out. Otherwise a level must be large enough to rule out a mere high rate.
pure_levels <- function(gate, marked, others, needed) {
  rate <- sum(marked) / sum(marked + others)
  is_pure <- marked > 0 & others == 0
  if (all(marked == 0 | others == 0)) {
    evidence <- evidence_of_few(0, sum(pmax(marked - 1, 0)), 1 - rate) +
      evidence_of_few(0, sum(pmax(others - 1, 0)), rate)
  } else {
    is_pure <- is_pure &
      evidence_of_few(0, marked, 1 - rate) >= 6 + log(length(marked))
    evidence <- evidence_of_few(0, sum(marked[is_pure]), 1 - rate) *
      (sum(marked[is_pure]) >= 30)
  }
  if (evidence >= needed) {
    list(expr = among(gate$name, gate$levels[is_pure]), is_inside = is_pure)
  }
}

# NA, or an end of the range. Where the rate merely climbs towards that end, the
# rows just outside are nearly all marked too.
pure_end <- function(gate, marked, others, needed) {
  is_value <- !is.na(gate$levels)
  by_na <- if (!all(is_value)) {
    both <- function(x) c(sum(x[is_value]), x[!is_value])
    pure_levels(
      list(name = gate$name, levels = c(0, NA)),
      both(marked),
      both(others),
      needed
    )$is_inside
  }
  if (any(by_na)) {
    return(list(
      expr = if (by_na[2]) {
        among(gate$name, NA)
      } else {
        negated(among(gate$name, NA))
      },
      is_inside = by_na[1 + !is_value]
    ))
  }
  for (upwards in c(TRUE, FALSE)) {
    along <- which(is_value & marked + others > 0)
    along <- if (upwards) along else rev(along)
    edge <- match(TRUE, others[along] > 0, nomatch = 1)
    count <- sum(marked[along[seq_len(edge - 1)]])
    outside <- along[seq_along(along) >= edge]
    near <- outside[
      cumsum((marked + others)[outside]) - (marked + others)[outside] <
        max(min(count, 150), 50)
    ]
    inside <- min(count, 100)
    evidence <- lchoose(inside + sum((marked + others)[near]), inside) -
      lchoose(inside + sum(marked[near]), inside)
    if (count >= extreme_size && evidence >= needed) {
      return(threshold_region(
        gate,
        sort(gate$levels[along[edge - 1:0]]),
        upwards
      ))
    }
  }
  NULL
}

threshold_region <- function(gate, between, is_below) {
  cut <- roundest_between(between[1], between[2])
  expr <- call(
    if (is_below) "<" else ">=",
    numeric_term(gate$name, gate$cells),
    cut
  )
  list(
    expr = if (anyNA(gate$levels)) {
      call("&", negated(among(gate$name, NA)), expr)
    } else {
      expr
    },
    is_inside = ((gate$levels < cut) == is_below) %in% TRUE
  )
}

# A question has a few answers. A longer list is of places or people, some of
# whom merely lack the follower.
max_gate_levels <- 16

is_of_groups <- function(view, gate) {
  gate$num_distinct <= gate$num_known / 3 &&
    view$num_distinct > 2 &&
    view$num_distinct <= gate$num_distinct &&
    is_constant_within(view, gate)
}

# Whether a gate's NA is a state of the row, and no mere gap.
is_telling_na <- function(gate, rule, views) {
  absent <- is.na(gate$values)
  is_step <- function(view) {
    counts <- range(sum(absent), sum(is.na(view$values)))
    counts[1] < counts[2] &&
      2 * counts[1] > counts[2] &&
      sum(absent & is.na(view$values)) == counts[1]
  }
  tells <- function(view) {
    view$is_number &&
      !anyNA(view$values) &&
      abs(stats::cor(rank(view$values), absent)) >= 0.5
  }
  length(rule$expr) == 4 &&
    !any(vapply(views, is_step, NA)) &&
    (mean(absent) >= 0.4 || any(vapply(views, tells, NA)))
}
