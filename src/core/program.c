#include "program.h"

#include <string.h>

// Lists the bins after which membership changes, and returns their number.
// Past the last bin nothing is a member.
static size_t list_edges(const uint8_t *set, int32_t num_bins,
                         uint16_t *edges) {
  size_t count = 0;
  for (int32_t bin = 0; bin < num_bins; bin++) {
    const bool next = bin + 1 < num_bins && nrg_in_set(set, bin + 1);
    edges[count] = (uint16_t)bin;
    count += nrg_in_set(set, bin) != next;
  }
  return count;
}

static bool splits_by_set(const nrg_grid *grid, const nrg_tree *tree,
                          int32_t node) {
  return tree->column[node] != NRG_LEAF && !grid->ordered[tree->column[node]];
}

// Writes each set's terms at its column's cursor and advances the cursor. With
// no `terms` yet, it only advances, which counts them.
static void place_terms(const nrg_grid *grid, const nrg_tree *tree,
                        const nrg_tests *tests, size_t *cursors) {
  uint16_t edges[NRG_MAX_BINS];
  for (int32_t node = 0; node < tree->num_nodes; node++) {
    if (!splits_by_set(grid, tree, node)) {
      continue;
    }
    const int32_t column = tree->column[node];
    const size_t count = list_edges(tree->sets + tree->value[node],
                                    grid->num_bins[column], edges);
    for (size_t i = 0; tests->terms != NULL && i < count; i++) {
      tests->terms[cursors[column] + i] =
          (nrg_term){.test = tests->of_node[node],
                     .edge = (uint32_t)grid->first_bin[column] + edges[i],
                     .continues = i == 0 ? 0 : -1};
    }
    cursors[column] += count;
  }
}

nrg_tests nrg_compile_tests(nrg_context *context, const nrg_grid *grid,
                            const nrg_tree *tree, size_t *num_tests) {
  const size_t num_columns = (size_t)grid->num_columns;
  nrg_tests tests = {
      .of_node = nrg_alloc(context, (size_t)tree->num_nodes, sizeof(uint32_t)),
      .first_term = nrg_alloc(context, num_columns + 1, sizeof(size_t))};
  for (int32_t node = 0; node < tree->num_nodes; node++) {
    if (splits_by_set(grid, tree, node)) {
      tests.of_node[node] = (uint32_t)(*num_tests)++;
    } else if (tree->column[node] != NRG_LEAF) {
      tests.of_node[node] =
          (uint32_t)(grid->first_bin[tree->column[node]] + tree->value[node]);
    }
  }
  place_terms(grid, tree, &tests, tests.first_term + 1);
  for (size_t column = 0; column < num_columns; column++) {
    tests.first_term[column + 1] += tests.first_term[column];
  }
  tests.terms =
      nrg_alloc(context, tests.first_term[num_columns], sizeof(nrg_term));
  size_t *cursors =
      nrg_copy(context, tests.first_term, num_columns, sizeof(size_t));
  place_terms(grid, tree, &tests, cursors);
  nrg_free(context, cursors);
  return tests;
}

// The bins of the compiled column that reach a node. Span 0 is all of them.
typedef struct {
  uint8_t *set;    // of an unordered column
  int32_t low;     // of an ordered one: the first bin,
  int32_t high;    // and one past the last
  uint16_t *jumps; // the bins at which membership changes
  size_t num_jumps;
  bool starts_inside;
  size_t num_leaves;
  uint32_t scratch; // the offset of its scratch line, or 0
} span;

typedef struct {
  uint32_t slot;
  uint32_t span;
  bool leads_to_column; // splits on it, here or below
} route;

typedef struct {
  nrg_context *context;
  const nrg_tree *tree;
  int32_t column;
  int32_t num_bins;
  bool ordered;
  bool whole_energy;
  route *routes;
  span *spans;
  size_t num_spans;
  uint8_t *set_memory;
  uint16_t *jump_memory;
  nrg_step *steps; // until their number is known
  nrg_program program;
} compiler;

