# A feature or two in place of many flags: scores for the levels of a factor.
#
# Forty questions with five answers each would need 160 flags, and 400 rows pay
# for 80. A flag for "agree" holds only a part of what the question shares with
# the others, so their correlations would shrink. A score that runs from
# "strongly disagree" to "strongly agree" holds nearly all. The levels need not
# be in that order: their scores are those that go best with the other columns,
# as in canonical correlation.

# Enough to place a level of a twentieth of the rows to a tenth of their spread.
max_scoring_rows <- 2000

# The `offers` of offer_features(), with scores first for each factor that has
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
  overlaps <- (crossprod(features) / length(rows))^2
  for (j in short) {
    is_other <- owner != j
    scores <- score_levels(
      states[, j],
      model$grid$num_bins[j],
      features[, is_other, drop = FALSE],
      num_rows,
      sum(overlaps[is_other, is_other])
    )
    if (length(scores) > 0) {
      offers[[j]]$values <- cbind(scores, offers[[j]]$values)
      offers[[j]]$is_spline <- c(logical(ncol(scores)), offers[[j]]$is_spline)
      offers[[j]]$rank <- c(
        seq_len(ncol(scores)) - 1,
        offers[[j]]$rank + ncol(scores)
      )
    }
  }
  offers
}

# A question's answers differ in how far they agree, and in how extreme they
# are. Either can be what it shares most with the others.
max_level_scores <- 3

# A column for each score: the levels' means along one of the directions of some
# white `features` in which they differ most, and by more than chance explains.
# `overlap` is the sum of the features' squared correlations.
score_levels <- function(states, num_levels, features, num_rows, overlap) {
  scale <- num_rows / length(states)
  counts <- tabulate(states, num_levels) * scale
  # A level that is too rare for a flag goes with the commonest.
  group <- replace(
    seq_len(num_levels),
    counts < least_flag_rows,
    which.max(counts)
  )
  seen <- sort(unique(group))
  if (ncol(features) == 0 || length(seen) < 3) {
    return(NULL)
  }
  counts <- c(rowsum(counts, group))
  # With no relation, each of these is about standard normal.
  sums <- rowsum(features, group[states]) * scale / sqrt(counts)
  given <- score_of_order(sums, counts, overlap)
  parts <- svd(sums - given %*% crossprod(given, sums))
  # The largest squared singular value of noise is about this.
  freedom <- length(seen) - 1
  chance <- ncol(features) + 2 * sqrt(overlap * freedom) + freedom
  clear <- which(parts$d^2 > 1.1 * chance)
  clear <- utils::head(clear, max_level_scores - ncol(given))
  # A level of few rows is drawn towards 0, by as much as is likely noise.
  signals <- (parts$d[clear]^2 - ncol(features)) / num_rows
  found <- parts$u[, clear] * sqrt(counts) / outer(counts, 1 / signals, "+")
  cbind(given / sqrt(counts), found)[match(group, seen), , drop = FALSE]
}

# A scale's levels mostly come in their order, and that score has no noise. It
# is a column of unit length, if it is clearly related to the other features.
score_of_order <- function(sums, counts, overlap) {
  places <- seq_along(counts)
  score <- (places - stats::weighted.mean(places, counts)) * sqrt(counts)
  score <- cbind(score / sqrt(sum(score^2)))
  excess <- function(directions) sum(crossprod(directions, sums)^2) - ncol(sums)
  is_clear <- excess(score) >
    max(2 * sqrt(2 * overlap), excess(svd(sums, 1, 0)$u) / 3)
  score[, is_clear, drop = FALSE]
}
