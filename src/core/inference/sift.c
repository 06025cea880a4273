#include "sift.h"

#include <stdlib.h>

#include "../base/rng.h"

// How far each pass reaches from a known bin, as a share of the rows.
static const double reaches[] = {1, 0.25, 0.1, 0.04, 0.015, 0};

static bool *find_tied(nrg_context *context, const nrg_model *model) {
  bool *is_tied =
      nrg_alloc(context, (size_t)model->grid.num_variables, sizeof(bool));
  for (const nrg_tree *tree = model->trees;
       tree < model->trees + model->num_sharp; tree++) {
    for (int32_t node = 0; node < tree->num_nodes; node++) {
      if (tree->variable[node] != NRG_LEAF) {
        is_tied[tree->variable[node]] = true;
      }
    }
  }
  return is_tied;
}

nrg_store nrg_store_new(nrg_context *context, const nrg_model *model,
                        nrg_rows rows) {
  const nrg_grid *grid = &model->grid;
  double *below = nrg_alloc(
      context, (size_t)grid->first_bin[grid->num_variables], sizeof(double));
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    double *shares = below + grid->first_bin[variable];
    for (size_t row = 0; row < rows.count; row++) {
      shares[nrg_variable(rows, variable)[row]] += 1;
    }
    double before = 0;
    for (int32_t bin = 0; bin < grid->num_bins[variable]; bin++) {
      const double here = shares[bin];
      shares[bin] = before / (double)rows.count;
      before += here;
    }
  }
  return (nrg_store){grid, rows, below, find_tied(context, model)};
}

nrg_sieve nrg_sieve_new(nrg_context *context, const nrg_store *store) {
  const size_t num_variables = (size_t)store->grid->num_variables;
  return (nrg_sieve){
      .kept = nrg_alloc(context, store->rows.count, sizeof(uint32_t)),
      .spare = nrg_alloc(context, store->rows.count, sizeof(uint32_t)),
      .bounds = nrg_alloc(context, num_variables, sizeof(nrg_bounds)),
      .order = nrg_alloc(context, num_variables, sizeof(nrg_ranked))};
}

static double share_in(const nrg_store *store, int32_t variable, int32_t low,
                       int32_t high) {
  const double *below = store->below + store->grid->first_bin[variable];
  return (high == store->grid->num_bins[variable] ? 1 : below[high]) -
         below[low];
}

// The bins within reach of some, with no wall between.
static nrg_interval around(const nrg_store *store, int32_t variable,
                           nrg_interval core, double reach) {
  const nrg_grid *grid = store->grid;
  const int32_t *walls = grid->walls + grid->first_bin[variable];
  nrg_interval bins = core;
  if (core.low == core.high) {
    return bins;
  }
  while (bins.low > 0 && !walls[bins.low - 1] &&
         share_in(store, variable, bins.low - 1, core.low) <= reach) {
    bins.low--;
  }
  while (bins.high < grid->num_bins[variable] && !walls[bins.high - 1] &&
         share_in(store, variable, core.high, bins.high + 1) <= reach) {
    bins.high++;
  }
  return bins;
}

// From the first to the last bin that a row favours, or none if a wall parts
// those. The bins around them then say little of the favoured ones.
static nrg_interval favoured_stretch(const nrg_grid *grid,
                                     const nrg_query *query, size_t row,
                                     int32_t variable) {
  const int32_t code = nrg_code(query, row, variable);
  if (code >= 0) {
    return (nrg_interval){code, code + 1};
  }
  const double *weights = nrg_restriction(query, row, variable);
  nrg_interval bins = {0, grid->num_bins[variable]};
  double least = 1;
  for (int32_t bin = 0; bin < bins.high; bin++) {
    least = weights[bin] < least ? weights[bin] : least;
  }
  while (bins.low < bins.high && weights[bins.low] == least) {
    bins.low++;
  }
  while (bins.low < bins.high && weights[bins.high - 1] == least) {
    bins.high--;
  }
  bool is_parted = bins.low == bins.high;
  for (int32_t bin = bins.low; bin < bins.high - 1; bin++) {
    is_parted |= grid->walls[grid->first_bin[variable] + bin] != 0;
  }
  return is_parted ? (nrg_interval){0, 0} : bins;
}

static int compare_ranked(const void *a, const void *b) {
  const nrg_ranked *x = a;
  const nrg_ranked *y = b;
  return x->share != y->share ? (x->share > y->share) - (x->share < y->share)
                              : x->variable - y->variable;
}

