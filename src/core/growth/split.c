#include "split.h"

#include <math.h>
#include <stdlib.h>

// Rounding in running sums stays far below this many rows.
static const double negligible = 1e-7;

static int compare_cells(const void *a, const void *b) {
  const nrg_cell *x = a;
  const nrg_cell *y = b;
  return x->rank != y->rank ? (x->rank > y->rank) - (x->rank < y->rank)
                            : x->bin - y->bin;
}

void nrg_sort_levels(const nrg_growth *growth, const nrg_cells *cells) {
  // The prior pulls rare levels towards the node's own ratio, so that noise
  // does not sort them to the ends.
  const double prior =
      growth->criterion == NRG_NEWTON ? growth->leaf_prior + negligible : 0;
  const double node_ratio = (cells->total.p + prior) / (cells->total.q + prior);
  for (nrg_cell *cell = cells->cells; cell < cells->cells + cells->count;
       cell++) {
    cell->rank = (cell->mass.p + prior * node_ratio) / (cell->mass.q + prior);
  }
  qsort(cells->cells, cells->count, sizeof(nrg_cell), compare_cells);
}

static inline nrg_mass plus(nrg_mass a, nrg_mass b) {
  return (nrg_mass){a.p + b.p, a.q + b.q};
}
static inline nrg_mass minus(nrg_mass a, nrg_mass b) {
  return (nrg_mass){a.p - b.p, a.q - b.q};
}

static bool is_valid_leaf(const nrg_growth *growth, nrg_mass leaf) {
  if (leaf.p + negligible < growth->min_data_in_leaf) {
    return false;
  }
  if (growth->criterion != NRG_NEWTON) {
    return leaf.q > 1e-250; // keeps P / Q finite
  }
  const double q = leaf.q + growth->leaf_prior;
  return q > negligible && leaf.p + growth->leaf_prior <= growth->max_ratio * q;
}

static bool is_valid_split(const nrg_growth *growth, const nrg_cells *cells,
                           nrg_mass left) {
  return is_valid_leaf(growth, left) &&
         is_valid_leaf(growth, minus(cells->total, left));
}

// Records the split after cell `last`.
static void place(const nrg_cells *cells, size_t last, nrg_split *split) {
  split->left = (nrg_mass){0, 0};
  for (size_t i = 0; i <= last; i++) {
    split->left = plus(split->left, cells->cells[i].mass);
  }
  if (cells->ordered) {
    split->cut = (cells->cells[last].bin + cells->cells[last + 1].bin - 1) / 2;
    return;
  }
  // Levels with no mass go left, with those that have least data.
  nrg_fill_set(split->set, cells->num_bins);
  for (size_t i = last + 1; i < cells->count; i++) {
    split->set[cells->cells[i].bin / 8] ^= 1U << cells->cells[i].bin % 8;
  }
}

// This is the hottest scan, so it compares fractions without dividing.
static double scan_newton(const nrg_growth *growth, const nrg_cells *cells,
                          size_t *last) {
  const double prior = growth->leaf_prior;
  const double excess = cells->total.p - cells->total.q;
  const double unsplit = excess * excess / (cells->total.q + prior);
  double best = unsplit + negligible;
  nrg_mass left = {0, 0};
  for (size_t i = 0; i + 1 < cells->count; i++) {
    left = plus(left, cells->cells[i].mass);
    const double left_excess = left.p - left.q;
    const double right_excess = excess - left_excess;
    const double left_q = left.q + prior;
    const double right_q = cells->total.q - left.q + prior;
    const double score = left_excess * left_excess * right_q +
                         right_excess * right_excess * left_q;
    if (score > best * left_q * right_q &&
        is_valid_split(growth, cells, left)) {
      best = score / (left_q * right_q);
      *last = i;
    }
  }
  return best - unsplit;
}

static double density_score(nrg_criterion criterion, nrg_mass leaf) {
  if (leaf.p < negligible) {
    return 0;
  }
  return leaf.p *
         (criterion == NRG_KL ? log(leaf.p / leaf.q) : leaf.p / leaf.q);
}

static double scan_density(const nrg_growth *growth, const nrg_cells *cells,
                           size_t *last) {
  const double unsplit = density_score(growth->criterion, cells->total);
  double best = unsplit + negligible * (1 + fabs(unsplit));
  nrg_mass left = {0, 0};
  for (size_t i = 0; i + 1 < cells->count; i++) {
    left = plus(left, cells->cells[i].mass);
    // The score is convex along a run of empty bins, so its ends suffice.
    if (cells->cells[i].mass.p == 0 && cells->cells[i + 1].mass.p == 0) {
      continue;
    }
    const double score =
        density_score(growth->criterion, left) +
        density_score(growth->criterion, minus(cells->total, left));
    if (score > best && is_valid_split(growth, cells, left)) {
      best = score;
      *last = i;
    }
  }
  return best - unsplit;
}

// Sorting many levels finds a gain in pure noise, of up to a row for each, and
// would crowd the other variables out. This takes about that much off a large
// gain, and leaves a small one positive. The paper's method has no prior.
static double discount_levels(const nrg_growth *growth, const nrg_cells *cells,
                              double gain) {
  const size_t few = 4;
  return growth->leaf_prior > 0 && !cells->ordered && cells->count > few
             ? gain * gain / (gain + (double)(cells->count - few))
             : gain;
}

void nrg_best_split(const nrg_growth *growth, const nrg_cells *cells,
                    nrg_split *split) {
  size_t last = cells->count;
  const double gain = growth->criterion == NRG_NEWTON
                          ? scan_newton(growth, cells, &last)
                          : scan_density(growth, cells, &last);
  if (last < cells->count) {
    split->gain = discount_levels(growth, cells, gain);
    place(cells, last, split);
  }
}

void nrg_blind_split(const nrg_growth *growth, const nrg_cells *cells,
                     double share, nrg_split *split) {
  size_t last = cells->count;
  double nearest = INFINITY;
  nrg_mass left = {0, 0};
  for (size_t i = 0; i + 1 < cells->count; i++) {
    left = plus(left, cells->cells[i].mass);
    const double distance = fabs(left.q - share * cells->total.q);
    if (distance < nearest && is_valid_split(growth, cells, left)) {
      nearest = distance;
      last = i;
    }
  }
  if (last < cells->count) {
    split->gain = 1;
    place(cells, last, split);
  }
}
