#include "unlikely.h"

// Some 150 times rarer than if the variables were independent.
static const double low_energy = -5 * NRG_UNITS_PER_NAT;

// Each node's left child, if it has one.
static void find_children(const nrg_tree *tree, int32_t *left) {
  int32_t next = 1;
  for (int32_t node = 0; node < tree->num_nodes; node++) {
    left[node] = next;
    next += tree->variable[node] == NRG_LEAF ? 0 : 2;
  }
}

static int32_t blamed_parent(const nrg_model *model, int32_t t,
                             const int32_t *left, const nrg_query *query,
                             size_t row) {
  const nrg_tree *tree = &model->trees[t];
  int32_t parent = -1;
  int32_t node = 0;
  while (tree->variable[node] != NRG_LEAF) {
    const int32_t variable = tree->variable[node];
    const int32_t bin = nrg_code(query, row, variable);
    if (bin < 0) {
      return -1;
    }
    const bool goes_left =
        model->grid.ordered[variable]
            ? bin <= tree->value[node]
            : nrg_in_set(tree->sets + tree->value[node], bin);
    parent = variable == model->children[t] ? parent : variable;
    node = left[node] + !goes_left;
  }
  return tree->value[node] < low_energy ? parent : -1;
}

void nrg_find_unlikely(nrg_context *context, const nrg_model *model,
                       const nrg_query *query, int32_t *children,
                       int32_t *parents) {
  for (size_t row = 0; row < query->num_rows; row++) {
    children[row] = parents[row] = -1;
  }
  for (int32_t t = 0; t < model->num_sharp; t++) {
    int32_t *left =
        nrg_alloc(context, (size_t)model->trees[t].num_nodes, sizeof(int32_t));
    find_children(&model->trees[t], left);
    for (size_t row = 0; row < query->num_rows; row++) {
      const int32_t parent =
          parents[row] < 0 ? blamed_parent(model, t, left, query, row) : -1;
      if (parent >= 0) {
        children[row] = model->children[t];
        parents[row] = parent;
      }
    }
    nrg_free(context, left);
    context->poll();
  }
}
