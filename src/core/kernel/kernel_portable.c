// The kernel on 16-byte vectors, which x86-64 and 64-bit ARM always have.
#include "kernel.h"

#define VECTOR_BYTES 16
#define KERNEL_NAME "portable"
#define SPARSE_PASSES 4
#define TARGET

static inline size_t enqueue(nrg_queue *queue, size_t count,
                             const nrg_mask *rows, uint64_t job) {
#pragma GCC unroll 4
  for (size_t w = 0; w < NRG_WORDS; w++) {
    const uint64_t word = rows->word[w];
    queue->words[count] = word;
    queue->jobs[count] = job + 64 * w;
    count += word != 0;
  }
  return count;
}

#include "kernel_body.h"

const nrg_kernel *nrg_portable_kernel(void) { return &kernel; }
