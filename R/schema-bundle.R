# Finding columns that determine one another.

# Nats of evidence, against independence, that a relation must have.
min_bundle_evidence <- c(one_to_one = 12, many_to_one = 30)

# Returns the variables and, in `states`, each training row's state of each.
bundle_columns <- function(columns, bins, weights) {
  groups <- lapply(seq_along(columns), function(j) {
    list(
      columns = j,
      states = bins[[j]],
      size = columns[[j]]$num_bins,
      ordered = columns[[j]]$ordered,
      has_many_numbers = columns[[j]]$kind == "number" &&
        columns[[j]]$num_values > 12
    )
  })
  groups <- merge_determined(merge_indicators(groups, weights), weights)
  groups <- groups[order(vapply(groups, function(g) min(g$columns), 1L))]
  variables <- lapply(groups, function(group) {
    examples <- match(seq_len(group$size), group$states)
    members <- lapply(bins[group$columns], `[`, examples)
    list(
      columns = group$columns,
      bins = matrix(unlist(members), nrow = group$size),
      ordered = group$ordered &&
        !any(vapply(members, is_zigzag, NA)) ||
        group$size <= 2
    )
  })
  list(variables = variables, states = lapply(groups, `[[`, "states"))
}

# A day fixes its weekday, but a tree that cuts the days in order would need a
# split for each weekend. Such a bundle is better taken as a category.
is_zigzag <- function(bins) {
  directions <- sign(diff(rle(bins)$values))
  sum(diff(directions) != 0) > max_bundle_turns
}

# A few trees can follow so many.
max_bundle_turns <- 12

group_sizes <- function(groups) vapply(groups, function(g) g$size, numeric(1))

# Two-valued columns of which no two are ever on: a one-hot or dummy coding.
merge_indicators <- function(groups, weights) {
  binary <- which(group_sizes(groups) == 2)
  on <- lapply(groups[binary], function(group) which(group$states == 2))
  free <- seq_along(binary)
  while (length(free) >= 2) {
    members <- exclusive_set(on, free, weights)
    free <- setdiff(free, c(free[1], members))
    if (length(members) < 2) {
      next
    }
    states <- integer(length(weights))
    states[unlist(on[members])] <- rep(seq_along(members), lengths(on[members]))
    states <- states + any(states == 0)
    groups[[binary[members[1]]]] <- list(
      columns = binary[members],
      states = states,
      size = max(states),
      ordered = FALSE
    )
    groups[binary[members[-1]]] <- list(NULL)
  }
  Filter(Negate(is.null), groups)
}

# Starts from the first free column. A coding's columns are usually neighbours.
# If not, taking the commonest first keeps rare strangers from slipping in.
exclusive_set <- function(on, free, weights) {
  by_size <- c(free[1], free[-1][order(-lengths(on[free[-1]]))])
  for (candidates in list(free, by_size)) {
    members <- gather_exclusive(on, candidates, length(weights))
    if (sum(lengths(on[members])) == length(weights)) break
  }
  counts <- vapply(on[members], function(rows) sum(weights[rows]), numeric(1))
  others <- pmin((sum(counts) - counts) / sum(weights), 1)
  evidence <- -counts * log1p(-others)
  if (sum(lengths(on[members])) == length(weights)) {
    if (sum(evidence) >= min_bundle_evidence[["one_to_one"]]) sort(members)
  } else {
    sort(members[evidence >= min_bundle_evidence[["many_to_one"]]])
  }
}

gather_exclusive <- function(on, candidates, num_rows) {
  covered <- logical(num_rows)
  members <- integer()
  for (candidate in candidates) {
    rows <- on[[candidate]]
    if (!any(covered[utils::head(rows, 50)]) && !any(covered[rows])) {
      covered[rows] <- TRUE
      members <- c(members, candidate)
    }
  }
  members
}

# Each group, finest first, takes in those that are a function of it. Among
# equals an unordered one leads, as it allows every split.
merge_determined <- function(groups, weights) {
  ordered <- vapply(groups, function(g) g$ordered, logical(1))
  groups <- groups[order(-group_sizes(groups), ordered)]
  open <- group_sizes(groups) > 1
  probe <- probe_rows(length(weights))
  probes <- do.call(cbind, lapply(groups, function(g) g$states[probe]))
  kept <- rep(TRUE, length(groups))
  for (key in seq_along(groups)) {
    if (!open[key]) {
      next
    }
    open[key] <- FALSE
    for (other in dependent_suspects(probes, key, which(open))) {
      if (determines(groups[[key]], groups[[other]], weights)) {
        groups[[key]]$columns <- c(
          groups[[key]]$columns,
          groups[[other]]$columns
        )
        open[other] <- kept[other] <- FALSE
      }
    }
  }
  groups[kept]
}

# The columns that are a function of column `key` in a few rows, then in more.
dependent_suspects <- function(probes, key, others) {
  first <- match(probes[, key], probes[, key])
  repeats <- which(first != seq_along(first))
  for (rows in list(utils::head(repeats, 20), repeats)) {
    differ <- probes[rows, others, drop = FALSE] !=
      probes[first[rows], others, drop = FALSE]
    others <- others[colSums(differ) == 0]
  }
  others
}

# In a small table one column can be a function of another by chance. Every row
# after a state's first is a test that the relation might have failed.
determines <- function(key, other, weights) {
  # An identifier's bins would hold people's numbers.
  if (
    !key$ordered &&
      isTRUE(other$has_many_numbers) &&
      sum(weights) < fewest_rows_for_key * key$size
  ) {
    return(FALSE)
  }
  image <- integer(key$size)
  image[key$states] <- other$states
  if (any(image[key$states] != other$states)) {
    return(FALSE)
  }
  tests <- pmax(sum_by(weights, key$states, key$size) - 1, 0)
  chances <- sum_by(weights, other$states, other$size) / sum(weights)
  kind <- if (key$size == other$size) "one_to_one" else "many_to_one"
  -sum(tests * log(chances[image])) >= min_bundle_evidence[[kind]]
}

# A key with fewer rows than this for each value is an identifier. To look a
# value up by it would store people's values, and lose their relations.
fewest_rows_for_key <- 10

# A tree sorts a variable's states at each split, and a sweep weighs them all.
max_crossed_states <- 256

# A premium that is looked up by district, car and age is not in the grid. What
# depends on it would have to be learnt through three splits for each price. So
# the `keys`, which are numbers of columns, become one variable, if none is
# bundled and the rows are enough. It has a state for every combination, seen or
# not, so no key tells another.
with_keys_crossed <- function(bundled, keys, num_rows) {
  held <- match(keys, lapply(bundled$variables, `[[`, "columns"))
  if (anyNA(held) || length(held) < 2) {
    return(bundled)
  }
  sizes <- vapply(bundled$variables[held], function(key) nrow(key$bins), 1L)
  if (prod(sizes) > min(max_crossed_states, num_rows / fewest_rows_for_key)) {
    return(bundled)
  }
  numbered <- array(seq_len(prod(sizes)), sizes)
  bundled$states[[held[1]]] <- numbered[do.call(cbind, bundled$states[held])]
  bundled$variables[[held[1]]] <- list(
    columns = keys,
    bins = arrayInd(c(numbered), sizes),
    ordered = FALSE,
    is_crossed = TRUE
  )
  lapply(bundled, `[`, -held[-1])
}

is_crossed <- function(variable) isTRUE(variable$is_crossed)
