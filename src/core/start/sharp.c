#include "sharp.h"

#include <math.h>

#include "contrast.h"

// Below its root, a tree tries only the parents that were strongest there.
enum { MAX_NODES = 255, MAX_PARENTS = 200, DEEP_PARENTS = 10 };

// Rows added to each side of a split, shared out as the base would.
static const double prior_rows = 0.3;

typedef struct {
  size_t begin; // of its rows
  size_t end;
  double energy;
  bool must_cut; // the child by `cut`, as its sibling does
  nrg_cut cut;
  uint8_t allowed[NRG_MAX_BINS / 8]; // bins of the child
} node;

// One growing tree.
typedef struct {
  nrg_contraster search;
  uint32_t *rows;
  node *nodes;
  int32_t num_nodes;
  int32_t variable[MAX_NODES];
  int32_t parents[MAX_PARENTS];
  size_t num_parents;
  double threshold; // of evidence
} sapling;

static sapling *saplings_new(nrg_context *context, const nrg_grid *grid,
                             nrg_sample data, size_t count) {
  sapling *saplings = nrg_alloc(context, count, sizeof(sapling));
  for (sapling *s = saplings; s < saplings + count; s++) {
    s->rows = nrg_alloc(context, data.rows.count, sizeof(uint32_t));
    s->nodes = nrg_alloc(context, MAX_NODES, sizeof(node));
    s->search = (nrg_contraster){
        .grid = grid,
        .data = data,
        .sides = nrg_alloc(context, data.rows.count, 1),
        .tallies =
            nrg_alloc(context, (size_t)grid->max_bins, 2 * sizeof(double)),
        .levels =
            nrg_alloc(context, (size_t)grid->max_bins, sizeof(nrg_level))};
  }
  return saplings;
}

// Moves the rows on the left of a cut to the front, and weighs both sides.
static size_t part_rows(const sapling *s, const node *n, double *weights) {
  const uint16_t *cells = nrg_variable(s->search.data.rows, n->cut.variable);
  size_t middle = n->begin;
  for (size_t i = n->begin; i < n->end; i++) {
    const uint32_t row = s->rows[i];
    const bool left = nrg_in_set(n->cut.left, cells[row]);
    weights[!left] += s->search.data.weights[row];
    if (left) {
      s->rows[i] = s->rows[middle];
      s->rows[middle++] = row;
    }
  }
  return middle;
}

// Each side's energy takes it from its share of the base to its share of rows.
static void share_out(const sapling *s, node *sides, const double *weights) {
  const nrg_grid *grid = s->search.grid;
  const int32_t *base = grid->base + grid->first_bin[s->search.child];
  double masses[2] = {0, 0};
  for (int32_t bin = 0; bin < grid->num_bins[s->search.child]; bin++) {
    const bool left = nrg_in_set(sides[0].cut.left, bin);
    masses[!left] += nrg_in_set(sides[0].allowed, bin)
                         ? exp(base[bin] / NRG_UNITS_PER_NAT)
                         : 0;
    sides[left].allowed[bin / 8] &= (uint8_t) ~(1U << bin % 8);
  }
  for (size_t side = 0; side < 2; side++) {
    const double expected = masses[side] / (masses[0] + masses[1]);
    sides[side].energy +=
        log((weights[side] / fmax(expected, 1e-12) + prior_rows) /
            (weights[0] + weights[1] + prior_rows));
  }
}

static node *split(sapling *s, int32_t at) {
  const node *n = &s->nodes[at];
  node *sides = s->nodes + s->num_nodes;
  double weights[2] = {0, 0};
  s->num_nodes += 2;
  s->variable[at] = n->cut.variable;
  sides[0] = sides[1] = *n;
  sides[0].must_cut = sides[1].must_cut = false;
  sides[0].end = sides[1].begin = part_rows(s, n, weights);
  if (n->cut.variable == s->search.child) {
    share_out(s, sides, weights);
  }
  return sides;
}

static void keep_strongest(sapling *s, double *strengths) {
  size_t kept = 0;
  for (; kept < nrg_min_size(s->num_parents, DEEP_PARENTS); kept++) {
    size_t best = kept;
    for (size_t k = kept; k < s->num_parents; k++) {
      best = strengths[k] > strengths[best] ? k : best;
    }
    const int32_t parent = s->parents[best];
    s->parents[best] = s->parents[kept];
    strengths[best] = strengths[kept];
    s->parents[kept] = parent;
  }
  s->num_parents = kept;
}

