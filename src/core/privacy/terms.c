#include "terms.h"

#include <math.h>

#include "../base/rng.h"

// The most that a cell's energy moves in one step, and in one call. The pool
// cannot see what a larger move does to cells where it has no sample.
static const double max_step = 0.5;
static const double max_move = 1.5;

// Overlapping terms would overshoot if each took its whole step.
static const double damping = 0.7;

enum { BLOCK = 256, LANES = 8 };

static void find_cells(const nrg_table *term, nrg_rows rows, int32_t *cells) {
  memset(cells, 0, rows.count * sizeof(int32_t));
  for (size_t k = term->num_axes; k-- > 0;) {
    const nrg_axis *axis = &term->axes[k];
    const uint16_t *bins = nrg_variable(rows, axis->variable);
    for (size_t row = 0; row < rows.count; row++) {
      cells[row] = cells[row] * axis->size + axis->cell[bins[row]];
    }
  }
}

void nrg_tally(const nrg_table *term, nrg_sample sample, double *totals) {
  int32_t cells[BLOCK];
  for (size_t first = 0; first < sample.rows.count; first += BLOCK) {
    const nrg_rows rows = nrg_window(sample.rows, first, BLOCK);
    find_cells(term, rows, cells);
    for (size_t row = 0; row < rows.count; row++) {
      totals[cells[row]] += sample.weights[first + row];
    }
  }
}

static double within(double x, double reach) {
  return fmin(fmax(x, -reach), reach);
}

// Towards where a cell's count in the model, plus its ridge times its energy,
// is its measured count. `ratios` has the model's counts, and gets the factors.
static void step_term(nrg_table *term, double *moved, double *ratios) {
  for (size_t i = 0; i < term->num_cells; i++) {
    const double wanted = term->counts[i] - term->ridge * term->energies[i];
    const double slope = fmax((wanted + ratios[i]) / 2, ratios[i] / 2);
    const double step = damping * (wanted - ratios[i]) / (slope + term->ridge);
    const double total = within(moved[i] + within(step, max_step), max_move);
    term->energies[i] += total - moved[i];
    ratios[i] = exp(total - moved[i]);
    moved[i] = total;
  }
}

void nrg_scale_terms(nrg_context *context, nrg_table *terms, size_t num_terms,
                     nrg_sample pool, int32_t num_passes) {
  const size_t count = pool.rows.count;
  const double total = nrg_sum(pool.weights, count);
  int32_t *cells = nrg_alloc(context, count, sizeof(int32_t));
  double **moved = (double **)nrg_alloc(context, num_terms, sizeof(double *));
  for (size_t turn = 0; turn < (size_t)num_passes * num_terms; turn++) {
    context->poll();
    nrg_table *term = &terms[turn % num_terms];
    if (turn < num_terms) {
      moved[turn] = nrg_alloc(context, term->num_cells, sizeof(double));
    }
    double *ratios = nrg_alloc(context, term->num_cells, sizeof(double));
    find_cells(term, pool.rows, cells);
    for (size_t row = 0; row < count; row++) {
      ratios[cells[row]] += pool.weights[row];
    }
    const double scale = total / nrg_sum(ratios, term->num_cells);
    for (size_t i = 0; i < term->num_cells; i++) {
      ratios[i] *= scale;
    }
    step_term(term, moved[turn % num_terms], ratios);
    for (size_t row = 0; row < count; row++) {
      pool.weights[row] *= scale * ratios[cells[row]];
    }
    nrg_free(context, ratios);
  }
}

// A term as one variable sees it: for each cell of its other axes, a factor for
// each of the variable's bins. The largest is one, so no product overflows.
typedef struct {
  nrg_table others;
  float *factors;
} view;

typedef struct {
  nrg_rows pool;
  int32_t variable;
  size_t width; // its bins, in whole lanes
  const float *base;
  const view *views;
  size_t num_views;
  float *scratch; // a block of rows for each thread
  uint64_t key;
} sweep_job;

static view view_along(nrg_context *context, const nrg_table *term,
                       size_t along, int32_t num_bins, size_t width) {
  const nrg_axis *axis = &term->axes[along];
  view v = {.others.num_cells = term->num_cells / (size_t)axis->size};
  size_t stride = 1;
  for (size_t k = 0; k < term->num_axes; k++) {
    stride *= k < along ? (size_t)term->axes[k].size : 1;
    if (k != along) {
      v.others.axes[v.others.num_axes++] = term->axes[k];
    }
  }
  v.factors = nrg_alloc(context, v.others.num_cells, width * sizeof(float));
  for (size_t i = 0; i < v.others.num_cells; i++) {
    const double *line =
        term->energies + i % stride + i / stride * stride * (size_t)axis->size;
    double top = -INFINITY;
    for (size_t cell = 0; cell < (size_t)axis->size; cell++) {
      top = fmax(top, line[cell * stride]);
    }
    for (int32_t bin = 0; bin < num_bins; bin++) {
      v.factors[i * width + (size_t)bin] =
          expf((float)(line[(size_t)axis->cell[bin] * stride] - top));
    }
  }
  return v;
}

static void multiply(float *restrict to, const float *restrict by,
                     size_t width) {
  for (size_t i = 0; i < width; i += LANES) {
    for (size_t lane = 0; lane < LANES; lane++) {
      to[i + lane] *= by[i + lane];
    }
  }
}

