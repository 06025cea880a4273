# Which three axes interact, beyond what a model already has.

owners_of <- function(scores) rep(seq_along(scores), vapply(scores, ncol, 1L))

thinned_scores <- function(scores, most) {
  count <- nrow(scores[[1]])
  rows <- round(seq(1, count, length.out = min(most, count)))
  lapply(scores, function(x) {
    structure(x[rows, , drop = FALSE], is_graded = attr(x, "is_graded"))
  })
}

# The matrix that makes some scores uncorrelated, and changes them least.
whitener <- function(x) {
  parts <- eigen(crossprod(x) / nrow(x), symmetric = TRUE)
  parts$vectors %*% (t(parts$vectors) / sqrt(pmax(parts$values, 0) + 0.05))
}

# The sets of three axes whose products differ most between data and model. The
# scores are made uncorrelated first, so that all products are as noisy.
suspected_triples <- function(real, drawn, weights) {
  owner <- owners_of(real)
  few <- do.call(cbind, thinned_scores(drawn, 4096))
  x <- rbind(do.call(cbind, real), few) %*% whitener(few)
  signs <- c(weights / sum(weights), rep(-1 / nrow(few), nrow(few)))
  sizes <- array(0, rep(length(real), 3))
  for (i in which(owner <= length(real) - 2)) {
    later <- which(owner > owner[i])
    gaps <- crossprod(x[, later] * (signs * x[, i]), x[, later])
    others <- unique(owner[later])
    sizes[owner[i], others, others] <- sizes[owner[i], others, others] +
      rowsum(t(rowsum(gaps^2, owner[later])), owner[later])
  }
  triples <- utils::combn(length(real), 3)
  widths <- matrix(tabulate(owner)[triples], 3)
  chances <- stats::pchisq(
    sizes[t(triples)] / (1 / sum(weights) + 1 / nrow(few)),
    widths[1, ] * widths[2, ] * widths[3, ],
    lower.tail = FALSE,
    log.p = TRUE
  )
  best <- utils::head(order(chances), 12)
  lapply(best[chances[best] < log(0.2)], function(i) triples[, i])
}

# Tilting the triple's response, its member `at`, would drag the response's
# other inputs along. So the closest of those each stand in for it in a block.
blocks_around <- function(triple, at, precision, scores) {
  owner <- owners_of(scores)
  squares <- stats::cov2cor(precision)[, owner == triple[at], drop = FALSE]^2
  ties <- replace(c(rowsum(rowSums(squares), owner)), triple, 0)
  others <- utils::head(order(-ties), min(sum(ties > 0.06), 2))
  extra <- lapply(others, function(other) {
    list(sort(c(triple[-at], other)), sort(c(triple[at], other)))
  })
  c(list(triple), do.call(c, extra))
}

# For the real rows and enough drawn ones: their `scores`, and what all the
# other axes have `left` of each.
triple_sides <- function(real, drawn, precision) {
  drawn <- thinned_scores(drawn, max(2048, min(4 * nrow(real[[1]]), 8192)))
  lapply(list(real = real, drawn = drawn), function(scores) {
    list(scores = scores, left = do.call(cbind, scores) %*% precision)
  })
}

# The products of two axes with what all the others leave of a `response`.
residual_products <- function(side, triple, response) {
  left <- side$left[, owners_of(side$scores) == response, drop = FALSE]
  Reduce(products_of, side$scores[setdiff(triple, response)], left)
}

# How likely chance is to give the gaps between data and model: with each member
# as the response, and then in the triple's products beyond its lower ones. The
# last sees a strong interaction, which inflates the others' noise.
chances_of_triple <- function(triple, sides, weights) {
  by_response <- vapply(
    triple,
    function(response) {
      chance_of_gap(
        residual_products(sides$real, triple, response),
        residual_products(sides$drawn, triple, response),
        weights
      )
    },
    1
  )
  real <- products_in(sides$real$scores, list(triple))
  drawn <- products_in(sides$drawn$scores, list(triple))
  lower <- cbind(1, drawn$lower)
  # The ridge is for products that shared gaps make collinear in the draws.
  slopes <- solve_penalised(
    crossprod(lower),
    crossprod(lower, drawn$triple),
    0.1
  )
  rest <- function(x) x$triple - cbind(1, x$lower) %*% slopes
  c(by_response, chance_of_gap(rest(real), rest(drawn), weights))
}

chance_of_gap <- function(real, drawn, weights) {
  real <- moments_of(real, weights / sum(weights))
  gaps <- real$means - colMeans(drawn)
  covariance <- real$covariance + moments_of(drawn, 1 / nrow(drawn))$covariance
  size <- sum(gaps * solve_penalised(covariance, gaps, 0.01)) /
    (0.5 / sum(weights) + 1 / nrow(drawn))
  stats::pchisq(size, length(gaps), lower.tail = FALSE)
}

# The rows' `shares` sum to one.
moments_of <- function(x, shares) {
  means <- colSums(x * shares)
  list(
    means = means,
    covariance = crossprod(x * sqrt(shares)) - tcrossprod(means)
  )
}
