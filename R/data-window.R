# Windows: what a row knows of the rows before it under the same parent.
#
# A window folds a value over those rows. With `by`, it sees only the rows that
# have this row's key. With `within`, it starts afresh whenever that changes.
# Known rows are folded all at once. A walk keeps a *memory* instead, which has
# each walker's folds so far.

# The core does the folding (src/window.c).
folds <- c(
  "lag",
  "last_known",
  "sum_before",
  "max_before",
  "min_before",
  "union_before"
)

is_window <- function(code) rlang::is_call(code, folds)

# What a window of `x` holds before any row, in the class that it returns.
empty_fold <- function(fold, x) {
  switch(fold, sum_before = 0, union_before = 0L, take_cells(x, NA_integer_))
}

# The window in each of some rows, which are in order under their `parent`.
fold_rows <- function(fold, x, parent, by = NULL, within = NULL) {
  run <- vctrs::vec_identify_runs(bare_table(list(parent, within %||% parent)))
  group <- replace(group_rows(list(run, by %||% run)), is.na(by), NA)
  sorted <- order(group)
  previous <- rep(NA_integer_, length(x))
  follows <- which(diff(group[sorted]) == 0)
  previous[sorted[follows + 1]] <- sorted[follows]
  empty <- empty_fold(fold, x)
  .Call(ffi_fold, list(fold = fold, x = x, empty = empty, previous = previous))
}

# Of walkers who have seen no row of `x` yet (src/window.h).
new_memory <- function(fold, x) list(empty_fold(fold, x), NULL, NULL, NULL)
