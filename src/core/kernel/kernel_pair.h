// The kernel's code for the pair term, which kernel_body.h includes. Every sum
// runs in the same order on vectors of any width.

// How many vectors of sums the processor's registers hold, with room to spare.
enum { MAX_SUMS = VECTOR_BYTES == 64 ? 16 : 8, PATCH_ROWS = 4 };

// `height` rows by `count` vectors. Both are constants where this is inlined,
// so that the sums stay in registers.
TARGET static inline __attribute__((always_inline)) void
multiply_patch(nrg_matrix out, nrg_matrix left, nrg_matrix right, size_t depth,
               size_t height, size_t count) {
  floats sums[PATCH_ROWS][8] = {{{0}}};
  for (size_t d = 0; d < depth; d++) {
    const floats *line = (const floats *)(right.cells + d * right.stride);
#pragma GCC unroll 4
    for (size_t row = 0; row < height; row++) {
      const float factor = left.cells[row * left.stride + d];
#pragma GCC unroll 8
      for (size_t v = 0; v < count; v++) {
        sums[row][v] += ROUNDED(line[v] * factor);
      }
    }
  }
#pragma GCC unroll 4
  for (size_t row = 0; row < height; row++) {
#pragma GCC unroll 8
    for (size_t v = 0; v < count; v++) {
      ((floats *)(out.cells + row * out.stride))[v] = sums[row][v];
    }
  }
}

static inline nrg_matrix part_of(nrg_matrix matrix, size_t row, size_t column) {
  return (nrg_matrix){matrix.cells + row * matrix.stride + column,
                      matrix.stride};
}

// The widest patches that fit, and then narrow ones.
TARGET static inline __attribute__((always_inline)) void
multiply_rows(nrg_matrix out, nrg_matrix left, nrg_matrix right, size_t depth,
              size_t width, size_t height) {
  const size_t count = height == 1 ? 8 : MAX_SUMS / (height == 2 ? 2 : 4);
  size_t at = 0;
  for (; at + count * WIDTH <= width; at += count * WIDTH) {
    multiply_patch(part_of(out, 0, at), left, part_of(right, 0, at), depth,
                   height, count);
  }
  for (; at < width; at += (size_t)2 * WIDTH) {
    multiply_patch(part_of(out, 0, at), left, part_of(right, 0, at), depth,
                   height, 2);
  }
}

TARGET static void multiply(nrg_matrix out, nrg_matrix left, nrg_matrix right,
                            size_t height, size_t depth, size_t width) {
  for (size_t row = 0; row < height; row += PATCH_ROWS) {
    const nrg_matrix to = part_of(out, row, 0);
    const nrg_matrix from = part_of(left, row, 0);
    switch (height - row) {
    case 1:
      multiply_rows(to, from, right, depth, width, 1);
      break;
    case 2:
      multiply_rows(to, from, right, depth, width, 2);
      break;
    case 3:
      multiply_rows(to, from, right, depth, width, 3);
      break;
    default:
      multiply_rows(to, from, right, depth, width, PATCH_ROWS);
    }
  }
}

#ifndef HAS_LOOK_UP
TARGET static void look_up(float *out, const float *values, int32_t num_bins,
                           const uint16_t *bins, size_t num_rows) {
  (void)num_bins;
#pragma GCC unroll 4
  for (size_t lane = 0; lane < num_rows; lane++) {
    out[lane] = values[bins[lane]];
  }
}
#endif

// A product of two floats is exact as a double, so it may fuse with the sum.
TARGET static void add_lanes(double *restrict sums, const float *restrict x,
                             const float *restrict y) {
  for (size_t lane = 0; lane < NRG_LANES; lane++) {
    sums[lane] += (double)x[lane] * y[lane];
  }
}

TARGET static inline floats larger(floats a, floats b) {
  const ints first = a > b;
  return (floats)(((ints)a & first) | ((ints)b & ~first));
}

// Leaves a tile's terms in the block, and each lane's largest in `top`.
TARGET static inline void trace_curve(const nrg_block *block,
                                      const nrg_curve *curve, size_t lane,
                                      floats *top) {
  const floats zero = {0};
  floats *terms = (floats *)block->terms;
  for (size_t bin = 0; bin < curve->num_bins; bin++, terms += GROUP_VECTORS) {
    floats sums[GROUP_VECTORS];
#pragma GCC unroll 8
    for (size_t v = 0; v < GROUP_VECTORS; v++) {
      sums[v] = zero + curve->own[bin];
    }
    for (size_t a = 0; a < curve->num_features; a++) {
      const floats *field = (floats *)(block->fields + a * NRG_STRIDE + lane);
      const float value = curve->values[a * curve->num_bins + bin];
#pragma GCC unroll 8
      for (size_t v = 0; v < GROUP_VECTORS; v++) {
        sums[v] += ROUNDED(field[v] * value);
      }
    }
#pragma GCC unroll 8
    for (size_t v = 0; v < GROUP_VECTORS; v++) {
      terms[v] = sums[v];
      top[v] = bin == 0 ? sums[v] : larger(sums[v], top[v]);
    }
  }
}

// Terms may be huge, so they are measured from each lane's largest.
TARGET static void add_curve(const nrg_block *block, const nrg_curve *curve,
                             size_t width) {
  const floats zero = {0};
  const floats lowest = zero - (float)NRG_MAX_ENERGY;
  for (size_t lane = 0; lane < width; lane += NRG_TILE) {
    floats top[GROUP_VECTORS] = {{0}};
    trace_curve(block, curve, lane, top);
    const floats *terms = (const floats *)block->terms;
    for (size_t bin = 0; bin < curve->num_bins; bin++, terms += GROUP_VECTORS) {
      uints *energy = (uints *)(block->energy + bin * NRG_STRIDE + lane);
#pragma GCC unroll 8
      for (size_t v = 0; v < GROUP_VECTORS; v++) {
        energy[v] += (uints) __builtin_convertvector(
            larger((terms[v] - top[v]) * curve->units_per_nat, lowest), ints);
      }
    }
    memcpy(block->shifts + lane, top, sizeof top);
  }
}
