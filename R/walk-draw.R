# Drawing a child's rows: from row to row, for all parents at once.

# How often a row and all a parent's rows are tried, so many at a time, until
# they meet the rules. A declared rule on all the rows is given longer.
walk_attempts <- list(
  row = c(1, 6),
  parent = c(1, 4, 12),
  declared = c(1, 4, 12, 50, 200)
)

# A walk that is ready to go, with its `blocks`.
opened_walk <- function(walk) {
  walk$blocks <- lapply(
    c(first = "first", later = "later"),
    plan_row,
    walk = walk
  )
  walk
}

# Own columns with no rows.
blank_cells <- function(walk) {
  lapply(walk$columns[walk_names(walk)], values_at, numeric())
}

# For each code that is a window, the memory of walkers who have seen no row.
start_memory <- function(walk, given) {
  cells <- c(blank_cells(walk), take_rows(given, integer()))
  frame <- known_frame(cells, integer(), walk$codes, walk$columns)
  frame <- with_context(frame, names(Filter(is_window, walk$codes)))
  lapply(names(walk$codes), function(name) {
    code <- walk$codes[[name]]
    if (is_window(code)) {
      new_memory(as.character(code[[1]]), frame$cells[[name]])
    }
  })
}

walk_frame <- function(walk, given, memory, position, left) {
  list(
    cells = unclass(given)[seq_along(given)],
    codes = walk$codes,
    columns = walk$columns,
    memory = memory,
    walkers = seq_along(left),
    position = rep(position, length(left)),
    left = left
  )
}

blocks_at <- function(walk, position) {
  walk$blocks[[if (position == 1) "first" else "later"]]
}

# `given` has a row for each row to draw, and parents have `sizes` of those in
# turn. Returns the `cells` of the `rows` that could be drawn, and whether each
# parent `is_unmet`, so that its rows break a declared rule on them all.
draw_walk <- function(walk, given, sizes, run) {
  walk <- opened_walk(walk)
  firsts <- cumsum(sizes) - sizes
  has_whole <- length(of_type(walk$rules, "whole")) > 0
  counts <- walk_attempts[[if (has_whole) "declared" else "parent"]]
  # A parent's try is too many rows to be a cell, so retry() keeps its number.
  parts <- list(list(cells = blank_cells(walk), rows = integer()))
  num_tries <- 0
  attempt <- function(open, costs, round) {
    if (round > length(counts)) {
      return(NULL)
    }
    most <- ceiling(max_tries * sum(walk_attempts$row) / sum(sizes[open]))
    count <- clamp(counts[round], 1, most)
    parents <- rep(open, each = count)
    tries <- num_tries + seq_along(parents)
    num_tries <<- num_tries + length(parents)
    batch <- cumsum(!duplicated(parents)) %/% (max_tries / count / 2)
    costs <- lapply(split(seq_along(parents), batch), function(at) {
      own <- parents[at]
      tried <- walk_parents(walk, given, firsts[own], sizes[own], run)
      tried$parent <- tries[at][tried$walker]
      is_best <- tried$costs == stats::ave(tried$costs, own, FUN = min)
      parts[[length(parts) + 1]] <<- drawn_rows(tried, is_best[tried$walker])
      tried$costs
    })
    list(items = parents, costs = unlist(costs), cells = list(try = tries))
  }
  best <- retry(rep(Inf, length(sizes)), list(try = 0 * sizes), attempt)
  gathered <- function(name) unlist(lapply(parts, `[[`, name))
  kept <- which(gathered("parent") %in% best$cells$try)
  kept <- kept[order(gathered("rows")[kept])]
  list(
    cells = take_rows(stack_tables(lapply(parts, `[[`, "cells")), kept),
    rows = gathered("rows")[kept],
    is_unmet = best$costs >= unmet_cost
  )
}

drawn_rows <- function(part, rows) {
  list(
    cells = lapply(part$cells, take_cells, rows),
    rows = part$rows[rows],
    parent = part$parent[rows]
  )
}

# More than the loss of any number of rows.
unmet_cost <- 1e12

# A row that breaks a found rule is far better than a row that is lost.
firm_cost <- 1e-3

# One try for each walker, whose rows come after its `firsts` in `given`. Its
# `costs` count the rows that it lost, and those that break a found rule.
walk_parents <- function(walk, given, firsts, sizes, run) {
  walkers <- seq_along(sizes)
  memory <- start_memory(walk, given)
  costs <- 0 * sizes
  parts <- list()
  while (length(walkers) > 0) {
    position <- length(parts) + 1
    rows <- firsts[walkers] + position
    left <- sizes[walkers] - position
    frame <- walk_frame(walk, take_rows(given, rows), memory, position, left)
    frame <- draw_row(blocks_at(walk, position), frame, run)
    is_kept <- frame$penalties < penalties[["hard"]]
    costs[walkers] <- costs[walkers] +
      (!is_kept) * (left + 1) +
      firm_cost * (frame$penalties >= penalties[["firm"]])
    parts[[position]] <- drawn_rows(
      list(
        cells = frame$cells[walk_names(walk)],
        rows = rows,
        parent = walkers
      ),
      is_kept
    )
    going <- which(is_kept & left > 0)
    walkers <- walkers[going]
    if (length(going) > 0) {
      memory <- memory_after(frame, going)
    }
  }
  walker <- unlist(lapply(parts, `[[`, "parent"))
  tried <- list(
    cells = take_rows(
      stack_tables(lapply(parts, `[[`, "cells")),
      order(walker)
    ),
    rows = unlist(lapply(parts, `[[`, "rows"))[order(walker)],
    walker = sort(walker)
  )
  c(
    tried,
    list(
      costs = costs + unmet_cost * are_unmet(walk, given, tried, length(sizes))
    )
  )
}

are_unmet <- function(walk, given, tried, size) {
  rules <- of_type(walk$rules, "whole")
  is_unmet <- length(rules) > 0 & tabulate(tried$walker, size) == 0
  for (rule in if (length(tried$rows) > 0) rules) {
    cells <- c(tried$cells, take_rows(given, tried$rows))
    frame <- known_frame(cells, tried$walker, walk$codes, walk$columns)
    is_unmet[tried$walker[breaks_rule(
      rule,
      cells_for_rule(rule, frame)
    )]] <- TRUE
  }
  is_unmet
}

# A row whose earlier cells leave a later one no way is drawn again whole.
draw_row <- function(blocks, frame, run) {
  how <- list(uniform = stats::runif)
  filled <- fill_row(blocks, frame, how, run)
  attempt <- function(open, costs, round) {
    if (round <= length(walk_attempts$row) && length(blocks) > 2) {
      rows <- repeated_items(open, walk_attempts$row[round])
      tried <- fill_row(blocks, frame_rows(frame, rows), how, run)
      list(items = rows, costs = tried$penalties, cells = tried$cells)
    }
  }
  enough <- penalties[["firm"]] - 1
  filled[c("penalties", "cells")] <- retry(
    filled$penalties,
    filled$cells,
    attempt,
    enough
  )
  filled
}
