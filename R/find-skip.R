# The search for empty regions, between a gate and a follower: skip rules.
#
# A follower is *blank* where it has NA, zero or a code. In a *region* of a
# gate (find-gate-region.R), every row is blank or none is.

find_skips <- function(views, rules) {
  gates <- gate_codes(views)
  computed <- of_kind(rules, "computed")
  found <- list()
  # A follower has more blanks than its gate. A formula gives its own blanks.
  followers <- Filter(Negate(is_context), views)
  followers <- followers[order(-vapply(followers, `[[`, 1L, "num_known"))]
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
    c(found, skips_by_known_gates(found, views, followers, computed)),
    views
  )
}

# A gate that skips one column often skips its neighbours. That takes no search,
# so far less evidence will do, and one row may have slipped.
skips_by_known_gates <- function(found, views, followers, computed) {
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
    for (view in followers[!names(followers) %in% barred]) {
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

# Height and weight can be missing together because a visit was missed. Such a
# rule is marked `is_gap`, and imputation fills both. But a spouse's age and job
# are missing together because there is no spouse, and those must stay NA. The
# gate's NA is taken to be of that kind if it is itself skipped by another rule,
# or if is_telling_na().
mark_shared_gaps <- function(skips, views) {
  skipped <- character()
  for (i in seq_along(skips)) {
    rule <- skips[[i]]
    gates <- setdiff(rule$columns, rule$dependent)
    on_na <- all(vapply(gates, is_only_tested_for_na, NA, rule$expr))
    on_gaps <- on_na && length(rule$skips) > 0 && !any(gates %in% skipped)
    if (on_na && length(rule$skips) == 0 && length(rule$expr) == 4) {
      # The follower's zero is never seen beside a value, so it skips the gate.
      skips[[i]]$skips <- gates
    } else if (on_gaps && is_telling_na(views[[gates[1]]], rule, views)) {
      skips[[i]]$skips <- rule$columns
    } else if (is_answer_only(rule, views)) {
      gate <- negated(among(gates, NA))
      skips[[i]]$expr[[2]] <- skips[[i]]$shown[[2]] <- gate
      skips[[i]]$skips <- rule$columns
    } else if (on_gaps) {
      skips[[i]]$is_gap <- TRUE
      next
    }
    skips[[i]]["answers"] <- list(if (is_na_an_answer(rule, views)) gates)
    skipped <- c(skipped, skips[[i]]$skips)
  }
  skips
}

# Gaps go together. If a gate's every value blanks a follower, the gate's NA is
# an answer, as no cause of death is for the living.
is_answer_only <- function(rule, views) {
  gate <- views[[setdiff(rule$columns, rule$dependent)[1]]]
  if (length(rule$columns) != 2 || length(rule$skips) == 0) {
    return(FALSE)
  }
  is_known <- !is.na(gate$values)
  !all(is_known) && all(is.na(views[[rule$dependent]]$values[is_known]))
}

# Those with a year of death mostly have no pay after it. Were that year's NA
# mere gaps, those rows would lack their pay as often. If they hardly do, they
# are the living, and imputation must not give them a year.
is_na_an_answer <- function(rule, views) {
  gate <- views[[setdiff(rule$columns, rule$dependent)[1]]]
  is_blank <- is.na(views[[rule$dependent]]$values)
  is_absent <- is.na(gate$values)
  rate <- mean(is_blank[!is_absent])
  length(rule$columns) == 2 &&
    length(rule$skips) > 0 &&
    evidence_of_few(sum(is_blank[is_absent]), sum(is_absent), rate / 2) >=
      min_evidence / 2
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

is_of_groups <- function(view, gate) {
  gate$num_distinct <= gate$num_known / 3 &&
    view$num_distinct > 2 &&
    view$num_distinct <= gate$num_distinct &&
    is_constant_within(view, gate)
}

# Whether a gate's NA is a state of the row, and no mere gap. It must go both
# ways with its follower's, be no step in people dropping out wave by wave, and
# be common or follow from another column.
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
