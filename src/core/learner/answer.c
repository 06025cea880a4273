#include "answer.h"

#include <math.h>

#include "flock.h"

enum { ROWS_PER_TASK = NRG_FLOCK_SIZE };

typedef struct {
  const nrg_learner *learner;
  const nrg_answers *answers;
  double *scratch; // for each thread
  size_t scratch_length;
  int32_t *pending; // for each thread, room for the nodes of any shape tree
  size_t most_nodes;
  nrg_flock *flocks; // for each thread
  double *base;      // of each bin of the residual, in units
} job;

// Some rows, whose scores are stored score after score.
typedef struct {
  size_t first;
  size_t count;
  nrg_flock *flock;
} batch;

static void add_ridge(const nrg_inputs *in, const double *coefficients, batch b,
                      double *scores) {
  for (size_t i = 0; i < b.count; i++) {
    scores[i] += coefficients[0];
  }
  for (size_t j = 0, first = 1; j < in->count; j++) {
    const nrg_input *input = &in->inputs[j];
    const uint16_t *bins = nrg_variable(in->rows, (int32_t)j) + b.first;
    for (size_t i = 0; i < b.count; i++) {
      const nrg_slope_cell cell =
          nrg_slope_cell_of(input, first, bins[i],
                            input->is_factor ? 0 : in->numbers[j][b.first + i]);
      scores[i] += cell.value * coefficients[cell.place];
    }
    first += (size_t)input->num_slopes;
  }
}

static void add_trees(const nrg_fold *fold, size_t num_scores, batch b,
                      double *scores) {
  const double unit = fold->scale / NRG_UNITS_PER_NAT;
  for (size_t t = 0; t < fold->grove.count; t++) {
    nrg_flock_add_tree(b.flock, &fold->grove.trees[t], fold->grove.junctions[t],
                       unit, scores + t % num_scores * b.count);
  }
}

static void find_scores(const nrg_inputs *in, const nrg_scorer *scorer, batch b,
                        double *scores) {
  const size_t length = scorer->num_scores * b.count;
  memset(scores, 0, length * sizeof(double));
  if (scorer->num_folds > 0) {
    nrg_flock_load(b.flock, nrg_window(in->rows, b.first, b.count));
  }
  for (size_t f = 0; f < scorer->num_folds; f++) {
    const nrg_fold *fold = &scorer->folds[f];
    for (size_t k = 0; k < scorer->num_scores; k++) {
      add_ridge(in, fold->coefficients + k * in->width, b,
                scores + k * b.count);
    }
    add_trees(fold, scorer->num_scores, b, scores);
  }
  for (size_t i = 0; i < length; i++) {
    scores[i] /= (double)scorer->num_folds;
  }
}

static void normalise(double *weights, size_t count, double total) {
  const double factor = total / nrg_sum(weights, count);
  for (size_t k = 0; k < count; k++) {
    weights[k] *= factor;
  }
}

static void softmax(double *logits, size_t count) {
  double top = logits[0];
  for (size_t k = 1; k < count; k++) {
    top = logits[k] > top ? logits[k] : top;
  }
  for (size_t k = 0; k < count; k++) {
    logits[k] = exp(logits[k] - top);
  }
  normalise(logits, count, 1);
}

// Two kinds have only the logit of the second.
static void kind_chances(size_t num_scores, const double *scores, size_t stride,
                         double *chances) {
  const size_t skipped = num_scores <= 1;
  chances[0] = 0;
  for (size_t k = 0; k < num_scores; k++) {
    chances[skipped + k] = scores[k * stride];
  }
  softmax(chances, skipped + num_scores);
}

// Adds one tree's energy at each bin of the residual, as the steps from bin to
// bin. `pending` holds the node and the bins of each branch still to follow.
static void add_profile(const nrg_tree *tree, const nrg_junction *junctions,
                        size_t row, int32_t num_bins, int32_t *pending,
                        double *steps) {
  nrg_interval bins = {0, num_bins};
  for (int32_t node = 0, depth = 0;;) {
    const int32_t variable = tree->variable[node];
    if (variable > 0) {
      node = nrg_next_node(&junctions[node], row);
    } else if (variable == 0) {
      pending[depth++] = junctions[node].left + 1;
      pending[depth++] = bins.high;
      nrg_narrow(&bins, junctions[node].cut, true);
      node = junctions[node].left;
    } else {
      steps[bins.low] += tree->value[node];
      steps[bins.high] -= tree->value[node];
      if (depth == 0) {
        return;
      }
      bins = (nrg_interval){bins.high, pending[--depth]};
      node = pending[--depth];
    }
  }
}

// `chances` has room for one more than the bins.
static void shape_chances(const job *j, size_t row, int32_t thread,
                          double *chances) {
  const nrg_learner *l = j->learner;
  if (l->shape.count == 0) {
    memcpy(chances, l->masses, l->num_bins * sizeof(double));
    return;
  }
  memset(chances, 0, (l->num_bins + 1) * sizeof(double));
  for (size_t t = 0; t < l->shape.count; t++) {
    add_profile(&l->shape.trees[t], l->shape.junctions[t], row,
                (int32_t)l->num_bins,
                j->pending + (size_t)thread * j->most_nodes, chances);
  }
  double energy = 0;
  for (size_t k = 0; k < l->num_bins; k++) {
    energy += chances[k];
    chances[k] = (energy + j->base[k]) / NRG_UNITS_PER_NAT;
  }
  softmax(chances, l->num_bins);
}

static double clamp(double x, double low, double high) {
  return x < low ? low : x > high ? high : x;
}

