// The kernel's code for the pair term, which kernel_body.h includes. Every sum
// runs in the same order on vectors of any width.

// Four rows by two vectors keep eight sums in registers. With fewer rows, the
// last is worked out more than once.
TARGET static inline void multiply_four(nrg_matrix out, nrg_matrix left,
                                        nrg_matrix right, size_t height,
                                        size_t depth) {
  const size_t rows[4] = {0, 1, nrg_min_size(2, height - 1),
                          nrg_min_size(3, height - 1)};
  floats sums[4][2] = {{{0}}};
  for (size_t d = 0; d < depth; d++) {
    const floats *line = (const floats *)(right.cells + d * right.stride);
#pragma GCC unroll 4
    for (size_t row = 0; row < 4; row++) {
      const float factor = left.cells[rows[row] * left.stride + d];
      sums[row][0] += ROUNDED(line[0] * factor);
      sums[row][1] += ROUNDED(line[1] * factor);
    }
  }
#pragma GCC unroll 4
  for (size_t row = 0; row < 4; row++) {
    ((floats *)(out.cells + rows[row] * out.stride))[0] = sums[row][0];
    ((floats *)(out.cells + rows[row] * out.stride))[1] = sums[row][1];
  }
}

// `count` is a constant of at most eight vectors.
TARGET static inline __attribute__((always_inline)) void
multiply_one(float *out, const float *left, nrg_matrix right, size_t depth,
             size_t count) {
  floats sums[8] = {{0}};
  for (size_t d = 0; d < depth; d++) {
    const floats *line = (const floats *)(right.cells + d * right.stride);
#pragma GCC unroll 8
    for (size_t v = 0; v < count; v++) {
      sums[v] += ROUNDED(line[v] * left[d]);
    }
  }
#pragma GCC unroll 8
  for (size_t v = 0; v < count; v++) {
    ((floats *)out)[v] = sums[v];
  }
}

TARGET static inline void multiply_row(float *out, const float *left,
                                       nrg_matrix right, size_t depth,
                                       size_t width) {
  const size_t step = (size_t)8 * WIDTH;
  size_t at = 0;
  for (; at + step <= width; at += step) {
    multiply_one(out + at, left, (nrg_matrix){right.cells + at, right.stride},
                 depth, 8);
  }
  for (; at < width; at += NRG_TILE) {
    multiply_one(out + at, left, (nrg_matrix){right.cells + at, right.stride},
                 depth, GROUP_VECTORS);
  }
}

TARGET static void multiply(nrg_matrix out, nrg_matrix left, nrg_matrix right,
                            size_t height, size_t depth, size_t width) {
  const size_t in_fours = height % 4 == 1 ? height - 1 : height;
  for (size_t at = 0; at < width; at += (size_t)2 * WIDTH) {
    for (size_t row = 0; row < in_fours; row += 4) {
      multiply_four((nrg_matrix){out.cells + row * out.stride + at, out.stride},
                    (nrg_matrix){left.cells + row * left.stride, left.stride},
                    (nrg_matrix){right.cells + at, right.stride},
                    in_fours - row, depth);
    }
  }
  if (in_fours < height) {
    multiply_row(out.cells + in_fours * out.stride,
                 left.cells + in_fours * left.stride, right, depth, width);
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
