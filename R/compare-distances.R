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

table_distances <- function(real, synthetic) {
  binned <- function(table, num_bins) Map(coarse_bins, table, real, num_bins)
  singles <- mapply(variation_distance, binned(real, 10), binned(synthetic, 10))
  paired <- match(compared_columns(real), names(real))
  pairs <- which(upper.tri(diag(length(paired))), arr.ind = TRUE)
  pairs[] <- paired[pairs]
  coarse <- list(binned(real, 5), binned(synthetic, 5))
  doubles <- vapply(
    seq_len(nrow(pairs)),
    function(k) {
      joint <- lapply(coarse, function(x) {
        x[[pairs[k, 1]]] * 16L + x[[pairs[k, 2]]]
      })
      variation_distance(joint[[1]], joint[[2]])
    },
    c(distance = 0, noise = 0)
  )
  list(
    columns = data.frame(column = names(real), t(singles), row.names = NULL),
    pairs = data.frame(
      first = names(real)[pairs[, 1]],
      second = names(real)[pairs[, 2]],
      t(doubles)
    )
  )
}
