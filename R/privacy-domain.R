# The bins of a column in a private fit: from its public domain, or bought.
#
# A `blank` is the column's type alone, with no rows, levels or labels. `buy` is
# ask_curator() with this column's cells: buy(what, kind, share, query of the
# cells).

blank_of <- function(x) {
  if (is.factor(x)) {
    return(factor(ordered = is.ordered(x)))
  }
  is_typed <- inherits(x, c(time_classes, "integer64"))
  kept <- attributes(x)[intersect(names(attributes(x)), c("class", "tzone"))]
  if (inherits(x, "difftime")) {
    kept$units <- units(x)
  }
  `attributes<-`(vector(typeof(x)), if (is_typed) kept)
}

private_column <- function(blank, name, domain, buy) {
  known <- domain[!is.na(domain)]
  column <- if (is.logical(blank)) {
    values <- if (is.null(domain)) c(FALSE, TRUE) else as.logical(known)
    listed_column(blank, name, values)
  } else if (is_text(blank)) {
    text_column(blank, name, if (!is.null(domain)) as_utf8(known), buy)
  } else {
    number_column(blank, name, known, buy)
  }
  # Whether NA is common enough to draw is seen later, in the noisy counts.
  has_na <- is.null(domain) || anyNA(domain) || column$num_values == 0
  new_column(column, has_na = has_na)
}

listed_column <- function(blank, name, labels, ordered = FALSE) {
  labels <- unique(labels)
  if (is.factor(blank)) {
    blank <- factor(character(), labels, ordered = ordered)
  }
  list(
    name = name,
    prototype = prototype_of(blank),
    kind = "category",
    values = if (is.factor(blank)) seq_along(labels) else labels,
    labels = as.character(labels),
    used = seq_along(labels),
    num_values = length(labels),
    ordered = ordered
  )
}

# The order of a factor's levels is not public unless its domain gives it.
text_column <- function(blank, name, levels, buy) {
  if (!is.null(levels)) {
    return(listed_column(blank, name, levels, is.ordered(blank)))
  }
  counts <- buy("levels", "levels", 1, function(x) {
    text <- as_utf8(x)
    levels <- unique(text[!is.na(text)])
    stats::setNames(tabulate(match(text, levels), length(levels)), levels)
  })
  levels <- utils::head(names(counts), limits$levels - 1)
  listed_column(blank, name, c(levels, "Other"))
}

# A number's bins have edges on whole *ticks*, of which `scale` make a unit.
number_column <- function(blank, name, domain, buy) {
  domain <- if (!is.null(domain)) sort(unique(plain_numbers(domain)))
  range <- if (is.null(domain)) buy_range(buy) else range(domain)
  if (is.null(range)) {
    return(listed_column(blank, name, vector(typeof(blank))))
  }
  digits <- if (is.integer(blank) || inherits(blank, c("Date", "integer64"))) {
    0
  } else if (length(domain) > 2) {
    digits_of(domain) %||% 9
  } else {
    buy_decimals(buy, range)
  }
  # Every tick must be a whole number that a double holds.
  scale <- 10^min(digits, 15 - ceiling(log10(max(abs(range), 1))))
  ticks <- round(scale * if (length(domain) > 2) domain else range)
  if (length(domain) > 2) {
    return(ticked_column(blank, name, ticks, ticks, scale))
  }
  if (is.integer(blank)) {
    ticks <- pmin(pmax(ticks, -.Machine$integer.max), .Machine$integer.max)
  }
  edges <- if (is.null(domain)) {
    buy_edges(buy, ticks, scale)
  } else {
    fixed_edges(ticks)
  }
  ticked_column(blank, name, utils::head(edges, -1), edges[-1] - 1, scale)
}

# Each bin draws evenly from its `low` to its `high` tick.
ticked_column <- function(blank, name, low, high, scale) {
  size <- length(low)
  edges <- c(low, high[size] + 1) - 0.5
  edges[seq_len(size)[-1]] <- floor((high[-size] + low[-1]) / 2) + 0.5
  list(
    name = name,
    prototype = prototype_of(blank),
    kind = "number",
    lattice = list(
      origin = 0,
      step = 1,
      scale = scale,
      min = low[1] / scale,
      max = high[size] / scale
    ),
    edges = edges,
    breaks = edges,
    pieces = list(
      index = seq_len(size),
      bin = seq_len(size),
      share = rep(1, size),
      low = low,
      high = high,
      exact = ifelse(low == high, low / scale, NA)
    ),
    masses = rep(1 / size, size),
    walls = seq_len(size) == size,
    num_values = size,
    ordered = TRUE
  )
}

max_private_bins <- 128

# Nothing is known of the shape, so the bins are even, and finer near the least
# value and 0, where amounts crowd.
fixed_edges <- function(ends) {
  if (diff(ends) < max_private_bins) {
    return(seq(ends[1], ends[2] + 1))
  }
  start <- clamp(0, ends[1], ends[2])
  steps <- c(0, 1, diff(ends) * 2^seq(-14, -2, by = 1 / 3))
  edges <- c(seq(ends[1], ends[2] + 1, length.out = 41), start + steps)
  edges <- round(c(edges, start - steps))
  sort(unique(edges[edges >= ends[1] & edges <= ends[2] + 1]))
}

