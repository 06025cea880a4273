// Working out the context of a frame's rows (R/context-code.R). A walk
// does so for every row in turn, so R is called only for the codes themselves.
#include "entries.h"

#include "window.h"

// Columns are known by symbol. Those that have codes follow the frame's own.
typedef struct {
  SEXP frame;
  SEXP bound;    // where codes find their columns, within the scope
  SEXP scope;    // where codes find their functions
  SEXP *symbols; // which R never collects
  SEXP values;
  SEXP codes;
  R_xlen_t num_cells;
  R_xlen_t num_rows;
} sheet;

enum { PROTECTED_BY_OPENING = 1 };

static void name_columns(const sheet *s, SEXP list, R_xlen_t first) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  nrg_expect(Rf_xlength(names) == Rf_xlength(list), "frame");
  for (R_xlen_t j = 0; j < Rf_xlength(list); j++) {
    s->symbols[first + j] = Rf_installTrChar(STRING_ELT(names, j));
  }
}

static sheet open_sheet(SEXP args) {
  SEXP frame = nrg_field(args, "frame", VECSXP);
  SEXP cells = nrg_field(frame, "cells", VECSXP);
  sheet s = {.frame = frame,
             .scope = nrg_field(args, "scope", ENVSXP),
             .bound = nrg_field(args, "bound", ENVSXP),
             .codes = nrg_find_field(frame, "codes"),
             .num_cells = XLENGTH(cells),
             .num_rows = Rf_xlength(nrg_find_field(frame, "position"))};
  nrg_expect(Rf_isNull(s.codes) || TYPEOF(s.codes) == VECSXP, "codes");
  const R_xlen_t count = s.num_cells + Rf_xlength(s.codes);
  s.symbols = (SEXP *)R_alloc((size_t)count + 1, sizeof(SEXP));
  s.values = PROTECT(Rf_allocVector(VECSXP, count));
  name_columns(&s, cells, 0);
  name_columns(&s, s.codes, s.num_cells);
  for (R_xlen_t j = 0; j < s.num_cells; j++) {
    SET_VECTOR_ELT(s.values, j, VECTOR_ELT(cells, j));
  }
  return s;
}

static SEXP context_cells(const sheet *s, R_xlen_t j);

// A column's cells, which the sheet protects; or R_NilValue if there is none.
// NOLINTNEXTLINE(misc-no-recursion): a code is a tree.
static SEXP column(const sheet *s, SEXP symbol) {
  R_CheckStack();
  const R_xlen_t count = XLENGTH(s->values);
  for (R_xlen_t j = 0; j < count; j++) {
    if (s->symbols[j] == symbol) {
      if (j >= s->num_cells && Rf_isNull(VECTOR_ELT(s->values, j))) {
        SET_VECTOR_ELT(s->values, j, context_cells(s, j - s->num_cells));
      }
      return VECTOR_ELT(s->values, j);
    }
  }
  return R_NilValue;
}

static SEXP plain_cells(const sheet *s, SEXP x) {
  if (!Rf_isObject(x) || Rf_isFactor(x)) {
    return x;
  }
  SEXP call = PROTECT(Rf_lang2(Rf_install(".plain"), x));
  SEXP plain = Rf_eval(call, s->scope);
  UNPROTECT(1);
  return plain;
}

// Binds the code's columns. R reads a name such as `..1` as an argument, so the
// code comes back with the cells themselves in its place.
// NOLINTNEXTLINE(misc-no-recursion)
static SEXP filled_in(const sheet *s, SEXP code) {
  if (TYPEOF(code) == SYMSXP) {
    SEXP x = column(s, code);
    if (Rf_isNull(x)) {
      return code;
    }
    x = PROTECT(plain_cells(s, x));
    Rf_defineVar(code, x, s->bound);
    UNPROTECT(1);
    return strncmp(CHAR(PRINTNAME(code)), "..", 2) == 0 ? x : code;
  }
  if (TYPEOF(code) != LANGSXP) {
    return code;
  }
  R_CheckStack();
  SEXP call = PROTECT(Rf_shallow_duplicate(code));
  const bool is_raw = CAR(code) == Rf_install(".points");
  for (SEXP rest = CDR(call); rest != R_NilValue; rest = CDR(rest)) {
    SETCAR(rest, is_raw && TYPEOF(CAR(rest)) == SYMSXP
                     ? column(s, CAR(rest))
                     : filled_in(s, CAR(rest)));
  }
  UNPROTECT(1);
  return call;
}

// A value for each row, or R_NilValue for no code. The scope's `.code` is for
// an error to quote.
// NOLINTNEXTLINE(misc-no-recursion)
static SEXP evaluate(const sheet *s, SEXP code) {
  if (Rf_isNull(code)) {
    return code;
  }
  const bool is_constant = TYPEOF(code) != SYMSXP && TYPEOF(code) != LANGSXP;
  SEXP call = PROTECT(is_constant ? Rf_lang2(Rf_install(".each"), code)
                                  : filled_in(s, code));
  Rf_defineVar(Rf_install(".code"), code, s->scope);
  SEXP value = PROTECT(Rf_eval(call, s->bound));
  if (Rf_inherits(value, "POSIXlt")) {
    value =
        Rf_eval(PROTECT(Rf_lang2(Rf_install("as.POSIXct"), value)), s->scope);
    UNPROTECT(1);
  }
  if (!Rf_isVectorAtomic(value) || XLENGTH(value) != s->num_rows) {
    Rf_error("it must give a value for each row");
  }
  UNPROTECT(2);
  return value;
}

