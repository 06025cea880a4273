# Telling real rows from synthetic ones. Tables come from comparable_tables().

discriminator_auc <- function(real, synthetic, run) {
  size <- min(nrow(real), nrow(synthetic), 20000)
  if (size < 10) {
    return(NA_real_)
  }
  halves <- lapply(list(real, synthetic), function(table) {
    take_rows(table, sample.int(nrow(table), size))
  })
  columns <- lapply(Map(c, halves[[1]], halves[[2]]), as_input)
  is_real <- rep(c(TRUE, FALSE), each = size)
  is_test <- rep(seq_len(size) <= 0.3 * size, 2)
  effort <- learner_effort("fair", sum(!is_test))
  effort$max_leaves <- clamp(size %/% 20, 8, 64)
  effort[c("patience", "max_inputs")] <- list(20, Inf)
  learner <- fit_learner(
    factor(is_real[!is_test]),
    lapply(columns, `[`, !is_test),
    rep(1, sum(!is_test)),
    effort,
    run
  )
  tested <- lapply(columns, `[`, is_test)
  chances <- ask_learner(learner, tested, sum(is_test), run)$weight
  area_under_curve(chances[, 2], is_real[is_test])
}

area_under_curve <- function(scores, positive) {
  num_positive <- sum(positive)
  (mean(rank(scores)[positive]) - (num_positive + 1) / 2) / sum(!positive)
}
