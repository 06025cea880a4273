# arf, the generative model that nrgboost is compared with.

# arf's help advises 100 trees or more for likelihoods, from which we predict,
# and an `alpha` that keeps a level unseen in a leaf from ruling the leaf out.
fit_arf <- function(train, num_trees = 100, alpha = 0.1) {
  forest <- arf::adversarial_rf(
    train,
    num_trees = num_trees,
    verbose = FALSE,
    parallel = FALSE
  )
  list(
    forest = forest,
    density = arf::forde(forest, train, alpha = alpha, parallel = FALSE),
    few_values = Filter(
      function(values) is.integer(values) && length(values) <= 5,
      lapply(train, function(x) sort(unique(x)))
    )
  )
}

# arf makes ordered factors of integer columns with up to five values. A value
# that it has not seen takes the level below.
as_arf_reads <- function(fit, table) {
  table[names(fit$few_values)] <- Map(
    function(x, values) {
      ordered(values[pmax(findInterval(x, values), 1)], values)
    },
    table[names(fit$few_values)],
    fit$few_values
  )
  table
}

simulate_arf <- function(fit, num_rows) {
  as.data.frame(arf::forge(fit$density, num_rows, parallel = FALSE))
}

lik_arf <- function(fit, rows) {
  arf::lik(fit$density, rows, arf = fit$forest, batch = 500, parallel = FALSE)
}

# The same as nrgboost's "response" or "prob", from arf's fitted leaves. It
# equals arf::expct(), but is fifty times as fast.
predict_arf <- function(fit, test) {
  test <- as_arf_reads(fit, test)
  target <- target_of(test)
  leaves <- fit$density$forest
  found <- do.call(
    rbind,
    lapply(unique(leaves$tree), function(tree) {
      reach_arf_leaves(fit$forest$forest, tree, test)
    })
  )
  found <- merge(leaves, found, by = c("tree", "leaf"))
  weight <- log(found$cvg)
  for (name in setdiff(names(test), target)) {
    weight <- weight +
      arf_log_density(fit$density, name, found$f_idx, test[[name]][found$row])
  }
  found <- found[is.finite(weight), ]
  weight <- weight[is.finite(weight)]
  weight <- exp(weight - ave(weight, found$row, FUN = max))
  means <- arf_leaf_means(fit$density, target, leaves$f_idx, test[[target]])
  # A row that no leaf admits gets the marginal.
  overall <- colSums(means * leaves$cvg) / sum(leaves$cvg)
  answer <- matrix(overall, nrow(test), ncol(means), byrow = TRUE)
  in_leaf <- means[match(found$f_idx, leaves$f_idx), , drop = FALSE]
  answer[sort(unique(found$row)), ] <- rowsum(weight * in_leaf, found$row) /
    c(rowsum(weight, found$row))
  drop(answer)
}

# Sends rows down one of ranger's trees, both ways at a split on the target.
reach_arf_leaves <- function(forest, tree, test) {
  codes <- mapply(
    function(x, levels) if (is.factor(x)) match(x, levels, 0) else x,
    test,
    forest$covariate.levels %||% list(NULL)
  )
  children <- do.call(cbind, forest$child.nodeIDs[[tree]]) + 1
  at <- cbind(row = seq_len(nrow(test)), leaf = 1)
  reached <- NULL
  while (nrow(at) > 0) {
    is_leaf <- children[at[, 2], 1] == 1
    reached <- rbind(reached, at[is_leaf, , drop = FALSE])
    row <- at[!is_leaf, 1]
    node <- at[!is_leaf, 2]
    column <- forest$split.varIDs[[tree]][node] + 1
    left <- codes[cbind(row, column)] <= forest$split.values[[tree]][node]
    both <- column == ncol(test) & children[node, 1] != children[node, 2]
    at <- rbind(
      cbind(row, children[node, 1])[left | both, , drop = FALSE],
      cbind(row, children[node, 2])[!left | both, , drop = FALSE]
    )
  }
  data.frame(tree, reached)
}

arf_leaf_normals <- function(density, name, leaves) {
  all <- density$cnt
  at <- which(all$variable == name)
  at <- at[match(leaves, all$f_idx[at])]
  list(a = all$min[at], b = all$max[at], mean = all$mu[at], sd = all$sigma[at])
}

arf_leaf_shares <- function(density, name, levels) {
  all <- density$cat
  at <- which(all$variable == name)
  shares <- matrix(0, max(density$forest$f_idx), length(levels))
  shares[cbind(all$f_idx[at], match(all$val[at], levels))] <- all$prob[at]
  shares
}

arf_log_density <- function(density, name, leaves, x) {
  if (is.factor(x)) {
    return(log(arf_leaf_shares(density, name, levels(x))[cbind(leaves, x)]))
  }
  normals <- arf_leaf_normals(density, name, leaves)
  below <- function(bound) pnorm(bound, normals$mean, normals$sd)
  log(x >= normals$a & x <= normals$b) +
    dnorm(x, normals$mean, normals$sd, log = TRUE) -
    log(below(normals$b) - below(normals$a))
}

arf_leaf_means <- function(density, name, leaves, like) {
  if (is.factor(like)) {
    return(arf_leaf_shares(density, name, levels(like))[leaves, ])
  }
  cbind(arf_leaf_normals(density, name, leaves)$mean)
}
