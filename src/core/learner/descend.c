#include "descend.h"

#include <math.h>
#include <string.h>

#include "../base/rng.h"
#include "../growth/grow.h"
#include "route.h"

enum { ROWS_PER_TASK = 4096 };

// No row asks for a larger step in a logit, however wrong it is.
static const double max_logit_step = 8;

typedef struct {
  const nrg_grid *grid;
  const nrg_tree *tree;
  const nrg_junction *junctions;
  nrg_rows rows;
  int32_t *leaves;
} routing;

static void route_task(void *data, size_t item, int32_t thread) {
  (void)thread;
  const routing *r = data;
  const size_t first = item * ROWS_PER_TASK;
  nrg_route(r->junctions, first,
            nrg_min_size(ROWS_PER_TASK, r->rows.count - first),
            r->leaves + first);
}

static void find_leaves(nrg_context *context, routing r) {
  nrg_junction *junctions =
      nrg_alloc(context, (size_t)r.tree->num_nodes, sizeof(nrg_junction));
  nrg_lay_junctions(r.grid, r.tree, r.rows, junctions);
  r.junctions = junctions;
  nrg_parallel(context, nrg_ceil_div(r.rows.count, ROWS_PER_TASK), route_task,
               &r);
  nrg_free(context, junctions);
}

static void add_leaves(const routing *r, double *scores) {
  for (size_t row = 0; row < r->rows.count; row++) {
    scores[row] += r->tree->value[r->leaves[row]] / NRG_UNITS_PER_NAT;
  }
}

typedef struct {
  nrg_grower *grower;
  const nrg_lesson *lesson;
  const nrg_descent *descent;
  routing routing;
  double *fitted; // like the scores: each mean, or each chance
  double *slopes; // weighted, of the log-likelihood in one score
  double *curvatures;
  nrg_sample data;
  nrg_sample model;
} learner;

// Fills in one row of `fitted`, and returns its loss if it is held out.
static double fit_row(const learner *l, size_t row) {
  const nrg_lesson *lesson = l->lesson;
  const size_t count = lesson->data.rows.count;
  const double *score = lesson->scores + row;
  const double outcome = lesson->outcome[row];
  double *fitted = l->fitted + row;
  if (lesson->num_classes == 0) {
    *fitted = *score;
    return (outcome - *score) * (outcome - *score);
  }
  double own = 0;
  if (lesson->num_classes == 2) {
    *fitted = 1 / (1 + exp(-*score));
    own = outcome > 0 ? *fitted : 1 - *fitted;
  } else {
    const size_t end = (size_t)lesson->num_classes * count;
    double total = 0;
    for (size_t at = 0; at < end; at += count) {
      fitted[at] = exp(fmax(fmin(score[at], 300), -300));
      total += fitted[at];
    }
    for (size_t at = 0; at < end; at += count) {
      fitted[at] /= total;
    }
    own = fitted[(size_t)outcome * count];
  }
  return lesson->held[row] > 0 ? -log(own + 1e-15) : 0;
}

static double held_out_loss(const learner *l) {
  const size_t count = l->lesson->data.rows.count;
  double loss = 0;
  for (size_t row = 0; row < count; row++) {
    loss += l->lesson->held[row] * fit_row(l, row);
  }
  return loss / (nrg_sum(l->lesson->held, count) + 1e-300);
}

static void differentiate(const learner *l, int32_t score, uint64_t key) {
  const nrg_lesson *lesson = l->lesson;
  const size_t count = lesson->data.rows.count;
  const double *fitted = l->fitted + (size_t)score * count;
  const double class = lesson->num_classes == 2 ? 1 : score;
  const uint64_t bar = (uint64_t)(l->descent->row_share * 0x1p32);
  for (size_t row = 0; row < count; row++) {
    const double weight =
        lesson->data.weights[row] * (nrg_key(key, row) >> 32 < bar);
    double slope = lesson->outcome[row] - fitted[row];
    double curvature = 1;
    if (lesson->num_classes > 0) {
      slope = (lesson->outcome[row] == class) - fitted[row];
      curvature =
          fmax(fitted[row] * (1 - fitted[row]), fabs(slope) / max_logit_step);
    }
    l->slopes[row] = weight * slope;
    l->curvatures[row] = weight * curvature;
  }
}

