# The search for columns that are each a small step from a neighbour: running
# totals, or the points of a spectrum. Mending so many orders would push every
# row one way, and bins would make a smooth curve ragged. So such a column is
# modelled as its step.

# A step is this much simpler than its column, where the two are in order, and
# where they are only alike.
step_shares <- c(ordered = 0.85, alike = 0.2)
alike_correlation <- 0.999

# The trees already follow a run of fewer steps.
least_steps <- 3

# Proposals along the shortest tree that spans each group of neighbours.
propose_steps <- function(views, orders) {
  views <- ordered_candidates(Filter(Negate(is_context), views))
  if (length(views) <= least_steps) {
    return(list())
  }
  x <- probe_matrix(views, num_probed_rows)
  lengths <- step_lengths(x, orders)
  open <- names(sort(colMeans(x, na.rm = TRUE)))
  proposals <- list()
  while (length(open) > least_steps) {
    tree <- spanning_tree(lengths[open, open], open[1])
    if (max(tree$depth) >= least_steps) {
      steps <- Map(same_as, views[tree$name[-1]], views[tree$from[-1]])
      proposals <- c(proposals, lapply(steps, c, is_step = TRUE))
    }
    open <- setdiff(open, tree$name)
  }
  proposals
}

# A shared far code, such as -999, would make any step look small.
without_far_values <- function(x) {
  ends <- stats::quantile(x, c(0.1, 0.9), na.rm = TRUE, names = FALSE)
  reach <- far_value_spans * diff(ends)
  replace(x, which(reach > 0 & (x < ends[1] - reach | x > ends[2] + reach)), NA)
}

# Beyond the middle four fifths of a column, in spans of those.
far_value_spans <- 3

# The spread of the step from each column to each that is its neighbour, or Inf.
step_lengths <- function(x, orders) {
  x[] <- apply(x, 2, without_far_values)
  limits <- step_shares[["alike"]] * (rank_correlation(x) > alike_correlation)
  for (ends in lapply(Filter(is_plain_order, orders), `[[`, "columns")) {
    if (all(ends %in% colnames(x))) {
      limits[cbind(ends, rev(ends))] <- step_shares[["ordered"]]
    }
  }
  spreads <- apply(x, 2, stats::sd, na.rm = TRUE)
  lengths <- apply(x, 2, function(y) apply(x - y, 2, stats::sd, na.rm = TRUE))
  is_step <- lengths < limits * spreads[col(lengths)]
  replace(lengths, !is_step %in% TRUE, Inf)
}

# Prim's method. Each column's `name`, the one that it steps `from`, and its
# `depth`.
spanning_tree <- function(lengths, root) {
  tree <- list(name = root, from = NA, depth = 0)
  repeat {
    reach <- lengths[tree$name, !colnames(lengths) %in% tree$name, drop = FALSE]
    if (!any(is.finite(reach))) {
      return(tree)
    }
    at <- arrayInd(which.min(reach), dim(reach))
    added <- list(
      colnames(reach)[at[2]],
      tree$name[at[1]],
      tree$depth[at[1]] + 1
    )
    tree <- Map(c, tree, added)
  }
}

# Where some neighbours are in no order, the others' orders are just a curve's
# usual shape.
without_shape_orders <- function(orders, steps) {
  pairs <- lapply(steps, function(step) sort(c(step$dependent, step$sources)))
  ends <- lapply(orders, function(order) sort(order$columns))
  if (all(pairs %in% ends)) {
    return(orders)
  }
  orders[!vapply(ends, function(ends) all(ends %in% unlist(pairs)), NA)]
}