// Where every chance has underflowed, the bin stays.
static uint16_t choose_bin(const float *chances, size_t width, double place,
                           uint16_t bin) {
  float sums[LANES] = {0};
  for (size_t i = 0; i < width; i += LANES) {
    for (size_t lane = 0; lane < LANES; lane++) {
      sums[lane] += chances[i + lane];
    }
  }
  double left = 0;
  for (size_t lane = 0; lane < LANES; lane++) {
    left += sums[lane];
  }
  left *= place;
  for (size_t i = 0; i < width; i++) {
    left -= chances[i];
    if (left < 0) {
      return (uint16_t)i;
    }
  }
  return bin;
}

static void sweep_block(void *data, size_t block, int32_t thread) {
  const sweep_job *job = data;
  const nrg_rows rows = nrg_window(job->pool, block * BLOCK, BLOCK);
  const size_t width = job->width;
  float *chances = job->scratch + (size_t)thread * BLOCK * width;
  int32_t cells[BLOCK];
  for (size_t row = 0; row < rows.count; row++) {
    memcpy(chances + row * width, job->base, width * sizeof(float));
  }
  for (size_t t = 0; t < job->num_views; t++) {
    find_cells(&job->views[t].others, rows, cells);
    for (size_t row = 0; row < rows.count; row++) {
      multiply(chances + row * width,
               job->views[t].factors + (size_t)cells[row] * width, width);
    }
  }
  uint16_t *bins = nrg_variable(rows, job->variable);
  for (size_t row = 0; row < rows.count; row++) {
    const double place = nrg_uniform(job->key, block * BLOCK + row);
    bins[row] = choose_bin(chances + row * width, width, place, bins[row]);
  }
}

void nrg_sweep_terms(nrg_context *context, const nrg_grid *grid,
                     const nrg_table *terms, size_t num_terms, nrg_rows pool,
                     uint64_t key) {
  // The base starts high, to leave the products all the range of a float.
  const double headroom = 70;
  view *views = nrg_alloc(context, num_terms * NRG_MAX_AXES, sizeof(view));
  for (int32_t v = 0; v < grid->num_variables; v++) {
    const int32_t num_bins = grid->num_bins[v];
    const size_t width = nrg_ceil_div((size_t)num_bins, LANES) * LANES;
    float *base = nrg_alloc(context, width, sizeof(float));
    for (int32_t bin = 0; bin < num_bins; bin++) {
      base[bin] = (float)exp(headroom + grid->base[grid->first_bin[v] + bin] /
                                            NRG_UNITS_PER_NAT);
    }
    sweep_job job = {pool, v, width, base, views, 0, NULL, nrg_key(key, v)};
    job.scratch = nrg_alloc(context, (size_t)context->num_threads * BLOCK,
                            width * sizeof(float));
    for (size_t t = 0; t < num_terms; t++) {
      for (size_t k = 0; k < terms[t].num_axes; k++) {
        if (terms[t].axes[k].variable == v) {
          views[job.num_views++] =
              view_along(context, &terms[t], k, num_bins, width);
        }
      }
    }
    nrg_parallel(context, nrg_ceil_div(pool.count, BLOCK), sweep_block, &job);
    for (size_t t = 0; t < job.num_views; t++) {
      nrg_free(context, views[t].factors);
    }
    nrg_free(context, job.scratch);
  }
}

// Merges a table's last axis at one rung, and moves it to the front. Returns
// its number of groups.
static size_t merge_last(const double *from, size_t num_others,
                         const nrg_ladder *ladder, size_t rung, double *to) {
  const int32_t *groups = ladder->groups + rung * ladder->num_cells;
  size_t size = 0;
  for (size_t i = 0; i < ladder->num_cells; i++) {
    size = nrg_max_size(size, (size_t)groups[i] + 1);
  }
  memset(to, 0, size * num_others * sizeof(double));
  for (size_t i = 0; i < ladder->num_cells; i++) {
    for (size_t other = 0; other < num_others; other++) {
      to[other * size + (size_t)groups[i]] += from[i * num_others + other];
    }
  }
  return size;
}

void nrg_coarse_norms(nrg_context *context, const double *table,
                      const nrg_ladder *ladders, double *norms) {
  const size_t first = ladders[0].num_cells;
  const size_t both = first * ladders[1].num_cells;
  const size_t length = both * ladders[2].num_cells;
  double *once = nrg_alloc(context, 3 * length, sizeof(double));
  double *twice = once + length;
  double *merged = twice + length;
  for (size_t c = 0; c < ladders[2].num_rungs; c++) {
    const size_t depth = merge_last(table, both, &ladders[2], c, once);
    for (size_t b = 0; b < ladders[1].num_rungs; b++) {
      const size_t area =
          depth * merge_last(once, depth * first, &ladders[1], b, twice);
      for (size_t a = 0; a < ladders[0].num_rungs; a++) {
        const size_t size =
            area * merge_last(twice, area, &ladders[0], a, merged);
        double norm = 0;
        for (size_t i = 0; i < size; i++) {
          norm += fabs(merged[i]);
        }
        *norms++ = norm;
      }
    }
  }
  nrg_free(context, once);
}
