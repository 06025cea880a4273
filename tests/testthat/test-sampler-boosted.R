# A query row with a known, a free and two restricted cells, and its weight on
# each cell of the grid.
restricted_case <- function(model) {
  sizes <- model$grid$num_bins
  restrictions <- lapply(sizes[3:4], function(k) sample(c(0, 1, runif(k - 2))))
  cells <- all_cells(model$grid)
  weights <- (cells[, 1] == 1) *
    restrictions[[1]][cells[, 3] + 1] *
    restrictions[[2]][cells[, 4] + 1]
  list(
    query = as_query(rbind(c(1L, -1L, -2L, -3L)), restrictions),
    cells = cells,
    log_weights = log(weights) + reference_energy(model, cells)
  )
}

test_that("listing sums over free and restricted cells exactly", {
  withr::local_seed(1)
  for (trial in 1:10) {
    model <- random_ensemble(sample(c(3, 5, 20), 4, replace = TRUE), 5, 30)
    case <- restricted_case(model)
    expect_near(
      log_masses(model, new_run(2), case$query)[, 1:2],
      c(log_sum_exp(case$log_weights), 0),
      1e-10
    )
    for (j in 2:4) {
      truth <- rowsum(softmax(case$log_weights), case$cells[, j])
      expect_near(conditionals(model, new_run(2), case$query, j), truth, 1e-10)
    }
  }
})

test_that("sampling agrees with listing, within its stated error", {
  local_sampled_path()
  withr::local_seed(2)
  errors <- replicate(25, {
    model <- random_ensemble(c(3, 6, 5, 4), 8, 10)
    case <- restricted_case(model)
    mass <- log_masses(model, new_run(2), case$query)
    log_z <- log_sum_exp(reference_energy(model, case$cells))
    (mass[, "estimate"] +
      mass[, "normalised"] * log_z -
      log_sum_exp(case$log_weights)) /
      mass[, "se"]
  })
  expect_lt(abs(mean(errors)), 0.8)
  expect_gt(sd(errors), 0.5)
  expect_lt(sd(errors), 1.8)
})

test_that("restricted draws follow the restricted distribution on both paths", {
  withr::local_seed(3)
  model <- random_ensemble(c(3, 4, 5, 4), 8, 10)
  case <- restricted_case(model)
  chances <- softmax(case$log_weights)
  for (max_lanes in c(1024, 0)) {
    withr::local_options(nrgboost.max_lanes = max_lanes)
    drawn <- draw_states(model, new_run(2), case$query, 20000)
    counts <- tabulate(drawn %*% c(1, 3, 12, 60) + 1, length(chances))
    expect_equal(sum(counts[chances == 0]), 0)
    test <- suppressWarnings(chisq.test(
      counts[chances > 0],
      p = chances[chances > 0]
    ))
    expect_gt(test$p.value, 1e-4)
  }
})

test_that("pseudo-likelihood is the mean log conditional of each column", {
  withr::local_seed(4)
  model <- random_ensemble(c(3, 7, 4), 5, 10)
  rows <- random_cells(model$grid, 300)
  weights <- runif(300)
  truth <- vapply(
    1:3,
    function(j) {
      others <- sapply(seq_len(model$grid$num_bins[j]) - 1L, function(bin) {
        rows[, j] <- bin
        reference_energy(model, rows)
      })
      weighted.mean(
        reference_energy(model, rows) - apply(others, 1, log_sum_exp),
        weights
      )
    },
    numeric(1)
  )
  sample <- list(rows = rows, weights = weights)
  expect_equal(
    call_core("pseudo_likelihood", model, new_run(2), data = sample),
    truth
  )
})