# In standard deviations of the noise. Chance passes it once in 300,000 cells.
clear_count <- 4.5

# The octaves that hold clearly many values, and their neighbours that may.
buy_range <- function(buy) {
  edges <- c(-2^(62:-40), 0, 2^(-41:62))
  counts <- buy("range", "counts", 0.3, function(x) {
    cells <- findInterval(plain_numbers(x), edges, all.inside = TRUE)
    tabulate(cells, length(edges) - 1)
  })
  clear <- which(counts > clear_count * attr(counts, "sd"))
  if (length(clear) == 0) {
    return(NULL)
  }
  run <- cumsum(counts < 2 * attr(counts, "sd"))
  likely <- which(counts >= 2 * attr(counts, "sd") & run %in% run[clear])
  edges[range(likely) + 0:1]
}

# The fewest decimals that nearly all values have, or else six digits in all.
buy_decimals <- function(buy, range) {
  most <- 6 - ceiling(log10(max(abs(range), 1e-12)))
  tried <- seq(0, max(most, 2))
  counts <- buy("decimals", "counts", 0.1, function(x) {
    x <- plain_numbers(x)
    is_off <- lapply(tried, function(k) abs(x - round(x, k)) > 1e-14 * abs(x))
    tabulate(Reduce(`+`, is_off) + 1, length(tried) + 1)
  })
  clear <- which(counts > 3 * attr(counts, "sd"))
  if (length(clear) > 0 && max(clear) <= length(tried)) {
    tried[max(clear)]
  } else {
    max(most, 0)
  }
}

# Each round cuts the crowded bins into eight, and drops empty ones at the ends.
num_split_rounds <- 4

buy_edges <- function(buy, ends, scale) {
  octaves <- round(scale * c(-2^(62:-40), 0, 2^(-40:62)))
  edges <- c(ends[1], octaves, 1, ends[2] + 1)
  edges <- sort(unique(edges[edges >= ends[1] & edges <= ends[2] + 1]))
  if (length(edges) > max_private_bins / 4) {
    edges <- edges[unique(round(seq(1, length(edges), length.out = 32)))]
  }
  is_cut <- rep(length(edges) <= 12, length(edges) - 1)
  for (round in seq_len(num_split_rounds)) {
    edges <- cut_bins(edges, is_cut)
    counts <- buy("bins", "counts", 0.15, function(x) {
      ticks <- round(plain_numbers(x) * scale)
      tabulate(findInterval(ticks, edges, all.inside = TRUE), length(edges) - 1)
    })
    noise <- attr(counts, "sd")
    edges_left <- merged_bins(edges, c(counts), noise)
    counts <- edges_left$counts
    edges <- edges_left$edges
    is_end <- seq_along(counts) %in% c(1, length(counts))
    least <- ifelse(is_end, 4 * noise, max(8 * noise, sum(counts) / 16))
    is_cut <- counts > least & diff(edges) > 1
    if (!any(is_cut)) {
      break
    }
  }
  edges
}

cut_bins <- function(edges, is_cut) {
  at <- which(is_cut)
  inner <- outer(1:7 / 8, diff(edges)[at]) + rep(edges[at], each = 7)
  sort(unique(c(edges, round(inner))))
}

# Drops the outermost bins while they seem empty, and joins runs of bins that
# are too thin to measure.
merged_bins <- function(edges, counts, noise) {
  num_empty <- function(counts) {
    is_filled <- counts > 2 * noise |
      cumsum(counts) > 1.5 * noise * sqrt(seq_along(counts))
    which.max(is_filled) - 1
  }
  kept <- seq(1 + num_empty(counts), length(counts) - num_empty(rev(counts)))
  kept <- sort(kept)
  edges <- edges[c(kept, max(kept) + 1)]
  counts <- counts[kept]
  least <- max(2 * noise, sum(counts) / (2 * max_private_bins))
  group <- rep(1L, length(counts))
  held <- 0
  for (i in seq_along(counts)[-1]) {
    held <- held + counts[i - 1]
    is_new <- max(counts[i - 0:1], held) >= least
    group[i] <- group[i - 1] + is_new
    held <- held * !is_new
  }
  list(
    edges = edges[c(which(!duplicated(group)), length(edges))],
    counts = sum_by(counts, group, max(group))
  )
}

# Every cell has a bin, so no value can raise an error. One outside the domain
# is clamped, or pooled with "Other" or the column's `usual` bin.
private_bins <- function(column, x) {
  bins <- if (column$kind == "number") {
    encode_number(column, plain_numbers(x))
  } else if (is_text(x) || is.logical(x)) {
    match(as_utf8(x), column$labels, match("Other", column$labels))
  } else {
    rep(NA_integer_, length(x))
  }
  bins[which_na(x)] <- if (column$has_na) column$num_bins else NA
  replace(bins, is.na(bins), column$usual %||% 1L)
}
