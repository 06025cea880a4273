# What every experiment script starts with. Run them from this folder.

library(nrgboost)
source("data.R")
source("protocol.R")

# Writes the named numbers that `code` returns to a file of their own, unless
# that file exists. So a script resumes where it stopped, and deleting a file
# repeats its run.
record <- function(experiment, method, data, run, code) {
  name <- paste0(paste(method, data, run, sep = "-"), ".csv")
  path <- file.path("results", experiment, name)
  if (file.exists(path)) {
    return(invisible())
  }
  values <- code
  dir.create(dirname(path), recursive = TRUE, showWarnings = FALSE)
  rows <- data.frame(
    method,
    data,
    run,
    measure = names(values),
    value = signif(unname(values), 5)
  )
  write.csv(rows, path, row.names = FALSE, quote = FALSE)
  cat(name, paste(rows$measure, rows$value, sep = "="), "\n")
}

# The command line's argument number `i`, split at commas.
argument <- function(i, default) {
  given <- commandArgs(trailingOnly = TRUE)[i]
  if (is.na(given)) default else strsplit(given, ",", fixed = TRUE)[[1]]
}

fit_to <- function(parts, ..., fitter = nrgboost) {
  fitter(reformulate(".", target_of(parts$train)), parts$train, ...)
}

# The process's high-water mark, on Linux.
peak_mb <- function() {
  if (!file.exists("/proc/self/status")) {
    return(NA)
  }
  line <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("\\D", "", line)) / 1024
}
