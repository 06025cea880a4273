#include "route.h"

enum { ROWS_ABREAST = 8 };

void nrg_lay_junctions(const nrg_grid *grid, const nrg_tree *tree,
                       nrg_rows rows, nrg_junction *junctions) {
  for (int32_t node = 0, next = 1; node < tree->num_nodes; node++) {
    const int32_t variable = tree->variable[node];
    const int32_t value = tree->value[node];
    if (variable == NRG_LEAF) {
      junctions[node] = (nrg_junction){rows.cells, NULL, INT32_MAX, node};
      continue;
    }
    junctions[node] = (nrg_junction){
        nrg_variable(rows, variable),
        grid->ordered[variable] ? NULL : tree->sets + value, value, next};
    next += 2;
  }
}

// Rows descend abreast, so that none waits on its own last step. `count` is a
// constant where this is inlined, so that their nodes stay in registers.
static inline void route_abreast(const nrg_junction *junctions, size_t first,
                                 size_t count, int32_t *leaves) {
  int32_t nodes[ROWS_ABREAST] = {0};
  for (int32_t moved = 1; moved != 0;) {
    moved = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
      const int32_t next = nrg_next_node(&junctions[nodes[i]], first + i);
      moved |= next ^ nodes[i];
      nodes[i] = next;
    }
  }
  memcpy(leaves, nodes, count * sizeof(int32_t));
}

void nrg_route(const nrg_junction *junctions, size_t first, size_t count,
               int32_t *leaves) {
  size_t done = 0;
  for (; done + ROWS_ABREAST <= count; done += ROWS_ABREAST) {
    route_abreast(junctions, first + done, ROWS_ABREAST, leaves + done);
  }
  for (; done < count; done++) {
    route_abreast(junctions, first + done, 1, leaves + done);
  }
}
