#include "forest.h"

#include <math.h>

#include "../base/rng.h"
#include "density_tree.h"

// A leaf that a query row can reach. Tree -1 is the uniform share.
typedef struct {
  int32_t tree;
  int32_t node;
  double mass; // of the leaves found so far, up to and with this one
} find;

// One thread's memory. `box` holds the query's weight for every bin of every
// variable. The present leaf narrows an ordered variable's span, and puts zeros
// in an unordered one's box.
typedef struct {
  double *box;
  nrg_interval *spans;
  double *totals; // the query's weight in each variable
  int32_t *narrowed;
  bool *is_narrowed;
  int32_t num_narrowed;
  int32_t *stack;
  find *finds;
} walker;

typedef struct {
  const nrg_forest *forest;
  const nrg_grid *grid;
  const nrg_query *query;
  int32_t **lefts; // of each tree's nodes
  int32_t **parents;
  walker *walkers;
  int32_t target;
  double *log_masses;
  double *chances;
  const int32_t *labels;
  uint64_t key;
  nrg_rows draws;
} walk;

static void link_nodes(const walk *w, int32_t t) {
  const nrg_tree *tree = &w->forest->model->trees[t];
  w->lefts[t] =
      nrg_alloc(w->forest->context, (size_t)tree->num_nodes, sizeof(int32_t));
  w->parents[t] =
      nrg_alloc(w->forest->context, (size_t)tree->num_nodes, sizeof(int32_t));
  int32_t left = 1;
  for (int32_t node = 0; node < tree->num_nodes; node++) {
    if (tree->variable[node] != NRG_LEAF) {
      w->lefts[t][node] = left;
      w->parents[t][left] = w->parents[t][left + 1] = node;
      left += 2;
    } else {
      nrg_expect_sound(w->forest->context,
                       tree->value[node] < 600 * NRG_UNITS_PER_NAT);
    }
  }
}

static walk walk_new(const nrg_forest *forest, const nrg_query *query,
                     bool keeps_finds) {
  nrg_context *context = forest->context;
  const nrg_model *model = forest->model;
  const size_t num_variables = (size_t)model->grid.num_variables;
  const walk w = {
      .forest = forest,
      .grid = &model->grid,
      .query = query,
      .lefts = nrg_alloc(context, (size_t)model->num_trees, sizeof(int32_t *)),
      .parents =
          nrg_alloc(context, (size_t)model->num_trees, sizeof(int32_t *)),
      .walkers =
          nrg_alloc(context, (size_t)context->num_threads, sizeof(walker))};
  size_t num_leaves = 1;
  for (int32_t t = 0; t < model->num_trees; t++) {
    link_nodes(&w, t);
    num_leaves += (size_t)model->trees[t].num_nodes / 2 + 1;
  }
  for (int32_t thread = 0; thread < context->num_threads; thread++) {
    w.walkers[thread] = (walker){
        .box = nrg_alloc(context, (size_t)model->grid.first_bin[num_variables],
                         sizeof(double)),
        .spans = nrg_alloc(context, num_variables, sizeof(nrg_interval)),
        .totals = nrg_alloc(context, num_variables, sizeof(double)),
        .narrowed = nrg_alloc(context, num_variables, sizeof(int32_t)),
        .is_narrowed = nrg_alloc(context, num_variables, sizeof(bool)),
        .stack = nrg_alloc(context, NRG_MAX_LEAVES + 1, sizeof(int32_t)),
        .finds =
            keeps_finds ? nrg_alloc(context, num_leaves, sizeof(find)) : NULL};
  }
  return w;
}

static bool goes_left(const nrg_grid *grid, const nrg_tree *tree, int32_t node,
                      int32_t bin) {
  return grid->ordered[tree->variable[node]]
             ? bin <= tree->value[node]
             : nrg_in_set(tree->sets + tree->value[node], bin);
}

static double *box_of(const walk *w, const walker *me, int32_t variable) {
  return me->box + w->grid->first_bin[variable];
}

