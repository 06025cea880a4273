# Turning conditions on one column into weights on its bins.

# Returns the `weights`, each the share of a bin that meets every term, and a
# `column` that draws only from those shares.
narrow_column <- function(column, terms) {
  if (column$kind == "number") {
    for (term in terms) {
      column$pieces <- narrow_pieces(column, term)
    }
    weights <- sum_by(column$pieces$share, column$pieces$bin, column$num_values)
    column$pieces$share <- column$pieces$share / weights[column$pieces$bin]
    other_bins <- if (column$has_na) column$num_bins
  } else {
    weights <- NULL
    other_bins <- seq_len(column$num_bins)
  }
  if (length(other_bins) > 0) {
    cells <- stats::setNames(
      list(decode_column(column, other_bins, 0.5)),
      column$name
    )
    weights <- c(weights, Reduce(`&`, lapply(terms, meets, cells)))
  }
  if (!any(weights > 0)) {
    fail_rule(
      do.call(term_label, terms),
      " cannot be met.",
      hint = if (column$kind == "number") {
        paste0(
          "The model draws ",
          if (!column$has_na) "no NA there, and ",
          "no value outside the training range or in a gap within it.",
          if (!startsWith(terms[[1]]$label, "The rule")) {
            " `given` can fix any number."
          }
        )
      } else {
        paste0("Its levels are ", quoted(column$labels[column$used], 10), ".")
      }
    )
  }
  list(weights = pmin(as.double(weights), 1), column = column)
}

# A lattice with up to this many points has each of them tried.
max_points_to_try <- 2^22

# Keeps the parts of pieces that meet a term.
narrow_pieces <- function(column, term) {
  sizes <- column$pieces$high - column$pieces$low + 1
  if (column$lattice$step > 0 && sum(sizes) <= max_points_to_try) {
    keep_points_met(column, term)
  } else {
    keep_parts_met(column, term)
  }
}

keep_points_met <- function(column, term) {
  pieces <- column$pieces
  sizes <- pieces$high - pieces$low + 1
  owner <- rep(seq_along(sizes), sizes)
  positions <- pieces$low[owner] + sequence(sizes) - 1
  met <- positions_met(column, term, positions, pieces$exact[owner])
  joins_last <- c(FALSE, diff(owner) == 0 & met[-1] & met[-length(met)])
  first <- which(met & !joins_last)
  last <- which(met & !c(joins_last[-1], FALSE))
  runs <- lapply(pieces, `[`, owner[first])
  runs$share <- runs$share * (last - first + 1) / sizes[owner[first]]
  runs[c("low", "high")] <- list(positions[first], positions[last])
  runs
}

positions_met <- function(column, term, positions, exact) {
  numbers <- piece_values(column$lattice, positions, exact)
  meets(term, stats::setNames(list(from_number(column, numbers)), column$name))
}

# A part that is met only in places is cut finer and tried again. Where those
# places are scattered, probes would miss most, so rejection is left to it all.
keep_parts_met <- function(column, term) {
  whole <- pieces <- cut_pieces(column, term_constants(term, column))
  is_open <- rep(TRUE, length(pieces$bin))
  for (parts in c(32, rep(16, 8))) {
    if (!any(is_open) || sum(is_open) * parts > 1e6) {
      break
    }
    column$pieces <- pieces
    open <- lapply(pieces, `[`, is_open)
    fractions <- rep(seq_len(parts - 1) / parts, each = sum(is_open))
    column$pieces <- cut_pieces(
      column,
      open$low + fractions * (open$high - open$low)
    )
    votes <- probe_pieces(column, term)
    if (is_scattered(votes)) {
      return(whole)
    }
    pieces <- lapply(column$pieces, `[`, votes > 0)
    is_open <- votes[votes > 0] < 1
  }
  pieces
}

# An interval has two ends, so only two parts are met in places.
is_scattered <- function(votes) {
  mixed <- votes > 0 & votes < 1
  sum(mixed) > 64 || sum(mixed) > max(4, 0.9 * sum(votes > 0))
}

# The share of a few probes in each piece that meet the term.
probe_pieces <- function(column, term) {
  pieces <- column$pieces
  on_lattice <- column$lattice$step > 0
  fractions <- if (on_lattice) {
    c(0, 0.37, 0.5, 1)
  } else {
    c(1e-9, 0.37, 0.5, 1 - 1e-9)
  }
  positions <- pieces$low + outer(pieces$high - pieces$low, fractions)
  if (on_lattice) {
    positions <- round(positions)
  }
  exact <- rep(pieces$exact, length(fractions))
  met <- positions_met(column, term, c(positions), exact)
  rowMeans(matrix(met, ncol = length(fractions)))
}

# The column's pieces, cut at these positions. On a lattice, a position goes to
# the piece above the cut.
cut_pieces <- function(column, cuts) {
  pieces <- column$pieces
  pad <- if (column$lattice$step > 0) 1 else 0
  cuts <- unique(if (pad == 1) ceiling(cuts) else cuts)
  owner <- findInterval(cuts, pieces$low, left.open = TRUE)
  inside <- owner > 0 & cuts < c(-Inf, pieces$high + pad)[owner + 1]
  owner <- c(seq_along(pieces$low), owner[inside])
  low <- c(pieces$low, cuts[inside])
  sorted <- order(owner, low)
  parts <- lapply(pieces, `[`, owner[sorted])
  whole <- parts$high - parts$low + pad
  parts$low <- low[sorted]
  continues <- which(diff(owner[sorted]) == 0)
  parts$high[continues] <- parts$low[continues + 1] - pad
  parts$share <- parts$share *
    ifelse(whole > 0, (parts$high - parts$low + pad) / whole, 1)
  parts
}

# Positions around the numbers that a term mentions. Probing alone could miss
# the single value in `x == 77516`.
term_constants <- function(term, column) {
  numbers <- constants_in(term$expr, column$name, term$env)
  positions <- to_position(column$lattice, numbers[is.finite(numbers)])
  if (column$lattice$step > 0) {
    c(round(positions), round(positions) + 1)
  } else {
    positions
  }
}

constants_in <- function(expr, name, env) {
  if (name %in% all.vars(expr)) {
    arguments <- if (is.call(expr)) as.list(expr)[-1]
    return(as.double(unlist(lapply(arguments, constants_in, name, env))))
  }
  # A fault here shows again, and is reported, when the whole term is evaluated.
  value <- tryCatch(eval(expr, env), error = function(e) NULL)
  if (is.atomic(value) && is.numeric(unclass(value))) as.double(value)
}
