#include "window.h"

#include "entries.h"

enum { EMPTY, HELD, KEYS, WITHIN, NUM_PARTS };

nrg_fold_kind nrg_fold_named(const char *name) {
  static const char *const names[] = {"lag",        "last_known",
                                      "sum_before", "max_before",
                                      "min_before", "union_before"};
  int32_t kind = 0;
  while (kind < NRG_NO_FOLD && strcmp(name, names[kind]) != 0) {
    kind++;
  }
  return (nrg_fold_kind)kind;
}

// Cells of any type are worked on as doubles or as text.
typedef struct {
  SEXP text;
  double *numbers;
  R_xlen_t length;
} cells;

static cells cells_of(SEXP x) {
  return (cells){x, TYPEOF(x) == REALSXP ? REAL(x) : NULL, Rf_xlength(x)};
}

static SEXPTYPE common_type(SEXP a, SEXP b) {
  return TYPEOF(a) == STRSXP || TYPEOF(b) == STRSXP ? STRSXP : REALSXP;
}

// The caller unprotects them.
static cells protected_as(SEXP x, SEXPTYPE type) {
  return cells_of(PROTECT(Rf_isNull(x) ? x : Rf_coerceVector(x, type)));
}

static cells protected_gaps(SEXPTYPE type, R_xlen_t length) {
  const cells gaps = cells_of(PROTECT(Rf_allocVector(type, length)));
  for (R_xlen_t i = 0; i < length; i++) {
    if (gaps.numbers != NULL) {
      gaps.numbers[i] = NA_REAL;
    } else {
      SET_STRING_ELT(gaps.text, i, NA_STRING);
    }
  }
  return gaps;
}

static bool is_na(cells x, R_xlen_t i) {
  return x.numbers != NULL ? ISNAN(x.numbers[i])
                           : STRING_ELT(x.text, i) == NA_STRING;
}

static void copy(cells to, R_xlen_t i, cells from, R_xlen_t j) {
  if (to.numbers != NULL && from.numbers != NULL) {
    to.numbers[i] = from.numbers[j];
  } else {
    SET_STRING_ELT(to.text, i, STRING_ELT(from.text, j));
  }
}

// Of two cells that are not NA. Text is in the order that a rule's code sees.
static bool is_above(cells a, R_xlen_t i, cells b, R_xlen_t j) {
  if (a.numbers != NULL && b.numbers != NULL) {
    return a.numbers[i] > b.numbers[j];
  }
  SEXP left = PROTECT(Rf_ScalarString(STRING_ELT(a.text, i)));
  SEXP right = PROTECT(Rf_ScalarString(STRING_ELT(b.text, j)));
  SEXP call = PROTECT(Rf_lang3(Rf_install(">"), left, right));
  const bool above = Rf_asLogical(Rf_eval(call, R_BaseEnv)) == TRUE;
  UNPROTECT(3);
  return above;
}

static bool is_same(cells a, R_xlen_t i, cells b, R_xlen_t j) {
  if (a.numbers != NULL && b.numbers != NULL) {
    return a.numbers[i] == b.numbers[j];
  }
  return !is_na(a, i) && !is_na(b, j) &&
         strcmp(Rf_translateCharUTF8(STRING_ELT(a.text, i)),
                Rf_translateCharUTF8(STRING_ELT(b.text, j))) == 0;
}

static void fold_in(nrg_fold_kind fold, cells held, R_xlen_t i, cells x,
                    R_xlen_t j) {
  if (fold != NRG_LAG && is_na(x, j)) {
    return;
  }
  if (fold == NRG_SUM_BEFORE || fold == NRG_UNION_BEFORE) {
    if (held.numbers == NULL || x.numbers == NULL) {
      Rf_error("text cannot be summed");
    }
    held.numbers[i] = fold == NRG_SUM_BEFORE
                          ? held.numbers[i] + x.numbers[j]
                          : (int32_t)held.numbers[i] | (int32_t)x.numbers[j];
  } else if (fold <= NRG_LAST_KNOWN || is_na(held, i) ||
             is_above(x, j, held, i) == (fold == NRG_MAX_BEFORE)) {
    copy(held, i, x, j);
  }
}

