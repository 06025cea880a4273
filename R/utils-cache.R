# What is worked out from a model when it is first needed. It depends on the
# model alone, so it is the same whenever and wherever that happens.

cache <- new.env(parent = emptyenv())

max_remembered <- 16

# The value of `code`, which depends on a sealed model and on `key` only.
remembered <- function(model, key, code) {
  if (is.null(model$checksum)) {
    return(code)
  }
  name <- paste(c(sprintf("%.0f", model$checksum), key), collapse = " ")
  value <- cache$values[[name]] %||% code
  others <- cache$values[names(cache$values) != name]
  cache$values <- c(
    stats::setNames(list(value), name),
    utils::head(others, max_remembered - 1)
  )
  value
}

# Calls work(handle) with a handle to the core's compiled form of a model's
# `parts`. The last one is kept. It is out of the cache while in use, so one
# that an error left half built is never used again.
with_compiled <- function(parts, work) {
  kept <- cache$compiled
  cache$compiled <- NULL
  if (!identical(kept$parts, parts)) {
    .Call(ffi_release_handle, kept$handle)
    kept <- list(parts = parts, handle = .Call(ffi_new_handle, parts))
  }
  result <- work(kept$handle)
  cache$compiled <- kept
  result
}