static double box_weight(const walk *w, const walker *me, int32_t variable) {
  const nrg_interval span = me->spans[variable];
  return nrg_sum(box_of(w, me, variable) + span.low, nrg_interval_size(span));
}

static void open_box(const walk *w, const walker *me, size_t row,
                     int32_t variable) {
  const double *weights = nrg_restriction(w->query, row, variable);
  double *box = box_of(w, me, variable);
  me->spans[variable] = (nrg_interval){0, w->grid->num_bins[variable]};
  for (int32_t bin = 0; bin < w->grid->num_bins[variable]; bin++) {
    box[bin] = weights == NULL ? 1 : weights[bin];
  }
}

static void reopen_narrowed(const walk *w, walker *me, size_t row) {
  while (me->num_narrowed > 0) {
    const int32_t variable = me->narrowed[--me->num_narrowed];
    me->is_narrowed[variable] = false;
    me->spans[variable] = (nrg_interval){0, w->grid->num_bins[variable]};
    if (!w->grid->ordered[variable]) {
      open_box(w, me, row, variable);
    }
  }
}

// Returns the log of the row's share of the grid's volume.
static double start_row(const walk *w, walker *me, size_t row) {
  double log_share = 0;
  reopen_narrowed(w, me, row);
  for (int32_t variable = 0; variable < w->grid->num_variables; variable++) {
    me->totals[variable] = 1;
    if (nrg_code(w->query, row, variable) < 0) {
      open_box(w, me, row, variable);
      me->totals[variable] = box_weight(w, me, variable);
    }
    log_share += log(me->totals[variable] / w->grid->num_bins[variable]);
  }
  return log_share;
}

// Narrows the box to a leaf, and returns the share of the row that is inside.
static double enter_leaf(const walk *w, walker *me, size_t row, find leaf) {
  reopen_narrowed(w, me, row);
  for (int32_t node = leaf.node; node > 0; node = w->parents[leaf.tree][node]) {
    const nrg_tree *tree = &w->forest->model->trees[leaf.tree];
    const int32_t parent = w->parents[leaf.tree][node];
    const int32_t variable = tree->variable[parent];
    if (nrg_code(w->query, row, variable) >= 0) {
      continue;
    }
    if (!me->is_narrowed[variable]) {
      me->is_narrowed[variable] = true;
      me->narrowed[me->num_narrowed++] = variable;
    }
    double *box = box_of(w, me, variable);
    const bool is_left = node % 2 == 1;
    if (w->grid->ordered[variable]) {
      nrg_narrow(&me->spans[variable], tree->value[parent], is_left);
      continue;
    }
    for (int32_t bin = 0; bin < w->grid->num_bins[variable]; bin++) {
      box[bin] *= goes_left(w->grid, tree, parent, bin) == is_left;
    }
  }
  double share = 1;
  for (int32_t i = 0; i < me->num_narrowed; i++) {
    share *= box_weight(w, me, me->narrowed[i]) / me->totals[me->narrowed[i]];
  }
  return share;
}

typedef struct {
  size_t row;
  size_t num_finds;
  double mass;
} tally;

static void count_leaf(const walk *w, walker *me, tally *sum, find leaf,
                       double density) {
  const double mass = density * enter_leaf(w, me, sum->row, leaf);
  if (!(mass > 0)) {
    return;
  }
  sum->mass += mass;
  if (me->finds != NULL) {
    leaf.mass = sum->mass;
    me->finds[sum->num_finds++] = leaf;
  }
  if (w->chances != NULL) {
    const size_t num_bins = (size_t)w->grid->num_bins[w->target];
    const double *box = box_of(w, me, w->target);
    const double scale = mass / box_weight(w, me, w->target);
    const nrg_interval span = me->spans[w->target];
    for (int32_t bin = span.low; bin < span.high; bin++) {
      w->chances[sum->row * num_bins + (size_t)bin] += scale * box[bin];
    }
  }
}

