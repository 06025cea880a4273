// The kernel's code, written on the compiler's generic vectors. The including
// file defines VECTOR_BYTES, KERNEL_NAME, the function attribute TARGET, and
// either add_leaves() or what kernel_words.h needs. It may define ROUNDED, to
// keep a product from fusing with the sum after it: kernels must round alike.
// With HAS_LOOK_UP, it brings its own look_up().
#include <string.h>

#ifndef ROUNDED
#define ROUNDED(product) (product)
#endif

#if VECTOR_BYTES < 32
#define MASK_BYTES VECTOR_BYTES
#else
#define MASK_BYTES 32
#endif

typedef uint32_t bits __attribute__((vector_size(MASK_BYTES), may_alias));
typedef uint32_t uints __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef int32_t ints __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef float floats __attribute__((vector_size(VECTOR_BYTES), may_alias));

enum {
  WIDTH = VECTOR_BYTES / 4,
  MASK_VECTORS = NRG_LANES / 8 / MASK_BYTES,
  GROUP_VECTORS = 32 / WIDTH,
  LANE_VECTORS = NRG_LANES / WIDTH,
  STRIDE_VECTORS = NRG_STRIDE / WIDTH
};

TARGET static void slice_ordered(nrg_mask *masks, int32_t num_bins,
                                 const uint16_t *bins, size_t num_rows) {
  memset(masks, 0, (size_t)num_bins * sizeof(nrg_mask));
  // Taking the words in turn keeps neighbouring stores independent.
  for (size_t bit = 0; bit < 64; bit++) {
    for (size_t lane = bit; lane < num_rows; lane += 64) {
      masks[bins[lane]].word[lane / 64] |= UINT64_C(1) << bit;
    }
  }
  for (size_t v = 0; v < MASK_VECTORS; v++) {
    bits below = {0};
    for (int32_t bin = 0; bin < num_bins; bin++) {
      below |= ((bits *)&masks[bin])[v];
      ((bits *)&masks[bin])[v] = below;
    }
  }
}

TARGET static void slice_unordered(nrg_mask *tables, int32_t num_bins,
                                   const uint16_t *bins, size_t num_rows) {
  for (size_t bin = 0; bin < (size_t)num_bins; bin++) {
    tables[bin / 8 * NRG_SUBSETS + (1U << bin % 8)] = (nrg_mask){{0}};
  }
  for (size_t bit = 0; bit < 64; bit++) {
    for (size_t lane = bit; lane < num_rows; lane += 64) {
      const size_t bin = bins[lane];
      tables[bin / 8 * NRG_SUBSETS + (1U << bin % 8)].word[lane / 64] |=
          UINT64_C(1) << bit;
    }
  }
  // Each bin in turn doubles the subsets of those before it.
  for (size_t bin = 0; bin < (size_t)num_bins; bin++) {
    const bits *without = (bits *)&tables[bin / 8 * NRG_SUBSETS];
    const size_t count = (size_t)MASK_VECTORS << bin % 8;
    bits *with = (bits *)&tables[bin / 8 * NRG_SUBSETS] + count;
    for (size_t v = MASK_VECTORS; v < count; v++) {
      with[v] = without[v] | with[v % MASK_VECTORS];
    }
  }
}

TARGET static void combine(nrg_mask *tests, const nrg_term *terms,
                           size_t num_terms) {
  for (size_t v = 0; v < MASK_VECTORS; v++) {
    bits set = {0};
    for (const nrg_term *term = terms; term < terms + num_terms; term++) {
      set =
          (set & (uint32_t)term->continues) | ((bits *)&tests[term->subset])[v];
      ((bits *)&tests[term->test])[v] = set;
    }
  }
}

TARGET static inline void push_masks(const nrg_block *block,
                                     const nrg_program *program) {
  nrg_mask *slots = block->slots;
  const nrg_mask *tests = block->tests;
  bits *children = (bits *)(slots + 1);
  const nrg_step *end = program->steps + program->num_steps;
  for (const nrg_step *step = program->steps; step < end; step++) {
    const bits *rows = (const bits *)&slots[step->slot];
    const bits *test = (const bits *)&tests[step->test];
#pragma GCC unroll 2
    for (size_t v = 0; v < MASK_VECTORS; v++) {
      const bits all = rows[v];
      const bits passing = all & test[v];
      children[v] = passing;
      children[MASK_VECTORS + v] = all ^ passing;
    }
    children += (size_t)2 * MASK_VECTORS;
  }
}

#ifdef SPARSE_PASSES
#include "kernel_words.h"
#endif

