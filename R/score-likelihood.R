# The log-likelihood of some rows, or of one of their columns.

total_log_lik <- function(model, run, table, target, na) {
  if (is.null(target)) {
    scores <- row_scores(model, run, table, na)
  } else {
    run$mc_se <- TRUE
    mention_followers(model, table, target)
    scores <- cell_log_densities(
      model,
      run,
      table,
      column_to_predict(model, target, "log_density"),
      na
    )
    scores <- lapply(scores, `[`, !is.na(scores$estimate))
  }
  c(
    normalise_scores(model, run, sum_scores(scores)),
    nobs = length(scores$estimate)
  )
}