// Lists the variables of which anything is known, rarest first.
static size_t rank_known(const nrg_store *store, const nrg_query *query,
                         size_t row, nrg_ranked *order) {
  size_t count = 0;
  for (int32_t variable = 0; variable < store->grid->num_variables;
       variable++) {
    const int32_t code = nrg_code(query, row, variable);
    const double *weights = nrg_restriction(query, row, variable);
    double share = 0;
    if (code >= 0) {
      const nrg_interval bins =
          around(store, variable, (nrg_interval){code, code + 1}, reaches[0]);
      share = share_in(store, variable, bins.low, bins.high);
    }
    for (int32_t bin = 0;
         weights != NULL && bin < store->grid->num_bins[variable]; bin++) {
      share += weights[bin] * share_in(store, variable, bin, bin + 1);
    }
    if (code != NRG_FREE) {
      order[count++] = (nrg_ranked){share, variable};
    }
  }
  qsort(order, count, sizeof(nrg_ranked), compare_ranked);
  return count;
}

static bool accept(nrg_sieve *sieve, size_t count, size_t needed) {
  if (count < nrg_min_size(needed, sieve->count)) {
    return false;
  }
  uint32_t *old = sieve->kept;
  sieve->kept = sieve->spare;
  sieve->spare = old;
  sieve->count = count;
  return true;
}

static void try_bins(nrg_sieve *sieve, const uint16_t *cells, nrg_interval bins,
                     size_t needed, nrg_bounds *bounds) {
  const size_t size = nrg_interval_size(bins);
  if (size >= nrg_interval_size(bounds->bins)) {
    return;
  }
  size_t count = 0;
  for (size_t i = 0; i < sieve->count; i++) {
    sieve->spare[count] = sieve->kept[i];
    count += (size_t)(cells[sieve->kept[i]] - bins.low) < size;
  }
  if (accept(sieve, count, needed)) {
    bounds->bins = bins;
  }
}

// The weights of one variable's bins, with the stored rows' cells of it.
typedef struct {
  const uint16_t *cells;
  const double *weights;
  uint64_t key;
} restriction;

// Keeps rows by their weights, and all that lie in the `spared` bins.
static bool try_weights(nrg_sieve *sieve, restriction r, nrg_interval spared,
                        size_t needed) {
  size_t count = 0;
  for (size_t i = 0; i < sieve->count; i++) {
    const int32_t bin = r.cells[sieve->kept[i]];
    const double weight =
        bin >= spared.low && bin < spared.high ? 1 : r.weights[bin];
    sieve->spare[count] = sieve->kept[i];
    count += weight == 1 ||
             (weight > 0 && nrg_uniform(r.key, sieve->kept[i]) < weight);
  }
  return accept(sieve, count, needed);
}

// The few samples that meet a rare restriction would pass their own chance mix
// of modes on to every draw. So unless the first pass finds all that are
// `wanted`, those in the bins `near` it help out. Later passes want none.
static void try_restriction(nrg_sieve *sieve, restriction r, nrg_interval near,
                            size_t wanted, size_t needed, nrg_bounds *bounds) {
  const bool has_near = nrg_interval_size(near) > 0;
  if (wanted > 0) {
    bounds->weighted =
        try_weights(sieve, r, (nrg_interval){0, 0}, has_near ? wanted : needed);
  }
  if (has_near && !bounds->weighted && try_weights(sieve, r, near, needed)) {
    bounds->bins = near;
  }
}

void nrg_sift(const nrg_store *store, const nrg_query *query, size_t row,
              size_t wanted, size_t fewest, uint64_t key, nrg_sieve *sieve) {
  const size_t num_known = rank_known(store, query, row, sieve->order);
  sieve->count = store->rows.count;
  for (size_t i = 0; i < sieve->count; i++) {
    sieve->kept[i] = (uint32_t)i;
  }
  for (int32_t variable = 0; variable < store->grid->num_variables;
       variable++) {
    sieve->bounds[variable] =
        (nrg_bounds){.bins.high = store->grid->num_bins[variable]};
  }
  for (size_t pass = 0; pass < sizeof reaches / sizeof *reaches; pass++) {
    for (size_t i = 0; i < num_known; i++) {
      const int32_t variable = sieve->order[i].variable;
      const int32_t code = nrg_code(query, row, variable);
      const uint16_t *cells = nrg_variable(store->rows, variable);
      nrg_bounds *bounds = &sieve->bounds[variable];
      const size_t needed = pass > 0 ? wanted
                            : i == 0 ? fewest
                            : store->is_tied[variable]
                                ? nrg_max_size(wanted / 4, fewest)
                                : wanted;
      const nrg_interval near = around(
          store, variable, favoured_stretch(store->grid, query, row, variable),
          reaches[pass]);
      if (code >= 0) {
        try_bins(sieve, cells, near, needed, bounds);
      } else {
        const restriction r = {cells, nrg_restriction(query, row, variable),
                               nrg_key(key, (uint64_t)variable)};
        try_restriction(sieve, r, near, pass == 0 ? wanted : 0, needed, bounds);
      }
    }
  }
}
