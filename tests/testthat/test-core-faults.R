# A shell's background job may inherit an order to ignore the signal.
takes_interrupts <- function() {
  callr::r(function() {
    tryCatch(
      {
        tools::pskill(Sys.getpid(), tools::SIGINT)
        for (i in 1:1e6) {
          i
        }
        FALSE
      },
      interrupt = function(e) TRUE
    )
  })
}

test_that("the core polls R, so a time limit ends a long fit", {
  withr::defer(setTimeLimit())
  expect_error(
    {
      setTimeLimit(elapsed = 1, transient = TRUE)
      nrgboost(quakes, num_trees = 1e5, shrinkage = 1e-3)
    },
    "time limit"
  )
})

test_that("an interrupt stops a long fit, and the session goes on", {
  skip_if_not_installed("callr")
  skip_if_not_an_installed_copy()
  skip_on_os("windows")
  skip_if_not(takes_interrupts(), "R ignores SIGINT here")
  started <- withr::local_tempfile()
  process <- callr::r_bg(
    function(started) {
      fit <- nrgboost::nrgboost(datasets::quakes, num_trees = 3)
      outcome <- tryCatch(
        {
          file.create(started)
          nrgboost::nrgboost(
            datasets::quakes,
            num_trees = 1e5,
            shrinkage = 1e-3
          )
        },
        interrupt = function(e) "interrupted"
      )
      list(outcome, nrow(stats::simulate(fit, 2)))
    },
    list(started)
  )
  withr::defer(process$kill())
  while (process$is_alive() && !file.exists(started)) {
    Sys.sleep(0.05)
  }
  Sys.sleep(0.5)
  process$interrupt()
  process$wait(60000)
  expect_identical(process$get_result(), list("interrupted", 2L))
})

test_that("a jump out of the core leaves it usable", {
  fit <- iris_fit()
  before <- predict(fit, iris)
  sample <- scorable_sample(joint(fit), iris, "data")
  expect_error(
    call_core(
      "boost",
      joint(fit),
      new_run(2),
      data = sample,
      validation = sample,
      settings = joint(fit)$settings,
      num_trees = 100,
      is_conditional = FALSE,
      starts = raw(),
      num_starts = 0,
      report = function(done) stop("jumped")
    ),
    "jumped"
  )
  expect_identical(predict(fit, iris), before)
})

test_that("mclapply() works after a threaded fit", {
  skip_on_os("windows")
  work <- function(seed) {
    withr::with_seed(seed, simulate(quick_fit(iris, num_threads = 2), 600))
  }
  here <- lapply(1:2, work)
  expect_identical(parallel::mclapply(1:2, work, mc.cores = 2), here)
})

test_that("memory that cannot be had is refused clearly", {
  fit <- random_ensemble(rep(2, 5000), 0, 1)
  # A system that promises memory without limit would not refuse.
  policy <- "/proc/sys/vm/overcommit_memory"
  skip_if_not(file.exists(policy) && readLines(policy) != "1")
  fit$uniform_share <- 1
  query <- free_query(fit$grid)
  expect_snapshot(error = TRUE, {
    ask_core(
      "forest_draw",
      fit,
      new_run(1),
      query,
      labels = 1L,
      count = 2^31 - 1
    )
  })
})
