// The kernel on AVX-512, whose masked adds take a word of rows as it is.
#include "kernel.h"

#if defined(__x86_64__) && !defined(_WIN32)

#include <immintrin.h>

#define VECTOR_BYTES 64
#define KERNEL_NAME "avx512"
#define SPARSE_PASSES 0
#define TARGET                                                                 \
  __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,bmi,bmi2,"         \
                        "popcnt")))
#define ADD_WORD add_masked
#define ROUNDED unfused

TARGET static inline __m512 unfused(__m512 product) {
  __asm__("" : "+v"(product));
  return product;
}

TARGET static inline void add_masked(uint32_t *energy, uint64_t word,
                                     uint32_t value) {
  const __m512i values = _mm512_set1_epi32((int32_t)value);
#pragma GCC unroll 4
  for (size_t lane = 0; lane < 64; lane += 16) {
    const __m512i old = _mm512_load_si512(energy + lane);
    _mm512_store_si512(
        energy + lane,
        _mm512_mask_add_epi32(old, (__mmask16)(word >> lane), old, values));
  }
}

TARGET static inline size_t enqueue(nrg_queue *queue, size_t count,
                                    const nrg_mask *rows, uint64_t job) {
  const __m256i words = _mm256_load_si256((const __m256i *)rows);
  const __m256i jobs = _mm256_add_epi64(_mm256_set1_epi64x((int64_t)job),
                                        _mm256_setr_epi64x(0, 64, 128, 192));
  const __mmask8 used = _mm256_test_epi64_mask(words, words);
  _mm256_storeu_si256((__m256i *)(queue->words + count),
                      _mm256_maskz_compress_epi64(used, words));
  _mm256_storeu_si256((__m256i *)(queue->jobs + count),
                      _mm256_maskz_compress_epi64(used, jobs));
  return count + (size_t)__builtin_popcount(used);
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
