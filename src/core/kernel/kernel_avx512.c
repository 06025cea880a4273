// The kernel on AVX-512, whose masked adds take sixteen rows' bits as they are.
#include "kernel.h"

#if defined(__x86_64__) && !defined(_WIN32)

#include <immintrin.h>

#define VECTOR_BYTES 64
#define KERNEL_NAME "avx512"
#define TARGET                                                                 \
  __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,bmi,bmi2,"         \
                        "popcnt")))
#define ROUNDED unfused

TARGET static inline __m512 unfused(__m512 product) {
  __asm__("" : "+v"(product));
  return product;
}

// A job is a quarter of a word of rows, with its place among the sixteen in the
// next four bits and its add's number above those. It touches one line of the
// cache.
TARGET static inline void add_leaves(const nrg_block *block,
                                     const nrg_add *adds, size_t num_adds,
                                     uintptr_t ahead) {
  uint32_t *jobs = block->queue->quarters;
  uint32_t *energy = block->energy;
  const nrg_mask *slots = block->slots;
  __m512i tags = _mm512_slli_epi32(
      _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0),
      16);
  size_t count = 0;
#pragma GCC unroll 2
  for (size_t i = 0; i < num_adds; i++) {
    nrg_prefetch(ahead + i * 32);
    const __m512i rows = _mm512_cvtepu16_epi32(
        _mm256_load_si256((const __m256i *)&slots[adds[i].slot]));
    const __mmask16 used = _mm512_test_epi32_mask(rows, rows);
    _mm512_storeu_si512(
        jobs + count,
        _mm512_mask_compress_epi32(rows, used, _mm512_or_si512(rows, tags)));
    tags = _mm512_add_epi32(tags, _mm512_set1_epi32(1 << 20));
    count += (size_t)__builtin_popcount(used);
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i++) {
    const uint32_t job = jobs[i];
    const nrg_add *add = adds + (job >> 20);
    uint32_t *line = energy + add->offset + (job >> 12 & 0xF0);
    const __m512i old = _mm512_load_si512(line);
    _mm512_store_si512(
        line, _mm512_mask_add_epi32(old, (__mmask16)job, old,
                                    _mm512_set1_epi32((int32_t)add->value)));
  }
}

// Two registers hold a table of up to 32 bins, which a shuffle then reads.
#define HAS_LOOK_UP
TARGET static void look_up(float *out, const float *values, int32_t num_bins,
                           const uint16_t *bins, size_t num_rows) {
  const uint32_t held = _bzhi_u32(UINT32_MAX, num_bins > 32 ? 0 : num_bins);
  const __m512 low = _mm512_maskz_loadu_ps((__mmask16)held, values);
  const __m512 high = _mm512_maskz_loadu_ps((__mmask16)(held >> 16),
                                            values + (num_bins > 16 ? 16 : 0));
  size_t lane = 0;
  for (; lane + 16 <= num_rows; lane += 16) {
    const __m512i at = _mm512_cvtepu16_epi32(
        _mm256_loadu_si256((const __m256i *)(bins + lane)));
    _mm512_storeu_ps(out + lane, held != 0
                                     ? _mm512_permutex2var_ps(low, at, high)
                                     : _mm512_i32gather_ps(at, values, 4));
  }
  for (; lane < num_rows; lane++) {
    out[lane] = values[bins[lane]];
  }
}

#include "kernel_body.h"

const nrg_kernel *nrg_avx512_kernel(void) {
  const bool supported = __builtin_cpu_supports("avx512vl") &&
                         __builtin_cpu_supports("avx512bw") &&
                         __builtin_cpu_supports("avx512dq") &&
                         __builtin_cpu_supports("bmi2");
  return supported ? &kernel : NULL;
}

#else

const nrg_kernel *nrg_avx512_kernel(void) { return NULL; }

#endif
