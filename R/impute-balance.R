# Balanced imputation (Chauvet, Deville and Haziza, 2011). One completed table
# has no others to average its luck with. So each row takes one of several
# draws, such that their errors cancel in the columns' totals.

# Balancing this many leaves an eighth of the variance in a total.
num_balanced_draws <- 8

# A larger table has little luck to cancel, and its draws would fill the memory.
max_balanced_cells <- 1e5

# `cells` has `count` draws of each row in turn, a power of two. Returns one
# of each row's, and each is as likely as any other.
balanced_picks <- function(cells, count) {
  size <- length(cells[[1]])
  design <- design_of(lapply(cells, as_input), size)
  design <- t(design) / (apply(design, 2, stats::sd) + 1e-300)
  picks <- seq_len(size)
  while (length(picks) > size / count) {
    pairs <- matrix(picks, 2)
    gaps <- design[, pairs[1, ], drop = FALSE] - design[, pairs[2, ]]
    picks <- ifelse(cancelling_signs(gaps) > 0, pairs[1, ], pairs[2, ])
  }
  picks
}

# A sign for each column, which keeps their running sum small. Its opposite is
# as likely, so no sign is favoured.
cancelling_signs <- function(columns) {
  signs <- sample(c(-1, 1), ncol(columns), replace = TRUE)
  total <- numeric(nrow(columns))
  for (j in seq_along(signs)) {
    along <- sum(total * columns[, j])
    signs[j] <- if (isTRUE(along != 0)) -sign(along) else signs[j]
    total <- total + signs[j] * columns[, j]
  }
  signs
}
