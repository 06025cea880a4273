# One feature in place of many flags: a score for each level of a factor.
#
# Forty questions with five answers each would need 160 flags, and 400 rows pay
# for 80. A flag for "agree" holds only a part of what the question shares with
# the others, so their correlations would shrink. A score that runs from
# "strongly disagree" to "strongly agree" holds nearly all. The levels need not
# be in that order: each is scored by where its rows lie on the principal
# components of the other columns.

# Enough to place a level of a twentieth of the rows to a tenth of their spread.
max_scoring_rows <- 2000

# The `offers` of offer_features(), with a score first for each factor that has
# flags which are not `is_kept`.
with_level_scores <- function(offers, is_kept, model, sample) {
  short <- which(!model$grid$ordered & !vapply(is_kept, all, NA))
  if (length(short) == 0) {
    return(offers)
  }
  rows <- rows_by_weight(sample$weights, max_scoring_rows)
  states <- sample$rows[rows, , drop = FALSE] + 1L
  features <- lapply(seq_along(offers), function(j) {
    is_used <- is_kept[[j]] & !offers[[j]]$is_spline
    shares <- tabulate(states[, j], model$grid$num_bins[j]) / length(rows)
    white <- whiten(offers[[j]]$values[, is_used, drop = FALSE], shares)
    white$values[states[, j], , drop = FALSE]
  })
  owner <- rep(seq_along(features), vapply(features, ncol, 1L))
  features <- do.call(cbind, features)
  num_rows <- min(sum(sample$weights), length(rows))
  loadings <- common_components(features, num_rows)
  places <- features %*% loadings
  for (j in if (ncol(loadings) > 0) short) {
    own <- features[, owner == j, drop = FALSE] %*%
      loadings[owner == j, , drop = FALSE]
    score <- score_levels(
      states[, j],
      model$grid$num_bins[j],
      places - own,
      num_rows
    )
    if (!is.null(score)) {
      offers[[j]]$values <- cbind(score, offers[[j]]$values)
      offers[[j]]$is_spline <- c(FALSE, offers[[j]]$is_spline)
      offers[[j]]$rank <- c(0, offers[[j]]$rank + 1)
    }
  }
  offers
}

# The principal components of white features whose variance is clearly over the
# most that chance gives, which is Marchenko and Pastur's edge.
common_components <- function(features, num_rows) {
  if (ncol(features) < 2) {
    return(matrix(0, ncol(features), 0))
  }
  parts <- eigen(crossprod(features) / nrow(features), symmetric = TRUE)
  edge <- (1 + sqrt(ncol(features) / num_rows))^2
  parts$vectors[, parts$values > 1.1 * edge, drop = FALSE]
}

# Each level's mean place, along the direction in which the levels differ most.
# NULL if chance might explain their differences.
score_levels <- function(states, num_levels, places, num_rows) {
  places <- places / rep(sqrt(colMeans(places^2)) + 1e-300, each = nrow(places))
  counts <- tabulate(states, num_levels) * num_rows / length(states)
  totals <- apply(places, 2, sum_by, states, num_levels) *
    num_rows /
    length(states)
  parts <- svd(totals / sqrt(counts + 1e-300), 0, 1)
  # The largest singular value of noise is about the sum of these two roots.
  chance <- sqrt(sum(counts > 0) - 1) + sqrt(ncol(places))
  if (parts$d[1] > chance + 1) {
    # A level of few rows is drawn towards 0, by as much as is likely noise.
    signal <- (parts$d[1]^2 - sum(counts > 0) + 1) / num_rows
    c(totals %*% parts$v) / (counts + 1 / signal)
  }
}
