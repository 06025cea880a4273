# The regions of a gate that the search for skip rules tries: some of its
# levels, or one end of its range, in which every row is marked.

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

# `pregnancies` may be blank only for those who are male or under 12. If no one
# gate accounts for the blanks, this first sets aside a region that has none.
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
    evidence <- evidence_of_few(0, sum(marked[is_pure]), 1 - rate)
    # So few rows are soon matched by a rate that is merely high.
    evidence <- evidence / if (sum(marked[is_pure]) < 30) 1.5 else 1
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

extreme_size <- 15