// The grower maximises (P - Q)^2 / Q. With P - Q in proportion to the slopes,
// and Q to the curvatures, that is Newton's gain. Q is `lift` times as large as
// it need be, so that no P is negative. Returns what a row of Q then counts
// for.
static double weigh_as_samples(const learner *l) {
  const size_t count = l->data.rows.count;
  double squares = 1e-300;
  double steepest = 0;
  for (size_t row = 0; row < count; row++) {
    const double step = l->slopes[row] / (l->curvatures[row] + 1e-300);
    squares += l->slopes[row] * step;
    steepest = fmax(steepest, fabs(step));
  }
  const double spread =
      l->lesson->num_classes > 0
          ? 1
          : sqrt(squares / (nrg_sum(l->curvatures, count) + 1e-300));
  const double lift = fmax(1.01 * steepest / spread, 1);
  for (size_t row = 0; row < count; row++) {
    l->model.weights[row] = lift * lift * l->curvatures[row];
    l->data.weights[row] =
        l->model.weights[row] + lift * l->slopes[row] / spread;
  }
  return lift * lift;
}

static void set_leaves(const learner *l, const nrg_grown *grown) {
  nrg_mass *sums = grown->masses;
  memset(sums, 0, (size_t)grown->tree.num_nodes * sizeof(nrg_mass));
  for (size_t row = 0; row < l->data.rows.count; row++) {
    sums[l->routing.leaves[row]].p += l->slopes[row];
    sums[l->routing.leaves[row]].q += l->curvatures[row];
  }
  for (int32_t node = 0; node < grown->tree.num_nodes; node++) {
    if (grown->tree.variable[node] == NRG_LEAF) {
      const double step =
          sums[node].p / (sums[node].q + l->descent->growth.leaf_prior);
      grown->value[node] =
          (int32_t)lround(fmax(fmin(l->descent->shrinkage * step, 100), -100) *
                          NRG_UNITS_PER_NAT);
    }
  }
}

static nrg_tree next_tree(learner *l, int32_t score, uint64_t key) {
  differentiate(l, score, nrg_key(key, 0));
  const double unit = weigh_as_samples(l);
  l->grower->growth.leaf_prior = unit * l->descent->growth.leaf_prior;
  l->grower->growth.min_data_in_leaf =
      unit * l->descent->growth.min_data_in_leaf;
  const nrg_grown grown =
      nrg_grow(l->grower, l->data, l->model, nrg_key(key, 1));
  l->routing.tree = &grown.tree;
  find_leaves(l->grower->context, l->routing);
  set_leaves(l, &grown);
  add_leaves(&l->routing,
             l->lesson->scores + (size_t)score * l->data.rows.count);
  l->routing.tree = NULL;
  nrg_free(l->grower->context, grown.masses);
  return grown.tree;
}

static learner new_learner(nrg_context *context, const nrg_grid *grid,
                           const nrg_lesson *lesson,
                           const nrg_descent *descent) {
  const nrg_rows rows = lesson->data.rows;
  const size_t num_scores = (size_t)nrg_num_scores(lesson->num_classes);
  return (learner){
      .grower = nrg_grower_new(context, grid, &descent->growth, rows.count,
                               rows.count),
      .lesson = lesson,
      .descent = descent,
      .routing = {.grid = grid,
                  .rows = rows,
                  .leaves = nrg_alloc(context, rows.count, sizeof(int32_t))},
      .fitted = nrg_alloc(context, rows.count * num_scores, sizeof(double)),
      .slopes = nrg_alloc(context, rows.count, sizeof(double)),
      .curvatures = nrg_alloc(context, rows.count, sizeof(double)),
      .data = {rows, nrg_alloc(context, rows.count, sizeof(double))},
      .model = {rows, nrg_alloc(context, rows.count, sizeof(double))}};
}

int32_t nrg_descend(nrg_context *context, const nrg_grid *grid,
                    const nrg_lesson *lesson, const nrg_descent *descent,
                    nrg_tree *trees, double *loss) {
  learner l = new_learner(context, grid, lesson, descent);
  const int32_t num_scores = nrg_num_scores(lesson->num_classes);
  int32_t best = 0;
  int32_t count = 0;
  *loss = held_out_loss(&l);
  for (int32_t round = 1; round <= descent->max_rounds &&
                          round <= best + best / 10 + descent->patience;
       round++) {
    for (int32_t score = 0; score < num_scores; score++, count++) {
      trees[count] =
          next_tree(&l, score, nrg_key(descent->key, (uint64_t)count));
    }
    // A gain too small to matter does not keep the descent going.
    const double now = held_out_loss(&l);
    if (now < *loss * (1 - 1e-4) - 2e-5) {
      *loss = now;
      best = round;
    }
  }
  return best * num_scores;
}
