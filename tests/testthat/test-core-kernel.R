for (kernel in c("auto", "avx2", "portable")) {
  test_that(paste("the", kernel, "kernel equals a plain tree walk"), {
    withr::local_options(nrgboost.kernel = kernel)
    withr::local_seed(1)
    for (trial in 1:15) {
      num_bins <- sample(
        c(2, 3, 7, 9, 16, 40, 300),
        sample(1:5, 1),
        replace = TRUE
      )
      model <- random_ensemble(
        num_bins,
        sample(6, 1),
        sample(c(1, 2, 20, 300), 1)
      )
      cells <- random_cells(model$grid, sample(c(1, 63, 257, 600), 1))
      energies <- log_masses(model, new_run(2), as_query(cells))[, "estimate"]
      expect_near(energies, reference_energy(model, cells), 1e-12)

      j <- sample(length(num_bins), 1)
      lines <- cells[
        rep(seq_len(nrow(cells)), each = num_bins[j]),
        ,
        drop = FALSE
      ]
      lines[, j] <- seq_len(num_bins[j]) - 1L
      profiles <- matrix(reference_energy(model, lines), nrow = num_bins[j])
      cells[, j] <- free_code
      chances <- conditionals(model, new_run(2), as_query(cells), j)
      expect_near(chances, t(apply(profiles, 2, softmax)), 1e-12)
    }
  })

  test_that(paste("the", kernel, "kernel's sweeps draw from the ensemble"), {
    withr::local_options(nrgboost.kernel = kernel)
    withr::local_seed(2)
    model <- random_ensemble(c(3, 9, 2), 4, 12)
    cells <- all_cells(model$grid)
    chances <- softmax(reference_energy(model, cells))
    drawn <- call_core(
      "sweep",
      model,
      new_run(2),
      rows = matrix(0L, 20000, 3),
      labels = 1:20000,
      num_sweeps = 20
    )
    counts <- tabulate(drawn %*% c(1, 3, 27) + 1, nrow(cells))
    expect_gt(suppressWarnings(chisq.test(counts, p = chances))$p.value, 1e-4)
  })
}

test_that("the portable kernel can be forced", {
  withr::local_options(nrgboost.kernel = "portable")
  expect_equal(call_core("capabilities", NULL, new_run(1))$kernel, "portable")
})

test_that("a tree may have 65,536 leaves, even as one long chain", {
  withr::local_seed(3)
  model <- random_ensemble(c(300, 300), 0, 1)
  model$grid$ordered[] <- TRUE
  for (is_split in list(
    1:131071 <= 65535,
    c(rep(c(TRUE, FALSE), 65535), FALSE)
  )) {
    model$trees <- list(list(
      variable = ifelse(is_split, sample(0:1, 131071, TRUE), -1L),
      value = sample(0:298, 131071, TRUE),
      sets = raw()
    ))
    cells <- random_cells(model$grid, 50)
    energies <- log_masses(model, new_run(2), as_query(cells))[, "estimate"]
    expect_near(energies, reference_energy(model, cells), 1e-12)
  }
})

test_that("the pair term equals its plain formula", {
  withr::local_seed(4)
  for (trial in 1:10) {
    model <- with_random_pair(random_ensemble(
      sample(c(2, 5, 9, 40), 3, TRUE),
      2,
      8
    ))
    cells <- all_cells(model$grid)
    energies <- reference_energy(model, cells)
    expect_near(
      log_masses(model, new_run(2), as_query(cells))[, 1],
      energies,
      1e-3
    )
    chances <- conditionals(model, new_run(2), free_query(model$grid), 2)
    if (prod(model$grid$num_bins[-2]) <= 1024) {
      expect_near(chances, rowsum(softmax(energies), cells[, 2]), 1e-4)
    }
  }
})

test_that("every kernel gives the very same fit and draws", {
  results <- lapply(kernel_choices, function(kernel) {
    withr::local_options(nrgboost.kernel = kernel)
    withr::local_seed(1)
    fit <- quick_fit(
      cbind(quakes, zone = cut(quakes$long * quakes$mag, 20)),
      num_trees = 8
    )
    list(fit$checksum, simulate(fit, 300), simulate(fit, 20, where = ~ mag > 5))
  })
  expect_identical(results[[2]], results[[1]])
  expect_identical(results[[3]], results[[1]])
})
