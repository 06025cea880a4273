// The inner loops, on one block of 256 rows. kernel_body.h holds their code,
// which is compiled for any processor, for AVX2 and for AVX-512.
#ifndef NRG_KERNEL_H
#define NRG_KERNEL_H

#include "program.h"

enum { NRG_WORDS = NRG_LANES / 64, NRG_QUEUE_ADDS = 128, NRG_TILE = 32 };

// Lane i is bit i % 64 of word i / 64.
typedef struct {
  uint64_t word[NRG_WORDS];
} nrg_mask;

// Words of rows that still wait for an add. A job holds the add's value in its
// upper half and the offset of the word's first energy in its lower half.
typedef struct {
  uint64_t words[(NRG_QUEUE_ADDS + 1) * NRG_WORDS];
  uint64_t jobs[(NRG_QUEUE_ADDS + 1) * NRG_WORDS];
  uint32_t quarters[(NRG_QUEUE_ADDS + 1) * NRG_WORDS * 4]; // for masked adds
} nrg_queue;

// One thread's working memory.
typedef struct {
  nrg_mask *tests;
  nrg_mask *slots;
  uint32_t *energy; // NRG_STRIDE for each bin, then the scratch lines
  nrg_queue *queue;
  float *features; // NRG_STRIDE for each feature of the pair term
  float *fields;   // likewise: what the other variables multiply it by
  float *terms;    // NRG_TILE for each bin
  float *shifts;   // for each lane, what a profile left out of the pair term
} nrg_block;

// Rows of floats, `stride` apart.
typedef struct {
  float *cells;
  size_t stride;
} nrg_matrix;

// One variable's part of the pair term.
typedef struct {
  const float *own;
  const float *values;
  size_t num_bins;
  size_t num_features;
  float units_per_nat;
} nrg_curve;

// Fills one variable's masks, as layout.h describes them, from its rows' bins.
typedef void (*nrg_slicer)(nrg_mask *masks, int32_t num_bins,
                           const uint16_t *bins, size_t num_rows);

typedef struct {
  const char *name;
  nrg_slicer slice_ordered;
  nrg_slicer slice_unordered;
  void (*combine)(nrg_mask *tests, const nrg_term *terms, size_t num_terms);
  void (*run)(const nrg_block *block, const nrg_program *program,
              const nrg_program *next);
  // Turns differences into energies, and adds the base.
  void (*integrate)(uint32_t *energy, int32_t num_bins, const int32_t *base);
  // Draws a bin in each active lane, in proportion to 2^(energy * scale), from
  // uniforms on (0, 1]. Overwrites the energies.
  void (*draw)(const nrg_block *block, int32_t num_bins, float scale,
               const float *uniforms, int32_t *bins);
  // The product of `left`, of `height` by `depth`, and `right`, of `depth` by
  // `width`. The width, and the strides of `right` and `out`, are whole tiles
  // or NRG_STRIDE.
  void (*multiply)(nrg_matrix out, nrg_matrix left, nrg_matrix right,
                   size_t height, size_t depth, size_t width);
  // The value of each row's bin.
  void (*look_up)(float *out, const float *values, int32_t num_bins,
                  const uint16_t *bins, size_t num_rows);
  // Adds x * y to the sum of every lane.
  void (*add_lanes)(double *sums, const float *x, const float *y);
  // Adds the curve, weighted by the block's fields, to the first lanes'
  // energies.
  void (*add_curve)(const nrg_block *block, const nrg_curve *curve,
                    size_t width);
} nrg_kernel;

const nrg_kernel *nrg_portable_kernel(void);

// NULL where the processor or the compiler cannot run it.
const nrg_kernel *nrg_avx2_kernel(void);
const nrg_kernel *nrg_avx512_kernel(void);

// All the programs together outgrow the cache, so while one runs the next is
// fetched, a little at a time.
static inline void nrg_prefetch(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may be past the array's end.
  __builtin_prefetch((const void *)address, 0, 2);
}

static inline bool nrg_has_lane(const nrg_mask *mask, size_t lane) {
  return ((mask->word[lane / 64] >> (lane % 64)) & 1) != 0;
}

static inline void nrg_add_lane(nrg_mask *mask, size_t lane) {
  mask->word[lane / 64] |= UINT64_C(1) << (lane % 64);
}

#endif