// In the type and the class of `empty`.
static SEXP dressed(cells held, SEXP empty) {
  SEXP result = PROTECT(Rf_coerceVector(held.text, TYPEOF(empty)));
  Rf_copyMostAttrib(empty, result);
  UNPROTECT(1);
  return result;
}

// As R would make it, were `x` assigned into it.
static SEXP widened(SEXP empty, SEXP x) {
  nrg_expect(Rf_isVectorAtomic(empty) && XLENGTH(empty) == 1, "empty");
  return TYPEOF(x) > TYPEOF(empty) ? Rf_coerceVector(empty, TYPEOF(x)) : empty;
}

// The window in each row of `x`, given the row that is `previous` to each in
// its window, or NA.
SEXP ffi_fold(SEXP args) {
  const nrg_fold_kind fold =
      nrg_fold_named(CHAR(Rf_asChar(nrg_field(args, "fold", STRSXP))));
  SEXP values = nrg_find_field(args, "x");
  SEXP empty = PROTECT(widened(nrg_find_field(args, "empty"), values));
  SEXP previous = nrg_field(args, "previous", INTSXP);
  const SEXPTYPE type = common_type(empty, values);
  const cells x = protected_as(values, type);
  const cells start = protected_as(empty, type);
  const cells held = protected_gaps(type, x.length);
  nrg_expect(fold != NRG_NO_FOLD && XLENGTH(previous) == x.length, "fold");
  const int32_t *before = INTEGER(previous);
  for (R_xlen_t i = 0; i < x.length; i++) {
    if (before[i] < 1 || before[i] > i) {
      copy(held, i, start, 0);
    } else {
      copy(held, i, held, before[i] - 1);
      fold_in(fold, held, i, x, before[i] - 1);
    }
  }
  SEXP result = dressed(held, empty);
  UNPROTECT(4);
  return result;
}

// A memory beside a visit, each part in its partner's type.
typedef struct {
  cells empty, held, keys, within;
  cells by, now_within;
  const int32_t *walkers;
  R_xlen_t num_walkers;
  R_xlen_t width;
} opened;

enum { PROTECTED_BY_OPENING = 6 };

static opened open_memory(SEXP memory, nrg_visit visit, SEXP x) {
  nrg_expect(TYPEOF(memory) == VECSXP && XLENGTH(memory) == NUM_PARTS &&
                 TYPEOF(visit.walkers) == INTSXP,
             "memory");
  SEXP empty = VECTOR_ELT(memory, EMPTY);
  SEXP held = VECTOR_ELT(memory, HELD);
  const SEXPTYPE type = common_type(empty, x);
  const SEXPTYPE of_keys = common_type(VECTOR_ELT(memory, KEYS), visit.by);
  const SEXPTYPE of_runs =
      common_type(VECTOR_ELT(memory, WITHIN), visit.within);
  opened m = {.walkers = INTEGER(visit.walkers)};
  m.empty = protected_as(empty, type);
  m.held = protected_as(held, type);
  m.keys = protected_as(VECTOR_ELT(memory, KEYS), of_keys);
  m.by = protected_as(visit.by, of_keys);
  m.within = protected_as(VECTOR_ELT(memory, WITHIN), of_runs);
  m.now_within = protected_as(visit.within, of_runs);
  m.num_walkers = m.within.length;
  m.width = m.num_walkers > 0 ? m.held.length / m.num_walkers : 0;
  nrg_expect(m.empty.length == 1 && m.keys.length == m.held.length, "memory");
  for (R_xlen_t i = 0; m.width > 0 && i < XLENGTH(visit.walkers); i++) {
    nrg_expect(m.walkers[i] >= 1 && m.walkers[i] <= m.num_walkers, "walkers");
  }
  return m;
}

