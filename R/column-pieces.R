# Cutting each bin of a number into pieces.
#
# Trees see only bins. Within a bin the density is constant on each piece, and
# pieces follow the data: a point mass, a gap or a thinning tail gets its own.

# A split of a piece must raise the training log-likelihood by this many nats.
piece_min_gain <- 7

plogp <- function(weight, width) {
  score <- weight * log(weight / pmax.int(width, 0))
  score[weight <= 0] <- 0
  score
}

# The cuts, found greedily, within the interval that holds spots `index`.
piece_cuts <- function(spots, index, from, to, depth = 0) {
  if (length(index) == 0 || depth > 20) {
    return(NULL)
  }
  here <- lapply(spots, `[`, index)
  cuts <- best_cuts(here, from, to)
  if (length(cuts) == 0) {
    return(NULL)
  }
  edges <- c(from, cuts, to)
  piece <- piece_of(here, edges)
  c(
    cuts,
    unlist(lapply(seq_along(edges[-1]), function(i) {
      piece_cuts(spots, index[piece == i], edges[i], edges[i + 1], depth + 1)
    }))
  )
}

# One cut beside a spot, or two around the heaviest, or none.
best_cuts <- function(spots, from, to) {
  total <- sum(spots$weight)
  through <- cumsum(spots$weight)
  cuts <- c(spots$left, spots$right)
  below <- c(through - spots$weight, through)
  above <- pmax.int(total - below, 0)
  # A lone value is no evidence of a spike, however narrow.
  denser <- ifelse(below / (cuts - from) > above / (to - cuts), below, above)
  usable <- which(cuts > from & cuts < to & denser >= 2)
  scores <- (plogp(below, cuts - from) + plogp(above, to - cuts))[usable]
  needed <- plogp(total, to - from) + piece_min_gain
  spike <- spike_cuts(spots, from, to)
  if (spike$score > max(scores, needed)) {
    return(spike$cuts)
  }
  if (any(scores > needed)) cuts[usable[which.max(scores)]]
}

spike_cuts <- function(spots, from, to) {
  top <- which.max(spots$weight)
  weight <- spots$weight[top]
  cuts <- c(spots$left[top], spots$right[top])
  inner <- cuts[cuts > from & cuts < to]
  width <- cuts[2] - cuts[1]
  score <- plogp(weight, width) +
    plogp(sum(spots$weight[-top]), to - from - width)
  if (length(spots$weight) == 1 && weight >= 4) {
    score <- Inf
  }
  list(
    cuts = inner,
    score = if (weight >= 2 && length(inner) > 0) score else -Inf
  )
}

# The edges of all pieces. In a discrete column every value is a point mass.
piece_breaks <- function(spots, bins, edges, is_discrete) {
  cuts <- if (is_discrete) {
    c(spots$left, spots$right)
  } else {
    Map(
      piece_cuts,
      split(seq_along(bins), bins),
      edges[-length(edges)],
      edges[-1],
      MoreArgs = list(spots = spots)
    )
  }
  sort(unique(c(edges, unlist(cuts, use.names = FALSE))))
}

# Adds a light spot to each empty piece that is probably empty by chance, such
# as one between two repeated values, so that new values there are not shunned.
fill_chance_gaps <- function(spots, breaks) {
  centres <- middles(breaks)
  empty <- setdiff(seq_along(centres), piece_of(spots, breaks))
  below <- findInterval(centres[empty], spots$left)
  width <- spots$left[below + 1] - spots$right[below]
  expected <- width * rate_of_new_values(spots, below, width)
  # Seeing none of them is as much evidence of a true gap, in nats.
  kept <- which(expected > 0 & expected < piece_min_gain)
  weight <- expected / (1 + expected) * diff(breaks)[empty] / width
  at <- centres[empty][kept]
  filled <- Map(c, spots, list(at, weight[kept], at, at))
  lapply(filled, `[`, order(filled$left))
}

# Good and Turing's estimate, for the gap after each spot `below`: the density
# of the three values seen only once on each side. NA if a side has none.
rate_of_new_values <- function(spots, below, width) {
  lone <- which(spots$weight < 2)
  num_below <- findInterval(below, lone)
  first <- pmax(num_below - 2, 1)
  last <- pmin(num_below + 3, length(lone))
  span <- spots$right[c(NA, lone)[last + 1]] - spots$left[lone[first]] - width
  replace((last - first + 1) / span, num_below %in% c(0, length(lone)), NA)
}

piece_of <- function(spots, breaks) {
  findInterval((spots$left + spots$right) / 2, breaks, all.inside = TRUE)
}

middles <- function(edges) edges[-1] - diff(edges) / 2
