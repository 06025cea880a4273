#include "program.h"

#include <string.h>

// The bins of the compiled variable that reach a node. Span 0 is all of them.
typedef struct {
  uint8_t *set;      // of an unordered variable
  nrg_interval bins; // of an ordered one
  uint16_t *jumps;   // the bins at which membership changes
  size_t num_jumps;
  bool starts_inside;
  size_t num_leaves;
  uint32_t scratch; // the offset of its scratch line, or 0
  size_t num_adds;  // for each leaf
  nrg_add adds[2];  // the first two of those, for a value of one
} span;

typedef struct {
  uint32_t slot;
  uint32_t span;
  bool leads_to_variable; // splits on it, here or below
} route;

typedef struct {
  nrg_context *context;
  const nrg_tree *tree;
  const nrg_layout *layout;
  int32_t variable;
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

// Returns the number of splits on the variable.
static size_t mark_routes(compiler *c) {
  size_t count = 0;
  for (size_t k = c->layout->num_splits; k-- > 0;) {
    const uint32_t node = c->layout->splits[k];
    const bool here = c->tree->variable[node] == c->variable;
    c->routes[node].leads_to_variable = here |
                                        c->routes[2 * k + 1].leads_to_variable |
                                        c->routes[2 * k + 2].leads_to_variable;
    count += here;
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
  if (!c->ordered) {
    nrg_fill_set(c->spans[0].set, c->num_bins);
  }
  c->spans[0].bins.high = c->num_bins;
  c->num_spans = 1;
}

static void narrow_interval(const compiler *c, span *child, const span *parent,
                            int32_t cut, bool left) {
  child->bins = parent->bins;
  nrg_narrow(&child->bins, cut, left);
  const nrg_interval bins = child->bins;
  child->starts_inside = bins.low == 0;
  if (bins.low < bins.high && bins.low > 0) {
    child->jumps[child->num_jumps++] = (uint16_t)bins.low;
  }
  if (bins.low < bins.high && bins.high < c->num_bins) {
    child->jumps[child->num_jumps++] = (uint16_t)bins.high;
  }
}

static void narrow_set(const compiler *c, span *child, const span *parent,
                       const uint8_t *set, bool left) {
  for (size_t byte = 0; byte < nrg_set_bytes(c->num_bins); byte++) {
    child->set[byte] =
        parent->set[byte] & (left ? set[byte] : (uint8_t)~set[byte]);
  }
  child->starts_inside = nrg_in_set(child->set, 0);
  for (int32_t bin = 1; bin < c->num_bins; bin++) {
    child->jumps[child->num_jumps] = (uint16_t)bin;
    child->num_jumps +=
        nrg_in_set(child->set, bin) != nrg_in_set(child->set, bin - 1);
  }
}

static uint32_t narrow(compiler *c, uint32_t node, bool left) {
  span *child = &c->spans[c->num_spans];
  const span *parent = &c->spans[c->routes[node].span];
  if (c->ordered) {
    narrow_interval(c, child, parent, c->tree->value[node], left);
  } else {
    narrow_set(c, child, parent, c->tree->sets + c->tree->value[node], left);
  }
  return (uint32_t)c->num_spans++;
}

// Gives each node its slot and span. A subtree with no split on the variable
// above or inside it adds a constant, and gets no steps.
static void write_steps(compiler *c) {
  const nrg_layout *layout = c->layout;
  c->steps = nrg_alloc(c->context, layout->num_splits, sizeof(nrg_step));
  uint32_t count = 0;
  for (size_t k = 0; k < layout->num_splits; k++) {
    const uint32_t node = layout->splits[k];
    const route here = c->routes[node];
    route *child = &c->routes[2 * k + 1];
    if (c->tree->variable[node] == c->variable) {
      child[0].slot = child[1].slot = here.slot;
      child[0].span = narrow(c, node, true);
      child[1].span = narrow(c, node, false);
      continue;
    }
    c->steps[count] = (nrg_step){here.slot, layout->tests[k]};
    child[0].slot = 2 * count + 1;
    child[1].slot = 2 * count + 2;
    child[0].span = child[1].span = here.span;
    count += (here.span != 0) | here.leads_to_variable | c->whole_energy;
  }
  c->program.num_steps = count;
  for (size_t k = 0; k <= layout->num_splits; k++) {
    c->spans[c->routes[layout->leaves[k]].span].num_leaves++;
  }
}

// All ones where the energy falls at a span's i-th jump, zero where it rises.
static uint32_t falls(const span *s, size_t i) {
  return s->starts_inside == (i % 2 == 0) ? UINT32_MAX : 0;
}

// A factor with few levels has a scratch line for each subset of each eight,
// which all trees share. Returns their number, or 0 for another variable.
static size_t count_shared_lines(const compiler *c) {
  if (c->ordered || c->num_bins > 16) {
    return 0;
  }
  return c->num_bins > 8 ? NRG_SUBSETS + (1U << (c->num_bins - 8))
                         : 1U << c->num_bins;
}

static uint32_t scratch_offset(const compiler *c, size_t line) {
  return (uint32_t)(((size_t)c->num_bins + line) * NRG_STRIDE);
}

// Spreading costs about as much as a few adds, so it pays where many leaves
// share many jumps.
static void assign_own_lines(compiler *c) {
  for (span *s = c->spans; s < c->spans + c->num_spans; s++) {
    if (s->num_jumps > 2 &&
        s->num_leaves * (s->num_jumps - 1) > 3 * s->num_jumps) {
      s->scratch = scratch_offset(c, c->program.num_scratch_lines++);
    }
  }
}

static void write_spreads(compiler *c) {
  nrg_program *program = &c->program;
  size_t count = 0;
  for (const span *s = c->spans; s < c->spans + c->num_spans; s++) {
    count += s->scratch != 0 ? s->num_jumps : 0;
  }
  if (count == 0) {
    return;
  }
  program->spreads = nrg_alloc(c->context, count, sizeof(nrg_spread));
  for (const span *s = c->spans; s < c->spans + c->num_spans; s++) {
    for (size_t i = 0; s->scratch != 0 && i < s->num_jumps; i++) {
      program->spreads[program->num_spreads++] =
          (nrg_spread){.from = s->scratch,
                       .to = (uint32_t)s->jumps[i] * NRG_STRIDE,
                       .negate = falls(s, i)};
    }
  }
}

static nrg_add jump_add(const span *s, size_t i) {
  return (nrg_add){.offset = (uint32_t)s->jumps[i] * NRG_STRIDE,
                   .value = falls(s, i) | 1};
}

// Returns how many adds the span's leaves make.
static size_t plan_adds(compiler *c, span *s) {
  if (s->num_jumps > 2 && count_shared_lines(c) > 0) {
    c->program.num_scratch_lines = count_shared_lines(c);
    for (size_t byte = 0; byte < nrg_set_bytes(c->num_bins); byte++) {
      s->adds[s->num_adds] = (nrg_add){
          .offset = scratch_offset(c, byte * NRG_SUBSETS + s->set[byte]),
          .value = 1};
      s->num_adds += s->set[byte] != 0;
    }
    return s->num_leaves * s->num_adds;
  }
  const bool adds_once = c->whole_energy || s->scratch != 0;
  s->num_adds = adds_once ? 1 : s->num_jumps;
  for (size_t i = 0; i < nrg_min_size(s->num_adds, 2); i++) {
    s->adds[i] = adds_once ? (nrg_add){.offset = s->scratch, .value = 1}
                           : jump_add(s, i);
  }
  return s->num_leaves * s->num_adds;
}

// The adds follow the steps in memory, so that one prefetch serves both.
static void allocate_program(compiler *c) {
  nrg_program *program = &c->program;
  for (span *s = c->spans; s < c->spans + c->num_spans; s++) {
    program->num_adds += plan_adds(c, s);
  }
  const size_t step_bytes = program->num_steps * sizeof(nrg_step);
  program->steps = nrg_alloc(
      c->context, step_bytes + (program->num_adds + 2) * sizeof(nrg_add), 1);
  memcpy(program->steps, c->steps, step_bytes);
  program->adds = (nrg_add *)(program->steps + program->num_steps);
}

// Nearly every leaf has two adds at most. Writing both, and keeping as many as
// there are, saves a branch.
static void write_adds(const compiler *c) {
  nrg_add *add = c->program.adds;
  for (size_t k = 0; k <= c->layout->num_splits; k++) {
    const uint32_t node = c->layout->leaves[k];
    const uint32_t slot = c->routes[node].slot;
    const uint32_t value = (uint32_t)c->tree->value[node];
    const span *s = &c->spans[c->routes[node].span];
    add[0] = (nrg_add){slot, s->adds[0].offset, s->adds[0].value * value};
    add[1] = (nrg_add){slot, s->adds[1].offset, s->adds[1].value * value};
    for (size_t i = 2; i < s->num_adds; i++) {
      const nrg_add unit = jump_add(s, i);
      add[i] = (nrg_add){slot, unit.offset, unit.value * value};
    }
    add += s->num_adds;
  }
}

static nrg_program finish(const compiler *c) {
  nrg_free(c->context, c->steps);
  nrg_free(c->context, c->routes);
  nrg_free(c->context, c->spans);
  nrg_free(c->context, c->set_memory);
  nrg_free(c->context, c->jump_memory);
  return c->program;
}

nrg_program nrg_compile(nrg_context *context, const nrg_grid *grid,
                        const nrg_tree *tree, const nrg_layout *layout,
                        int32_t variable) {
  const bool whole_energy = variable == grid->num_variables;
  compiler c = {.context = context,
                .tree = tree,
                .layout = layout,
                .variable = variable,
                .num_bins = whole_energy ? 1 : grid->num_bins[variable],
                .ordered = whole_energy || grid->ordered[variable],
                .whole_energy = whole_energy,
                .routes =
                    nrg_alloc(context, (size_t)tree->num_nodes, sizeof(route))};
  const size_t num_splits = mark_routes(&c);
  if (num_splits > 0 || whole_energy) {
    allocate_spans(&c, 2 * num_splits + 1);
    write_steps(&c);
    if (count_shared_lines(&c) == 0) {
      assign_own_lines(&c);
      write_spreads(&c);
    }
    allocate_program(&c);
    write_adds(&c);
  }
  return finish(&c);
}

nrg_program nrg_compile_shared(nrg_context *context, const nrg_grid *grid,
                               int32_t variable) {
  compiler c = {.context = context,
                .num_bins = grid->num_bins[variable],
                .ordered = grid->ordered[variable]};
  const size_t num_lines = count_shared_lines(&c);
  allocate_spans(&c, num_lines + 1);
  for (size_t line = 0; line < num_lines; line++) {
    uint8_t set[2] = {0, 0};
    set[line / NRG_SUBSETS] = (uint8_t)(line % NRG_SUBSETS);
    span *s = &c.spans[c.num_spans++];
    narrow_set(&c, s, &c.spans[0], set, true);
    s->scratch = scratch_offset(&c, line);
  }
  write_spreads(&c);
  c.program.steps = nrg_alloc(context, 0, sizeof(nrg_step));
  return finish(&c);
}
