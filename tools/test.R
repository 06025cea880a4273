# Installs nrgboost and what its tests need, and runs them. Tests of optional
# packages, such as mice and haven, are skipped where those are not installed.

source("tools/install.R")
# testthat needs fs, which otherwise needs the system's libuv headers.
Sys.setenv(USE_BUNDLED_LIBUV = "1")
install_missing(c("testthat", "withr", "callr", "openssl"))

Sys.setenv(NOT_CRAN = "true")
results <- as.data.frame(testthat::test_local(
  load_package = "installed",
  reporter = "check",
  stop_on_failure = FALSE
))
num_failed <- sum(results$failed) + sum(results$error)
cat(sum(results$passed), " passed, ", num_failed, " failed\n", sep = "")
quit(status = num_failed > 0)