// Returns the number of splits on the column.
static size_t mark_routes(compiler *c) {
  size_t count = 0;
  int32_t left = c->tree->num_nodes;
  for (int32_t node = c->tree->num_nodes - 1; node >= 0; node--) {
    if (c->tree->column[node] != NRG_LEAF) {
      left -= 2;
      const bool here = c->tree->column[node] == c->column;
      c->routes[node].leads_to_column = here | c->routes[left].leads_to_column |
                                        c->routes[left + 1].leads_to_column;
      count += here;
    }
  }
  return count;
}

static void allocate_spans(compiler *c, size_t capacity) {
  const size_t set_bytes = c->ordered ? 0 : nrg_set_bytes(c->num_bins);
  const size_t max_jumps = c->ordered ? 2 : (size_t)c->num_bins;
  c->spans = nrg_alloc(c->context, capacity, sizeof(span));
  c->set_memory = nrg_alloc(c->context, capacity, set_bytes);
  c->jump_memory =
      nrg_alloc(c->context, capacity, max_jumps * sizeof(uint16_t));
  for (size_t i = 0; i < capacity; i++) {
    c->spans[i].set = c->set_memory + i * set_bytes;
    c->spans[i].jumps = c->jump_memory + i * max_jumps;
  }
  memset(c->spans[0].set, 0xFF, set_bytes);
  c->spans[0].high = c->num_bins;
  c->num_spans = 1;
}

static void narrow_interval(const compiler *c, span *child, const span *parent,
                            int32_t cut, bool left) {
  child->low = left || cut < parent->low ? parent->low : cut;
  child->high = !left || cut > parent->high ? parent->high : cut;
  child->starts_inside = child->low == 0;
  if (child->low < child->high && child->low > 0) {
    child->jumps[child->num_jumps++] = (uint16_t)child->low;
  }
  if (child->low < child->high && child->high < c->num_bins) {
    child->jumps[child->num_jumps++] = (uint16_t)child->high;
  }
}

static void narrow_set(const compiler *c, span *child, const span *parent,
                       const uint8_t *set, bool left) {
  for (size_t byte = 0; byte < nrg_set_bytes(c->num_bins); byte++) {
    child->set[byte] =
        parent->set[byte] & (left ? set[byte] : (uint8_t)~set[byte]);
  }
  child->starts_inside = nrg_in_set(child->set, 0);
  const size_t num_edges = list_edges(child->set, c->num_bins, child->jumps);
  child->num_jumps = num_edges - nrg_in_set(child->set, c->num_bins - 1);
  for (size_t i = 0; i < child->num_jumps; i++) {
    child->jumps[i]++;
  }
}

static uint32_t narrow(compiler *c, int32_t node, bool left) {
  span *child = &c->spans[c->num_spans];
  const span *parent = &c->spans[c->routes[node].span];
  if (c->ordered) {
    narrow_interval(c, child, parent, c->tree->value[node] + 1, left);
  } else {
    narrow_set(c, child, parent, c->tree->sets + c->tree->value[node], left);
  }
  return (uint32_t)c->num_spans++;
}

// Gives each node its slot and span. A subtree with no split on the column
// above or inside it adds a constant, and gets no steps.
static void write_steps(compiler *c, const nrg_tests *tests) {
  nrg_step *steps =
      nrg_alloc(c->context, (size_t)c->tree->num_nodes / 2, sizeof(nrg_step));
  uint32_t count = 0;
  route *child = c->routes + 1;
  for (int32_t node = 0; node < c->tree->num_nodes; node++) {
    const route here = c->routes[node];
    if (c->tree->column[node] == NRG_LEAF) {
      c->spans[here.span].num_leaves++;
      continue;
    }
    if (c->tree->column[node] == c->column) {
      child[0].slot = child[1].slot = here.slot;
      child[0].span = narrow(c, node, true);
      child[1].span = narrow(c, node, false);
    } else if (here.span != 0 || here.leads_to_column || c->whole_energy) {
      steps[count] = (nrg_step){here.slot, tests->of_node[node]};
      child[0].slot = 2 * count + 1;
      child[1].slot = 2 * count + 2;
      child[0].span = child[1].span = here.span;
      count++;
    }
    child += 2;
  }
  c->steps = steps;
  c->program.num_steps = count;
}

// All ones where the energy falls at a span's i-th jump, zero where it rises.
static uint32_t falls(const span *s, size_t i) {
  return s->starts_inside == (i % 2 == 0) ? UINT32_MAX : 0;
}

