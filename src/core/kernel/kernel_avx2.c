// The kernel on AVX2. GCC on Windows misaligns AVX spills (its bug 54412), so
// Windows gets the portable kernel.
#include "kernel.h"

#if defined(__x86_64__) && !defined(_WIN32)

#include <immintrin.h>

#define VECTOR_BYTES 32
#define KERNEL_NAME "avx2"
#define SPARSE_PASSES 2
#define TARGET __attribute__((target("avx2,bmi,bmi2,popcnt")))

// For each pattern of empty words, the shuffle that packs the others.
static const uint32_t packings[16][8] __attribute__((aligned(32))) = {
    {0, 1, 2, 3, 4, 5, 6, 7}, {2, 3, 4, 5, 6, 7, 0, 1},
    {0, 1, 4, 5, 6, 7, 0, 1}, {4, 5, 6, 7, 0, 1, 0, 1},
    {0, 1, 2, 3, 6, 7, 0, 1}, {2, 3, 6, 7, 0, 1, 0, 1},
    {0, 1, 6, 7, 0, 1, 0, 1}, {6, 7, 0, 1, 0, 1, 0, 1},
    {0, 1, 2, 3, 4, 5, 0, 1}, {2, 3, 4, 5, 0, 1, 0, 1},
    {0, 1, 4, 5, 0, 1, 0, 1}, {4, 5, 0, 1, 0, 1, 0, 1},
    {0, 1, 2, 3, 0, 1, 0, 1}, {2, 3, 0, 1, 0, 1, 0, 1},
    {0, 1, 0, 1, 0, 1, 0, 1}, {0, 1, 0, 1, 0, 1, 0, 1}};

TARGET static inline size_t enqueue(nrg_queue *queue, size_t count,
                                    const nrg_mask *rows, uint64_t job) {
  const __m256i words = _mm256_load_si256((const __m256i *)rows);
  const __m256i jobs = _mm256_add_epi64(_mm256_set1_epi64x((int64_t)job),
                                        _mm256_setr_epi64x(0, 64, 128, 192));
  const uint32_t empty = (uint32_t)_mm256_movemask_pd(
      _mm256_castsi256_pd(_mm256_cmpeq_epi64(words, _mm256_setzero_si256())));
  const __m256i packing = _mm256_load_si256((const __m256i *)packings[empty]);
  _mm256_storeu_si256((__m256i *)(queue->words + count),
                      _mm256_permutevar8x32_epi32(words, packing));
  _mm256_storeu_si256((__m256i *)(queue->jobs + count),
                      _mm256_permutevar8x32_epi32(jobs, packing));
  return count + (size_t)__builtin_popcount(empty ^ 15U);
}

#include "kernel_body.h"

const nrg_kernel *nrg_avx2_kernel(void) {
  const bool supported =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
  return supported ? &kernel : NULL;
}

#else

const nrg_kernel *nrg_avx2_kernel(void) { return NULL; }

#endif
