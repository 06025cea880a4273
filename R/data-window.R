# Windows: what a row knows of the rows before it under the same parent.
#
# A window folds a value over those rows. With `by`, it sees only the rows that
# have this row's key. With `within`, it starts afresh whenever that changes.
# Known rows are folded all at once. A walk keeps a *memory* instead, which has
# each walker's folds so far.

folds <- list(
  lag = function(held, x) x,
  last_known = function(held, x) replace(x, is.na(x), held[is.na(x)]),
  sum_before = function(held, x) held + replace(x, is.na(x), 0),
  max_before = function(held, x) pmax(held, x, na.rm = TRUE),
  min_before = function(held, x) pmin(held, x, na.rm = TRUE),
  union_before = function(held, x) bitwOr(held, replace(x, is.na(x), 0L))
)

is_window <- function(code) rlang::is_call(code, names(folds))

# What a window of `x` holds before any row, in the class that it returns.
empty_fold <- function(fold, x) {
  switch(fold, sum_before = 0, union_before = 0L, take_cells(x, NA_integer_))
}

# The window in each of some rows, which are in order under their `parent`.
fold_rows <- function(fold, x, parent, by = NULL, within = NULL) {
  empty <- empty_fold(fold, x)
  run <- vctrs::vec_identify_runs(bare_table(list(parent, within %||% parent)))
  group <- group_rows(list(run, by %||% run))
  lone <- which(is.na(by))
  group[lone] <- -seq_along(lone)
  sorted <- order(group)
  places <- sequence(rle(group[sorted])$lengths)
  cells <- as.vector(unclass(x))[sorted]
  held <- rep(as.vector(unclass(empty)), length(cells))
  for (rows in split(seq_along(places), places)[-1]) {
    held[rows] <- folds[[fold]](held[rows - 1], cells[rows - 1])
  }
  `attributes<-`(held[order(sorted)], attributes(empty))
}

# `held` and `keys` have a row for each walker, and a column for each key that
# it has met.
new_memory <- function(fold, x, size) {
  empty <- empty_fold(fold, x)
  list(
    fold = fold,
    empty = empty,
    held = matrix(as.vector(unclass(empty)), size, 1),
    keys = matrix(NA, size, 1),
    within = matrix(NA, size, 1)
  )
}

memory_rows <- function(memory, rows) {
  parts <- c("held", "keys", "within")
  memory[parts] <- lapply(memory[parts], function(x) x[rows, , drop = FALSE])
  memory
}

# The column of `held` that has each of these walkers' window, or NA.
find_slots <- function(memory, walkers, by, within) {
  slots <- rep(if (is.null(by)) 1L else NA_integer_, length(walkers))
  if (!is.null(by)) {
    is_key <- memory$keys[walkers, , drop = FALSE] == as.vector(unclass(by))
    hits <- which(is_key, arr.ind = TRUE)
    slots[hits[, 1]] <- hits[, 2]
  }
  replace(slots, starts_afresh(memory, walkers, within), NA)
}

starts_afresh <- function(memory, walkers, within) {
  if (!is.null(within)) {
    which(!(memory$within[walkers] == as.vector(unclass(within))) %in% TRUE)
  }
}

recall <- function(memory, walkers, by = NULL, within = NULL) {
  slots <- find_slots(memory, walkers, by, within)
  held <- memory$held[cbind(walkers, slots)]
  held[is.na(slots)] <- unclass(memory$empty)
  `attributes<-`(held, attributes(memory$empty))
}

# Folds in one more row of every walker.
remember <- function(memory, x, by = NULL, within = NULL) {
  walkers <- seq_along(x)
  held <- as.vector(unclass(recall(memory, walkers, by, within)))
  slots <- find_slots(memory, walkers, by, within)
  memory$keys[starts_afresh(memory, walkers, within), ] <- NA
  is_new <- is.na(slots)
  slots[is_new] <- rowSums(!is.na(memory$keys))[is_new] + 1L
  if (max(slots, 0) > ncol(memory$held)) {
    memory[c("held", "keys")] <- lapply(memory[c("held", "keys")], cbind, NA)
  }
  at <- cbind(walkers, slots)
  memory$held[at] <- folds[[memory$fold]](held, as.vector(unclass(x)))
  memory$keys[at] <- unclass(by) %||% NA
  memory$within[] <- unclass(within) %||% NA
  memory
}