// Spreading costs about as much as a few adds, so it pays where many leaves
// share many jumps.
static bool is_worth_spreading(const span *s) {
  return s->num_jumps > 2 &&
         s->num_leaves * (s->num_jumps - 1) > 2 * s->num_jumps;
}

static void write_spreads(compiler *c) {
  nrg_program *program = &c->program;
  size_t count = 0;
  for (size_t i = 0; i < c->num_spans; i++) {
    count += is_worth_spreading(&c->spans[i]) ? c->spans[i].num_jumps : 0;
  }
  if (count == 0) {
    return;
  }
  program->spreads = nrg_alloc(c->context, count, sizeof(nrg_spread));
  for (span *s = c->spans; s < c->spans + c->num_spans; s++) {
    if (!is_worth_spreading(s)) {
      continue;
    }
    s->scratch =
        (uint32_t)(((size_t)c->num_bins + program->num_scratch_lines++) *
                   NRG_STRIDE);
    for (size_t i = 0; i < s->num_jumps; i++) {
      program->spreads[program->num_spreads++] =
          (nrg_spread){.from = s->scratch,
                       .to = (uint32_t)s->jumps[i] * NRG_STRIDE,
                       .negate = falls(s, i)};
    }
  }
}

static bool adds_once(const compiler *c, const span *s) {
  return c->whole_energy || s->scratch != 0;
}

// Sibling leaves that meet at a bin have the same rows, and share one add.
static void append_add(nrg_program *program, nrg_add add) {
  nrg_add *end = program->adds + program->num_adds;
  if (program->num_adds > 0 && end[-1].slot == add.slot && end[-1].offset == add.offset) {
    end[-1].value += add.value;
  } else {
    program->adds[program->num_adds++] = add;
  }
}

// The adds follow the steps in memory, so that one prefetch serves both.
static void allocate_program(compiler *c) {
  nrg_program *program = &c->program;
  size_t max_adds = 0;
  for (const span *s = c->spans; s < c->spans + c->num_spans; s++) {
    max_adds += s->num_leaves * (adds_once(c, s) ? 1 : s->num_jumps);
  }
  const size_t step_bytes = program->num_steps * sizeof(nrg_step);
  program->steps = nrg_alloc(c->context, step_bytes + max_adds * sizeof(nrg_add), 1);
  memcpy(program->steps, c->steps, step_bytes);
  program->adds = (nrg_add *)(program->steps + program->num_steps);
}

static void write_adds(compiler *c) {
  for (int32_t node = 0; node < c->tree->num_nodes; node++) {
    if (c->tree->column[node] != NRG_LEAF) {
      continue;
    }
    const uint32_t slot = c->routes[node].slot;
    const uint32_t value = (uint32_t)c->tree->value[node];
    const span *s = &c->spans[c->routes[node].span];
    if (adds_once(c, s)) {
      append_add(&c->program, (nrg_add){slot, s->scratch, value});
      continue;
    }
    for (size_t i = 0; i < s->num_jumps; i++) {
      append_add(&c->program, (nrg_add){slot, (uint32_t)s->jumps[i] * NRG_STRIDE, falls(s, i) ? -value : value});
    }
  }
}

nrg_program nrg_compile(nrg_context *context, const nrg_grid *grid,
                        const nrg_tree *tree, const nrg_tests *tests,
                        int32_t column) {
  const bool whole_energy = column == grid->num_columns;
  compiler c = {.context = context,
                .tree = tree,
                .column = column,
                .num_bins = whole_energy ? 1 : grid->num_bins[column],
                .ordered = whole_energy || grid->ordered[column],
                .whole_energy = whole_energy,
                .routes =
                    nrg_alloc(context, (size_t)tree->num_nodes, sizeof(route))};
  const size_t num_splits = mark_routes(&c);
  if (num_splits > 0 || whole_energy) {
    allocate_spans(&c, 2 * num_splits + 1);
    write_steps(&c, tests);
    write_spreads(&c);
    allocate_program(&c);
    write_adds(&c);
  }
  nrg_free(context, c.steps);
  nrg_free(context, c.routes);
  nrg_free(context, c.spans);
  nrg_free(context, c.set_memory);
  nrg_free(context, c.jump_memory);
  return c.program;
}
