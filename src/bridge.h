// Between R's objects and the core's. Every reader checks what it is handed.
#ifndef NRG_BRIDGE_H
#define NRG_BRIDGE_H

#define R_NO_REMAP
#include <Rinternals.h>

#include "core/base/query.h"
#include "core/base/rows.h"
#include "core/kernel/engine.h"
#include "core/start/grid_tree.h"

// Every entry point takes one named list, with `num_threads` and `kernel`.
typedef SEXP (*nrg_entry_point)(nrg_context *context, SEXP args);

// Runs `body`, and frees the context's memory however it ends.
SEXP nrg_enter(nrg_entry_point body, SEXP args);

// Notes the process, so that a forked child can be told from it.
void nrg_remember_process(void);
bool nrg_is_forked(void);

// Fails with a message about the field `name` unless `sound`.
void nrg_expect(bool sound, const char *name);

// R_NilValue if there is none.
SEXP nrg_find_field(SEXP list, const char *name);
SEXP nrg_field(SEXP list, const char *name, SEXPTYPE type);
double nrg_read_number(SEXP list, const char *name, double min, double max);
int32_t nrg_read_int(SEXP list, const char *name, int32_t min, int32_t max);
uint64_t nrg_read_key(SEXP args);

// The model in args$grid, $sharp, $pair and $trees, with `room` for so many
// more trees. It points into R's memory.
nrg_model nrg_read_model(nrg_context *context, SEXP args, int32_t room);

// One tree on this grid. It points into R's memory.
nrg_tree nrg_read_tree(nrg_context *context, const nrg_grid *grid, SEXP list);

// That model compiled, or the one that args$handle keeps.
nrg_engine *nrg_read_engine(nrg_context *context, SEXP args);

// list$num_features and list$features.
nrg_features nrg_read_features(nrg_context *context, const nrg_grid *grid,
                               SEXP list);

// Stored samples, packed in list$starts as two bytes a cell, the lower first.
nrg_rows nrg_read_starts(nrg_context *context, const nrg_grid *grid, SEXP list);
SEXP nrg_write_starts(nrg_rows rows);

// An integer matrix of bins, counted from 0.
nrg_rows nrg_read_rows(nrg_context *context, const nrg_grid *grid, SEXP list,
                       const char *name);

// A list of `rows` and `weights`.
nrg_sample nrg_read_sample(nrg_context *context, const nrg_grid *grid,
                           SEXP args, const char *name);

// list$axes. Returns their number.
size_t nrg_read_axes(const nrg_grid *grid, SEXP list, nrg_axis *axes,
                     size_t *num_cells);

// args$codes and args$restrictions.
nrg_query nrg_read_query(nrg_context *context, const nrg_grid *grid, SEXP args);

SEXP nrg_write_rows(nrg_rows rows);
SEXP nrg_write_tree(const nrg_tree *tree);
SEXP nrg_write_trees(const nrg_tree *trees, int32_t count);
SEXP nrg_write_floats(const float *floats, size_t height, size_t width,
                      size_t stride);

// A zeroed vector of doubles.
SEXP nrg_new_doubles(size_t length);

#endif
