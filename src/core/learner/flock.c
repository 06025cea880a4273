#include "flock.h"

nrg_flock nrg_flock_new(nrg_context *context, const nrg_grid *grid) {
  const size_t count = (size_t)grid->num_variables;
  nrg_flock flock = {
      .grid = grid,
      .first = nrg_alloc(context, count + 1, sizeof(size_t)),
      .pending = nrg_alloc(context, NRG_FLOCK_SIZE, sizeof(nrg_branch))};
  for (size_t v = 0; v < count; v++) {
    flock.first[v + 1] = flock.first[v] + (size_t)grid->num_bins[v] + 1;
  }
  flock.from = nrg_alloc(context, flock.first[count], sizeof(uint64_t));
  return flock;
}

void nrg_flock_load(nrg_flock *flock, nrg_rows rows) {
  const nrg_grid *grid = flock->grid;
  flock->rows = rows;
  memset(flock->from, 0, flock->first[grid->num_variables] * sizeof(uint64_t));
  for (int32_t v = 0; v < grid->num_variables; v++) {
    uint64_t *from = flock->from + flock->first[v];
    const uint16_t *bins = nrg_variable(rows, v);
    for (size_t row = 0; row < rows.count; row++) {
      from[bins[row]] |= UINT64_C(1) << row;
    }
    for (int32_t bin = grid->num_bins[v] - 1; bin >= 0; bin--) {
      from[bin] |= from[bin + 1];
    }
  }
}

// Those of some `rows` that a split of this variable sends right. A set is
// asked once for each level that they have.
static inline uint64_t going_right(const nrg_flock *flock, int32_t variable,
                                   const nrg_junction *split, uint64_t rows) {
  const uint64_t *from = flock->from + flock->first[variable];
  if (split->set == NULL) {
    return rows & from[split->cut + 1];
  }
  const uint16_t *bins = nrg_variable(flock->rows, variable);
  uint64_t right = 0;
  while (rows != 0) {
    const int32_t bin = bins[__builtin_ctzll(rows)];
    const uint64_t alike = rows & from[bin] & ~from[bin + 1];
    right |= nrg_in_set(split->set, bin) ? 0 : alike;
    rows ^= alike;
  }
  return right;
}

void nrg_flock_add_tree(const nrg_flock *flock, const nrg_tree *tree,
                        const nrg_junction *junctions, double unit,
                        double *scores) {
  // Every row is in the first variable's first bin, or in a later one.
  nrg_branch at = {flock->from[0], 0};
  for (size_t depth = 0;;) {
    const int32_t variable = tree->variable[at.node];
    if (variable != NRG_LEAF) {
      const nrg_junction *split = &junctions[at.node];
      const uint64_t right = going_right(flock, variable, split, at.rows);
      const uint64_t left = at.rows ^ right;
      flock->pending[depth] = (nrg_branch){right, split->left + 1};
      depth += left != 0 && right != 0;
      at = (nrg_branch){left != 0 ? left : right, split->left + (left == 0)};
      continue;
    }
    const double value = unit * tree->value[at.node];
    for (uint64_t rows = at.rows; rows != 0; rows &= rows - 1) {
      scores[__builtin_ctzll(rows)] += value;
    }
    if (depth == 0) {
      return;
    }
    at = flock->pending[--depth];
  }
}
