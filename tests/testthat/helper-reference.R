# Plain R versions of what the core computes, as an independent truth.

# One tree's value for each row of `cells`, whose bins count from 0.
walk_tree <- function(tree, grid, cells) {
  left_child <- 2 * cumsum(tree$variable >= 0)
  bits <- as.logical(rawToBits(tree$sets))
  node <- rep(1, nrow(cells))
  while (length(rows <- which(tree$variable[node] >= 0)) > 0) {
    column <- tree$variable[node[rows]] + 1
    value <- tree$value[node[rows]]
    bin <- cells[cbind(rows, column)]
    goes_left <- ifelse(
      grid$ordered[column],
      bin <= value,
      bits[8 * value + bin + 1]
    )
    node[rows] <- left_child[node[rows]] + !goes_left
  }
  tree$value[node]
}

reference_energy <- function(model, cells, trees = model$trees) {
  grid <- model$grid
  first <- cumsum(grid$num_bins) - grid$num_bins
  units <- colSums(matrix(grid$base[t(cells) + first + 1], nrow = ncol(cells)))
  for (tree in c(model$sharp$trees, model$triples, trees)) {
    units <- units + walk_tree(tree, grid, cells)
  }
  units / 65536 + reference_pair(model$pair, grid, cells)
}

reference_pair <- function(pair, grid, cells) {
  if (is.null(pair)) {
    return(0)
  }
  first <- cumsum(grid$num_bins) - grid$num_bins
  variable <- rep(seq_along(first), pair$num_features)
  start <- cumsum(grid$num_bins[variable]) - grid$num_bins[variable]
  features <- matrix(
    pair$features[t(cells[, variable, drop = FALSE]) + start + 1],
    length(variable)
  )
  weights <- matrix(pair$weights, length(variable))
  colSums(matrix(pair$own[t(cells) + first + 1], ncol(cells))) +
    colSums(features * (weights %*% features)) / 2
}

with_random_pair <- function(model) {
  sizes <- model$grid$num_bins
  counts <- sample(0:5, length(sizes), replace = TRUE)
  variable <- rep(seq_along(sizes), counts)
  weights <- matrix(rnorm(sum(counts)^2, sd = 0.1), sum(counts)) *
    outer(variable, variable, "!=")
  model$pair <- list(
    features = rnorm(sum(sizes * counts)),
    num_features = counts,
    own = rnorm(sum(sizes)),
    weights = c(weights + t(weights))
  )
  model
}

all_cells <- function(grid) {
  unname(as.matrix(expand.grid(lapply(grid$num_bins, function(k) {
    seq_len(k) - 1L
  }))))
}

log_sum_exp <- function(x) max(x) + log(sum(exp(x - max(x))))

softmax <- function(x) exp(x - log_sum_exp(x))

random_tree <- function(grid, num_leaves) {
  tree <- list(variable = integer(), value = integer(), sets = raw())
  splits_left <- num_leaves - 1
  pending <- 1
  while (pending > 0) {
    splits <- splits_left > 0 && (pending == 1 || runif(1) < 0.7)
    column <- if (splits) sample(length(grid$num_bins), 1) else 0L
    value <- if (!splits) {
      sample(-40000:40000, 1)
    } else if (grid$ordered[column]) {
      sample(grid$num_bins[column] - 1, 1) - 1L
    } else {
      length(tree$sets)
    }
    if (splits && !grid$ordered[column]) {
      size <- grid$num_bins[column]
      bits <- c(runif(size) < 0.5, logical(-size %% 8))
      tree$sets <- c(tree$sets, packBits(bits))
    }
    tree$variable <- c(tree$variable, column - 1L)
    tree$value <- c(tree$value, value)
    splits_left <- splits_left - splits
    pending <- pending + if (splits) 1 else -1
  }
  tree
}

# Its splits need not make sense: some leaves cannot be reached.
random_ensemble <- function(num_bins, num_trees, num_leaves) {
  grid <- list(
    num_bins = as.integer(num_bins),
    ordered = runif(length(num_bins)) < 0.5,
    walls = logical(sum(num_bins)),
    base = -sample(200000L, sum(num_bins), replace = TRUE)
  )
  trees <- replicate(num_trees, random_tree(grid, num_leaves), simplify = FALSE)
  list(grid = grid, trees = trees, starts = raw(), seed = 1)
}

random_cells <- function(grid, num_rows) {
  cells <- lapply(grid$num_bins, function(k) {
    sample(k, num_rows, replace = TRUE) - 1L
  })
  matrix(unlist(cells), nrow = num_rows)
}

as_query <- function(codes, restrictions = list()) {
  list(codes = codes, restrictions = restrictions)
}
