# A log-linear model of one column's bins given a matrix of inputs. Trees alone
# would shrink its slopes, and so bias any analysis of values imputed from it.

# The log chances of the bins, in each row of `inputs`. The first rows have
# `bins`.
conditional_start <- function(column, inputs, weights) {
  bins <- column$bins
  shares <- sum_by(weights, bins, column$num_bins) / sum(weights)
  scores <- scores_of_bins(column, shares)
  inputs <- standardised(inputs)
  if (ncol(scores) == 0 || ncol(inputs) == 0) {
    return(matrix(log(shares), nrow(inputs), length(shares), byrow = TRUE))
  }
  seen <- seq_along(bins)
  linear <- ridge_fit(inputs, scores[bins, , drop = FALSE], weights)
  # As if the inputs were Gaussian given the bin.
  pulls <- scores %*% solve(linear$noise)
  own <- log(shares) - rowSums((pulls - scores) * scores) / 2
  logs <- from_row_tops(tcrossprod(cbind(linear$fitted, 1), cbind(pulls, own)))
  if (ncol(scores) == 1 && length(shares) > 2) {
    logs <- with_curves(
      logs,
      scores[, 1],
      bins,
      curve_terms(inputs, linear, length(bins)),
      weights
    )
  }
  for (pass in 1:2) {
    logs <- with_shares(
      logs,
      normalise_rows(logs[seen, , drop = FALSE]),
      weights,
      shares
    )
  }
  logs
}

# White functions of the bin, in columns.
scores_of_bins <- function(column, shares) {
  values <- if (column$ordered) {
    cbind(main_score(column$means, shares)$main)
  } else {
    outer(seq_along(shares), utils::head(order(-shares)[-1], 20), "==")
  }
  whiten(values, shares)$values
}

# One far value would otherwise decide a slope.
standardised <- function(x) {
  centre <- colMeans(x)
  x <- x - rep(centre, each = nrow(x))
  spread <- sqrt(colMeans(x^2))
  is_used <- spread > 1e-12 * abs(centre) & is.finite(spread)
  x <- x[, is_used, drop = FALSE] / rep(spread[is_used], each = nrow(x))
  far <- which(abs(x) > 3.5)
  replace(x, far, sign(x[far]) * (3.5 + log(abs(x[far]) - 2.5)))
}

# Ridge regression, whose penalty is chosen by generalised cross-validation.
# `noise` is the covariance of its errors on new rows, and `strengths` ranks the
# inputs.
ridge_fit <- function(inputs, y, weights) {
  count <- nrow(y)
  weights <- weights / sum(weights)
  inputs <- inputs -
    rep(
      colSums(inputs[seq_len(count), , drop = FALSE] * weights),
      each = nrow(inputs)
    )
  x <- inputs[seq_len(count), , drop = FALSE] * sqrt(weights)
  axes <- eigen(crossprod(x), symmetric = TRUE)
  sizes <- pmax(axes$values, 0)
  along <- crossprod(axes$vectors, crossprod(x, y * sqrt(weights)))
  penalties <- 4^(-4:6) / count
  kept <- outer(sizes, penalties, function(size, penalty) {
    size / (size + penalty)
  })
  errors <- ncol(y) -
    colSums(rowSums(along^2) / pmax(sizes, 1e-12) * kept * (2 - kept))
  freedom <- pmax(1 - (colSums(kept) + 1) * sum(weights^2), 0.05)
  best <- which.min(pmax(errors, 0) / freedom^2)
  slopes <- axes$vectors %*% (along / (sizes + penalties[best]))
  fitted <- inputs %*% slopes
  residuals <- (y - fitted[seq_len(count), , drop = FALSE]) * sqrt(weights)
  list(
    fitted = fitted,
    noise = crossprod(residuals) /
      max(freedom[best], sum(residuals^2) / ncol(y)) +
      diag(1e-3, ncol(y)),
    strengths = rowSums(slopes^2)
  )
}

# What may shift the column's `mean`, or change its `spread`: the strongest
# inputs, their squares and their products. The first two of each are always in
# the model.
curve_terms <- function(inputs, linear, num_rows) {
  top <- inputs[,
    utils::head(order(-linear$strengths), clamp(round(num_rows / 100), 2, 4)),
    drop = FALSE
  ]
  pairs <- which(upper.tri(diag(ncol(top)), diag = TRUE), arr.ind = TRUE)
  products <- top[, pairs[, 1], drop = FALSE] * top[, pairs[, 2], drop = FALSE]
  list(
    mean = cbind(1, linear$fitted, top, products),
    spread = cbind(1, top, top^2)
  )
}

# Newton's method. A term's prior variance follows its own square, so noise is
# shrunk hard and a clear relation hardly at all.
with_curves <- function(logs, score, bins, terms, weights) {
  seen <- seq_along(bins)
  x <- lapply(terms, function(term) term[seen, , drop = FALSE])
  is_mean <- rep(c(TRUE, FALSE), vapply(x, ncol, 1L))
  is_free <- sequence(vapply(x, ncol, 1L)) <= 1 + is_mean
  powers <- outer(score, 1:4, `^`)
  shifts <- function(terms, theta) {
    tcrossprod(
      cbind(terms$mean %*% theta[is_mean], terms$spread %*% theta[!is_mean]),
      powers[, 1:2]
    )
  }
  start <- logs[seen, , drop = FALSE]
  chances <- normalise_rows(start)
  score_of <- function(chances, theta) {
    sum(weights * log(pmax(chances[cbind(seen, bins)], 1e-12))) -
      sum(stiffness * theta^2) / 2
  }
  theta <- numeric(length(is_mean))
  for (round in 1:5) {
    equations <- curve_equations(
      chances %*% powers,
      powers[bins, 1:2],
      x,
      weights
    )
    aim <- theta +
      solve(
        equations$curvature + diag(1, length(theta)),
        equations$slope - theta
      )
    stiffness <- ifelse(is_free, 0.1, 1 / (1 / length(bins) + aim^2 / 2))
    step <- solve(
      equations$curvature + diag(stiffness),
      equations$slope - stiffness * theta
    )
    gain <- sum(step * (equations$slope - stiffness * theta))
    for (scale in c(1, 0.3, 0.1, 0)) {
      tried <- normalise_rows(start + shifts(x, theta + scale * step))
      if (
        isTRUE(
          score_of(tried, theta + scale * step) >= score_of(chances, theta)
        )
      ) {
        break
      }
    }
    theta <- theta + scale * step
    chances <- tried
    if (scale * gain < 3) break
  }
  from_row_tops(logs + shifts(terms, theta))
}

# `moments` has each row's expected first four powers of the score.
curve_equations <- function(moments, observed, x, weights) {
  block <- function(a, b) {
    crossprod(
      x[[a]] * (weights * (moments[, a + b] - moments[, a] * moments[, b])),
      x[[b]]
    )
  }
  across <- block(1, 2)
  misses <- weights * (observed - moments[, 1:2])
  list(
    slope = c(crossprod(x[[1]], misses[, 1]), crossprod(x[[2]], misses[, 2])),
    curvature = rbind(cbind(block(1, 1), across), cbind(t(across), block(2, 2)))
  )
}

# One step of iterative scaling, towards the data's share of each bin.
with_shares <- function(logs, chances, weights, shares) {
  expected <- drop(weights %*% chances) / sum(weights)
  logs + rep(log((shares + 1e-3) / (expected + 1e-3)), each = nrow(logs))
}