static nrg_fold_kind fold_of(SEXP code) {
  return TYPEOF(code) == LANGSXP && TYPEOF(CAR(code)) == SYMSXP
             ? nrg_fold_named(CHAR(PRINTNAME(CAR(code))))
             : NRG_NO_FOLD;
}

static SEXP argument(SEXP code, const char *name) {
  SEXP rest = CDR(code);
  while (rest != R_NilValue && TAG(rest) != Rf_install(name)) {
    rest = CDR(rest);
  }
  return CAR(rest);
}

// The caller unprotects its two keys.
// NOLINTNEXTLINE(misc-no-recursion)
static nrg_visit protected_visit(const sheet *s, SEXP code) {
  nrg_visit visit = {.walkers = nrg_find_field(s->frame, "walkers")};
  visit.by = PROTECT(evaluate(s, argument(code, "by")));
  visit.within = PROTECT(evaluate(s, argument(code, "within")));
  return visit;
}

// It has an element for each code, and those of windows are their memories.
static SEXP memories(const sheet *s) {
  SEXP memory = nrg_field(s->frame, "memory", VECSXP);
  nrg_expect(XLENGTH(memory) == Rf_xlength(s->codes) &&
                 Rf_xlength(nrg_find_field(s->frame, "walkers")) == s->num_rows,
             "memory");
  return memory;
}

// A window over known rows, all at once.
// NOLINTNEXTLINE(misc-no-recursion)
static SEXP folded_rows(const sheet *s, SEXP code, nrg_visit visit) {
  SEXP x = PROTECT(evaluate(s, CADR(code)));
  SEXP fold = PROTECT(Rf_ScalarString(PRINTNAME(CAR(code))));
  SEXP call =
      PROTECT(Rf_lang5(Rf_install(".fold"), fold, x, visit.by, visit.within));
  Rf_defineVar(Rf_install(".code"), code, s->scope);
  SEXP cells = Rf_eval(call, s->scope);
  UNPROTECT(3);
  return cells;
}

// NOLINTNEXTLINE(misc-no-recursion)
static SEXP context_cells(const sheet *s, R_xlen_t j) {
  SEXP code = VECTOR_ELT(s->codes, j);
  if (fold_of(code) == NRG_NO_FOLD) {
    return evaluate(s, code);
  }
  const nrg_visit visit = protected_visit(s, code);
  SEXP cells = Rf_isNull(visit.walkers)
                   ? folded_rows(s, code, visit)
                   : nrg_recall(VECTOR_ELT(memories(s), j), visit);
  UNPROTECT(2);
  return cells;
}

// The frame's cells, and then those that were worked out.
static SEXP write_cells(const sheet *s) {
  SEXP own = Rf_getAttrib(nrg_find_field(s->frame, "cells"), R_NamesSymbol);
  SEXP coded = Rf_getAttrib(s->codes, R_NamesSymbol);
  R_xlen_t count = 0;
  for (R_xlen_t j = 0; j < XLENGTH(s->values); j++) {
    count += !Rf_isNull(VECTOR_ELT(s->values, j));
  }
  SEXP cells = PROTECT(Rf_allocVector(VECSXP, count));
  SEXP names = PROTECT(Rf_allocVector(STRSXP, count));
  for (R_xlen_t j = 0, at = 0; at < count; j++) {
    if (!Rf_isNull(VECTOR_ELT(s->values, j))) {
      SET_VECTOR_ELT(cells, at, VECTOR_ELT(s->values, j));
      SET_STRING_ELT(names, at++,
                     j < s->num_cells ? STRING_ELT(own, j)
                                      : STRING_ELT(coded, j - s->num_cells));
    }
  }
  Rf_setAttrib(cells, R_NamesSymbol, names);
  UNPROTECT(2);
  return cells;
}

// The frame's cells, with those of args$names and all that they need.
SEXP ffi_with_context(SEXP args) {
  const sheet s = open_sheet(args);
  SEXP names = nrg_field(args, "names", STRSXP);
  for (R_xlen_t k = 0; k < XLENGTH(names); k++) {
    column(&s, Rf_installTrChar(STRING_ELT(names, k)));
  }
  SEXP cells = write_cells(&s);
  UNPROTECT(PROTECTED_BY_OPENING);
  return cells;
}

// The memory of new walkers, who have each seen one of the frame's `rows`.
SEXP ffi_remember(SEXP args) {
  const sheet s = open_sheet(args);
  SEXP rows = nrg_field(args, "rows", INTSXP);
  SEXP before = memories(&s);
  for (R_xlen_t i = 0; i < XLENGTH(rows); i++) {
    nrg_expect(INTEGER(rows)[i] >= 1 && INTEGER(rows)[i] <= s.num_rows, "rows");
  }
  SEXP after = PROTECT(Rf_allocVector(VECSXP, XLENGTH(before)));
  for (R_xlen_t j = 0; j < XLENGTH(before); j++) {
    SEXP code = VECTOR_ELT(s.codes, j);
    if (fold_of(code) != NRG_NO_FOLD) {
      const nrg_visit visit = protected_visit(&s, code);
      SEXP x = PROTECT(evaluate(&s, CADR(code)));
      nrg_expect(!Rf_isNull(x), "codes");
      SET_VECTOR_ELT(
          after, j,
          nrg_remember(VECTOR_ELT(before, j), fold_of(code), visit, x, rows));
      UNPROTECT(3);
    }
  }
  UNPROTECT(PROTECTED_BY_OPENING + 1);
  return after;
}
