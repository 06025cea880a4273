# What every experiment script starts with. Run them from this folder.

library(nrgboost)
source("data.R")
source("protocol.R")
source("tables.R")

# Adds the named numbers that `code` returns to the suite's file, unless it has
# that run. So a script resumes where it stopped, and deleting a run's lines
# repeats it.
record <- function(suite, method, data, run, code) {
  path <- file.path("results", paste0(suite, ".csv"))
  known <- if (file.exists(path)) read.csv(path)
  if (any(known$method == method & known$data == data & known$run == run)) {
    return(invisible())
  }
  values <- code
  rows <- data.frame(
    version = format(packageVersion("nrgboost")),
    method,
    data,
    run,
    measure = names(values),
    value = signif(unname(values), 5)
  )
  write.table(
    rows,
    path,
    sep = ",",
    quote = FALSE,
    row.names = FALSE,
    append = file.exists(path),
    col.names = !file.exists(path)
  )
  cat(method, data, run, paste(rows$measure, rows$value, sep = "="), "\n")
}

# The command line's argument number `i`, split at commas.
argument <- function(i, default) {
  given <- commandArgs(trailingOnly = TRUE)[i]
  if (is.na(given)) default else strsplit(given, ",", fixed = TRUE)[[1]]
}

# The paper's model has no response model.
fit_joint <- function(..., focus = 0) nrgboost(..., focus = focus)

fit_to <- function(parts, ..., fitter = fit_joint) {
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
