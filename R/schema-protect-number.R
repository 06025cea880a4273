# `min_count` for a column of numbers (see schema-protect.R).

# The known rows of a column of numbers in order of value, or none for a
# category.
sorted_rows <- function(x) {
  known <- if (!is_category(x)) which(is_known(x)) else integer()
  known[
    if (inherits(x, "integer64")) {
      bit64::order(x[known])
    } else {
      order(unclass(x)[known])
    }
  ]
}

top_code <- function(x, people, least) {
  rows <- sorted_rows(x)
  for (along in list(rows, rev(rows))[length(rows) > 0]) {
    seen <- lapply(people$ids, function(ids) {
      cumsum(people$counts[along] * !duplicated(ids[along]))
    })
    reach <- function(count) {
      match(TRUE, do.call(pmin, seen) >= count, nomatch = length(along))
    }
    edge <- along[reach(least)]
    x <- replace_cells(x, along[seq_len(reach(least))], unclass(x)[edge])
    sharers <- along[which(x[along] == x[edge])]
    own <- setdiff(sharers, along[seq_len(reach(least) - 1)])
    if (count_people_in(people, own) < least) {
      x <- with_round_end(x, along, edge, along[reach(2 * least + 1)])
    }
  }
  x
}

# The value in row `edge` is one person's. So the end moves in to the roundest
# number that is short of it, and no further than the value in row `inner`.
with_round_end <- function(x, along, edge, inner) {
  column <- c(
    list(name = "", prototype = prototype_of(x)),
    describe_integer64(x)
  )
  numbers <- as_number(column, x)
  side <- sign(numbers[inner] - numbers[edge])
  values <- sort(unique(numbers))
  if (side == 0) {
    return(x)
  }
  # No number between the parts of a formula's state means anything.
  part <- findInterval(numbers, attr(x, "splits"))
  if (part[edge] != part[inner]) {
    edge <- along[match(part[inner], part[along])]
  }
  ends <- side * numbers[c(edge, inner)]
  code <- side *
    if (ends[1] < ends[2]) roundest_between(ends[1], ends[2]) else ends[2]
  lattice <- find_lattice(values, length(values) >= 6)
  if (lattice$step > 0) {
    code <- from_position(lattice, round(to_position(lattice, code)))
  }
  rows <- along[side * numbers[along] < side * code]
  replace_cells(x, rows, from_number(column, rep(code, length(rows))))
}

# Rare values fall into runs of at least `least` rows. Each is replaced by a
# random one from its run's range, so no edge or repeat that is learnt later is
# one person's. A run too short for that, between common values or true gaps,
# joins the nearest of them.
blur_rare_values <- function(x, people, least) {
  rows <- sorted_rows(x)
  if (length(rows) == 0 || is_wide(x)) {
    return(x)
  }
  column <- c(
    list(name = "", prototype = prototype_of(x)),
    describe_integer64(x)
  )
  numbers <- as_number(column, x)[rows]
  values <- unique(numbers)
  lattice <- find_lattice(values, length(values) >= 6)
  place <- match(numbers, values)
  totals <- count_people(people_rows(people, rows), place, length(values))
  is_rare <- totals[place] < least
  if (!any(is_rare)) {
    return(x)
  }
  positions <- to_position(lattice, values)
  ranges <- run_ranges(positions, totals, least, lattice$step > 0)
  drawn <- stats::runif(
    sum(is_rare),
    ranges$low[place[is_rare]],
    ranges$high[place[is_rare]]
  )
  drawn <- piece_values(lattice, round_if(drawn, lattice$step > 0), NA)
  replace_cells(x, rows[is_rare], from_number(column, drawn))
}

# For each distinct value, the `low` and `high` ends of the range that stands
# for it.
run_ranges <- function(positions, totals, least, on_lattice) {
  half <- if (on_lattice) 0.5 else 0
  after_gap <- c(
    FALSE,
    is_true_gap(list(
      left = positions - half,
      right = positions + half,
      count = totals
    ))
  )
  is_rare <- totals < least
  # On a crowded lattice, a run may well pass over common values.
  stretch <- cumsum(after_gap)[is_rare]
  run <- cut_into_runs(totals[is_rare], stretch, least)
  low <- high <- positions
  spread <- function(f) stats::ave(positions[is_rare], run, FUN = f)
  low[is_rare] <- spread(min)
  high[is_rare] <- spread(max)
  pad <- ((high - low) / least / 2 * !on_lattice + 0.499 * on_lattice) * is_rare
  is_short <- replace(
    is_rare,
    is_rare,
    stats::ave(totals[is_rare], run, FUN = sum) < least
  )
  centres <- (low + high) / 2
  anchors <- which(!is_short)[order(centres[!is_short])]
  own <- seq_along(low)
  if (length(anchors) > 0) {
    own[is_short] <- anchors[
      findInterval(positions[is_short], midpoints(centres[anchors])) + 1
    ]
  }
  list(low = (low - pad)[own], high = (high + pad)[own])
}