TARGET static inline void spread(uint32_t *energy, const nrg_program *program) {
  for (size_t i = 0; i < program->num_spreads; i++) {
    const nrg_spread s = program->spreads[i];
    uints *from = (uints *)(energy + s.from);
    uints *to = (uints *)(energy + s.to);
#pragma GCC unroll 4
    for (size_t v = 0; v < LANE_VECTORS; v++) {
      to[v] += (from[v] ^ s.negate) - s.negate;
    }
    if (i + 1 == program->num_spreads ||
        program->spreads[i + 1].from != s.from) {
      memset(from, 0, NRG_LANES * sizeof(uint32_t));
    }
  }
}

TARGET static void run(const nrg_block *block, const nrg_program *program,
                       const nrg_program *next) {
  push_masks(block, program);
  for (size_t first = 0; first < program->num_adds; first += NRG_QUEUE_ADDS) {
    add_leaves(block, program->adds + first,
               nrg_min_size(program->num_adds - first, NRG_QUEUE_ADDS),
               (uintptr_t)next->steps + first * 32);
  }
  spread(block->energy, program);
}

TARGET static void integrate(uint32_t *energy, int32_t num_bins,
                             const int32_t *base) {
  uints *line = (uints *)energy;
  for (size_t v = 0; v < LANE_VECTORS; v++) {
    line[v] += (uint32_t)base[0];
  }
  for (int32_t bin = 1; bin < num_bins; bin++, line += STRIDE_VECTORS) {
    const uint32_t rise = (uint32_t)(base[bin] - base[bin - 1]);
#pragma GCC unroll 4
    for (size_t v = 0; v < LANE_VECTORS; v++) {
      line[STRIDE_VECTORS + v] += line[v] + rise;
    }
  }
}

// 2^x for x <= 0 to five digits, and exactly zero below 2^-100.
TARGET static inline floats power_of_two(floats x) {
  const float rounder = 0x1.8p23F;
  const floats shifted = x + rounder;
  const floats f = x - (shifted - rounder);
  const floats square = f * f;
  const floats power =
      (1.0F + ROUNDED(f * 0.69312420F)) +
      ROUNDED(square * ((0.24022349F + ROUNDED(f * 0.05590643F)) +
                        ROUNDED(square * 0.00966636F)));
  return (floats)(((uints)power + ((uints)shifted << 23)) &
                  (uints)(x > -100.0F));
}

// Draws for 32 lanes. Several vectors at a time hide each other's latency.
TARGET static inline void draw_group(ints *energy, size_t end, float scale,
                                     const float *uniforms, int32_t *bins) {
  ints top[GROUP_VECTORS];
  floats total[GROUP_VECTORS] = {{0}};
  floats threshold[GROUP_VECTORS];
  ints drawn[GROUP_VECTORS] = {{0}};
  memcpy(top, energy, sizeof top);
  memcpy(threshold, uniforms, sizeof threshold);
  for (size_t at = STRIDE_VECTORS; at < end; at += STRIDE_VECTORS) {
#pragma GCC unroll 8
    for (size_t v = 0; v < GROUP_VECTORS; v++) {
      const ints higher = energy[at + v] > top[v];
      top[v] = (energy[at + v] & higher) | (top[v] & ~higher);
    }
  }
  for (size_t at = 0; at < end; at += STRIDE_VECTORS) {
#pragma GCC unroll 8
    for (size_t v = 0; v < GROUP_VECTORS; v++) {
      total[v] += power_of_two(ROUNDED(
          __builtin_convertvector(energy[at + v] - top[v], floats) * scale));
      energy[at + v] = (ints)total[v];
    }
  }
  for (size_t v = 0; v < GROUP_VECTORS; v++) {
    threshold[v] *= total[v];
  }
  for (size_t at = 0; at < end; at += STRIDE_VECTORS) {
#pragma GCC unroll 8
    for (size_t v = 0; v < GROUP_VECTORS; v++) {
      drawn[v] -= (floats)energy[at + v] < threshold[v];
    }
  }
  memcpy(bins, drawn, sizeof drawn);
}

TARGET static void draw(const nrg_block *block, int32_t num_bins, float scale,
                        const float *uniforms, int32_t *bins) {
  for (size_t lane = 0; lane < NRG_LANES; lane += 32) {
    if ((uint32_t)(block->slots[0].word[lane / 64] >> (lane % 64)) != 0) {
      draw_group((ints *)(block->energy + lane),
                 (size_t)num_bins * STRIDE_VECTORS, scale, uniforms + lane,
                 bins + lane);
    }
  }
}

#include "kernel_pair.h"

static const nrg_kernel kernel = {.name = KERNEL_NAME,
                                  .slice_ordered = slice_ordered,
                                  .slice_unordered = slice_unordered,
                                  .combine = combine,
                                  .run = run,
                                  .integrate = integrate,
                                  .draw = draw,
                                  .multiply = multiply,
                                  .look_up = look_up,
                                  .add_lanes = add_lanes,
                                  .add_curve = add_curve};