// Where a visit's row has its cell in one column of the memory.
static R_xlen_t place(const opened *m, R_xlen_t row, R_xlen_t slot) {
  return slot * m->num_walkers + m->walkers[row] - 1;
}

// How many columns a row's walker has filled, since it last started afresh.
static R_xlen_t count_slots(const opened *m, R_xlen_t row) {
  if (m->width == 0 ||
      (m->now_within.length > 0 &&
       !is_same(m->within, place(m, row, 0), m->now_within, row))) {
    return 0;
  }
  R_xlen_t count = m->by.length == 0;
  while (count < m->width && !is_na(m->keys, place(m, row, count))) {
    count++;
  }
  return count;
}

// The column that has a row's window, or else the first free one.
static R_xlen_t find_slot(const opened *m, R_xlen_t row, R_xlen_t count) {
  R_xlen_t slot = 0;
  while (slot < count && m->by.length > 0 &&
         !is_same(m->keys, place(m, row, slot), m->by, row)) {
    slot++;
  }
  return slot;
}

SEXP nrg_recall(SEXP memory, nrg_visit visit) {
  const opened m = open_memory(memory, visit, R_NilValue);
  const cells held =
      protected_gaps(TYPEOF(m.empty.text), XLENGTH(visit.walkers));
  for (R_xlen_t row = 0; row < held.length; row++) {
    const R_xlen_t count = count_slots(&m, row);
    const R_xlen_t slot = find_slot(&m, row, count);
    copy(held, row, slot < count ? m.held : m.empty,
         slot < count ? place(&m, row, slot) : 0);
  }
  SEXP result = dressed(held, VECTOR_ELT(memory, EMPTY));
  UNPROTECT(PROTECTED_BY_OPENING + 1);
  return result;
}

static R_xlen_t width_after(const opened *m, const int32_t *rows,
                            R_xlen_t size) {
  R_xlen_t width = 1;
  for (R_xlen_t i = 0; m->by.length > 0 && i < size; i++) {
    const R_xlen_t count = count_slots(m, rows[i] - 1);
    const R_xlen_t needed = count + (find_slot(m, rows[i] - 1, count) == count);
    width = needed > width ? needed : width;
  }
  return width;
}

SEXP nrg_remember(SEXP memory, nrg_fold_kind fold, nrg_visit visit, SEXP x,
                  SEXP rows) {
  const opened m = open_memory(memory, visit, x);
  const R_xlen_t size = XLENGTH(rows);
  const R_xlen_t length = size * width_after(&m, INTEGER(rows), size);
  const cells values = protected_as(x, TYPEOF(m.empty.text));
  const cells held = protected_gaps(TYPEOF(m.empty.text), length);
  const cells keys = protected_gaps(common_type(m.by.text, R_NilValue), length);
  const cells within =
      protected_gaps(common_type(m.now_within.text, R_NilValue), size);
  for (R_xlen_t i = 0; i < size; i++) {
    const R_xlen_t row = INTEGER(rows)[i] - 1;
    const R_xlen_t count = count_slots(&m, row);
    const R_xlen_t at = find_slot(&m, row, count) * size + i;
    copy(held, at, m.empty, 0);
    for (R_xlen_t slot = 0; slot < count; slot++) {
      copy(held, slot * size + i, m.held, place(&m, row, slot));
      copy(keys, slot * size + i, m.keys, place(&m, row, slot));
    }
    fold_in(fold, held, at, values, row);
    if (m.by.length > 0) {
      copy(keys, at, m.by, row);
    }
    if (m.now_within.length > 0) {
      copy(within, i, m.now_within, row);
    }
  }
  SEXP result = PROTECT(Rf_allocVector(VECSXP, NUM_PARTS));
  SET_VECTOR_ELT(result, EMPTY, widened(VECTOR_ELT(memory, EMPTY), x));
  SET_VECTOR_ELT(result, HELD, held.text);
  SET_VECTOR_ELT(result, KEYS, keys.text);
  SET_VECTOR_ELT(result, WITHIN, within.text);
  UNPROTECT(PROTECTED_BY_OPENING + 5);
  return result;
}
