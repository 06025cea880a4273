// The entry points of the private fitter.
#include "entries.h"

#include "core/privacy/terms.h"

static nrg_table read_term(const nrg_grid *grid, SEXP list) {
  nrg_table term = {.num_cells = 0};
  term.num_axes = nrg_read_axes(grid, list, term.axes, &term.num_cells);
  return term;
}

// With copies of their energies, which may be moved.
static nrg_table *read_measured(nrg_context *context, const nrg_grid *grid,
                                SEXP list) {
  nrg_table *terms =
      nrg_alloc(context, (size_t)XLENGTH(list), sizeof(nrg_table));
  for (R_xlen_t t = 0; t < XLENGTH(list); t++) {
    SEXP item = VECTOR_ELT(list, t);
    SEXP energies = nrg_field(item, "energies", REALSXP);
    SEXP counts = nrg_field(item, "counts", REALSXP);
    terms[t] = read_term(grid, item);
    nrg_expect((size_t)XLENGTH(energies) == terms[t].num_cells &&
                   XLENGTH(counts) == XLENGTH(energies),
               "energies");
    terms[t].energies =
        nrg_copy(context, REAL(energies), terms[t].num_cells, sizeof(double));
    terms[t].counts = REAL(counts);
    terms[t].ridge = nrg_read_number(item, "ridge", 1e-9, 1e15);
  }
  return terms;
}

static SEXP write_doubles(const double *values, size_t count) {
  SEXP result = nrg_new_doubles(count);
  memcpy(REAL(result), values, count * sizeof(double));
  return result;
}

static SEXP tally(nrg_context *context, SEXP args) {
  const nrg_model model = nrg_read_model(context, args, 0);
  const nrg_sample sample = nrg_read_sample(context, &model.grid, args, "data");
  SEXP list = nrg_field(args, "terms", VECSXP);
  SEXP result = PROTECT(Rf_allocVector(VECSXP, XLENGTH(list)));
  for (R_xlen_t t = 0; t < XLENGTH(list); t++) {
    context->poll();
    const nrg_table term = read_term(&model.grid, VECTOR_ELT(list, t));
    SET_VECTOR_ELT(result, t, nrg_new_doubles(term.num_cells));
    nrg_tally(&term, sample, REAL(VECTOR_ELT(result, t)));
  }
  UNPROTECT(1);
  return result;
}

// The pool's new weights, and then each term's energies.
static SEXP scale_terms(nrg_context *context, SEXP args) {
  const nrg_model model = nrg_read_model(context, args, 0);
  nrg_sample pool = nrg_read_sample(context, &model.grid, args, "data");
  SEXP list = nrg_field(args, "terms", VECSXP);
  nrg_table *terms = read_measured(context, &model.grid, list);
  nrg_expect(pool.rows.count > 0, "data");
  SEXP result = PROTECT(Rf_allocVector(VECSXP, XLENGTH(list) + 1));
  SET_VECTOR_ELT(result, 0, write_doubles(pool.weights, pool.rows.count));
  pool.weights = REAL(VECTOR_ELT(result, 0));
  nrg_scale_terms(context, terms, (size_t)XLENGTH(list), pool,
                  nrg_read_int(args, "num_passes", 0, 1000));
  for (R_xlen_t t = 0; t < XLENGTH(list); t++) {
    SET_VECTOR_ELT(result, t + 1,
                   write_doubles(terms[t].energies, terms[t].num_cells));
  }
  UNPROTECT(1);
  return result;
}

static SEXP sweep_terms(nrg_context *context, SEXP args) {
  const nrg_model model = nrg_read_model(context, args, 0);
  const nrg_rows pool = nrg_read_rows(context, &model.grid, args, "rows");
  SEXP list = nrg_field(args, "terms", VECSXP);
  nrg_sweep_terms(context, &model.grid,
                  read_measured(context, &model.grid, list),
                  (size_t)XLENGTH(list), pool, nrg_read_key(args));
  return nrg_write_rows(pool);
}

static nrg_ladder read_ladder(SEXP matrix) {
  nrg_expect(TYPEOF(matrix) == INTSXP && Rf_isMatrix(matrix), "ladders");
  for (R_xlen_t i = 0; i < XLENGTH(matrix); i++) {
    const int32_t group = INTEGER(matrix)[i];
    nrg_expect(group >= 0 && group < Rf_nrows(matrix), "ladders");
  }
  return (nrg_ladder){INTEGER(matrix), (size_t)Rf_nrows(matrix),
                      (size_t)Rf_ncols(matrix)};
}

static SEXP coarse_norms(nrg_context *context, SEXP args) {
  SEXP tables = nrg_field(args, "tables", VECSXP);
  SEXP terms = nrg_field(args, "terms", VECSXP);
  nrg_expect(XLENGTH(tables) == XLENGTH(terms), "tables");
  SEXP result = PROTECT(Rf_allocVector(VECSXP, XLENGTH(tables)));
  for (R_xlen_t t = 0; t < XLENGTH(tables); t++) {
    SEXP list = nrg_field(VECTOR_ELT(terms, t), "ladders", VECSXP);
    SEXP table = VECTOR_ELT(tables, t);
    nrg_expect(XLENGTH(list) == NRG_MAX_AXES, "ladders");
    nrg_ladder ladders[NRG_MAX_AXES];
    size_t num_cells = 1;
    size_t num_norms = 1;
    for (R_xlen_t k = 0; k < NRG_MAX_AXES; k++) {
      ladders[k] = read_ladder(VECTOR_ELT(list, k));
      num_cells *= ladders[k].num_cells;
      num_norms *= ladders[k].num_rungs;
    }
    nrg_expect(TYPEOF(table) == REALSXP && (size_t)XLENGTH(table) == num_cells,
               "tables");
    SET_VECTOR_ELT(result, t, nrg_new_doubles(num_norms));
    nrg_coarse_norms(context, REAL(table), ladders,
                     REAL(VECTOR_ELT(result, t)));
  }
  UNPROTECT(1);
  return result;
}

SEXP ffi_tally(SEXP args) { return nrg_enter(tally, args); }
SEXP ffi_scale_terms(SEXP args) { return nrg_enter(scale_terms, args); }
SEXP ffi_sweep_terms(SEXP args) { return nrg_enter(sweep_terms, args); }
SEXP ffi_coarse_norms(SEXP args) { return nrg_enter(coarse_norms, args); }