// Each bin keeps its part within the column's range. A row whose every bin lies
// outside gets the nearest end.
static void spread_row(const job *j, size_t row, int32_t thread,
                       nrg_segments own) {
  const nrg_learner *l = j->learner;
  const double location = j->answers->location[row];
  const double scale = j->answers->scale[row];
  const double least = l->range[0] - l->step / 2;
  const double most = l->range[1] + l->step / 2;
  const double share = own.weight[0];
  shape_chances(j, row, thread, own.weight);
  for (size_t k = 0; k < l->num_bins; k++) {
    const double low = location + scale * l->edges[k];
    const double high = location + scale * l->edges[k + 1];
    own.low[k] = clamp(low, least, most);
    own.high[k] = clamp(high, least, most);
    own.weight[k] *=
        (own.high[k] - own.low[k] + 1e-300) / (high - low + 1e-300) + 1e-12;
  }
  normalise(own.weight, l->num_bins, share);
}

// `own.weight` starts as the chances of the kinds.
static void write_row(const job *j, size_t row, int32_t thread,
                      nrg_segments own) {
  const nrg_learner *l = j->learner;
  const size_t atoms = l->num_atoms;
  for (size_t k = 0; k < atoms; k++) {
    own.low[k] = l->atoms[k] - l->step / 2;
    own.high[k] = l->atoms[k] + l->step / 2;
  }
  if (l->num_bins > 0) {
    spread_row(j, row, thread,
               (nrg_segments){own.weight + atoms, own.low + atoms,
                              own.high + atoms, 1});
  }
  const nrg_segments out = j->answers->segments;
  for (size_t k = 0; k < atoms + l->num_bins; k++) {
    j->answers->mean[row] += own.weight[k] * (own.low[k] / 2 + own.high[k] / 2);
    if (out.weight != NULL) {
      out.weight[k * out.stride + row] = own.weight[k];
      out.low[k * out.stride + row] = own.low[k];
      out.high[k * out.stride + row] = own.high[k];
    }
  }
}

static void locate(const job *j, batch b) {
  const nrg_learner *l = j->learner;
  double *location = j->answers->location + b.first;
  double *scale = j->answers->scale + b.first;
  find_scores(&l->inputs, &l->locations, b, location);
  for (size_t i = 0; i < b.count; i++) {
    location[i] = clamp(location[i], l->range[0], l->range[1]);
    l->location_bins[b.first + i] = nrg_bin_of(&l->location_input, location[i]);
  }
  find_scores(&l->inputs, &l->scales, b, scale);
  for (size_t i = 0; i < b.count; i++) {
    scale[i] = exp(scale[i]);
  }
}

// With room for the chances of the kinds, and for the shape's last step.
static size_t row_length(const nrg_learner *l) {
  return l->num_atoms + l->num_bins + l->kinds.num_scores + 2;
}

static void answer_task(void *data, size_t item, int32_t thread) {
  const job *j = data;
  const nrg_learner *l = j->learner;
  const size_t first = item * ROWS_PER_TASK;
  const batch b = {first,
                   nrg_min_size(ROWS_PER_TASK, l->inputs.rows.count - first),
                   &j->flocks[thread]};
  const size_t length = row_length(l);
  double *scratch = j->scratch + (size_t)thread * j->scratch_length;
  const nrg_segments own = {scratch, scratch + length, scratch + 2 * length, 1};
  double *logits = scratch + 3 * length;
  find_scores(&l->inputs, &l->kinds, b, logits);
  if (l->locations.num_folds > 0) {
    locate(j, b);
  }
  for (size_t i = 0; i < b.count; i++) {
    kind_chances(l->kinds.num_scores, logits + i, b.count, own.weight);
    write_row(j, first + i, thread, own);
  }
}

void nrg_answer(nrg_context *context, const nrg_learner *learner,
                const nrg_answers *answers) {
  const size_t count = learner->inputs.rows.count;
  const size_t num_threads = (size_t)context->num_threads;
  job j = {.learner = learner,
           .answers = answers,
           .scratch_length =
               3 * row_length(learner) +
               learner->kinds.num_scores * nrg_min_size(count, ROWS_PER_TASK),
           .base = nrg_alloc(context, learner->num_bins, sizeof(double))};
  for (size_t t = 0; t < learner->shape.count; t++) {
    j.most_nodes =
        nrg_max_size(j.most_nodes, (size_t)learner->shape.trees[t].num_nodes);
  }
  for (size_t k = 0; k < learner->num_bins; k++) {
    j.base[k] = trunc(log(learner->masses[k]) * NRG_UNITS_PER_NAT);
  }
  j.scratch =
      nrg_alloc(context, num_threads * j.scratch_length, sizeof(double));
  j.pending = nrg_alloc(context, num_threads * j.most_nodes, sizeof(int32_t));
  j.flocks = nrg_alloc(context, num_threads, sizeof(nrg_flock));
  for (size_t thread = 0; thread < num_threads; thread++) {
    j.flocks[thread] = nrg_flock_new(context, &learner->grid);
  }
  nrg_parallel(context, nrg_ceil_div(count, ROWS_PER_TASK), answer_task, &j);
}

double nrg_quantile(nrg_segments segments, size_t row, size_t count,
                    double prob) {
  const size_t last = row + (count - 1) * segments.stride;
  size_t at = row;
  double through = segments.weight[at];
  while (at < last && through < prob) {
    at += segments.stride;
    through += segments.weight[at];
  }
  const double beyond =
      clamp((through - prob) / (segments.weight[at] + 1e-300), 0, 1);
  return segments.high[at] - beyond * (segments.high[at] - segments.low[at]);
}
