# The one retry loop. A cell, a row, or all of a parent's rows are drawn again
# until they meet the rules, and otherwise keep their best try.

# What a breach costs. A row is never kept with a `hard` one. A `firm` one is of
# a found rule, which is worth every retry but never a row. A `soft` one is of a
# rule that real rows break too, or of a range. A found `formula` outranks the
# found conditions: that no week with some price had a discount is far weaker
# evidence than that every sale price is the price less the discount.
penalties <- c(soft = 1, firm = 10, formula = 1000, hard = 1e6)

# Some items have `costs`, and `cells` with an element for each. In each round,
# attempt(open, costs, round) tries those that cost over `enough`. It returns
# for each try its `items`, `costs` and `cells`, or NULL to give up. An item
# takes the first of its cheapest tries, so that is a fair draw among them.
retry <- function(costs, cells, attempt, enough = 0) {
  round <- 1
  while (any(costs > enough)) {
    tried <- attempt(which(costs > enough), costs, round)
    if (is.null(tried)) {
      break
    }
    picks <- order(tried$items, tried$costs)
    picks <- picks[!duplicated(tried$items[picks])]
    picks <- picks[tried$costs[picks] < costs[tried$items[picks]]]
    items <- tried$items[picks]
    costs[items] <- tried$costs[picks]
    for (name in names(cells)) {
      again <- unclass(tried$cells[[name]])[picks]
      cells[[name]] <- replace_cells(cells[[name]], items, again)
    }
    round <- round + 1
  }
  list(costs = costs, cells = cells)
}

# So many tries at once fit in memory.
max_tries <- 40000

repeated_items <- function(items, count) {
  rep(items, each = min(count, ceiling(max_tries / length(items))))
}

# A cell is drawn again so many times at once. Where the count is 0, it is drawn
# from what the rules allow, which finds even the one value that fits. A second
# time finds one that breaks still fewer rules.
cell_tries <- c(6, 30, 0, 0)

# New `points` for the cells of a `column` that have `costs`. The `mend` has:
#   rules, cells_at   as for allowed()
#   costs_at(points, rows)  what each would cost in its row
#   draw(rows)        a point for each, given the rest of its row
#   forecast(rows, costs)  all that those points could be
#   bars              if any, what a point from the forecast must cost less than
# A best guess is not drawn. It takes the middle of what is allowed, or the
# likeliest level.
mend_cells <- function(column, points, costs, mend, is_guess = FALSE) {
  counts <- cell_tries[cell_tries == 0 | !is_guess]
  attempt <- function(open, costs, round) {
    if (round > length(counts)) {
      return(NULL)
    }
    if (counts[round] > 0) {
      rows <- repeated_items(open, counts[round])
      points <- mend$draw(rows)
    } else {
      bars <- pmin(costs, mend$bars %||% Inf)
      kept <- allowed(
        mend$rules,
        column,
        mend$forecast(open, costs),
        mend$cells_at,
        function(points, rows) mend$costs_at(points, rows) < bars[rows]
      )
      if (length(kept$row) == 0) {
        return(NULL)
      }
      is_level <- column$kind != "number"
      kept <- forecast_at(kept, order(kept$row, -kept$weight * is_level))
      rows <- unique(kept$row)
      probs <- if (is_guess) 0.5 * !is_level else stats::runif(length(rows))
      points <- draw_from_forecast(kept, probs)
    }
    costs <- mend$costs_at(points, rows)
    list(items = rows, costs = costs, cells = list(points = points))
  }
  retry(costs, list(points = points), attempt)
}