static void count_tree(const walk *w, walker *me, tally *sum, int32_t t) {
  const nrg_tree *tree = &w->forest->model->trees[t];
  const double tree_share =
      (1 - w->forest->uniform_share) / w->forest->model->num_trees;
  size_t height = 1;
  me->stack[0] = 0;
  while (height > 0) {
    const int32_t node = me->stack[--height];
    if (tree->variable[node] == NRG_LEAF) {
      if (tree->value[node] != NRG_EMPTY_LEAF) {
        count_leaf(w, me, sum, (find){t, node, 0},
                   tree_share * exp(tree->value[node] / NRG_UNITS_PER_NAT));
      }
      continue;
    }
    const int32_t code = nrg_code(w->query, sum->row, tree->variable[node]);
    if (code < 0 || goes_left(w->grid, tree, node, code)) {
      me->stack[height++] = w->lefts[t][node];
    }
    if (code < 0 || !goes_left(w->grid, tree, node, code)) {
      me->stack[height++] = w->lefts[t][node] + 1;
    }
  }
}

static tally count_row(const walk *w, walker *me, size_t row) {
  tally sum = {.row = row};
  count_leaf(w, me, &sum, (find){-1, 0, 0}, w->forest->uniform_share);
  for (int32_t t = 0; t < w->forest->model->num_trees; t++) {
    count_tree(w, me, &sum, t);
  }
  return sum;
}

static void sum_task(void *data, size_t row, int32_t thread) {
  const walk *w = data;
  walker me = w->walkers[thread];
  const double log_share = start_row(w, &me, row);
  const tally sum = count_row(w, &me, row);
  reopen_narrowed(w, &me, row);
  w->log_masses[row] = log_share + log(sum.mass);
  for (int32_t bin = 0;
       w->chances != NULL && bin < w->grid->num_bins[w->target]; bin++) {
    w->chances[row * (size_t)w->grid->num_bins[w->target] + (size_t)bin] /=
        sum.mass;
  }
}

void nrg_forest_sum(const nrg_forest *forest, const nrg_query *query,
                    int32_t target, double *log_masses, double *chances) {
  walk w = walk_new(forest, query, false);
  w.target = target;
  w.log_masses = log_masses;
  w.chances = chances;
  nrg_parallel(forest->context, query->num_rows, sum_task, &w);
}

static find pick_leaf(const walker *me, tally sum, double uniform) {
  size_t low = 0;
  size_t high = sum.num_finds - 1;
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (me->finds[middle].mass <= uniform * sum.mass) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return me->finds[low];
}

static void draw_task(void *data, size_t row, int32_t thread) {
  const walk *w = data;
  walker me = w->walkers[thread];
  const size_t count = w->draws.count / w->query->num_rows;
  start_row(w, &me, row);
  const tally sum = count_row(w, &me, row);
  for (size_t i = 0; i < count; i++) {
    const uint64_t key = nrg_key(nrg_key(w->key, (uint32_t)w->labels[row]), i);
    enter_leaf(w, &me, row, pick_leaf(&me, sum, nrg_uniform(key, 0)));
    for (int32_t variable = 0; variable < w->grid->num_variables; variable++) {
      uint32_t bin = (uint32_t)nrg_code(w->query, row, variable);
      if (nrg_code(w->query, row, variable) < 0) {
        const nrg_interval span = me.spans[variable];
        nrg_resample(box_of(w, &me, variable) + span.low,
                     nrg_interval_size(span),
                     nrg_key(key, (uint64_t)variable + 1), &bin, 1);
        bin += (uint32_t)span.low;
      }
      nrg_variable(w->draws, variable)[row * count + i] = (uint16_t)bin;
    }
  }
  reopen_narrowed(w, &me, row);
}

void nrg_forest_draw(const nrg_forest *forest, const nrg_query *query,
                     const int32_t *labels, uint64_t key, nrg_rows draws) {
  walk w = walk_new(forest, query, true);
  w.labels = labels;
  w.key = key;
  w.draws = draws;
  nrg_parallel(forest->context, query->num_rows, draw_task, &w);
}