// Returns how many more nodes its split has promised.
static int32_t try_to_split(sapling *s, int32_t at) {
  node *n = &s->nodes[at];
  double strengths[MAX_PARENTS];
  nrg_contrast best = {.evidence = s->threshold};
  s->search.rows = s->rows + n->begin;
  s->search.count = n->end - n->begin;
  nrg_contrast_parents(&s->search, s->parents, s->num_parents, &best,
                       at == 0 ? strengths : NULL);
  if (at == 0) {
    keep_strongest(s, strengths);
  } else {
    nrg_contrast_base(&s->search, n->allowed, &best);
  }
  if (!(best.evidence > s->threshold)) {
    return 0;
  }
  const bool has_parent = best.parent.variable >= 0;
  n->cut = has_parent ? best.parent : best.child;
  node *sides = split(s, at);
  sides[0].cut = sides[1].cut = best.child;
  sides[0].must_cut = sides[1].must_cut = has_parent;
  return has_parent ? 4 : 0;
}

// Nodes are made in breadth-first order, which is how trees are stored.
static void grow_task(void *data, size_t item, int32_t thread) {
  (void)thread;
  sapling *s = (sapling *)data + item;
  const size_t count = s->search.data.rows.count;
  int32_t promised = 0;
  for (size_t row = 0; row < count; row++) {
    s->rows[row] = (uint32_t)row;
  }
  s->nodes[0] = (node){.end = count};
  nrg_fill_set(s->nodes[0].allowed, s->search.grid->num_bins[s->search.child]);
  s->num_nodes = 1;
  for (int32_t at = 0; at < s->num_nodes; at++) {
    s->variable[at] = NRG_LEAF;
    if (s->nodes[at].must_cut) {
      split(s, at);
      promised -= 2;
    } else if (s->num_nodes + promised + 6 <= MAX_NODES &&
               s->nodes[at].end > s->nodes[at].begin) {
      promised += try_to_split(s, at);
    }
  }
}

static nrg_tree harvest(nrg_context *context, const sapling *s) {
  const nrg_grid *grid = s->search.grid;
  const size_t count = (size_t)s->num_nodes;
  int32_t *value = nrg_alloc(context, count, sizeof(int32_t));
  uint8_t *sets = nrg_alloc(context, count, nrg_set_bytes(grid->max_bins));
  size_t num_set_bytes = 0;
  for (size_t at = 0; at < count; at++) {
    const node *n = &s->nodes[at];
    if (s->variable[at] == NRG_LEAF) {
      value[at] = (int32_t)lround(n->energy * NRG_UNITS_PER_NAT);
    } else if (grid->ordered[s->variable[at]]) {
      value[at] = n->cut.threshold;
    } else {
      const size_t size = nrg_set_bytes(grid->num_bins[s->variable[at]]);
      memcpy(sets + num_set_bytes, n->cut.left, size);
      value[at] = (int32_t)num_set_bytes;
      num_set_bytes += size;
    }
  }
  return (nrg_tree){.num_nodes = s->num_nodes,
                    .variable =
                        nrg_copy(context, s->variable, count, sizeof(int32_t)),
                    .value = value,
                    .sets = sets,
                    .num_set_bytes = num_set_bytes};
}

static int32_t *order_by_bins(nrg_context *context, const nrg_grid *grid) {
  int32_t *order =
      nrg_alloc(context, (size_t)grid->num_variables, sizeof(int32_t));
  for (int32_t variable = 0; variable < grid->num_variables; variable++) {
    int32_t at = variable;
    for (; at > 0 && grid->num_bins[order[at - 1]] > grid->num_bins[variable];
         at--) {
      order[at] = order[at - 1];
    }
    order[at] = variable;
  }
  return order;
}

// Where there are too many earlier variables, the first and the latest serve.
static void plant(sapling *s, const int32_t *order, size_t place) {
  s->search.child = order[place];
  s->num_parents = nrg_min_size(place, MAX_PARENTS);
  s->threshold = 5 + log((double)s->num_parents);
  for (size_t k = 0; k < s->num_parents; k++) {
    s->parents[k] = order[k < MAX_PARENTS / 2 ? k : k + place - s->num_parents];
  }
}

void nrg_grow_sharp(nrg_context *context, nrg_model *model, int32_t *children,
                    nrg_sample data) {
  const size_t num_variables = (size_t)model->grid.num_variables;
  const size_t at_once =
      nrg_min_size(2 * (size_t)context->num_threads, num_variables);
  const int32_t *order = order_by_bins(context, &model->grid);
  sapling *saplings = saplings_new(context, &model->grid, data, at_once);
  int64_t reach = 0;
  for (size_t first = 1; first < num_variables; first += at_once) {
    const size_t count = nrg_min_size(at_once, num_variables - first);
    for (size_t i = 0; i < count; i++) {
      plant(&saplings[i], order, first + i);
    }
    nrg_parallel(context, count, grow_task, saplings);
    for (size_t i = 0; i < count; i++) {
      const nrg_tree tree = harvest(context, &saplings[i]);
      reach += nrg_tree_reach(&tree);
      // The other half of the range is left to the boosted trees.
      if (tree.num_nodes > 1 && reach <= NRG_MAX_REACH / 2) {
        children[model->num_trees] = saplings[i].search.child;
        model->trees[model->num_trees++] = tree;
      }
    }
  }
  model->num_sharp = model->num_trees;
  model->children = children;
}
