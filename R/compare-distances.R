# How far apart two tables' columns and pairs are. Tables come from
# comparable_tables().

# Bins from 1, at the real column's quantiles or commonest levels.
coarse_bins <- function(x, real, num_bins) {
  if (is.factor(real)) {
    common <- utils::head(order(-tabulate(real, nlevels(real))), 2 * num_bins)
    bins <- match(as.integer(x), common, nomatch = length(common) + 1L) + 1L
  } else {
    probs <- seq_len(num_bins - 1) / num_bins
    cuts <- stats::quantile(real, probs, na.rm = TRUE, names = FALSE, type = 1)
    bins <- findInterval(x, unique(cuts[!is.na(cuts)]), left.open = TRUE) + 2L
  }
  replace(bins, is.na(x), 1L)
}

variation_distance <- function(real, synthetic) {
  size <- max(real, synthetic)
  p <- tabulate(real, size) / length(real)
  q <- tabulate(synthetic, size) / length(synthetic)
  variances <- p * (1 - p) * (1 / length(real) + 1 / length(synthetic))
  c(distance = sum(abs(p - q)) / 2, noise = sum(sqrt(variances / (2 * pi))))
}

# The names of the columns whose relations are compared.
compared_columns <- function(table) {
  scores <- relatedness(lapply(table, plain_values))
  names(table)[are_most_related(scores, "levels")]
}

# A statistic for each column, and `with_pairs` for each pair. Its error is the
# distance to expect between two real samples.
distance_statistics <- function(real, synthetic, with_pairs = TRUE) {
  binned <- function(num_bins) {
    lapply(list(real, synthetic), Map, f = coarse_bins, real, num_bins)
  }
  fine <- binned(10)
  coarse <- binned(5)
  paired <- if (with_pairs) match(compared_columns(real), names(real))
  pairs <- which(upper.tri(diag(length(paired))), arr.ind = TRUE)
  first <- c(seq_along(real), paired[pairs[, 1]])
  second <- c(seq_along(real), paired[pairs[, 2]])
  distances <- mapply(
    function(j, k) {
      cells <- if (j == k) {
        lapply(fine, `[[`, j)
      } else {
        lapply(coarse, function(x) x[[j]] * 16L + x[[k]])
      }
      variation_distance(cells[[1]], cells[[2]])
    },
    first,
    second
  )
  new_statistics(
    "distance",
    names(real)[first],
    names(real)[second],
    real = 0,
    drawn = distances["distance", ],
    error = distances["noise", ]
  )
}
