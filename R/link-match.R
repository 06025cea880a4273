# Matching drawn rows to a second parent. Each row has drawn the columns that it
# wants of that parent, and each parent has a number of places.

# A row chooses among this many free places in each round.
num_match_offers <- 24
max_match_rounds <- 40

# `wanted` and `offered` are matrices of the rows' and the parents' coordinates.
# Both have a `group`, within which they match. A row may not take its `barred`
# parent, nor one that a row with the same `owner` has. While it has a choice,
# nor may it take one for which breaks_condition(rows, parents).
# Returns each row's parent, or NA where none is left.
match_parents <- function(rows, parents) {
  at <- rep(NA_integer_, length(rows$group))
  rows$owner <- rows$owner %||% at
  places <- places_of(rows, parents)
  for (round in seq_len(max_match_rounds)) {
    open <- which(is.na(at) & rows$group %in% parents$group)
    if (length(open) == 0) {
      break
    }
    # In the last rounds, a parent may take more rows than it has places.
    is_late <- round > 0.75 * max_match_rounds
    if (is_late) {
      places <- order(parents$group)
    }
    # And in the very last, no row is lost to a found condition or a mere habit.
    if (round > 0.9 * max_match_rounds) {
      rows$breaks_condition <- NULL
      rows$owner[isTRUE(rows$may_come_back)] <- NA
    }
    taken <- (rows$owner * length(parents$group) + at)[!is.na(at + rows$owner)]
    bids <- lapply(
      split(open, seq_along(open) %/% 50000),
      best_offers,
      rows,
      parents,
      places,
      taken
    )
    bids <- do.call(rbind, unname(bids))
    bids <- bids[order(bids$distance), ]
    bids <- bids[is_late | !duplicated(bids$place), ]
    pairs <- rows$owner[bids$row] * length(parents$group) + places[bids$place]
    bids <- bids[!duplicated(pairs, incomparables = NA), ]
    at[bids$row] <- places[bids$place]
    places <- places[!seq_along(places) %in% bids$place]
  }
  at
}

# A parent for each place, sorted by group. A group's places are scaled up to
# its rows.
places_of <- function(rows, parents) {
  num_groups <- max(rows$group, parents$group, 1, na.rm = TRUE)
  capacity <- parents$capacity + 1e-6
  scales <- tabulate(rows$group, num_groups) /
    sum_by(capacity, parents$group, num_groups)
  capacity <- capacity * pmax(scales, parents$least_scale)[parents$group]
  sorted <- order(parents$group, stats::runif(length(capacity)))
  rep(sorted, diff(c(0, round(cumsum(capacity[sorted])))))
}

best_offers <- function(open, rows, parents, places, taken) {
  groups <- parents$group[places]
  firsts <- findInterval(rows$group[open] - 0.5, groups)
  sizes <- findInterval(rows$group[open], groups) - firsts
  row <- rep(open[sizes > 0], each = num_match_offers)
  place <- rep(firsts[sizes > 0], each = num_match_offers) +
    ceiling(
      stats::runif(length(row)) * rep(sizes[sizes > 0], each = num_match_offers)
    )
  parent <- places[place]
  distance <- rowSums(pmin(
    abs(
      rows$wanted[row, , drop = FALSE] - parents$offered[parent, , drop = FALSE]
    ),
    3
  ))
  is_barred <- (rows$owner[row] * length(parents$group) + parent) %in%
    taken |
    (parent == (rows$barred[row] %||% 0)) %in% TRUE
  if (!is.null(rows$breaks_condition)) {
    is_barred <- is_barred | rows$breaks_condition(row, parent)
  }
  distance[is_barred] <- Inf
  best <- order(row, distance)[!duplicated(row)]
  best <- best[distance[best] < Inf]
  data.frame(row = row[best], place = place[best], distance = distance[best])
}

# Coordinates of two tables of the same columns: numbers by their rank among the
# parents', and levels far apart.
match_coordinates <- function(wanted, offered) {
  pairs <- Map(
    function(x, y) {
      places <- if (is_category(y)) {
        labels <- c(as.character(x), as.character(y))
        3 * match(labels, labels)
      } else {
        numbers <- as.double(c(unclass(x), unclass(y)))
        3 *
          findInterval(numbers, sort(as.double(unclass(y)))) /
          max(length(y), 1)
      }
      replace(places, is.na(places), -3)
    },
    wanted,
    offered
  )
  both <- matrix(
    as.double(unlist(pairs)),
    nrow(wanted) + nrow(offered),
    length(pairs)
  )
  is_wanted <- seq_len(nrow(both)) <= nrow(wanted)
  list(
    wanted = both[is_wanted, , drop = FALSE],
    offered = both[!is_wanted, , drop = FALSE]
  )
}

# A match step has its `link`, and what learn_match() says of it. Rows that find
# no parent are left out.
with_match <- function(step, database) {
  link <- database$links[[step$link]]
  table <- database$tables[[link$child]]
  offered <- database$tables[[link$parent]][step$wanted]
  wanted <- table[names(step$wanted)]
  # The parent's count comes last, and is NA where the link is.
  is_linked <- !is.na(wanted[[ncol(wanted)]])
  back <- if (is.null(step$again)) integer(nrow(table)) else table[[step$again]]
  coordinates <- match_coordinates(wanted, offered)
  group_of <- function(name) {
    if (is.null(step$within)) {
      rep(1L, nrow(database$tables[[name]]))
    } else {
      owner_rows(database, name)[[step$within]]
    }
  }
  partner <- if (!is.null(step$partner)) database$links[[step$partner]]$at
  groups <- group_of(link$parent)
  own <- cells_of_sources(step$sources, database, link$child)
  theirs <- cells_of_sources(step$offers, database, link$parent)
  at <- match_parents(
    list(
      wanted = coordinates$wanted,
      group = replace(group_of(link$child), !is_linked | back > 0, NA),
      owner = if (step$is_unique) partner,
      may_come_back = !is.null(step$again),
      barred = if (step$is_distinct) partner,
      breaks_condition = function(rows, parents) {
        cells <- c(list(rows), take_rows(own, rows), take_rows(theirs, parents))
        breaks_any(step$conditions, cells)
      }
    ),
    list(
      offered = coordinates$offered,
      group = replace(groups, is.na(groups), max(groups, 0, na.rm = TRUE) + 1),
      # A table of under `min_count` rows keeps no counts.
      capacity = pmax(offered[[ncol(offered)]], 0, na.rm = TRUE),
      # A public table's counts are those of the real rows, however many are
      # drawn.
      least_scale = 1 * !link$parent %in% database$public
    )
  )
  if (step$is_single) {
    at[duplicated(at)] <- NA
  }
  from <- seq_along(at) - back
  while (any(from != from[from])) {
    from <- from[from]
  }
  database$links[[step$link]]$at <- at[from]
  database_rows(
    database,
    which(!is.na(at[from]) | !is_linked[from]),
    link$child
  )
}
