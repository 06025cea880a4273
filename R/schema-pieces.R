# Cutting a number's range into pieces, on each of which its density is
# constant.
#
# Trees see only bins. A point mass is a piece of its own, a gap has none, and
# the pieces of a patch follow its smoothed density.

# Returns the `breaks`, and the `pieces` with their weights as `share`.
cut_into_pieces <- function(support, edges, barred, lattice) {
  masses <- lapply(support, `[`, support$patch == 0)
  cells <- patch_cells(support, 2 * length(edges), lattice$step > 0)
  cuts <- unlist(
    c(
      masses[c("left", "right")],
      cells[c("left", "right")],
      barred,
      end_cuts(cells, lattice)
    ),
    use.names = FALSE
  )
  breaks <- sort(unique(c(edges, cuts[cuts > edges[1] & cuts < max(edges)])))
  centres <- midpoints(breaks)
  mass <- interval_of(centres, masses)
  is_barred <- rowSums(
    outer(centres, barred$left, ">") & outer(centres, barred$right, "<")
  ) >
    0
  cell <- replace(interval_of(centres, cells), mass > 0 | is_barred, 0)
  open <- cell > 0
  share <- c(0, masses$weight)[mass + 1]
  share[open] <- smooth_pieces(
    cells,
    cell[open],
    diff(breaks)[open],
    centres[open]
  )
  index <- which(open | mass > 0)
  exact <- c(NA, masses$value)[mass + 1]
  exact[open] <- cells$value[cell[open]]
  list(
    breaks = breaks,
    pieces = c(
      list(
        index = index,
        bin = findInterval(centres[index], edges, all.inside = TRUE),
        share = pmax(share[index], 1e-200)
      ),
      piece_bounds(breaks[index], breaks[index + 1], exact[index], lattice)
    )
  )
}

# Which of some ordered, disjoint intervals holds each position, or 0.
interval_of <- function(positions, intervals) {
  at <- findInterval(positions, cummax(intervals$left))
  at * (positions <= c(Inf, intervals$right)[at + 1])
}

piece_bounds <- function(from, to, exact, lattice) {
  if (lattice$step > 0) {
    is_single <- is.na(exact) & to - from == 1
    exact[is_single] <- piece_values(lattice, from[is_single] + 0.5, NA)
    return(list(low = from + 0.5, high = to - 0.5, exact = exact))
  }
  within_data <- function(x) {
    ifelse(is.na(exact), pmin(pmax(x, lattice$min), lattice$max), exact)
  }
  list(low = within_data(from), high = within_data(to), exact = exact)
}

# A value with this many rows has a share of its own to keep.
least_lone_count <- 5

# Runs of about `num_cells` distinct values of equal weight, and finer ones in
# the tails. A patch of one distinct value keeps its `value`.
patch_cells <- function(support, num_cells, on_lattice) {
  support <- lapply(support, `[`, support$patch > 0)
  size <- length(support$patch)
  if (size == 0) {
    return(support)
  }
  starts_patch <- c(TRUE, diff(support$patch) > 0)
  rank <- sequence(tabulate(support$patch))
  from_end <- tabulate(support$patch)[support$patch] - rank + 1
  steps <- unique(round(1.5^(2:40)))
  is_fine <- pmin(rank - 1, from_end) %in% steps[steps < size / num_cells * 2]
  starts <- quantile_starts(support$weight, min(num_cells, size)) | is_fine
  # Where weights dwindle, one cell would spread a little of them far too wide.
  starts <- starts |
    (seq_len(size) - cummax(seq_len(size) * starts)) %%
      ceiling(3 * size / num_cells) ==
      0
  # A cell of one value at a patch's end would be only half as wide as it is
  # likely, unless the values crowd their lattice.
  touches <- c(FALSE, support$left[-1] <= support$right[-size])
  is_common <- support$count >= least_lone_count
  is_apart <- touches | is_common | c(FALSE, is_common[-size])
  starts <- starts_patch | starts & (rank > 2 & from_end > 1 | is_apart)
  first <- which(starts)
  last <- c(first[-1] - 1, size)
  cut <- halfway_after(support, last, on_lattice)
  cells <- lapply(
    support[c("weight", "square")],
    sum_by,
    cumsum(starts),
    length(first)
  )
  c(
    cells,
    list(
      patch = support$patch[first],
      value = ifelse(
        rank[first] == 1 & from_end[first] == 1,
        support$value[first],
        NA_real_
      ),
      left = ifelse(
        starts_patch[first],
        support$left[first],
        c(NA, cut[-length(cut)])
      ),
      right = ifelse(from_end[last] == 1, support$right[last], cut)
    )
  )
}

# For each cell: -1 at its patch's start, 1 at its end, and otherwise 0.
end_sides <- function(cells) {
  (!duplicated(cells$patch, fromLast = TRUE)) - (!duplicated(cells$patch))
}

# The cells at a patch's ends may be wide, so they are cut finer.
end_cuts <- function(cells, lattice) {
  at <- which(end_sides(cells) != 0)
  cuts <- cells$left[at] + outer(cells$right[at] - cells$left[at], 1:3 / 4)
  if (lattice$step > 0) floor(cuts) + 0.5 else cuts
}

# The weight of each piece, from its cell and its width. Within an end cell, the
# density goes on falling as it fell from the cell before.
smooth_pieces <- function(cells, cell, widths, centres) {
  room <- sum_by(widths, cell, length(cells$weight))
  weights <- cells$weight
  for (at in split(which(room > 0), cells$patch[room > 0])) {
    weights[at] <- smooth_weights(weights[at], cells$square[at], room[at])
  }
  side <- end_sides(cells)
  inner <- seq_along(side) - side
  fall <- log(weights[inner] / room[inner] * room / weights) *
    2 *
    room /
    (room + room[inner])
  slope <- -side * pmin(pmax(fall, 0, na.rm = TRUE), 2)
  along <- (centres - cells$left[cell]) / (cells$right - cells$left)[cell]
  weights[cell] * share_within(widths * exp(slope[cell] * along), cell)
}
