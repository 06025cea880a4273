// What the core needs from its host: memory, threads, errors and interrupts.
//
// The context owns every allocation, so the host may jump out of `fail` or
// `poll` and then call nrg_release() without leaking. Tasks that run under
// nrg_parallel() must not allocate, fail or poll.
#ifndef NRG_CONTEXT_H
#define NRG_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct nrg_allocation nrg_allocation;

typedef enum { NRG_DAMAGED_MODEL, NRG_NO_MEMORY } nrg_fault;

typedef enum { NRG_PORTABLE, NRG_AVX2, NRG_AVX512 } nrg_kernel_kind;

typedef struct {
  int32_t num_threads;
  nrg_kernel_kind best_kernel;                        // that may be used
  void (*fail)(nrg_fault fault, const char *message); // never returns
  void (*poll)(void); // does not return after an interrupt
  nrg_allocation *allocations;
} nrg_context;

// Zeroed memory, aligned to a cache line.
void *nrg_alloc(nrg_context *context, size_t count, size_t size);
void *nrg_copy(nrg_context *context, const void *source, size_t count,
               size_t size);
void nrg_free(nrg_context *context, void *memory);
void nrg_release(nrg_context *context);

// Runs task(data, item, thread) for each item. A task's result must depend on
// its item alone: `thread` only picks scratch memory. Interrupts are seen
// between tasks, so each should be short.
typedef void (*nrg_task)(void *data, size_t item, int32_t thread);
void nrg_parallel(nrg_context *context, size_t num_items, nrg_task task,
                  void *data);

// Ends the threads that nrg_parallel() keeps, as before the code is unloaded.
void nrg_stop_threads(void);

// How many threads this machine can run at once.
int32_t nrg_available_threads(void);

static inline size_t nrg_min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t nrg_max_size(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t nrg_ceil_div(size_t a, size_t b) {
  return (a + b - 1) / b;
}

#endif
