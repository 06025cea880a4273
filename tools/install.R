# Installs nrgboost from this checkout, with what it needs, into a library that
# the user can write to.

use_writable_library <- function() {
  if (file.access(.libPaths()[1], 2) != 0) {
    personal <- strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][1]
    dir.create(personal, recursive = TRUE, showWarnings = FALSE)
    .libPaths(c(personal, .libPaths()))
  }
}

install_missing <- function(packages) {
  # With no mirror set, R's list of mirrors starts with the automatic one.
  if ("@CRAN@" %in% getOption("repos")) {
    utils::chooseCRANmirror(ind = 1, local.only = TRUE)
  }
  absent <- Filter(
    function(name) !nzchar(system.file(package = name)),
    packages
  )
  if (length(absent) > 0) {
    utils::install.packages(absent, Ncpus = 2)
  }
}

use_writable_library()
install_missing(c("cli", "rlang", "vctrs"))
status <- tools::Rcmd(c(
  "INSTALL",
  "--preclean",
  "--clean",
  "-l",
  shQuote(.libPaths()[1]),
  "."
))
if (status != 0) {
  stop("nrgboost did not install.", call. = FALSE)
}
