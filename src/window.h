// Windows: what a row knows of the rows before it (R/data-window.R).
//
// A window's *memory* is a list of what it holds before any row, as `empty`;
// and of `held`, `keys` and `within`, which have a row for each walker. The
// first two have a column for each key that a walker has met.
#ifndef NRG_WINDOW_H
#define NRG_WINDOW_H

#include "bridge.h"

typedef enum {
  NRG_LAG,
  NRG_LAST_KNOWN,
  NRG_SUM_BEFORE,
  NRG_MAX_BEFORE,
  NRG_MIN_BEFORE,
  NRG_UNION_BEFORE,
  NRG_NO_FOLD
} nrg_fold_kind;

nrg_fold_kind nrg_fold_named(const char *name);

// One row for each of some `walkers`, which count from 1. `by` and `within` are
// R_NilValue if the window has none.
typedef struct {
  SEXP walkers;
  SEXP by;
  SEXP within;
} nrg_visit;

// The window in each of those rows.
SEXP nrg_recall(SEXP memory, nrg_visit visit);

// The memory of new walkers, one for each of those `rows`, who have seen its
// value of `x` too.
SEXP nrg_remember(SEXP memory, nrg_fold_kind fold, nrg_visit visit, SEXP x,
                  SEXP rows);

#endif
