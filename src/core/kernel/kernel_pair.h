// The kernel's code for the pair term, which kernel_body.h includes. Every sum
// runs in the same order on vectors of any width.

// Four rows by two vectors keep eight sums in registers.
TARGET static inline void multiply_four(float *out, size_t out_stride,
                                        nrg_matrix left, nrg_matrix right,
                                        size_t depth) {
  floats sums[4][2] = {{{0}}};
  for (size_t d = 0; d < depth; d++) {
    const floats *line = (const floats *)(right.cells + d * right.stride);
#pragma GCC unroll 4
    for (size_t row = 0; row < 4; row++) {
      const float factor = left.cells[row * left.stride + d];
      sums[row][0] += ROUNDED(line[0] * factor);
      sums[row][1] += ROUNDED(line[1] * factor);
    }
  }
#pragma GCC unroll 4
  for (size_t row = 0; row < 4; row++) {
    ((floats *)(out + row * out_stride))[0] = sums[row][0];
    ((floats *)(out + row * out_stride))[1] = sums[row][1];
  }
}

TARGET static inline void multiply_one(float *out, const float *left,
                                       nrg_matrix right, size_t depth) {
  floats sums[GROUP_VECTORS] = {{0}};
  for (size_t d = 0; d < depth; d++) {
    const floats *line = (const floats *)(right.cells + d * right.stride);
#pragma GCC unroll 8
    for (size_t v = 0; v < GROUP_VECTORS; v++) {
      sums[v] += ROUNDED(line[v] * left[d]);
    }
  }
  memcpy(out, sums, sizeof sums);
}

TARGET static void multiply(nrg_matrix out, nrg_matrix left, nrg_matrix right,
                            size_t height, size_t depth, size_t width) {
  const size_t in_fours = height / 4 * 4;
  for (size_t at = 0; at < width; at += (size_t)2 * WIDTH) {
    const nrg_matrix strip = {right.cells + at, right.stride};
    for (size_t row = 0; row < in_fours; row += 4) {
      multiply_four(out.cells + row * out.stride + at, out.stride,
                    (nrg_matrix){left.cells + row * left.stride, left.stride},
                    strip, depth);
    }
    for (size_t row = in_fours; at % NRG_TILE == 0 && row < height; row++) {
      multiply_one(out.cells + row * out.stride + at,
                   left.cells + row * left.stride, strip, depth);
    }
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
