# Telling real rows from synthetic ones, with trees that all fit the conditional
# likelihood of a row's source. Tables come from comparable_tables().

discriminator_auc <- function(real, synthetic, run) {
  size <- min(nrow(real), nrow(synthetic), 20000)
  if (size < 10) {
    return(NA_real_)
  }
  halves <- lapply(list(real, synthetic), function(table) {
    take_rows(table, sample.int(nrow(table), size))
  })
  columns <- lapply(Map(c, halves[[1]], halves[[2]]), keep_common_levels)
  names(columns) <- paste0("x", seq_along(columns))
  table <- new_table(
    c(columns, list(is_real = rep(c(TRUE, FALSE), each = size))),
    2 * size
  )
  is_test <- rep(seq_len(size) <= 0.3 * size, 2)
  settings <- list(
    max_leaves = 64,
    shrinkage = 0.3,
    leaf_prior = 5,
    blind_gain = 15,
    column_share = 1
  )
  model <- fit_conditional(
    take_rows(table, which(!is_test)),
    "is_real",
    settings,
    num_trees = 200,
    validation = 0.2,
    run = run
  )
  test <- take_rows(table, which(is_test))
  chances <- predict_conditional(model, test, run)
  area_under_curve(chances[, 2], test$is_real)
}

# Rare levels become one, so that even an identifier can be modelled.
keep_common_levels <- function(x) {
  if (!is.factor(x)) {
    return(x)
  }
  counts <- tabulate(x, nlevels(x))
  common <- utils::head(order(-counts), min(sum(counts >= 5), 255))
  factor(replace(match(as.integer(x), common, nomatch = 0), is.na(x), NA))
}

area_under_curve <- function(scores, positive) {
  num_positive <- sum(positive)
  (mean(rank(scores)[positive]) - (num_positive + 1) / 2) / sum(!positive)
}
